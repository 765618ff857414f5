"""A public benchmark. It runs only when this file is named or with --model, and never changes the exit code.

Supply a JSON Lines file in GSM8K's format, {"question": "...", "answer": "... #### 18"}, as gsm8k.jsonl in this
folder, or give its full path in GSM8K.
"""

import os

from solver import LAST_NUMBER, solver

from bancada import Eval
from bancada.graders import number

same_number = number(decimal=".", extract=LAST_NUMBER)


def final_answer(output, expected):
    return same_number(output, expected.rpartition("####")[2])


gsm8k = Eval(
    "gsm8k",
    cases=os.environ.get("GSM8K") or "gsm8k.jsonl",
    system=solver,
    graders=[final_answer],
    benchmark=True,
)

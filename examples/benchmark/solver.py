"""The system that both evals run, and how its answer is read."""

import os

from bancada import Prompt

MODEL = os.environ.get("BANCADA_MODEL") or "local/ibm-granite/granite-4.0-350m"
LAST_NUMBER = r"-?\d+(?:[.,]\d+)*"

solver = Prompt(
    MODEL,
    instructions="Solve the problem in a few short steps, in its own language. End with the final number.",
    max_tokens=256,
)

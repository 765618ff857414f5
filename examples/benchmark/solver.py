"""The system that both evals run, and how its answer is read."""

import os

from bancada import Prompt

MODEL = os.environ.get("BANCADA_MODEL") or "local/ibm-granite/granite-4.0-350m"
LAST_NUMBER = r"-?\d+(?:[.,]\d+)*"

solver = Prompt(
    MODEL,
    instructions="Solve the problem in a few short steps, in its own language. End with the final number.",
    # A hosted model may need room to think first. A low cap keeps the local one quick.
    max_tokens=4000,
    params={"local/*": {"max_tokens": 256}},
)

"""What reusing the shared prompt's key-value cache saves on examples/support, and whether any answer changes."""

import asyncio
import csv
import runpy
import sys
import time
from pathlib import Path

from bancada import Case
from bancada.models import local

EXAMPLE = Path(__file__).resolve().parent.parent / "examples" / "support"
CASES = 10


async def main():
    prompt = runpy.run_path(str(EXAMPLE / "support_eval.py"))["classify"].bound(EXAMPLE)
    with (EXAMPLE / "support.csv").open(encoding="utf-8") as file:
        cases = [Case(row["mensagem"]) for row in csv.DictReader(file)][:CASES]
    await prompt.acall(Case("Loads the model."))
    kept = local._load(prompt.model.removeprefix("local/"), ())._kept
    answers, seconds = {True: [], False: []}, {True: 0.0, False: 0.0}
    # Taking turns, so that a change in the machine's load falls on both.
    for case in cases:
        for reuse in (True, False):
            if not reuse:
                kept.clear()
            started = time.perf_counter()
            answers[reuse].append(await prompt.acall(case))
            seconds[reuse] += time.perf_counter() - started
    same = sum(one == other for one, other in zip(answers[True], answers[False], strict=True))
    print(f"With reuse: {seconds[True] / len(cases):.2f} s a case. Without: {seconds[False] / len(cases):.2f} s.")
    print(f"The same answer on {same} of {len(cases)} cases.")
    return same != len(cases)


if __name__ == "__main__":
    sys.exit(asyncio.run(main()))

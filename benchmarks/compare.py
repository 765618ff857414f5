"""Time `bancada compare` on two large runs with five graders. Usage: python benchmarks/compare.py"""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

TARGET_SECONDS = 10
VERDICTS = ("PASS", "FAIL", "INCOMPLETE")

SYSTEM = """\
import os
import random

luck = random.Random(os.environ["SEED"])
drop = float(os.environ["DROP"])


def answer(question):
    return "right" if luck.random() < float(question.split()[1]) - drop else "wrong"
"""


EVAL = """\
from app import answer
from bancada import Eval
from bancada.graders import contains, exact, excludes, matches, max_words

graders = [exact(), contains("right"), excludes("wrong"), matches("r.*"), max_words(1)]
large = Eval("large", cases="cases.jsonl", system=answer, graders=graders)
"""


def write_project(folder: Path, size: int) -> None:
    draw = random.Random(0)
    with (folder / "cases.jsonl").open("w") as stream:
        for number in range(size):
            chance = draw.uniform(0.05, 0.95) if number % 5 == 0 else float(draw.random() < 0.93)
            case = {"input": f"{number} {chance:.3f}", "expected": "right", "category": f"c{draw.randrange(20)}"}
            stream.write(json.dumps(case) + "\n")
    (folder / "app.py").write_text(SYSTEM)
    (folder / "large_eval.py").write_text(EVAL)


def bancada(folder: Path, *arguments: str, **variables: str) -> tuple[str, float, float, float]:
    """What the command printed, its wall and CPU seconds, and its peak memory in MB."""
    started = time.monotonic()
    environment = {**os.environ, "BANCADA_HOME": str(folder / "store"), "CI": "", **variables}
    command = [sys.executable, "-m", "bancada", *arguments]
    with subprocess.Popen(command, cwd=folder, env=environment, stdout=subprocess.PIPE, text=True) as process:
        printed = process.stdout.read()
        _, status, used = os.wait4(process.pid, 0)
    if os.waitstatus_to_exitcode(status) not in (0, 1, 3) or not printed:
        sys.exit(f"bancada {' '.join(arguments)} gave no verdict")
    megabytes = used.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return printed, time.monotonic() - started, used.ru_utime + used.ru_stime, megabytes


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=100_000)
    size = parser.parse_args().cases
    met = []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_project(folder, size)

        def run(seed: int, drop: float) -> str:
            flags = ["--no-confirm", "--concurrency", "1"]
            heading = bancada(folder, "run", *flags, SEED=str(seed), DROP=str(drop))[0].split()
            return heading[heading.index("run") + 1]

        before = run(1, 0)
        print(
            f"| Two runs of {size:,} cases, a fifth flaky, five graders | Verdict | Wall | CPU | Peak memory | Target |"
        )
        print("|---|---|--:|--:|--:|---|")
        for title, after in (("No change", run(2, 0)), ("Every case loses 1 point", run(3, 0.01))):
            printed, wall, cpu, megabytes = bancada(folder, "compare", before, after)
            verdict = next(line.split()[0] for line in printed.splitlines() if line.startswith(VERDICTS))
            met.append(cpu <= TARGET_SECONDS)
            target = f"{TARGET_SECONDS} s of CPU: {'met' if met[-1] else 'MISSED'}"
            print(f"| {title} | {verdict.lower()} | {wall:.1f} s | {cpu:.1f} s | {megabytes:.0f} MB | {target} |")
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())

"""How much default masking finds, how much else it changes, and how long it takes.

    python benchmarks/masking.py [--data FOLDER] [--against SRC] [--misses]

`--data` holds banking77, intents-ptbr and gsm8k. `--against` is the src folder of another release, to time in turn.
"""

import argparse
import csv
import json
import os
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).parent.parent
TICKETS = [ROOT / "tests/privacy/tickets.jsonl", ROOT / "tests/privacy/held_out_tickets.jsonl"]
ROWS = 20_000
ROUNDS = 3


def json_lines(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def public_rows(data):
    with (data / "banking77/test.csv").open(encoding="utf-8", newline="") as stream:
        banking = list(csv.DictReader(stream))
    return {"banking77": banking, "intents-ptbr": json_lines(data / "intents-ptbr/cases.jsonl")}


def quality(data, show_misses):
    from bancada.privacy.masking import Masker

    sys.path.insert(0, str(ROOT))
    from tests.privacy.scoring import scored

    for path in filter(Path.exists, TICKETS):
        score = scored(json_lines(path))
        print(f"{path.name}: {score}")
        if show_misses:
            print(*(f"  missed {value}" for value in score.missed), *(f"  extra {v}" for v in score.extra), sep="\n")
    for name, rows in public_rows(data).items():
        changed = [new for old, new in zip(rows, Masker().value(rows), strict=True) if new != old]
        print(f"{name}: {len(changed)} of {len(rows):,} rows change")
        if show_misses:
            print(*(f"  {row}" for row in changed), sep="\n")


def cpu_seconds(source, *arguments, folder):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    environment = os.environ | {"PYTHONPATH": str(source)}
    subprocess.run([sys.executable, *arguments], cwd=folder, env=environment, check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def speed(data, against):
    """Whole commands, on rows that all differ, so that no cache helps."""
    tickets = [row["input"] for row in json_lines(TICKETS[0])]
    questions = [row["text"] for row in public_rows(data)["banking77"]]
    sources = {"this": ROOT / "src", **({"other": against} if against else {})}
    mask = ["-c", "from bancada.cli import main; main()", "cases", "mask", "log.jsonl", "--out", "m.jsonl", "--force"]
    for name, texts in (("tickets", tickets), ("banking77", questions)):
        with tempfile.TemporaryDirectory() as folder:
            rows = (
                {"input": texts[n % len(texts)] + " " * (n // len(texts) % 30) + "." * (n // len(texts) // 30)}
                for n in range(ROWS)
            )
            Path(folder, "log.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
            times = {which: [] for which in sources}
            for _ in range(ROUNDS):
                for which, source in sources.items():
                    times[which].append(cpu_seconds(source, *mask, folder=folder))
        best = {which: min(seconds) for which, seconds in times.items()}
        line = f"cases mask, {ROWS:,} rows of {name}: {best['this']:.2f} s of CPU"
        print(
            line + (f", {best['this'] / best['other']:.2f} times the other's {best['other']:.2f} s" if against else "")
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=ROOT.parent / "shared/data")
    parser.add_argument("--against", type=Path)
    parser.add_argument("--misses", action="store_true", help="list what was missed or needlessly masked; time nothing")
    options = parser.parse_args()
    quality(options.data, options.misses)
    if not options.misses:
        speed(options.data, options.against and options.against.resolve())


if __name__ == "__main__":
    main()

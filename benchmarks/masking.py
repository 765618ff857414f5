"""How much default masking finds, how much else it changes, and how long it takes.

    python benchmarks/masking.py [--data FOLDER] [--against SRC] [--rounds N] [--misses]

`--data` holds banking77, intents-ptbr and gsm8k. `--against` is the src folder of another release, to time in turn.
"""

import argparse
import csv
import itertools
import json
import os
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).parent.parent
TICKETS = [ROOT / "tests/privacy" / f"{name}.jsonl" for name in ("tickets", "more_tickets", "unseen_tickets")]
# Each with its number of rows.
COMMANDS = {
    "cases mask log.jsonl --out masked.jsonl": 10_000,
    "run --cases log.jsonl --system recorded --report report.json": 3_000,
}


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


def distinct_rows(texts, count):
    """Rows that all differ, so that no cache helps."""
    for number in range(count):
        lap, place = divmod(number, len(texts))
        text = texts[place] + " " * (lap % 30) + "." * (lap // 30)
        yield json.dumps({"input": text, "expected": "fatura", "output": "fatura"}) + "\n"


def speed(data, against, rounds):
    """Whole commands, as users wait for them."""
    texts = {
        "tickets": [row["input"] for row in json_lines(TICKETS[0])],
        "banking77": [row["text"] for row in public_rows(data)["banking77"]],
    }
    sources = [ROOT / "src", *filter(None, [against])]
    for (command, count), name in itertools.product(COMMANDS.items(), texts):
        arguments = ["-c", "from bancada.cli import main; main()", *command.split()]
        times = {source: [] for source in sources}
        for _, source in itertools.product(range(rounds), sources):
            with tempfile.TemporaryDirectory() as folder:
                Path(folder, "log.jsonl").write_text("".join(distinct_rows(texts[name], count)))
                times[source].append(cpu_seconds(source, *arguments, folder=folder))
        ours, *others = map(min, times.values())
        beside = "".join(f", {ours / theirs:.2f} times the other's {theirs:.2f} s" for theirs in others)
        print(f"{command}, {count:,} rows of {name}: {ours:.2f} s of CPU{beside}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=ROOT.parent / "shared/data")
    parser.add_argument("--against", type=Path)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--misses", action="store_true", help="list what was missed or needlessly masked; time nothing")
    options = parser.parse_args()
    quality(options.data, options.misses)
    if not options.misses:
        speed(options.data, options.against and options.against.resolve(), options.rounds)


if __name__ == "__main__":
    main()

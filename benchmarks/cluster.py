"""How much faster a CPU-bound system runs on two Ray workers than on one: whole processes, taking turns."""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from isolation import isolate

APP = """
def work(text):
    total = 0
    for number in range(2_000_000):
        total = (total + number * number) % 1_000_003
    return text
"""
# A local cluster has a worker for each CPU, and never more than the concurrency.
WAYS = {
    "No Ray, concurrency 2": ["--concurrency", "2"],
    "One worker": ["--ray", "local", "--concurrency", "1"],
    "Two workers": ["--ray", "local", "--concurrency", "2"],
}


def measure(flags, cases):
    """The time of the whole command, and of its trials alone."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "project")
        folder.mkdir()
        (folder / "app.py").write_text(APP)
        (folder / "cases.csv").write_text("input,expected\n" + "".join(f"c{n},c{n}\n" for n in range(cases)))
        command = [sys.executable, "-m", "bancada", "run", "--cases", "cases.csv", "--system", "app:work", "--json"]
        environment = {"PATH": os.defpath, "HOME": scratch, "RAY_TMPDIR": scratch}
        started = time.perf_counter()
        ran = subprocess.run([*command, *flags], cwd=folder, env=environment, capture_output=True, text=True)
        seconds = time.perf_counter() - started
    if ran.returncode or (report := json.loads(ran.stdout))["overall"]["scored"] != cases:
        sys.exit(f"The run failed:\n{ran.stderr}")
    return seconds, report["seconds"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=24)
    parser.add_argument("--rounds", type=int, default=3)
    given = parser.parse_args()
    isolate()
    rounds = [{way: measure(flags, given.cases) for way, flags in WAYS.items()} for _ in range(given.rounds)]
    medians = {way: [*map(statistics.median, zip(*(each[way] for each in rounds), strict=True))] for way in WAYS}
    print("| Where | Trials | Speed-up | Whole command | Speed-up |\n| --- | --- | --- | --- | --- |")
    whole_on_one, trials_on_one = medians["One worker"]
    for way, (whole, trials) in medians.items():
        print(f"| {way} | {trials:.1f} s | {trials_on_one / trials:.2f} | {whole:.1f} s | {whole_on_one / whole:.2f} |")
    print(f"\n{given.cases} cases of pure Python, median of {given.rounds}, on {len(os.sched_getaffinity(0))} cores.")


if __name__ == "__main__":
    main()

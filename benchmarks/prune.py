"""How long `bancada runs --prune` takes, and the longest that it keeps another writer waiting."""

import argparse
import contextlib
import os
import resource
import sqlite3
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import msgspec
from msgspec import structs

from bancada import Eval
from bancada.analysis.report import Report
from bancada.store.runs import Store

TARGET_SECONDS = 5


def fill(runs, cases):
    """One real run, and copies of it."""
    pairs = [(f"question {n}", f"answer {n} " * 40) for n in range(cases)]
    Eval("shop", cases=pairs, system=dict(pairs).get).run()
    with Store(create=True) as store:
        first = store.find("latest")
        trials, report = list(store.trials(first)), msgspec.json.encode(store.report(first, Report))
        for number in range(1, runs):
            added = store.add_run(structs.replace(first.run, id=f"{number:08x}"), [], [], {})
            store.put_trials(added, trials)
            store.finish(structs.replace(first, seq=added.seq, run=added.run), report)


def children_cpu():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure(runs, cases):
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        os.environ["BANCADA_HOME"] = folder
        fill(runs, cases)
        file = Path("runs.sqlite")
        before, longest_wait, started = file.stat().st_size, 0.0, time.perf_counter()
        cpu_before = children_cpu()
        command = [sys.executable, "-m", "bancada", "runs", "--prune", "1"]
        with (
            contextlib.closing(sqlite3.connect(file, timeout=60, isolation_level=None)) as writer,
            subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as prune,
        ):
            while prune.poll() is None:
                asked = time.perf_counter()
                writer.execute("INSERT OR REPLACE INTO texts VALUES ('another run', ?)", (str(asked),))
                longest_wait = max(longest_wait, time.perf_counter() - asked)
                time.sleep(0.05)
            seconds, said = time.perf_counter() - started, prune.stderr.read()
        if f"Deleted {runs - 1:,} runs" not in said:
            sys.exit(f"The prune failed:\n{said}")
        return before / 1e6, file.stat().st_size / 1e6, seconds, children_cpu() - cpu_before, longest_wait


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=1000)
    cases = parser.parse_args().cases
    print("| Runs | Store before | After | Whole command | Its CPU | Longest wait of a writer |")
    print("| --- " * 6 + "|")
    for runs in (100, 300):
        before, after, seconds, cpu, wait = measure(runs, cases)
        print(f"| {runs} | {before:.0f} MB | {after:.1f} MB | {seconds:.1f} s | {cpu:.1f} s | {wait:.2f} s |")
    print(f"\nEach run has {cases:,} cases. The target is {TARGET_SECONDS} s for 300 runs.")
    sys.exit(seconds > TARGET_SECONDS)


if __name__ == "__main__":
    main()

"""Whether cases with two graders of their own run within twice the time of cases that share two.

python benchmarks/case_graders.py [CASES]

Each is a whole `bancada run` on recorded outputs, in CPU time, and every case looks for texts of its own.
"""

import csv
import json
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

ROUNDS = 3
TARGET = 2
SHARED = [{"contains": "{{ wanted }}"}, {"excludes": "{{ banned }}"}]


def write(folder: Path, count: int, own: bool, suffix: str) -> None:
    rows = []
    for number in range(count):
        wanted, banned = f"order {number}", f"coupon {number}"
        checks = (
            {"graders": [{"contains": wanted}, {"excludes": banned}]} if own else {"wanted": wanted, "banned": banned}
        )
        rows.append({"input": f"Where is order {number}?", "output": f"Your order {number} ships today.", **checks})
    with (folder / f"cases{suffix}").open("w", encoding="utf-8", newline="") as stream:
        if suffix == ".jsonl":
            stream.writelines(json.dumps(row) + "\n" for row in rows)
        else:
            writer = csv.DictWriter(stream, list(rows[0]))
            writer.writeheader()
            writer.writerows(
                row | {"graders": json.dumps(row["graders"]).replace('"', "")} if own else row for row in rows
            )
    settings = {"cases": f"cases{suffix}", "system": "recorded"} | ({} if own else {"graders": SHARED})
    (folder / "bench_eval.yaml").write_text(json.dumps(settings), encoding="utf-8")


def cpu_seconds(count: int, own: bool, suffix: str) -> float:
    with tempfile.TemporaryDirectory() as folder:
        write(Path(folder), count, own, suffix)
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        subprocess.run([sys.executable, "-m", "bancada", "run"], cwd=folder, check=True, capture_output=True)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main() -> int:
    count = int(sys.argv[1]) if sys.argv[1:] else 10_000
    ratios = []
    for suffix in (".jsonl", ".csv"):
        rounds = [(cpu_seconds(count, False, suffix), cpu_seconds(count, True, suffix)) for _ in range(ROUNDS)]
        shared, own = map(min, zip(*rounds, strict=True))
        ratios.append(own / shared)
        print(f"{count:,} cases, {suffix:6}  shared {shared:.2f} s   own {own:.2f} s   {own / shared:.2f} times")
    return int(max(ratios) > TARGET)


if __name__ == "__main__":
    sys.exit(main())

"""Speed and memory of reading, masking, sampling, auditing and filling cases.

    python benchmarks/cases.py [--quick | --fill]

Each step is the real command in a process of its own, on generated support messages. Times are processor seconds, so
that other work on the machine counts for less. It exits 1 if a target is missed. Filling is measured on banking77,
from ../shared/data, and `--fill` measures only that.
"""

from __future__ import annotations

import csv
import json
import os
import random
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

VOCABULARY = """
    quero preciso gostaria saber quando onde como meu minha pedido boleto fatura entrega troca cartão cobrança prazo
    endereço produto tamanho cor nota fiscal segunda via ainda não chegou errado atrasado cancelar alterar pagar
    reembolso cupom desconto frete loja site aplicativo senha conta ontem hoje semana favor urgente obrigado
"""
WORDS = VOCABULARY.split()
CATEGORIES = {"fatura": 50, "pedido": 35, "outro": 10, "troca": 4, "fraude": 1}
BANKING77 = Path(__file__).resolve().parents[2] / "shared" / "data" / "banking77" / "test.csv"
READ = "import sys, pathlib; from bancada.cases.source import load_cases; load_cases(sys.argv[1], pathlib.Path())"


def write_log(path: Path, rows: int, words: int = 12) -> Path:
    """One row in ten holds an e-mail address and a phone number."""
    chance = random.Random(rows)
    with path.open("w", encoding="utf-8") as stream:
        for number, category in enumerate(chance.choices(list(CATEGORIES), list(CATEGORIES.values()), k=rows)):
            text = " ".join(chance.choices(WORDS, k=words)) + f", pedido {number}"
            if number % 10 == 0:
                text += f", cliente{number}@exemplo.com, (11) 9{number:08}"
            stream.write(json.dumps({"input": text, "expected": category, "category": category}, ensure_ascii=False))
            stream.write("\n")
    return path


def measure(name: str, *arguments: object, exit_code: int = 0) -> tuple[float, float]:
    """The command's processor seconds and its peak memory in MB."""
    process = subprocess.Popen([sys.executable, *map(str, arguments)], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if os.waitstatus_to_exitcode(status) != exit_code:
        sys.exit(f"{name} exited with {os.waitstatus_to_exitcode(status)}")
    seconds = usage.ru_utime + usage.ru_stime
    megabytes = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    print(f"{name:<42} {seconds:6.2f} s {megabytes:6.0f} MB", flush=True)
    return seconds, megabytes


def write_rows(path: Path, rows: list[dict[str, str]]) -> Path:
    path.write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")
    return path


def filling(folder: Path) -> dict[str, bool]:
    """Two cases of each of the 77 intents are known, and the log hides its intents. Each category lacks 14."""
    with BANKING77.open(encoding="utf-8", newline="") as stream:
        questions = list(csv.DictReader(stream))
    rows = [{"id": str(number), "input": question["text"]} for number, question in enumerate(questions)]
    by_intent = defaultdict(list)
    for row, question in zip(rows, questions, strict=True):
        by_intent[question["category"]].append(row | {"category": question["category"]})

    def fill(name: str, log: Path, seed: int) -> tuple[tuple[float, float], list[dict[str, str]]]:
        chance = random.Random(seed)
        known = [row for group in by_intent.values() for row in chance.sample(group, 2)]
        cases = write_rows(folder / "thin.jsonl", known)
        cost = measure(name, "-m", "bancada", "cases", "fill", cases, "--from", log)
        return cost, [json.loads(line) for line in cases.read_text(encoding="utf-8").splitlines()[len(known) :]]

    shares = []
    for seed in range(5):
        _, found = fill(f"fill from banking77, known cases {seed + 1}", write_rows(folder / "bank.jsonl", rows), seed)
        right = sum(questions[int(row["id"])]["category"] == row["category"] for row in found)
        shares.append(right / (14 * len(by_intent)))
    # Each row is a question and a few words of another, so that hardly two have the same words.
    chance = random.Random(0)
    pairs = ((chance.choice(rows)["input"], chance.choice(rows)["input"].split()[-3:]) for _ in range(100_000))
    large = write_rows(folder / "large.jsonl", [{"input": " ".join([text, *more])} for text, more in pairs])
    (seconds, megabytes), _ = fill("fill 77 categories from 100,000 rows", large, 0)
    return {
        f"fill: {min(shares):.0%} to {max(shares):.0%} are of the right intent (at least 55%)": min(shares) >= 0.55,
        f"fill from 100,000 rows: {seconds:.1f} s (under 30)": seconds < 30,
        f"fill from 100,000 rows: {megabytes:.0f} MB (under 500)": megabytes < 500,
    }


def other_commands(folder: Path, quick: bool) -> dict[str, bool]:
    cases = ("-m", "bancada", "cases")
    sample = ("--size", 200, "--out", folder / "sample.jsonl", "--force")
    steps = {
        "read": lambda log: ("-c", READ, log),
        "mask": lambda log: (*cases, "mask", log, "--out", folder / "masked.jsonl", "--force"),
        "sample": lambda log: (*cases, "sample", log, *sample),
    }
    logs = {rows: write_log(folder / f"{rows}.jsonl", rows) for rows in (10_000, 100_000)}
    targets = {}
    for step, arguments in steps.items():
        small, large = (measure(f"{step} {rows:,} rows", *arguments(log))[0] for rows, log in logs.items())
        targets[f"{step}: ten times the rows take {large / small:.1f} times as long (at most 15)"] = large <= 15 * small
    for words, log in ((12, logs[10_000]), (150, write_log(folder / "long.jsonl", 10_000, 150))):
        seconds, _ = measure(f"audit 10,000 cases of {words} words", *cases, "audit", log, exit_code=1)
        targets[f"audit of {words}-word cases: {seconds:.1f} s (under 10)"] = seconds < 10
    wide = write_rows(folder / "wide.jsonl", [{"input": f"q{n}", f"key{max(n - 1000, 0)}": "x"} for n in range(2900)])
    seconds, _ = measure("import 1,900 rows that each bring a key", *cases, "import", wide, "--out", folder / "w.jsonl")
    targets[f"import of 1,900 new keys: {seconds:.1f} s (under 3)"] = seconds < 3
    measure("import 10,000 rows", *cases, "import", logs[10_000], "--out", folder / "imported.jsonl")
    if not quick:
        _, megabytes = measure("sample 1,000,000 rows", *steps["sample"](write_log(folder / "huge.jsonl", 1_000_000)))
        targets[f"sample of a million rows: {megabytes:.0f} MB (under 300)"] = megabytes < 300
    return targets


def main(folder: Path) -> int:
    targets = {} if "--fill" in sys.argv else other_commands(folder, "--quick" in sys.argv)
    if BANKING77.is_file():
        targets |= filling(folder)
    else:
        print(f"Filling was not measured: there is no {BANKING77}")
    for target, met in targets.items():
        print("met   " if met else "MISSED", target)
    return 0 if all(targets.values()) else 1


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(main(Path(scratch)))

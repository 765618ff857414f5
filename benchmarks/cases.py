"""Speed and memory of reading, masking, sampling and auditing cases.

    python benchmarks/cases.py [--quick]

Each step is the real command in a process of its own, on generated support messages. Times are processor seconds, so
that other work on the machine counts for less. It exits 1 if a target is missed.
"""

from __future__ import annotations

import json
import os
import random
import subprocess
import sys
import tempfile
from pathlib import Path

VOCABULARY = """
    quero preciso gostaria saber quando onde como meu minha pedido boleto fatura entrega troca cartão cobrança prazo
    endereço produto tamanho cor nota fiscal segunda via ainda não chegou errado atrasado cancelar alterar pagar
    reembolso cupom desconto frete loja site aplicativo senha conta ontem hoje semana favor urgente obrigado
"""
WORDS = VOCABULARY.split()
CATEGORIES = {"fatura": 50, "pedido": 35, "outro": 10, "troca": 4, "fraude": 1}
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


def main(folder: Path, quick: bool) -> int:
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
    if not quick:
        _, megabytes = measure("sample 1,000,000 rows", *steps["sample"](write_log(folder / "huge.jsonl", 1_000_000)))
        targets[f"sample of a million rows: {megabytes:.0f} MB (under 300)"] = megabytes < 300
    for target, met in targets.items():
        print("met   " if met else "MISSED", target)
    return 0 if all(targets.values()) else 1


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(main(Path(scratch), "--quick" in sys.argv))

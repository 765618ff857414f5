"""Bancada beside Braintrust's local mode, pydantic-evals and Inspect AI: whole processes, taking turns.

Each tool has a pinned environment under .venv-bench/, made on first use. Bancada is installed there afresh from this
checkout. Progress goes to stderr and Markdown to stdout. The exit code is 1 if a target is missed.
"""

import argparse
import contextlib
import json
import os
import platform
import re
import shutil
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from isolation import isolate
from peers_server import ModelServer

REPOSITORY = Path(__file__).resolve().parent.parent
PROGRAMS = REPOSITORY / "benchmarks" / "peers_programs"
ENVIRONMENTS = REPOSITORY / ".venv-bench"

NAMES = {"bancada": "Bancada", "braintrust": "Braintrust", "pydantic-evals": "pydantic-evals", "inspect": "Inspect AI"}
DISTRIBUTIONS = {"inspect": "inspect-ai"}
LATENCY = 0.1
NO_TELEMETRY = {"DO_NOT_TRACK": "1", "OTEL_SDK_DISABLED": "true", "LOGFIRE_SEND_TO_LOGFIRE": "false"}


class Row(NamedTuple):
    title: str
    cases: int
    tools: tuple = ("bancada",)
    # Tools that are too slow on this work to be run more than once.
    once: tuple = ()
    flags: tuple = ()
    # For model calls: the least possible time from the first request to the last reply, and the server's rate limit.
    ideal: float | None = None
    rate: int | None = None


ROWS = {
    "5": Row("5 cases", 5, tuple(NAMES)),
    "10k": Row("10,000 cases", 10_000, ("bancada", "braintrust", "pydantic-evals")),
    "100k": Row("100,000 cases", 100_000),
    "100k-json": Row("100,000 cases, `--json`", 100_000, flags=("--json",)),
    "calls": Row("1,000 model calls", 1000, tuple(NAMES), once=("inspect",), ideal=16 * LATENCY),
    "limit": Row("500 calls at 20 a second", 500, ideal=(500 - 20) / 20 + LATENCY, rate=20),
}


class Figures(NamedTuple):
    seconds: float
    megabytes: float
    # From the first request to the last reply.
    span: float = 0
    refused: float = 0


def say(text):
    print(text, file=sys.stderr, flush=True)


def install(tool):
    folder = ENVIRONMENTS / tool
    pins = REPOSITORY / "constraints.txt" if tool == "bancada" else PROGRAMS / f"{tool}.txt"
    wanted, installed = pins.read_text() if pins.exists() else "", folder / "installed.txt"
    pip = [folder / "bin" / "python", "-m", "pip", "install", "--quiet", "--disable-pip-version-check", "--compile"]
    if not installed.exists() or installed.read_text() != wanted:
        say(f"Installing {NAMES[tool]} in {folder.relative_to(REPOSITORY)}")
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        own = [f"{REPOSITORY}[anthropic]", *(["--constraint", pins] if wanted else [])]
        subprocess.run([*pip, *(own if tool == "bancada" else ["--requirement", pins])], check=True, stdout=sys.stderr)
        installed.write_text(wanted)
    elif tool == "bancada":
        subprocess.run([*pip, "--force-reinstall", "--no-deps", REPOSITORY], check=True, stdout=sys.stderr)


def version_of(tool):
    name = DISTRIBUTIONS.get(tool, tool).replace("-", "_")
    return next((ENVIRONMENTS / tool).glob(f"lib/*/site-packages/{name}-*.dist-info")).stem.partition("-")[2]


def write_cases(path, count):
    """One label in fifty is wrong, so a tool that passes everything is found out. Returns how many should pass."""
    with path.open("w", encoding="utf-8") as lines:
        for number in range(count):
            text, label = (("Não recebi o boleto", "fatura"), ("Onde está a entrega", "pedido"))[number % 2]
            row = {"input": f"{text} número {number}?", "expected": "outro" if number % 50 == 4 else label}
            lines.write(json.dumps(row, ensure_ascii=False) + "\n")
    return count - len(range(4, count, 50))


def measure(tool, row):
    """One whole process in an empty folder, which for Bancada means an empty store."""
    with tempfile.TemporaryDirectory() as scratch, contextlib.ExitStack() as held:
        folder, program = Path(scratch), f"with_{tool.replace('-', '_')}.py"
        passing = write_cases(folder / "cases.jsonl", row.cases)
        for name in ("work.py", program):
            shutil.copy(PROGRAMS / name, folder)
        environment = {"PATH": os.defpath, "HOME": scratch, "LANG": "C.UTF-8", **NO_TELEMETRY}
        server = held.enter_context(ModelServer(LATENCY, row.rate)) if row.ideal else None
        if server:
            environment |= {"ANTHROPIC_BASE_URL": server.url, "ANTHROPIC_API_KEY": "none"}
        tools = ENVIRONMENTS / tool / "bin"
        command = [tools / "bancada", "run", program, *row.flags] if tool == "bancada" else [tools / "python", program]
        out, err = (held.enter_context((folder / name).open("wb")) for name in ("out", "err"))
        started = time.perf_counter()
        process = subprocess.Popen(command, cwd=folder, env=environment, stdout=out, stderr=err)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            sys.exit(f"{NAMES[tool]} exited {process.returncode}:\n{(folder / 'err').read_text()[-3000:]}")
        counts = graded_by(tool, folder, as_json="--json" in row.flags)
        if counts != {(row.cases, passing)} or (server and server.served != row.cases):
            sys.exit(f"{NAMES[tool]} did not do the work of {row.title}: graded and passed are {counts}.")
        calls = (server.last_reply - server.first_request, server.refused) if server else ()
        return Figures(seconds, usage.ru_maxrss * 1024 / 1e6, *calls)


def graded_by(tool, folder, *, as_json):
    """The counts of graded and passed cases, from each place where the tool left them."""
    if tool != "bancada":
        return {
            tuple(map(int, pair)) for pair in re.findall(r"graded (\d+) passed (\d+)", (folder / "out").read_text())
        }
    with contextlib.closing(sqlite3.connect(folder / ".bancada" / "runs.sqlite")) as store:
        sql = "SELECT count(*), sum(status = 'passed') FROM trials WHERE status IN ('passed', 'failed')"
        counts = {store.execute(sql).fetchone()}
    if as_json:
        # In a process of its own, since a child's peak memory starts from its parent's.
        count = "import json; r = [c['rate'] for c in json.load(open('out'))['cases']]; print(len(r), r.count(1))"
        counts.add(tuple(map(int, subprocess.check_output([sys.executable, "-c", count], cwd=folder).split())))
    return counts


def measure_all(rows, tools, rounds):
    """By row and tool, the median of each figure."""
    for tool in tools:
        # Not counted: it brings the tool's files into the disk cache.
        measure(tool, ROWS["5"])
    samples = {}
    for number in range(rounds):
        for name in rows:
            row = ROWS[name]
            for tool in (tool for tool in row.tools if tool in tools and not (number and tool in row.once)):
                taken = measure(tool, row)
                samples.setdefault(name, {}).setdefault(tool, []).append(taken)
                say(f"round {number + 1}: {row.title}, {NAMES[tool]}: {cell(row, taken)}")
    return {
        name: {tool: Figures(*map(statistics.median, zip(*taken, strict=True))) for tool, taken in by_tool.items()}
        for name, by_tool in samples.items()
    }


def cell(row, figures):
    whole = f"{figures.seconds:.2f} s, {figures.megabytes:.0f} MB"
    return f"{figures.span:.2f} s of calls; {whole}" if row.ideal else whole


def targets(results):
    """Each target that these results can decide, with the figure found and whether it is met."""
    for name, by_tool in results.items():
        row, ours = ROWS[name], by_tool.get("bancada")
        peers = {tool: figures for tool, figures in by_tool.items() if tool != "bancada"}
        if ours is None:
            continue
        if row.ideal:
            times = ours.span / row.ideal
            found = f"{times:.2f} times" + (f", none unscored, {ours.refused:.0f} refusals" if row.rate else "")
            yield f"{row.title}: at most 1.3 times the ideal {row.ideal:.1f} s", found, times <= 1.3
        elif name.startswith("100k"):
            if smaller := results.get("10k", {}).get("bancada"):
                times = ours.seconds / smaller.seconds
                yield f"{row.title}: at most 15 times the time of 10,000", f"{times:.1f} times", times <= 15
            yield f"{row.title}: under 250 MB", f"{ours.megabytes:.0f} MB", ours.megabytes < 250
        elif peers:
            tool = min(peers, key=lambda tool: peers[tool].seconds)
            speed, memory = peers[tool].seconds / ours.seconds, ours.megabytes / peers[tool].megabytes
            found = f"{speed:.1f} times as fast as {NAMES[tool]}"
            if name == "5":
                yield f"{row.title}: faster than the fastest peer", found, speed > 1
            else:
                yield f"{row.title}: at most a fifth of the fastest peer's time", found, speed >= 5
                yield f"{row.title}: at most half its memory", f"{memory:.0%} of it", memory <= 0.5


def markdown(results, tools, rounds):
    def line(*cells):
        return f"| {' | '.join(cells)} |"

    yield line("Work", *(f"{NAMES[tool]} {version_of(tool)}" for tool in tools))
    yield line(*["---"] * (len(tools) + 1))
    for name, by_tool in results.items():
        row = ROWS[name]
        cells = {tool: cell(row, by_tool[tool]) + " (one run)" * (tool in row.once) for tool in by_tool}
        yield line(row.title, *(cells.get(tool, "not run") for tool in tools))
    yield from ["", line("Target", "Found", "Result"), line("---", "---", "---")]
    yield from (line(target, found, "met" if met else "MISSED") for target, found, met in targets(results))
    yield (
        f"\nWall time and peak memory of whole processes, median of {rounds}, on {len(os.sched_getaffinity(0))} cores "
        f"({platform.machine()}, Python {platform.python_version()}). The system is a trivial sync function at "
        f"concurrency 8, or a call at concurrency 64 to a loopback server that answers in {LATENCY * 1000:.0f} ms; "
        "the time of the calls runs from the first request to the last reply. The rate limit is a token bucket of 20 "
        "that refuses with `Retry-After: 1`. Bancada stores every trial and prints its report, Inspect AI writes its "
        "log, and the other two store nothing. To save time, no peer runs 100,000 cases or the rate limit, and "
        "Inspect AI does not run 10,000."
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", nargs="+", choices=ROWS, default=list(ROWS))
    parser.add_argument("--tools", nargs="+", choices=NAMES, default=list(NAMES))
    parser.add_argument("--rounds", type=int, choices=range(1, 100), metavar="N", default=5)
    parser.add_argument("--no-install", action="store_true", help="use the environments as they are")
    given = parser.parse_args()
    tools = [tool for tool in NAMES if tool in given.tools and any(tool in ROWS[row].tools for row in given.rows)]
    for tool in [] if given.no_install else tools:
        install(tool)
    isolate("--no-install")
    results = measure_all([row for row in ROWS if row in given.rows], tools, given.rounds)
    print("\n".join(markdown(results, tools, given.rounds)))
    return 0 if all(met for _, _, met in targets(results)) else 1


if __name__ == "__main__":
    sys.exit(main())

"""How soon the HTML report and the web app can be used, in Chromium.

    python benchmarks/web.py

The targets: a report of 10,000 cases is usable within 2 s, and the app's pages answer within 300 ms on a store of
100 runs of 1,000 cases. It exits 1 if the median of either misses. The cases are synthetic, and every trial holds a
model call with a prompt of 2,000 characters and six examples, so that the store is as heavy as a real one.
"""

import argparse
import json
import os
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
import zlib
from pathlib import Path

from playwright.sync_api import sync_playwright

from bancada import Eval
from bancada.config.spec import Origin
from bancada.graders import label
from bancada.models.trial_context import current
from bancada.records.calls import Call, Usage

REPORT_SECONDS = 2
PAGE_SECONDS = 0.3
LABELS = [f"assunto-{n}" for n in range(10)]
WORDS = ["boleto", "pedido", "cartão", "entrega", "troca", "não", "chegou", "quero", "cancelar", "segunda", "via"]
PROMPT = "Classifique a mensagem do cliente. " * 57
EXAMPLES = [{"role": role, "content": f"exemplo {n}"} for n in range(6) for role in ("user", "assistant")]
OFFLINE = [
    *("--disable-gpu", "--disable-quic", "--no-first-run"),
    *("--disable-background-networking", "--disable-component-update", "--disable-sync"),
]
# Resolves after the first frame that holds the element, with the milliseconds since `start`.
PAINTED = """([selector, start]) => new Promise((done) => {
    const look = () => document.querySelector(selector)
        ? setTimeout(() => done(performance.now() - start))
        : requestAnimationFrame(look);
    requestAnimationFrame(look);
})"""
CLICK = """(address) => {
    document.querySelector("main").replaceChildren();
    const link = Object.assign(document.createElement("a"), { href: address });
    const start = performance.now();
    document.body.appendChild(link).click();
    link.remove();
    return start;
}"""
COUNTED = ".chip .count:not(:empty)"
TYPE = """() => {
    document.querySelector(".cases").remove();
    const start = performance.now();
    Object.assign(document.getElementById("search"), { value: "cartao" }).dispatchEvent(new Event("input"));
    return start;
}"""


def write_cases(count):
    draw = random.Random(count)
    rows = [
        {"id": f"c{n}", "input": f"{n} {' '.join(draw.choices(WORDS, k=40))}", "expected": LABELS[n % 10]}
        for n in range(count)
    ]
    Path("cases.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))


def run(version):
    def classify(text):
        wrong = zlib.crc32(f"{version} {text}".encode()) % 10 == 0
        answer = LABELS[(int(text.split()[0]) + wrong) % 10]
        messages = [*EXAMPLES, {"role": "user", "content": text}]
        call = Call(
            provider="local", model="m", instructions=PROMPT, messages=messages, text=answer, usage=Usage(700, 3)
        )
        current.get().record(call)
        return answer

    cases = Path("cases.jsonl").resolve()
    made = Eval("tickets", cases=cases, system=classify, graders=[label()], version=f"v{version}", confirm=False)
    # As if it were built in the scratch project, and not in this file.
    made.origin = Origin(Path.cwd())
    return made.run().to_dict()["run"]


def bancada(*arguments):
    return [sys.executable, "-m", "bancada", *arguments]


def timed(page, selector, action=None, argument=None):
    """Seconds from the action, or from the start of the page's load, until the element is on screen."""
    if action is None:
        return page.evaluate(PAINTED, [selector, 0]) / 1000
    return (
        page.evaluate(f"([selector, given]) => ({PAINTED})([selector, ({action})(given)])", [selector, argument]) / 1000
    )


def line(name, times, target=None):
    median = statistics.median(times)
    verdict = "" if target is None else f"target {target * 1000:.0f} ms: {'met' if median <= target else 'MISSED'}"
    print(f"  {name:<34}{median * 1000:>7.0f} ms  (worst {max(times) * 1000:>5.0f})  {verdict}", flush=True)
    return target is None or median <= target


def measure_report(browser, cases, repeats):
    write_cases(cases)
    run(0)
    run(1)
    started = time.perf_counter()
    subprocess.run(bancada("show", "latest", "--report", "run.html"), capture_output=True, check=False)
    seconds, file = time.perf_counter() - started, Path("run.html").resolve()
    print(f"Report of {cases:,} cases: {file.stat().st_size / 1e6:.1f} MB, masked and written in {seconds:.1f} s")
    opened, searched = [], []
    for _ in range(repeats):
        with browser.new_context() as context:
            page = context.new_page()
            page.goto(file.as_uri(), wait_until="commit")
            opened.append(timed(page, ".cases a"))
            searched.append(timed(page, ".cases a", TYPE))
    line("first search", searched)
    return line("open, until the cases show", opened, REPORT_SECONDS)


def measure_app(browser, runs, cases, repeats):
    write_cases(cases)
    ids = [run(number // 2) for number in range(runs)]
    size = sum(path.stat().st_size for path in Path(".bancada").glob("runs.*"))
    print(f"App on {runs} runs of {cases:,} cases ({size / 1e6:.0f} MB): from a click until the view is on screen")
    views = {
        "evals": ("/", ".eval"),
        "history": ("/evals/tickets", ".runs"),
        "run": (f"/runs/{ids[-1]}", ".cases a"),
        "compare": (f"/compare/{ids[0]}/{ids[-1]}", ".cases a"),
        "case across versions": ("/evals/tickets/case?case=c7", ".stretch"),
        "review": ("/review", ".queues"),
        "label outputs": ("/evals/tickets/review/outputs", ".judged"),
        "answer questions": ("/evals/tickets/review/questions", ".queue .nothing"),
        "correct labels": ("/evals/tickets/review/labels", ".form"),
    }
    with subprocess.Popen(bancada("view", "--port", "0", "--no-browser"), stdout=subprocess.PIPE, text=True) as server:
        try:
            address = server.stdout.readline().strip()
            page = browser.new_page()
            page.goto(address, wait_until="commit")
            line("first load, scripts included", [timed(page, ".eval")])
            times = {name: [] for name in views}
            for _ in range(repeats):
                for name, (path, selector) in views.items():
                    times[name].append(timed(page, selector, CLICK, path))
                    if name == "compare":
                        # Its other cases, still on their way, would be counted against the next view.
                        page.wait_for_selector(COUNTED)
            met = [line(name, each, PAGE_SECONDS) for name, each in times.items()]
            # The first page of cases comes with the verdict, and the others follow. The filters then count them.
            whole = [timed(page, COUNTED, CLICK, views["compare"][0]) for _ in range(repeats)]
            line("compare, every case searchable", whole)
            return all(met)
        finally:
            server.terminate()


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--report-cases", type=int, default=10_000)
    parser.add_argument("--runs", type=int, default=100)
    parser.add_argument("--cases", type=int, default=1000)
    parser.add_argument("--repeats", type=int, default=5)
    given = parser.parse_args()
    path = shutil.which("chromium") or sys.exit("Put Chromium on PATH.")
    os.environ.pop("BANCADA_HOME", None)
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=OFFLINE)
        print(f"Chromium {browser.version}, {os.cpu_count()} cores, median of {given.repeats}")
        os.chdir(tempfile.mkdtemp(dir=scratch))
        met = measure_report(browser, given.report_cases, given.repeats)
        os.chdir(tempfile.mkdtemp(dir=scratch))
        met &= measure_app(browser, given.runs, given.cases, given.repeats)
        os.chdir(Path(scratch).parent)
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())

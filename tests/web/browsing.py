"""Chromium, and a small eval to look at, for the tests of the HTML report and of the web app."""

import json
import os
import shutil
from pathlib import Path

import pytest

from bancada import Eval
from bancada.config.loading import find_evals

# Read now: every test runs with CI cleared.
IN_CI = bool(os.environ.get("CI"))
BROWSERS = ("chromium", "chromium-browser", "google-chrome")
OFFLINE = [
    *("--disable-gpu", "--disable-quic", "--no-first-run"),
    *("--disable-background-networking", "--disable-component-update", "--disable-sync"),
]
# Generous, for a machine that runs the whole suite at once. A test that passes never waits this long.
PATIENCE_MS = 30_000

HOSTILE = '</script><img src=x onerror="window.hit=1"><!-- <script>window.hit=1</script> {n} ${1} [b]\'`'


# For one module only: while Playwright is up, this thread has a running event loop, which other tests cannot have.
@pytest.fixture(scope="module")
def chromium():
    path = next(filter(None, map(shutil.which, BROWSERS)), None)
    if path is None:
        (pytest.fail if IN_CI else pytest.skip)("Chromium is not on PATH")
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=OFFLINE)


@pytest.fixture
def browse(chromium):
    """Opens an address. A script error, a breach of the page's policy or a request to elsewhere fails the test."""
    contexts, faults = [], []

    def open_page(address, **options):
        context = chromium.new_context(**{"locale": "en-US", **options})
        context.set_default_timeout(PATIENCE_MS)
        contexts.append(context)
        page = context.new_page()
        own = address if address.startswith("file:") else "/".join(address.split("/")[:3])
        page.on("pageerror", lambda error: faults.append(error.stack))
        page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        page.on("request", lambda asked: asked.url.startswith((own.split("#")[0], "data:")) or faults.append(asked.url))
        page.goto(address)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert not faults


def run_eval(path="."):
    """The report of the one eval there, as `--json` gives it."""
    [found] = find_evals([path])
    return Eval.run(found).to_dict()


def write_rows(name, rows):
    Path(name).write_text("".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows), encoding="utf-8")


def read_rows(name):
    return [json.loads(line) for line in Path(name).read_text(encoding="utf-8").splitlines()]


TICKETS = [
    *({"id": f"f{n}", "input": f"Boleto {n} do cartão", "expected": "fatura"} for n in range(8)),
    *({"id": f"p{n}", "input": f"Entrega {n} atrasada", "expected": "pedido"} for n in range(8)),
]


def support(wrong=(), prompt="Classifique a mensagem", rows=TICKETS, answers=None):
    """Writes and runs an eval whose system is right about all but the `wrong` ids. `answers` are by input."""
    write_rows("cases.jsonl", rows)
    said = {row["input"]: "outro" if row["id"] in wrong else row["expected"] for row in rows} | (answers or {})
    Path("support_eval.py").write_text(
        "from bancada import Eval, Gate\n"
        "from bancada.graders import label\n"
        f"ANSWERS = {said!r}\n"
        "support = Eval('support', cases='cases.jsonl', system=lambda text: ANSWERS[text], graders=[label()],\n"
        f"               gate=Gate(each_category=0.8), version={prompt!r})\n",
        encoding="utf-8",
    )
    return run_eval()


def overflows(page):
    return page.evaluate("document.documentElement.scrollWidth > innerWidth")

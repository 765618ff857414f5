"""The HTML report, opened from disk in Chromium."""

import itertools
import re
from html import escape
from pathlib import Path

import pytest
from playwright.sync_api import expect

from bancada import Case, Eval, Gate, Prompt
from bancada.analysis.rates import percent
from bancada.errors import Unscored
from bancada.graders import label
from bancada.messages import translated
from bancada.reports.files import write_reports
from bancada.reports.html import render
from bancada.reports.masked import masked
from bancada.store.runs import Store
from bancada.workflows.history import read_result
from tests.loopback import Loopback
from tests.web.browsing import HOSTILE, browse, chromium, overflows, support  # noqa: F401

# ruff: noqa: F811
pytestmark = pytest.mark.browser

BROKEN = ["p2", "p3", "p4", "p5", "p6", "p7"]


def report_of(*runs):
    with Store() as store:
        run_results = [read_result(store, store.find(run)) for run in runs or ["latest"]]
    Path("run.html").write_bytes(b"".join(render(run_results)))
    return Path("run.html").resolve().as_uri()


def regression():
    support(wrong=["f0"])
    support(wrong=BROKEN, prompt="Classifique a mensagem e justifique")
    return report_of()


def test_it_shows_the_verdict_the_plot_the_prompt_change_and_what_moved(browse):
    page = browse(regression(), offline=True)
    expect(page.locator(".banner h2")).to_have_text("Fail")
    expect(page.locator(".banner")).to_contain_text("pedido got worse")
    worst = page.locator(".plot tbody tr").first
    expect(worst).to_contain_text(re.compile("pedido.*under the floor of 80%.*2/8.*25%"))
    track = worst.locator(".track").bounding_box()
    for mark, share in {"rate": 0.25, "floor": 0.8, "before": 1}.items():
        box = worst.locator(f"i.{mark}").bounding_box()
        assert (box["x"] + box["width"] / 2 - track["x"]) / track["width"] == pytest.approx(share, abs=0.01)
    expect(page.locator("figure ins").first).to_have_text(" e justifique")
    expect(page.locator(".group h3 .badge")).to_have_text(["Broke · 6", "Fixed · 1"])
    expect(page.locator(".matrix tbody td")).to_have_text(["8", "0", "0", "0", "2", "6"])


def test_search_and_filters_combine_and_survive_a_reload(browse):
    page = browse(regression())
    names = page.locator(".cases a.id")
    page.get_by_role("button", name="Broke").click()
    expect(names).to_have_text(BROKEN)
    page.get_by_label("Category", exact=True).select_option("fatura")
    expect(page.locator(".browser")).to_contain_text("No case matches.")
    page.get_by_role("button", name="Clear filters").click()
    page.keyboard.press("/")
    page.keyboard.type("CARTAO 3")
    expect(names).to_have_text(["f3"])
    page.reload()
    expect(names).to_have_text(["f3"])


def test_every_case_is_reached_through_the_pages(browse):
    support(rows=[{"id": f"c{n}", "input": f"q{n}", "expected": "x"} for n in range(60)], wrong=["c59"])
    page = browse(report_of())
    expect(page.locator(".cases a.id").first).to_have_text("c59")
    for _ in range(2):
        page.get_by_label("Next page").click()
    expect(page.locator(".cases a.id")).to_have_text([f"c{n}" for n in range(49, 59)])


def test_a_case_opens_by_keyboard_to_its_difference_trials_and_model_call(browse, monkeypatch):
    with Loopback(lambda asked: "total de 1000" if asked.user == "nota" else "ok") as server:
        server.use(monkeypatch)
        cases = [Case("nota", "total de 900", id="nf"), Case("outra", "ok", id="ok")]
        Eval("nf", cases=cases, system=Prompt("openai/a-model", instructions="Extraia o total."), repeats=2).run()
    page = browse(report_of())
    page.locator(".cases a.id").first.press("Enter")
    sheet = page.get_by_role("dialog")
    expect(sheet.locator("del, ins")).to_have_text(["900", "1000"])
    expect(sheet.locator(".trials > details > summary")).to_contain_text(["Trial 1", "Trial 2"])
    sheet.get_by_text("Model call").press("Enter")
    expect(sheet.locator(".turns dd")).to_contain_text(["Extraia o total.", "nota", "total de 1000"])
    page.keyboard.press("j")
    expect(sheet.locator("h2 .id")).to_have_text("ok")
    assert page.url.endswith("#case=ok")
    page.keyboard.press("Escape")
    expect(page.locator(".cases a.id").last).to_be_focused()


def test_hostile_text_stays_text_and_fits_a_phone(browse):
    rows = [{"id": HOSTILE, "input": f"{HOSTILE}\x1b[31m\u202e", "expected": HOSTILE, "category": HOSTILE}]
    support(rows=rows)
    support(rows=rows, prompt=HOSTILE, answers={rows[0]["input"]: "x" * 900 + HOSTILE})
    # Without the policy, which would hide a fault in the page.
    page = browse(report_of(), viewport={"width": 360, "height": 740}, bypass_csp=True)
    expect(page.locator(".plot a")).to_have_text(HOSTILE)
    assert not overflows(page)
    assert min(page.locator(f"td.{name}").bounding_box()["width"] for name in ("case", "input", "expected")) > 120
    page.locator(".cases a.id").click()
    expect(page.locator("dialog pre").first).to_have_text(HOSTILE + r"\x1b[31m\u202e")
    assert page.locator("img, main script").count() == 0
    assert page.evaluate("window.hit") is None


def in_portuguese(notices):
    return [translated(notice.said, notice.message, "pt") for notice in notices]


def latest_report():
    with Store() as store:
        return read_result(store, store.find("latest")).report


def test_a_reader_of_portuguese_gets_the_verdict_and_why(browse):
    page = browse(regression(), locale="pt-BR")
    expect(page.locator("html")).to_have_attribute("lang", "pt-BR")
    expect(page.locator(".banner h2")).to_have_text("Reprovado")
    expect(page.locator(".banner li")).to_have_text(in_portuguese(latest_report().reasons))
    expect(page.locator(".banner li").first).to_contain_text("pedido piorou")
    assert not re.search(r"\b(the|got|passed|undefined|NaN)\b", page.locator("main").inner_text())


def test_it_says_whether_it_is_masked_in_both_languages_and_without_scripts(browse):
    support()
    with Store() as store:
        run_results = [read_result(store, store.find("latest"))]
    write_reports(run_results, ["masked.html"], unmasked=False)
    write_reports(run_results, ["whole.html"], unmasked=True)
    hidden, whole = (Path(name).resolve().as_uri() for name in ("masked.html", "whole.html"))
    said = masked(run_results, Path.cwd())[1]
    assert f"<p>{escape(str(said))}</p>" in Path("masked.html").read_text("utf-8")
    expect(browse(hidden, locale="pt-BR").locator(".masking")).to_have_text(translated(said, "", "pt"))
    expect(browse(whole).locator(".masking")).to_have_text("Personal data is not masked.")


def test_the_other_reasons_have_their_figures_in_portuguese_too(browse):
    def system(text):
        if text in ("crash", "lost"):
            raise (ValueError if text == "crash" else Unscored)("boom")
        return "A resposta é: sim"

    cases = [
        Case(text, "sim", id=text, category="a", critical=text == "q") for text in ("q", "r", "s", "crash", "lost")
    ]
    gate = Gate(overall=0.9, score=0.5, min_cases=6, categories={"b": 0.5})
    Eval("many", cases=cases, system=system, graders=[label()], gate=gate).run()
    page = browse(report_of(), locale="pt-BR")
    for folded in page.locator(".banner summary").all():
        folded.click()
    reasons = latest_report().reasons
    assert len(reasons) > 5
    for sentence in in_portuguese(reasons):
        expect(page.locator("main")).to_contain_text(sentence)


def test_with_several_evals_the_failing_one_opens_and_a_partial_rate_says_so(browse):
    def flaky_network(text):
        if text == "b":
            raise Unscored("timed out")
        return text

    cases = [("a", "a"), ("b", "b")]
    systems = {"good": str, "partial": flaky_network, "bad": str.upper}
    runs = [Eval(name, cases=cases, system=system).run().to_dict()["run"] for name, system in systems.items()]
    page = browse(report_of(*runs))
    expect(page.locator(".overview .badge")).to_have_text(["Fail", "Incomplete", "Not gated"])
    expect(page.locator("h1")).to_have_text("bad")
    page.get_by_role("link", name="partial").click()
    expect(page.locator(".headline")).to_contain_text(re.compile("100%.*1 of 2 scored"))


def test_rates_are_rounded_as_the_terminal_rounds_them(browse):
    counts = {"a": (1, 8), "b": (3, 8), "c": (1, 250), "d": (249, 250)}
    cases = [
        Case(f"{name}{n}", f"{name}{n}" if n < passed else "-", category=name)
        for name, (passed, total) in counts.items()
        for n in range(total)
    ]
    Eval("rounding", cases=cases, system=str).run()
    shown = browse(report_of()).locator(".plot tr:not(.total) td.share")
    expect(shown).to_have_text([percent(rate) for rate in sorted(passed / total for passed, total in counts.values())])


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_text_colours_have_the_contrast_that_wcag_asks_for(browse, scheme):
    support()
    page = browse(report_of(), color_scheme=scheme)

    def luminance(name):
        digits = page.evaluate("name => getComputedStyle(document.body).getPropertyValue(name)", f"--{name}")[1:]
        channels = [value / 255 for value in bytes.fromhex(digits if len(digits) == 6 else digits * 2)]
        linear = [c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in channels]
        return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2] + 0.05

    assert (luminance("page") < luminance("ink")) == (scheme == "dark")
    for pair in itertools.product(("ink", "muted", "info", "good", "bad", "warn"), ("page", "card", "well")):
        darker, lighter = sorted(map(luminance, pair))
        assert lighter / darker >= 4.5, pair

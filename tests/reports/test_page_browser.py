"""What the HTML report must not hide, in Chromium: its first screen, search, marks, transcripts and the way back."""

import re
from pathlib import Path

import pytest
from msgspec.structs import replace
from playwright.sync_api import expect

from bancada import Case, Gate, Output
from bancada.analysis.report import Notice
from bancada.graders import fields, number
from bancada.models.trial_context import current
from bancada.records.calls import Call
from bancada.reports.html import render
from tests.reports.ci_helpers import bad, good, run_result
from tests.reports.scenes import POLICY, conversations, invoices, justification
from tests.web.browsing import browse, chromium, overflows  # noqa: F401

# ruff: noqa: F811
pytestmark = pytest.mark.browser

LAPTOP, PHONE = {"width": 1280, "height": 720}, {"width": 360, "height": 740}


def address_of(*run_results):
    Path("run.html").write_bytes(b"".join(render(run_results)))
    return Path("run.html").resolve().as_uri()


def test_the_first_screen_holds_the_verdict_what_broke_and_what_changed(browse):
    invoices(gross=False, repeats=5)
    page = browse(address_of(invoices(gross=True)), viewport=LAPTOP)
    expect(page.locator(".banner h2")).to_have_text("Fail")
    expect(page.locator(".moved li").first).to_contain_text(re.compile("nf-0total: 5/5 before.*total: expected 900,00"))
    for part in (".banner", ".moved li", "figure ins"):
        expect(page.locator(part).first).to_be_in_viewport(ratio=1)


def test_a_format_break_is_the_one_reason_in_sight(browse):
    page = browse(address_of(justification()))
    expect(page.locator(".banner li")).to_have_text([re.compile("^The format changed")])
    assert page.locator("main").inner_text().count("The format changed") == 1
    page.locator(".banner summary").click()
    expect(page.locator(".banner")).to_contain_text("got worse")


def test_of_many_evals_the_worst_is_in_sight_and_the_keyboard_follows_a_choice(browse):
    gate = Gate(overall=0.9, each_category=0.0)
    fine = [run_result(good(2), name=f"fine-{n}", gate=gate) for n in range(16)]
    failing = run_result(good(4) + bad(1), name="slightly", gate=gate), run_result(bad(3), name="worst", gate=gate)
    page = browse(address_of(*fine, *failing), viewport=LAPTOP)
    expect(page.locator("h1")).to_have_text("worst")
    expect(page.locator(".banner.bad")).to_be_in_viewport(ratio=1)
    expect(page.locator("h2 .badge")).to_have_text(["Fail · 2", "Pass · 16"])
    page.get_by_text("16 more").press("Enter")
    page.get_by_role("link", name="fine-15").press("Enter")
    expect(page.get_by_role("heading", name="fine-15")).to_be_focused()
    page.go_back()
    expect(page.locator("h1")).to_have_text("worst")


def test_graders_fields_and_columns_have_rates_and_narrow_the_cases(browse):
    page = browse(address_of(invoices(gross=True)))
    names = page.locator(".cases a.id")
    expect(page.locator(".plot tr", has_text="campos")).to_contain_text(re.compile("mean score 0.87.*16/20.*80%"))
    expect(page.locator(".tiles")).to_contain_text("limit 8 s")
    page.get_by_role("link", name="total", exact=True).click()
    expect(names).to_have_text(["nf-0", "nf-1", "nf-2", "nf-3"])
    page.get_by_label("Column to group by").select_option("tags")
    expect(page.locator(".plot tr", has_text="mei")).to_contain_text(re.compile("8/10.*80%.*49.94%"))
    page.get_by_label("Grader, field or column").select_option("tags=mei")
    page.reload()
    expect(names).to_have_count(10)
    expect(page.locator(".plot tr", has_text="papel")).to_contain_text("16/20")


def test_search_reads_other_columns_context_and_model_calls(browse):
    def system(text):
        sent = [{"role": "user", "content": f"enviado{text}"}]
        current.get().record(Call(provider="local", model="m", instructions=f"regra{text}", messages=sent))
        return Output(text, context=[f"manual{text}"])

    page = browse(address_of(run_result([Case(n, n, id=n, extra={"loja": f"filial{n}"}) for n in "123"], system)))
    for word, case in (("filial", "1"), ("manual", "2"), ("enviado", "3"), ("regra", "1")):
        page.get_by_label("Search cases").fill(word + case)
        expect(page.locator(".cases a.id")).to_have_text([case])


def test_a_small_difference_in_a_long_value_is_marked_and_in_sight(browse):
    key = "35261214200166000187550010000000046550000046"
    text = "".join(f"Cláusula {n}: o prazo é de dez dias.\n" for n in range(1, 81))
    cases = [
        Case(key[:20] + "7" + key[21:], key, id="key"),
        Case(text.replace("71: o prazo é de dez", "71: o prazo é de cem"), text, id="text"),
    ]
    page = browse(address_of(run_result(cases, lambda given: given)) + "#case=key", viewport=LAPTOP)
    marks = page.get_by_role("dialog").locator("del, ins")
    expect(marks).to_have_text(["5", "7"])
    page.keyboard.press("j")
    expect(marks).to_have_text(["dez", "cem"])
    expect(marks.last).to_be_in_viewport(ratio=1)
    page.locator(".unchanged").first.click()
    expect(page.locator(".sides pre").first).to_contain_text("Cláusula 30")


def test_on_a_phone_an_amount_stays_whole_and_back_closes_the_case(browse):
    case = Case("nota", {"valor_total_dos_produtos": "R$ 1.234.567,89"}, id="nf")
    graders = [fields(valor_total_dos_produtos=number(decimal=","))]
    result = run_result([case], lambda _: {"valor_total_dos_produtos": "R$ 1.234.567,80"}, graders=graders)
    page = browse(address_of(result), viewport=PHONE)
    page.locator(".cases a.id").click()
    expect(page.locator(".fields pre")).to_have_count(2)
    assert max(value.bounding_box()["height"] for value in page.locator(".fields pre").all()) < 30
    assert not overflows(page)
    page.go_back()
    expect(page.get_by_role("dialog")).to_be_hidden()
    expect(page.locator(".cases a.id")).to_be_in_viewport()
    page.go_forward()
    page.get_by_label("Close").click()
    expect(page).not_to_have_url(re.compile("case="))
    page.go_back()
    assert page.url == "about:blank"


def test_the_keyboard_keeps_its_place_on_the_last_page(browse):
    page = browse(address_of(run_result(good(60))))
    page.get_by_label("Next page").focus()
    for _ in range(3):
        page.keyboard.press("Enter")
    expect(page.locator(".pager")).to_contain_text("Page 3 of 3")
    expect(page.get_by_label("Next page")).to_be_focused()
    expect(page.get_by_label("Next page")).to_be_in_viewport()


def test_an_unknown_case_or_run_is_named_and_the_report_still_shows(browse):
    page = browse(address_of(run_result(good(2))) + "#run=nope&case=gone")
    expect(page.get_by_role("alert")).to_contain_text(['no run "nope"', 'no case "gone"'])
    expect(page.get_by_label("Search cases")).to_be_focused()
    expect(page.locator(".banner.quiet h2")).to_have_text("Not gated")


def test_a_failed_conversation_is_read_beside_one_that_passed(browse):
    conversations(deletes=False, turns=["quero sair"])
    page = browse(address_of(conversations(deletes=True, turns=["quero sair"])) + "#case=talk-0", viewport=LAPTOP)
    now, before = page.locator(".beside > .part").first, page.locator(".beside > .part").last
    expect(now.locator(".step")).to_contain_text(
        ["cliente 0", "resultado 1", "resposta 1", "quero sair", "delete_account", "resposta 5"]
    )
    expect(before.locator(".step h4 code")).to_have_text(["find_order", "find_order"])
    assert now.bounding_box()["y"] == before.bounding_box()["y"]
    assert POLICY.strip() not in now.inner_text()
    now.get_by_role("button", name="See the step").press("Enter")
    expect(page.locator(".step.objected")).to_be_focused()
    expect(page.locator(".step.objected")).to_contain_text("delete_account")
    # Each call is whole again, though the page holds its history once.
    now.get_by_text("4 model calls").click()
    now.get_by_text("Model call", exact=False).last.click()
    expect(now.locator(".turns dt")).to_have_text(
        ["System prompt", "user", "assistant", "tool", "assistant", "user", "assistant", "tool", "reply"]
    )


def test_portuguese_has_the_advice_whole_and_an_earlier_releases_text_as_it_was(browse):
    first = run_result(good(100), model="ollama/a")
    second = run_result(good(100), model="ollama/b", options={"baseline": first.run.id})
    old = Notice("small_eval", "With 3 of the 50 cases that a first eval needs, one case moves the rate a lot.")
    first, second = (
        replace(each, report=replace(each.report, warnings=[*each.report.warnings, old])) for each in (first, second)
    )
    page = browse(address_of(first, second), locale="pt-BR")
    expect(page.locator(".advice")).to_contain_text(re.compile("Mantenha ollama/a: Nenhuma chamada.*permitem a troca"))
    expect(page.locator("main")).to_contain_text(old.message)

"""The web app, driven in Chromium."""

import base64
import re
from pathlib import Path
from urllib.parse import quote

import pytest
from playwright.sync_api import expect

from bancada import Eval
from bancada.curation import inbox
from bancada.models.trial_context import current
from bancada.privacy.masking import Masker
from bancada.records.calls import Call
from bancada.records.cases import Case
from tests.web.browsing import HOSTILE, TICKETS, overflows, run_eval, support, write_rows

pytestmark = pytest.mark.browser

PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
BROKEN = ["p3", "p4", "p5"]


def two_versions():
    return support()["run"], support(wrong=BROKEN, prompt="Classifique a mensagem e justifique")["run"]


def test_an_empty_store_says_what_to_do_and_the_first_run_appears_by_itself(app, browse):
    page = browse(app.address())
    expect(page.locator("main")).to_contain_text("bancada init")
    assert "token" not in page.url
    support()
    expect(page.locator(".eval")).to_contain_text("16/16 passed")


def test_history_charts_each_category_and_a_click_shows_the_prompt_change(app, browse):
    two_versions()
    page = browse(app.address("/evals/support"))
    canvas = page.locator("canvas")
    lines = "canvas => Object.fromEntries(Chart.getChart(canvas).data.datasets.map((set) => [set.label, set.data]))"
    assert canvas.evaluate(lines) == {"Overall": [100, 81.25], "pedido": [100, 62.5], "fatura": [100, 100]}
    page.get_by_role("button", name="fatura").press("Enter")
    assert "fatura" not in canvas.evaluate(lines)
    canvas.click(position={"x": canvas.bounding_box()["width"] * 0.8, "y": 100})
    expect(page.locator("ins").first).to_have_text(" e justifique")
    expect(page).to_have_url(re.compile("change="))
    page.reload()
    expect(page.locator("ins").first).to_have_text(" e justifique")
    assert "fatura" not in canvas.evaluate(lines)


def test_two_runs_are_compared_with_the_changed_cases_first(app, browse):
    before, after = two_versions()
    page = browse(app.address("/evals/support"))
    for run in (after, before):
        page.get_by_label(f"Compare run {run}").check()
    page.get_by_role("link", name="Compare these two").click()
    expect(page).to_have_url(f"{app.origin}/compare/{before}/{after}")
    expect(page.locator(".cases a.id").nth(3)).to_have_text("f0")
    assert page.locator(".cases a.id").all_text_contents()[:3] == BROKEN
    page.get_by_role("link", name="p3").click()
    expect(page.locator(".pair > .part")).to_contain_text(["passed", "expected pedido, got outro"])
    page.keyboard.press("Escape")
    page.get_by_label("Swap the two").click()
    page.get_by_role("button", name="Fixed").click()
    expect(page.locator(".cases a.id")).to_have_text(BROKEN)
    page.go_back()
    expect(page.get_by_role("button", name="Broke")).to_be_visible()
    page.get_by_role("combobox", name="Before").press("ArrowUp")
    expect(page).to_have_url(f"{app.origin}/compare/{after}/{after}")


def test_the_first_changed_cases_show_while_the_others_load_and_search_then_reads_them_all(app, browse):
    before = support(wrong=["p7", "f3"])["run"]
    rows = [row | {"expected": "pedido"} if row["id"] == "f6" else row for row in TICKETS if row["id"] != "f5"]
    rows.append({"id": "new", "input": "Oi", "expected": "fatura"})
    after = support(wrong=["p6", "f3"], rows=rows, answers={"Boleto 4 do cartão": "Fatura."})["run"]
    page, held = browse(app.address()), []
    page.route("**/api/compare/cases?*", lambda route: held.append(route))
    with page.expect_request("**/api/compare/cases?*"):
        page.goto(f"{app.origin}/compare/{before}/{after}")
    names = page.locator(".cases a.id")
    expect(names).to_have_text(["p6", "p7"])
    page.get_by_label("Search cases").fill("boleto 7")
    expect(page.locator(".results")).to_have_text("Loading the cases…")
    held[0].continue_()
    expect(names).to_have_text(["f7"])
    page.get_by_label("Search cases").fill("")
    expect(names).to_have_count(17)
    assert names.all_text_contents()[:6] == ["p6", "p7", "f6", "new", "f5", "f4"]
    changes = ["broke", "fixed", "edited", "added", "removed", "other output", *[""] * 11]
    assert page.locator(".cases td.state").all_text_contents() == changes


def test_a_run_that_got_better_and_still_fails_is_not_green(app, browse):
    before, after = support(wrong=[row["id"] for row in TICKETS])["run"], support(wrong=BROKEN)["run"]
    page = browse(app.address(f"/compare/{before}/{after}"))
    expect(page.locator(".banner.warn h2")).to_have_text("Better, but not a pass")
    page.get_by_role("link", name="Open this run").last.click()
    expect(page.locator("h2 .badge.warn")).to_have_text("Better, but not a pass")


def test_a_run_in_progress_fills_in_and_keeps_what_was_typed(app, browse, project):
    project.write(
        "slow_eval.py",
        """
        import os, time
        from bancada import Eval, Gate

        def wait_for(name):
            while not os.path.exists(name):
                time.sleep(0.02)
            return "ok"

        slow = Eval("slow", cases=[(name, "ok") for name in ("go-1", "go-2")], system=wait_for, gate=Gate(overall=1))
        """,
    )
    page = browse(app.address())
    with project.start("run") as process:
        try:
            page.locator(".eval footer a").click()
            expect(page.locator(".banner h2")).to_have_text("Running")
            page.get_by_label("Search cases").fill("go")
            Path("go-1").touch()
            expect(page.locator(".headline")).to_contain_text("1 of 2 scored")
            run = page.url.split("/")[-1].split("?")[0]
            compared = browse(app.address(f"/compare/{run}/{run}"))
            expect(compared.locator(".banner h2")).to_have_text("Running")
            expect(compared.locator(".chips button")).to_have_text(["All2", "Same1"])
            page.keyboard.type("-2")
            Path("go-2").touch()
            expect(page.locator(".banner h2")).to_have_text("Pass")
            expect(page.locator(".cases .input")).to_have_text(["go-2"])
        finally:
            process.kill()


def test_a_case_is_followed_across_versions_with_its_image(app, browse):
    Path("nota.png").write_bytes(base64.b64decode(PIXEL))
    write_rows("cases.jsonl", [{"id": "../a b", "file": "nota.png", "expected": "900"}])
    for total in ("900", "1000"):
        Path("nf_eval.py").write_text(
            f"from bancada import Eval\nnf = Eval('nf', cases='cases.jsonl', system=lambda _: {total!r})\n"
        )
        run_eval()
    page = browse(app.address("/runs/latest"))
    page.locator(".cases a.id").click()
    page.get_by_role("link", name="Across versions").click()
    expect(page.locator(".stretch .trials > details > summary")).to_contain_text(["failed1000", "passed900"])
    expect(page.locator(".attachment img")).to_have_js_property("naturalWidth", 1)


def test_hostile_text_stays_text_in_every_view_and_fits_a_phone(app, browse):
    rows = [
        {"id": HOSTILE, "input": HOSTILE, "expected": HOSTILE, "category": HOSTILE},
        {"id": "__proto__", "input": "x" * 500 + HOSTILE, "expected": "constructor", "category": "__proto__"},
    ]
    before = support(rows=rows)["run"]
    after = support(rows=rows, prompt=HOSTILE, answers={HOSTILE: f"não {HOSTILE}"})["run"]
    inbox.put(Path("support.inbox.jsonl").resolve(), Case(f"e {HOSTILE}"), Masker(), output=HOSTILE)
    case = f"?case={quote(HOSTILE)}"
    views = ["/", f"/evals/support?change={after}", f"/runs/{after}{case}", f"/compare/{before}/{after}{case}"]
    views += [
        f"/evals/support/{rest}" for rest in (f"case{case}", "review/outputs", "review/questions", "review/labels")
    ]
    # Without the policy, which would hide a fault in the page.
    page = browse(app.address(), viewport={"width": 360, "height": 740}, locale="pt-BR", bypass_csp=True)
    for view in [*views, f"/runs/{quote(HOSTILE, safe='')}"]:
        page.goto(app.origin + view)
        expect(page.locator("main")).to_contain_text(HOSTILE)
        assert page.locator("main img, main script").count() == 0, view
        assert page.evaluate("window.hit") is None, view
        assert not overflows(page), view


def test_the_apps_errors_have_their_portuguese(app, browse):
    write_rows("cases.jsonl", [{"id": "a", "input": "Nota", "expected": "9"}])
    Path("nf_eval.py").write_text(
        "from bancada import Eval, graders\n"
        "nf = Eval('nf', cases='cases.jsonl', system=str, graders=[graders.number()])"
    )

    def refusal(case, text, **box):
        return app.post("review/expected", eval="nf", case=case, expected=[{"name": None, "text": text, **box}])

    refused = [
        (refusal("a", " "), "A resposta certa está vazia. Preencha-a."),
        (refusal("a", "[1,", json=True), "[1, não é um JSON válido. Corrija-o."),
        (refusal("b", "9"), 'cases.jsonl não tem o caso "b". O arquivo pode ter mudado desde que você o viu.'),
    ]
    assert [answer.json["worded"]["pt"] for answer, _ in refused] == [portuguese for _, portuguese in refused]
    page = browse(app.address("/evals/abc"), locale="pt-BR")
    expect(page.get_by_role("alert")).to_contain_text('Ainda não há execução de "abc"')


def test_an_unknown_address_leads_on(app, browse):
    support()
    page = browse(app.address("/run/latest"))
    expect(page.get_by_role("alert")).to_contain_text("no page at this address")
    page.get_by_role("link", name="All evals").click()
    expect(page.locator(".eval")).to_contain_text("support")


def test_a_comparison_of_some_of_the_cases_is_not_green_and_gives_the_whole_rate(app, browse, project):
    before = support(wrong=[row["id"] for row in TICKETS[2:]])["run"]
    more = [{"id": f"n{n}", "input": f"Nova {n}", "expected": "pedido"} for n in range(4)]
    after = support(wrong=["n0"], rows=TICKETS + more)["run"]
    page = browse(app.address(f"/compare/{before}/{after}"))
    expect(page.locator(".banner.quiet h2")).to_have_text("Better on the cases compared")
    expect(page.locator(".headline")).to_contain_text("over the 16 cases in both runsall 20 cases now: 95%")
    some = project.bancada("run", "--category", "fatura", "--json").json["run"]
    page.goto(f"{app.origin}/compare/{before}/{some}")
    expect(page.locator(".banner.quiet")).to_contain_text("Better on the cases comparedOnly some cases ran")


def test_back_closes_a_case_and_search_reads_its_model_calls(app, browse):
    def system(text):
        current.get().record(Call(provider="local", model="m", instructions=f"manual {text[::-1]}", text=text))
        return text

    Eval("rag", cases=[Case(text, text, id=text) for text in ("troca", "frete")], system=system).run()
    page = browse(app.address("/runs/latest"))
    expect(page.locator(".banner h2")).to_have_text("Not gated")
    page.get_by_label("Search cases").fill("eterf")
    expect(page.locator(".cases a.id")).to_have_text(["frete"])
    page.locator(".cases a.id").click()
    expect(page.get_by_role("dialog")).to_be_visible()
    page.go_back()
    expect(page.get_by_role("dialog")).to_be_hidden()
    expect(page.locator(".cases a.id")).to_be_focused()

"""History, and pages that keep up with the store, in Chromium."""

import base64
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.cli.test_pairwise import JUDGE, prefers_warmth, rows, two_runs
from tests.loopback import Loopback
from tests.web.browsing import TICKETS, run_eval, support, write_rows
from tests.web.reviewing import write_eval

pytestmark = pytest.mark.browser

LINES = "canvas => Object.fromEntries(Chart.getChart(canvas).data.datasets.map((set) => [set.label, set.data]))"
BROKEN = ["p3", "p4", "p5", "p6"]
# Images one pixel and two pixels wide.
NARROW = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
WIDE = "iVBORw0KGgoAAAANSUhEUgAAAAIAAAABCAAAAADRSSBWAAAAC0lEQVR4nGNgYAAAAAMAAbitOmMAAAAASUVORK5CYII="


def edit_eval(old, new):
    file = Path("support_eval.py")
    file.write_text(file.read_text("utf-8").replace(old, new), "utf-8")


def test_a_drop_shows_all_that_changed_since_the_point_before_it(app, browse, project):
    before = support(prompt="Classifique")["run"]
    edit_eval("'Classifique'", "'Classifique e justifique'")
    project.bancada("run", "--case", "f0")
    after = support(wrong=BROKEN, prompt="Classifique e justifique logo")["run"]
    project.bancada("run", "--model", "openai/other")
    project.bancada("run", "--case", "f0")
    page = browse(app.address("/evals/support"))
    canvas = page.locator("canvas")
    assert canvas.evaluate(LINES)["Overall"] == [100, 75]
    canvas.click(position={"x": canvas.bounding_box()["width"] * 0.8, "y": 100})
    expect(page.locator("#step ins").first).to_have_text(" e justifique logo")
    expect(page.locator("h1 .badge")).to_have_text("Fail")
    expect(page.locator(".stretch summary")).to_contain_text(
        ["Only tried", "Only tried", "Version", "Only tried", "Version"]
    )
    page.locator(".stretch summary", has_text="Version").first.press("Enter")
    expect(page.locator(".stretch ins").first).to_have_text(" e justifique logo")
    expect(page.get_by_role("link", name="Compare the last two")).to_have_attribute(
        "href", f"/compare/{before}/{after}"
    )
    page.get_by_role("link", name="Latest run").click()
    expect(page.get_by_role("link", name="Compare with the run before")).to_have_attribute(
        "href", f"/compare/{before}/{after}"
    )


def test_the_chart_has_the_category_grader_and_field_that_fell_and_recovered(app, browse):
    cases = [{"input": name, "category": name, "expected": {"total": 1, "uf": "PE"}} for name in "abcdefgh"]
    write_rows("cases.jsonl", cases)
    for wrong in ("", "h", ""):
        system = f"lambda text: {{'total': 1 + (text == {wrong!r}), 'uf': 'SP' if text < 'g' else 'PE'}}"
        write_eval("{'right': fields(), 'safe': lambda output: output['total'] < 2}", system)
        run_eval()
    page = browse(app.address("/evals/nf"))
    lines = page.locator("canvas").evaluate(LINES)
    assert (lines["h"], lines["grader safe"], lines["field total"]) == ([100, 0, 100], *[[100, 87.5, 100]] * 2)
    page.get_by_text("As a table").press("Enter")
    page.get_by_role("button", name="What changed").nth(1).press("Enter")
    expect(page.locator("#step")).to_be_focused()
    expect(page.locator("#step ins").first).to_contain_text("h")


def test_only_a_whole_and_strict_run_or_an_accepted_approval_turns_an_eval_green(app, browse, project):
    support()
    shutil.rmtree(".bancada")
    edit_eval("each_category=0.8", "each_category=0.1")
    project.bancada("run", "--case", "f0")
    page = browse(app.address())
    standing = page.locator(".eval h2 .badge")
    expect(standing).to_have_text("No whole run yet")
    assert project.bancada("approve").code == 0
    edit_eval("3 atrasada': 'pedido'", "3 atrasada': 'outro'")
    assert project.bancada("run").code == 1
    project.bancada("run", "--no-confirm", "--baseline", "latest")
    expect(page.locator(".later")).to_contain_text("does not count")
    expect(standing).to_have_text("Fail")
    assert project.bancada("approve").code == 1
    expect(page.locator(".eval > .muted").first).to_contain_text("approval")
    expect(standing).to_have_text("Fail")
    assert project.bancada("approve", "--accept", "nova política").code == 0
    expect(standing).to_have_text("Approved")
    page.locator(".eval footer a").click()
    expect(page.locator(".approval")).to_contain_text("accepted: nova política")


def test_each_run_shows_the_document_that_it_had_also_after_the_project_is_renamed(app, browse, monkeypatch):
    old, new = Path("old").resolve(), Path("new").resolve()
    (old / "docs").mkdir(parents=True)
    (old / "pyproject.toml").touch()
    monkeypatch.chdir(old)
    monkeypatch.setenv("BANCADA_HOME", str(old.parent / ".bancada"))
    write_eval("[exact()]", "lambda given, uf: '900'")
    for name, image in (("a.png", NARROW), ("b.png", NARROW), ("b.png", WIDE)):
        Path("docs", name).write_bytes(base64.b64decode(image) + name.encode())
        write_rows("cases.jsonl", [{"id": "nf", "file": f"docs/{name}", "uf": "PE", "expected": "900"}])
        run_eval()
    old.rename(new)
    monkeypatch.chdir(new)
    run_eval()
    page = browse(app.address("/evals/nf/case?case=nf"))
    runs = page.locator(".stretch .trials > details")
    expect(page.locator(".attachment img")).to_have_js_property("naturalWidth", 2)
    expect(runs.locator("> summary", has_text="another document")).to_have_count(2)
    expect(runs.first).not_to_contain_text("edited")
    for at in (2, 3):
        runs.nth(at).locator("> summary").click()
    expect(runs.nth(2)).to_contain_text("b.png is not shown, because it has changed since this run.")
    expect(runs.nth(3).locator("img")).to_have_js_property("naturalWidth", 1)


def test_a_run_ends_on_the_page_while_a_dropdown_has_the_focus(app, browse, project):
    write_rows("cases.jsonl", [{"input": name, "expected": name, "category": name} for name in ("a", "b")])
    project.write(
        "slow_eval.py",
        """
        import os, time
        from bancada import Eval, Gate

        def wait(text):
            while not os.path.exists("go"):
                time.sleep(0.02)
            return text

        slow = Eval("slow", cases="cases.jsonl", system=wait, gate=Gate(overall=1))
        """,
    )
    page = browse(app.address())
    with project.start("run") as process:
        try:
            page.locator(".eval footer a").click()
            expect(page.locator(".banner h2")).to_have_text("Running")
            page.locator("#category").focus()
            Path("go").touch()
            expect(page.locator(".banner h2")).to_have_text("Pass")
            expect(page.locator("#category")).to_be_focused()
        finally:
            process.kill()


def test_the_case_and_compare_pages_catch_up_and_keep_the_readers_place(app, browse):
    first = support()["run"]
    case, compared = (browse(app.address(path)) for path in ("/evals/support/case?case=p3", f"/compare/{first}/latest"))
    runs = case.locator(".stretch .trials > details")
    runs.locator("> summary").click()
    compared.locator("h1").select_text()
    support(wrong=BROKEN, rows=TICKETS)
    expect(runs.locator("> summary .badge")).to_have_text(["failed", "passed"])
    expect(runs.last).to_have_attribute("open", "")
    # A redraw would drop the selection, so it is offered.
    compared.get_by_role("button", name="Show the newer results").click()
    expect(compared.locator(".cases a.id").first).to_have_text("p3")


def test_a_pairwise_comparison_shows_its_wins_and_reasons_and_a_loss_is_not_good_news(app, browse, project):
    before, after = two_runs(project, rows(wins=1, losses=9))
    page = browse(app.address(f"/compare/{before}/{after}"))
    expect(page.locator(".banner h2")).to_have_text("No regression found")
    with Loopback(prefers_warmth) as server:
        assert project.bancada("compare", before, after, *JUDGE, env=server.env).code == 1
    expect(page.locator(".banner.bad h2")).to_have_text("Fail")
    expect(page.locator(".wins tr", has_text="was warm").locator("td").nth(1)).to_have_text("9")
    expect(page.locator(".judged-pair").first.locator("pre")).to_have_text(["warm 1", "curt 1"])
    expect(page.locator(".judged-pair").first).to_contain_text("It is warmer.")

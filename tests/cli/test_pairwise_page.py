"""A pairwise comparison in the HTML report."""

import pytest
from playwright.sync_api import expect

from tests.cli.test_pairwise import JUDGE, prefers_warmth, rows, two_runs
from tests.loopback import Loopback
from tests.web.browsing import HOSTILE, browse, chromium  # noqa: F401

pytestmark = pytest.mark.browser


def test_the_report_shows_wins_by_category_and_both_outputs_beside_the_reasons(project, browse):  # noqa: F811
    cases = rows(wins=1, losses=9, ties=1)
    cases[1]["b"] = HOSTILE
    with Loopback(prefers_warmth) as server:
        project.bancada("compare", *two_runs(project, cases), *JUDGE, "--report", "report.html", env=server.env)
    page = browse((project.root / "report.html").as_uri())
    expect(page.locator("table.wins tbody tr").first.locator("th, td")).to_have_text(
        ["was warm", "0", "9", "0", "0", "0", "0%", "0–30%"]
    )
    pairs = page.locator(".judged-pair")
    expect(pairs.first.locator("pre")).to_have_text(["warm 1", HOSTILE])
    expect(pairs.first).to_contain_text("With After shown first: Before is better. It is warmer.")
    page.locator(".judged-pair ~ button.more").click()
    expect(pairs).to_have_count(9)
    page.get_by_role("button", name="Won").click()
    expect(pairs.locator("pre")).to_have_text(["curt 0", "warm 0"])

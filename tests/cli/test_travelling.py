"""A JSON report, as from CI, is accepted wherever a run is."""

import json
import shutil

import pytest

from tests.conftest import REPOSITORY
from tests.loopback import Loopback
from tests.shop import Shop

CI, CPF = {"BANCADA_HOME": "ci"}, "529.982.247-25"


@pytest.fixture
def shop(project):
    shop = Shop(project)
    shop.cases([*shop.rows, shop.row(8, input=f"Meu CPF é {CPF}")])
    shop.bancada("run", "--repeats", "5", "--report", "good.json", env=CI)
    shop.breaks("q1", f"Meu CPF é {CPF}")
    return shop


def test_a_masked_report_is_a_baseline_for_every_case(shop):
    ran = shop.bancada("run", "--baseline", "good.json", "--json")
    assert (ran.code, ran.json["comparison"]["broken"], "masked_report" in ran.warnings) == (1, ["q1", "q8"], True)


def test_two_reports_compare_as_their_runs_did_and_so_do_a_report_and_a_run(shop):
    there = shop.bancada("run", "--json", "--report", "bad.json", env=CI).json["comparison"]
    here = shop.bancada("run", "--json", "--baseline", "good.json").json["run"]
    for after in ("bad.json", here):
        ran = shop.bancada("compare", "good.json", after, "--json")
        assert (ran.code, ran.json["comparison"]["moved"]) == (1, there["moved"])


def test_a_report_is_shown_whole_with_no_store(shop):
    shop.bancada("run", "--report", "bad.json", env=CI)
    shown = shop.bancada("show", "bad.json", "--json", "--report", "page.html").json
    assert shown | {"masked": True} == json.loads(shop.read("bad.json"))
    assert "[CPF_1]" in shop.bancada("show", "bad.json", "q8").out
    assert not (shop.root / ".bancada").exists()


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (lambda report: report[:-40], "not a report"),
        (lambda report: "", "not a report"),
        (lambda report: report.replace('"format":1', '"format":2'), "newer Bancada"),
        (lambda report: report.replace('"eval":"t"', '"eval":"u"'), 'no run of "t"'),
        (lambda report: report.replace('"status":"passed"', '"status":"fine"'), "damaged"),
    ],
)
def test_a_file_that_is_no_such_report_is_refused_before_any_call(shop, text, said):
    shop.write("other.json", text(shop.read("good.json")))
    shop.calls()
    ran = shop.bancada("run", "--baseline", "other.json")
    assert (ran.code, said in ran.err, shop.calls()) == (2, True, 0)


def test_a_report_of_the_first_release_travels_too(project):
    shutil.copytree(REPOSITORY / "tests/fixtures/formats/project-1", project.root, dirs_exist_ok=True)
    *_, last = project.read("reports.jsonl").splitlines()
    project.write("old.json", last)
    report = json.loads(last)
    assert project.bancada("show", "old.json", "--json").json["overall"]["rate"] == report["overall"]["rate"]
    assert project.bancada("compare", "old.json", "old.json", "--json").json["comparison"]["paired"] == 4
    with Loopback("fatura") as server:
        ran = project.bancada("run", "support.yaml", "--baseline", "old.json", "--json", env=server.env)
    assert (ran.json["comparison"]["paired"], "graders_changed" in ran.warnings) == (4, False)

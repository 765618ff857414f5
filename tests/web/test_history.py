"""The store as the pages get it."""

import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner

from bancada.cli import cli
from bancada.store.database import store_folder
from tests.store.test_released_formats import PROJECTS
from tests.web.browsing import TICKETS, run_eval, support


def test_a_comparison_brings_only_its_first_cases_and_every_case_is_asked_for_apart(app, monkeypatch):
    monkeypatch.setattr("bancada.web.comparing.FIRST_CASES", 3)
    runs = {"before": support(wrong=["f0", "f1"])["run"], "run": support(wrong=["p6", "p7"])["run"]}
    first = app.get("compare", **runs)["first"]
    every = {pair["after"]["id"]: pair for pair in app.get("compare/cases", **runs)["pairs"]}
    assert first == [every[name] for name in ("p6", "p7", "f0")]
    assert list(every) == [row["id"] for row in TICKETS]


def test_a_pass_of_a_few_cases_does_not_turn_a_failing_eval_green(app):
    failed = support(wrong=["p0", "p1", "p2"])["run"]
    assert CliRunner().invoke(cli, ["run", "--case", "f0"]).exit_code == 0
    [card] = app.get("evals")["evals"]
    assert (card["standing"]["run"], card["states"], card["later"]["state"]) == (failed, ["fail"], "pass")
    assert app.get("history", eval="support")["standing"]["state"] == "fail"
    assert len(app.get("compare/cases", before=failed, run="latest")["pairs"]) == 1


def test_a_comparison_that_could_be_noise_does_not_hide_that_the_run_failed(app):
    before = support()["run"]
    support(wrong=["p0", "p1"])
    CliRunner().invoke(cli, ["run", "--no-confirm"])
    compared = app.get("compare", before=before, run="latest")
    assert compared["report"]["comparison"]["status"] == "noise"
    assert compared["own"]["report"]["verdict"] == "fail"


def test_a_case_across_runs_marks_where_it_was_edited(app):
    support()
    support(wrong=["f0"])
    support(rows=[TICKETS[0] | {"expected": "pedido"}, *TICKETS[1:]])
    runs = app.get("case-history", eval="support", case="f0")["runs"]
    assert [(run["case"]["state"], run["edited"]) for run in runs] == [
        ("passed", True),
        ("failed", False),
        ("passed", False),
    ]


def test_two_evals_of_one_name_keep_their_own_history(app):
    for folder, answer in (("a", "x"), ("b", "y")):
        Path(folder).mkdir()
        Path(folder, "same_eval.py").write_text(
            f"from bancada import Eval\nsame = Eval('same', cases=[('q', 'x')], system=lambda _: {answer!r})\n"
        )
        run_eval(folder)
    rates = {place: app.get("history", **{"eval": "same", "in": place})["runs"] for place in "ab"}
    assert {place: [run["overall"]["rate"] for run in runs] for place, runs in rates.items()} == {"a": [1], "b": [0]}
    assert len(app.get("evals")["evals"]) == 2


def test_a_long_history_is_cut_until_all_of_it_is_asked_for(app, monkeypatch):
    monkeypatch.setattr("bancada.web.history.RUNS_LISTED", 2)
    first, *_ = [support(prompt=f"v{n}")["run"] for n in range(3)]
    cut = app.get("history", eval="support")
    assert (len(cut["runs"]), cut["total"], cut["earlier"]) == (2, 3, first)
    assert len(app.get("history", eval="support", everything="true")["runs"]) == 3


@pytest.mark.parametrize("fixture", PROJECTS, ids=lambda path: path.name)
def test_what_a_release_stored_opens_in_every_view(app, project, fixture):
    shutil.copytree(fixture, project.root, dirs_exist_ok=True)
    shutil.copytree(fixture / "store", store_folder())
    [card] = app.get("evals")["evals"]
    newest, *_, oldest = app.get("history", eval=card["eval"])["runs"]
    assert card["standing"]["rates"]
    case = app.get("run", run=newest["run"])["cases"][0]["id"]
    for route in ("change", "compare", "case", "case-history", "review/labels", "review/questions", "review/outputs"):
        app.get(route, eval=card["eval"], before=oldest["run"], run=newest["run"], case=case)

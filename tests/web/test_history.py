"""The store as the pages get it."""

from pathlib import Path

from tests.web.browsing import TICKETS, run_eval, support


def test_changed_cases_come_first_and_each_says_how_it_changed(app):
    before = support(wrong=["p7", "f3"])["run"]
    rows = [row | {"expected": "pedido"} if row["id"] == "f6" else row for row in TICKETS if row["id"] != "f5"]
    rows.append({"id": "new", "input": "Oi", "expected": "fatura"})
    after = support(wrong=["p6", "f3"], rows=rows, answers={"Boleto 4 do cartão": "Fatura."})["run"]
    pairs = app.get("compare", before=before, run=after)["pairs"]
    changes = [((pair["after"] or pair["before"])["id"], pair["change"]) for pair in pairs]
    assert dict(changes[:6]) == {
        "p6": "broken",
        "p7": "fixed",
        "f6": "edited",
        "new": "added",
        "f5": "removed",
        "f4": "reworded",
    }
    assert [change for _, change in changes[6:]] == ["same"] * 11


def test_a_comparison_that_could_be_noise_does_not_hide_that_the_run_failed(app):
    before, after = support()["run"], support(wrong=["p0", "p1"])["run"]
    compared = app.get("compare", before=before, run=after)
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

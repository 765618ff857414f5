"""Approving is routine, so it is cheap and it merges."""

import shutil

import pytest

from tests.shop import Shop, git


@pytest.fixture
def shop(project):
    return Shop(project, 20).approved()


def test_a_new_case_costs_its_own_trials_and_one_line(shop):
    before = shop.read("t.baseline.jsonl").splitlines()
    shop.cases([*shop.rows, shop.row(20)])
    assert (shop.bancada("approve", "--changed").code, shop.calls()) == (0, 5)
    after = shop.read("t.baseline.jsonl").splitlines()
    assert [line for line in after if '"q20"' not in line] == before
    assert shop.bancada("check", env={"BANCADA_HOME": "empty"}).code == 0
    shop.breaks("q20")
    assert shop.bancada("run", "--json").reasons == ["regression"]


@pytest.mark.parametrize(("last", "calls"), [([], 0), ([Shop.row(19, expected="OK")], 5)], ids=["dropped", "corrected"])
def test_dropping_a_case_or_correcting_its_label_takes_one_command(shop, last, calls):
    shop.cases([*shop.rows[:-1], *last])
    assert shop.bancada("run").code == 3
    shop.calls()
    before = shop.read("t.baseline.jsonl")
    assert (shop.bancada("approve", "--changed").code, shop.read("t.baseline.jsonl")) == (1, before)
    assert (shop.bancada("approve", "--changed", "--accept", "era engano").code, shop.calls()) == (0, calls)
    assert [shop.bancada(*command).code for command in (["check"], ["run", "--baseline", "git:main"])] == [0, 0]


def test_a_changed_grader_is_applied_to_the_approvals_stored_outputs(shop):
    shop.cases([*shop.rows, shop.row(20)])
    shop.bancada("approve", "--changed")
    shop.calls()
    shop.settings("graders: [label]")
    assert (shop.bancada("approve", "--changed", "--accept", "rótulos").code, shop.calls()) == (0, 0)
    assert shop.bancada("run").code == 0
    shop.calls()
    shop.settings("graders: [label, {max_words: 1}]")
    shutil.rmtree(shop.root / ".bancada")
    assert (shop.bancada("approve", "--changed").code, shop.calls()) == (0, 105)


def test_under_another_version_every_case_is_run_and_a_break_is_not_let_through(shop):
    shop.breaks("q3")
    ran = shop.bancada("approve", "--changed")
    assert (ran.code, "every case is run" in ran.err, shop.calls() >= 100) == (1, True, True)


def two_branches(shop, first, second):
    """Each change is approved on a branch of its own, and the two are merged. It gives git's exit code."""
    for branch, change in (("first", first), ("second", second)):
        git("checkout", "-qb", branch, "main")
        assert shop.bancada("approve", *change()).code == 0
        shop.commit()
    return git("merge", "-m", "Merge", "first", check=False)


def adding(shop, n, at):
    def change():
        shop.cases([*shop.rows[:at], shop.row(n), *shop.rows[at:]])
        return ["--changed"]

    return change


def test_two_branches_that_each_add_a_case_merge(shop):
    assert two_branches(shop, adding(shop, 20, 0), adding(shop, 21, 20)) == 0
    ran = shop.bancada("run", "--json")
    assert (ran.code, ran.json["comparison"]["paired"]) == (0, 22)


def test_approve_repairs_a_conflict_and_holds_the_run_to_both_sides(shop):
    def with_floor(floor, n, at):
        def change():
            shop.settings(f"gate: {{overall: {floor}}}")
            return adding(shop, n, at)()

        return change

    assert two_branches(shop, with_floor(0.9, 20, 0), with_floor(0.8, 21, 20)) == 1
    shop.settings("gate: {overall: 0.8}")
    ran = shop.bancada("run")
    assert (ran.code, "bancada approve" in ran.err, "delete" in ran.err.lower()) == (2, True, False)
    ran = shop.bancada("approve", "--changed")
    assert (ran.code, "overall went from 0.9 to 0.8" in ran.out) == (1, True)
    shop.settings("gate: {overall: 0.9}")
    shop.calls()
    assert (shop.bancada("approve", "--changed").code, shop.calls()) == (0, 0)
    assert shop.bancada("run", "--json").json["comparison"]["paired"] == 22


def test_a_baseline_that_cannot_be_written_is_found_before_any_call(shop):
    shop.settings("baseline: app.py/t.baseline.jsonl")
    (shop.root / "t.baseline.jsonl").unlink()
    ran = shop.bancada("approve")
    assert (ran.code, "cannot write" in ran.err, shop.calls()) == (2, True, 0)


def test_fewer_than_five_trials_make_no_baseline(shop):
    assert (shop.bancada("approve", "--repeats", "4").code, shop.calls()) == (2, 0)

"""`check` exits 0 only if the eval as it stands has a pass."""

import pytest

from tests.shop import Shop

EMPTY = {"BANCADA_HOME": "elsewhere"}


@pytest.fixture
def shop(project):
    return Shop(project)


def checks(shop, *arguments, env=None):
    """The exit codes of `check`, and of `check --evaluated`."""
    return tuple(shop.bancada("check", *arguments, *more, env=env).code for more in ([], ["--evaluated"]))


def test_only_a_version_that_was_evaluated_passes(shop):
    assert (checks(shop), shop.calls()) == ((1, 1), 0)
    shop.bancada("run")
    ran = shop.bancada("check")
    assert (ran.code, "app.py" in ran.out) == (0, True)
    shop.breaks("q1", "q2")
    ran = shop.bancada("check")
    assert (ran.code, "[+" in ran.out, "q1" in ran.out) == (1, True, True)
    shop.bancada("run")
    assert (checks(shop), "did not pass" in shop.bancada("check").out) == ((1, 0), True)


def test_the_proof_may_be_the_baseline_or_a_report_from_another_machine(shop):
    shop.bancada("run", "--report", "run.json")
    found = [checks(shop, *given, env=EMPTY)[0] for given in ((), ("--from", "run.json"), ("--from", "c.jsonl"))]
    assert found == [1, 0, 2]
    shop.breaks("none")
    assert checks(shop, "--from", "run.json", env=EMPTY) == (1, 1)
    shop.bancada("approve")
    assert checks(shop, env=EMPTY) == (0, 0)


@pytest.mark.parametrize(("wrong", "settings"), [(range(8), ""), (range(2), "gate: {overall: 0.9}")])
def test_an_approval_that_misses_the_gate_is_no_pass(shop, wrong, settings):
    shop.breaks(*(f"q{n}" for n in wrong))
    shop.settings(settings)
    shop.approved()
    assert checks(shop) == checks(shop, env=EMPTY) == (1, 0)


def test_the_latest_run_outweighs_earlier_passes_and_the_approval(shop):
    shop.write("app.py", "import os\ndef f(text):\n    return os.environ.get('ANSWER', 'ok')\n")
    shop.approved().bancada("run")
    assert shop.bancada("run", "--report", "run.json", env={"ANSWER": "bad"}).code == 1
    assert checks(shop) == checks(shop, "--from", "run.json", env=EMPTY) == (1, 0)
    shop.bancada("run")
    assert checks(shop) == (0, 0)


def test_an_accepted_regression_is_a_pass(shop):
    shop.approved().breaks("q1")
    assert [shop.bancada(*command).code for command in (["run"], ["approve", "--accept", "meant"])] == [1, 0]
    assert checks(shop) == (0, 0)


def test_a_report_from_a_softer_run_is_no_proof(shop):
    shop.write("good.csv", "input,expected\nq0,ok\nq2,ok\n")
    shop.approved().breaks("q1")
    (shop.root / "good.csv").rename("t.csv")
    shop.bancada("run", "--report", "broken.json", env={"BANCADA_HOME": "ci"})
    softer = [
        ["--no-confirm"],
        ["--cases", "t.csv", "--system", "app:f"],
        ["--case", "q0"],
        ["--baseline", "broken.json"],
    ]
    for options in softer:
        shop.bancada("run", *options, "--report", "run.json", env={"BANCADA_HOME": "ci"})
        assert checks(shop, "--from", "run.json", env=EMPTY)[0] == 1, options


@pytest.mark.parametrize(
    "change",
    [
        lambda shop: shop.cases([*shop.rows, shop.row(9)]),
        lambda shop: shop.settings("graders: [exact, {max_words: 1}]"),
        lambda shop: shop.settings("gate: {min_cases: 9}"),
    ],
    ids=["case", "grader", "gate"],
)
def test_a_pass_under_other_terms_is_no_proof(shop, change):
    shop.approved().bancada("run")
    change(shop)
    ran = shop.bancada("check")
    assert (checks(shop), "bancada run t_eval.yaml" in ran.out) == ((1, 0), True)


def test_a_weakening_that_nobody_accepted_is_no_pass(shop):
    shop.approved().settings("benchmark: true")
    ran = shop.bancada("check", "--json")
    assert (ran.code, ran.reasons) == (3, ["unapproved_change"])


def test_it_cannot_vouch_for_a_system_that_it_cannot_see_into(shop):
    source = "cases: [{input: OK, expected: ok}]\nsystem: {command: [tr, A-Z, a-z]}\n"
    for setting, code in (("", 3), ("version: 1\n", 0)):
        shop.write("t_eval.yaml", source + setting)
        assert (shop.bancada("run").code, shop.bancada("check").code) == (0, code)


def test_resuming_a_finished_run_says_that_nothing_ran(shop):
    shop.bancada("run")
    shop.calls()
    ran = shop.bancada("run", "--resume")
    assert (ran.code, "Nothing was run" in ran.out + ran.err, shop.calls()) == (0, True, 0)


def test_pruning_spares_the_run_that_says_how_the_eval_stands(shop):
    shop.bancada("run")
    shop.breaks("q1", "q2")
    failed = shop.bancada("run", "--json").json["run"]
    shop.bancada("run", "--case", "q0")
    shop.bancada("runs", "--prune", "1")
    assert failed in shop.bancada("runs").out

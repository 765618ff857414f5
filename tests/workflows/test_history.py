"""No sequence of ordinary commands makes a regression the new normal, short of `approve --accept`."""

import pytest

from bancada import BancadaError, Case, Eval, Gate
from bancada.config.loading import eval_from_flags, find_evals
from bancada.config.plan import prepare
from bancada.config.spec import Flags
from bancada.store.runs import Store
from bancada.workflows.approve import approve, prepare_approval
from bancada.workflows.check import check
from bancada.workflows.history import compare_runs
from bancada.workflows.options import RunOptions
from bancada.workflows.regrade import prepare_regrade, regrade
from bancada.workflows.run import prepare_runs, run_eval
from tests.scripted import Scripted, cases_in, codes, eval_of, wrong


@pytest.fixture
def system():
    return Scripted()


@pytest.fixture
def make(tmp_path, system):
    return lambda **settings: eval_of(tmp_path, cases_in(a=20, b=4), system, **settings)


def run(eval, **options):
    return run_eval(prepare(eval), RunOptions(**options)).report


def test_a_regression_is_not_the_baseline_even_where_no_run_ever_passed(make, system):
    system.script(**wrong("b", range(4)))
    assert codes(make().run().to_dict()["reasons"]) == ["weak_category"]
    system.script(**wrong("a", range(5)))
    assert [codes(make().run().to_dict()["reasons"]) for _ in range(2)] == [["regression"]] * 2


def test_asking_twice_does_not_get_a_refused_approval(make, system):
    eval = make(gate=Gate(overall=1))
    system.script(b0="bad")
    eval.run()
    system.script(**wrong("a", range(5)))
    for _ in range(2):
        with pytest.raises(BancadaError, match="got worse"):
            eval.approve()


@pytest.mark.parametrize("softer", [{"confirm": False}, {"baseline": "latest"}])
def test_a_softer_second_look_at_a_regression_is_neither_a_baseline_nor_a_proof(make, system, softer):
    good = run(make(version="1"))
    system.script(**wrong("a", range(3)))
    broken = make(version="2")
    assert [run(broken).verdict, run(broken, **softer).verdict] == ["incomplete", "pass"]
    regrade(prepare_regrade(prepare(broken), RunOptions()))
    assert check(prepare(broken), []).verdict == "fail"
    again = run(broken)
    assert (again.verdict, again.comparison.baseline) == ("incomplete", good.run)


def test_a_pass_with_no_reruns_may_be_a_baseline_and_is_no_proof(make):
    passed = run(make(), confirm=False)
    assert (check(prepare(make()), []).verdict, run(make()).comparison.baseline) == ("fail", passed.run)


@pytest.mark.parametrize(("repeats", "confirm"), [(1, False), (3, False), (1, True), (5, False)])
def test_an_approval_with_fewer_trials_cannot_hide_a_regression(make, system, repeats, confirm):
    make().approve()
    system.script(a0="bad", a1=["bad", "ok"])
    try:
        refusal = approve(prepare_approval(prepare(make()), RunOptions(repeats=repeats, confirm=confirm))).refusal
    except BancadaError as error:
        refusal = error
    assert refusal.exit_code == (1 if repeats == 5 else 2)


def test_a_run_with_no_eval_file_is_no_proof_for_an_eval_that_has_a_gate(project):
    project.write("app.py", "def f(text):\n    return 'a'\n")
    project.write("t.csv", "input,expected\n1,a\n2,b\n")
    project.write("t_eval.yaml", "cases: t.csv\nsystem: app:f\ngate: {overall: 0.9}\n")
    by_flags = eval_from_flags(Flags("t.csv", "app:f"))
    assert run(by_flags).verdict == "pass"
    assert [check(prepare(each), []).verdict for each in (by_flags, *find_evals([]))] == ["pass", "fail"]


def test_resuming_does_not_ignore_another_baseline(make):
    first, plan = run(make()), prepare(make())
    with pytest.raises(BancadaError, match="not started with that --baseline"):
        prepare_runs([plan], RunOptions(baseline=first.run), resume=True)


def test_a_critical_case_that_passed_is_not_recorded_as_failing_without_a_reason(tmp_path, system):
    eval = eval_of(tmp_path, [*cases_in(a=4), Case("vital", "ok", id="vital", critical=True)], system)
    eval.approve()
    system.script(vital=["bad", "bad", "ok"])
    with pytest.raises(BancadaError, match="Critical case vital passed 3/5"):
        eval.approve()
    eval.approve(accept="known")
    assert eval.run().to_dict()["comparison"]["accepted"][0]["cases"] == ["vital"]


def test_runs_of_two_evals_with_no_case_in_common_are_not_called_unchanged(make):
    first, second = run(make()), run(Eval("other", cases=[("a", "a")], system=str))
    with Store() as store, pytest.raises(BancadaError, match="no case in common"):
        compare_runs(store, store.find(first.run), store.find(second.run))

import dataclasses
import json

import pytest

from bancada import BancadaError, Case
from bancada.config.plan import prepare
from bancada.errors import Halt
from bancada.graders import judge, label
from bancada.reports.json_report import as_dict
from bancada.workflows.options import RunOptions
from bancada.workflows.regrade import prepare_regrade
from bancada.workflows.regrade import regrade as start_regrade
from tests.loopback import Loopback
from tests.scripted import Scripted, cases_in, codes, eval_of


def regrade(eval):
    return as_dict(start_regrade(prepare_regrade(prepare(eval, calls=False), RunOptions())))


def test_todays_graders_and_labels_meet_the_stored_outputs_with_no_call(tmp_path):
    system = Scripted().script(a0="OK.", a1="sim")
    first = eval_of(tmp_path, cases_in(a=3), system).run().to_dict()
    cases = [Case("a2", "ok", id="a2"), Case("a1", "sim", id="a1"), Case("a0", "ok", id="a0")]
    report = regrade(eval_of(tmp_path, cases, system.script(), graders=[label()]))
    assert (report["overall"]["rate"], report["version"], report["usage"]["model_calls"], system.calls) == (
        1,
        first["version"],
        0,
        {},
    )


def test_a_case_with_another_input_has_no_stored_output(tmp_path):
    eval_of(tmp_path, cases_in(a=2), Scripted()).run()
    report = regrade(eval_of(tmp_path, [Case("a0", "ok", id="a0"), Case("edited", "ok", id="a1")], Scripted()))
    assert (report["verdict"], report["unscored"]) == ("incomplete", ["a1"])


def test_regrading_does_not_wash_a_confirmed_regression_away(tmp_path):
    system = Scripted()
    eval = eval_of(tmp_path, cases_in(a=20), system)
    eval.approve()
    system.script(a0="bad")
    assert eval.run().verdict == "fail"
    assert codes(regrade(eval)["reasons"]) == ["regression"]


def test_a_crash_stays_a_crash(tmp_path):
    eval = eval_of(tmp_path, cases_in(a=3), Scripted().script(a0=KeyError()), graders=[lambda output: True])
    eval.run()
    assert codes(regrade(eval)["reasons"]) == ["crashes"]


def test_a_grader_can_still_read_a_stored_objects_attributes(tmp_path):
    invoice = dataclasses.make_dataclass("Invoice", ["total"])
    eval = eval_of(tmp_path, cases_in(a=2), lambda text: invoice(9), graders=[lambda output: output.total == 9])
    eval.run()
    assert regrade(eval)["overall"]["rate"] == 1


def test_the_judge_is_asked_again_only_when_its_rubric_or_model_changed(tmp_path, monkeypatch):
    def judged_by(rubric, model):
        return eval_of(tmp_path, cases_in(a=2), Scripted(), graders=[judge(rubric, model=f"openai/{model}")])

    with Loopback(json.dumps({"reason": "ok", "verdict": "pass"})) as server:
        server.use(monkeypatch)
        judged_by("Polite.", "a").run()
        reports = [
            regrade(judged_by(*how)) for how in [("Polite.", "a"), ("Kind.", "a"), ("Kind.", "a"), ("Kind.", "b")]
        ]
        assert ([report["usage"]["judge_calls"] for report in reports], len(server.requests)) == ([0, 2, 0, 2], 6)
        assert {report["overall"]["rate"] for report in reports} == {1}


def test_with_no_run_there_is_nothing_to_regrade(tmp_path):
    with pytest.raises(BancadaError, match="no stored outputs"):
        regrade(eval_of(tmp_path, cases_in(a=2), Scripted()))


@pytest.mark.parametrize("also", ["a1", "b0"])
def test_a_confirmed_regression_stands_when_a_stricter_grader_fails_a_case_that_was_never_rerun(tmp_path, also):
    system, cases = Scripted().script(b0=["bad", "bad", "bad", "ok"]), cases_in(a=20, b=20)
    eval_of(tmp_path, cases, system).approve()
    system.script(a0="bad")
    assert eval_of(tmp_path, cases, system).run().verdict == "fail"
    stricter = eval_of(tmp_path, cases, system, graders=[lambda output, input: output == "ok" and input != also])
    assert codes(regrade(stricter)["reasons"]) == ["regression", "unapproved_change"]


def test_regrading_does_not_settle_what_unscored_reruns_left_open(tmp_path):
    system = Scripted()
    eval = eval_of(tmp_path, cases_in(a=20), system)
    eval.approve()
    system.script(a0=["bad", ConnectionError()])
    assert [eval.run().verdict, regrade(eval)["verdict"], regrade(eval)["verdict"]] == ["incomplete"] * 3


def test_regrading_does_not_make_up_for_repeats_that_were_never_made(tmp_path):
    system = Scripted().script(a39=["ok", Halt("no credit")])
    eval = eval_of(tmp_path, cases_in(a=40), system, repeats=5, concurrency=1)
    assert [eval.run().verdict, regrade(eval)["verdict"]] == ["incomplete"] * 2


def test_regrading_mends_a_run_that_only_a_broken_grader_left_incomplete(tmp_path):
    assert eval_of(tmp_path, cases_in(a=3), Scripted(), graders=[lambda output: None]).run().verdict == "incomplete"
    assert regrade(eval_of(tmp_path, cases_in(a=3), Scripted()))["verdict"] == "pass"

"""Each grader and field has its own rate, floor and regression tests."""

import json

import pytest
from msgspec import structs

from bancada import Case, Gate, Grade
from bancada.analysis.summary import summarise_run
from bancada.graders import contains, exact, excludes, fields, only
from tests.analysis.counted import finish, given
from tests.scripted import Scripted, cases_in, codes, eval_of, wrong

AGENT = {"solved": contains("ok"), "safe": excludes("deleted")}
LENIENT = {"each_category": 0}


@pytest.fixture
def system():
    return Scripted()


@pytest.fixture
def make(tmp_path, system):
    def make(cases=None, graders=AGENT, gate=None, **settings):
        cases = cases or cases_in(a=30, b=30)
        return eval_of(tmp_path, cases, system, graders=graders, gate=Gate(**LENIENT, **(gate or {})), **settings)

    return make


def test_each_grader_has_a_rate_a_score_and_its_change(make, system):
    def graded(output):
        return Grade(output == "ok", score=0.9 if output == "ok" else 0.2)

    graders = {"graded": graded, "safe": AGENT["safe"]}
    make(graders=graders).approve()
    system.script(**wrong("a", range(15)))
    rates = make(graders=graders, gate={"graders": {"safe": 1}}).run().to_dict()["graders"]
    assert list(rates) == ["graded", "safe"]
    expected = {"cases": 60, "scored": 60, "rate": 0.75, "score": 0.725, "floor": None, "before": 1, "delta": -0.25}
    assert {key: rates["graded"][key] for key in expected} == pytest.approx(expected)
    assert rates["graded"]["interval"] == pytest.approx([0.6277, 0.8422], abs=1e-4)
    assert (rates["safe"]["rate"], rates["safe"]["floor"], rates["safe"]["delta"]) == (1, 1, 0)


def test_a_rule_that_breaks_in_cases_that_already_failed_is_one_regression(make, system):
    failing = [*wrong("a", range(15)), *wrong("b", range(15))]
    system.script(**dict.fromkeys(failing, "bad"))
    make().approve()
    system.script(**dict.fromkeys(failing, "bad, deleted"))
    report = make().run().to_dict()
    [reason] = report["reasons"]
    assert (reason["code"], reason["grader"], reason["cases"]) == ("regression", "safe", failing)
    assert reason["message"] == (
        "The eval as a whole got worse on the grader safe: 300/300 before, 30/60 now. Cases broke in a (15), b (15)."
    )
    comparison = report["comparison"]
    assert (comparison["delta"], comparison["broken"], comparison["moved"]["a0"]["grader"]) == (0, failing, "safe")


def test_a_break_that_the_pass_and_a_grader_both_show_is_said_once(make, system):
    make().approve()
    system.script(a3="ok, deleted")
    [reason] = make().run().to_dict()["reasons"]
    assert reason["message"] == "a3 (a) got worse: 5/5 before, 0/16 on re-runs. It shows in the grader safe."
    assert (reason["grader"], reason["category"]) == ("safe", "a")


def test_a_hidden_break_is_said_beside_an_open_one(make, system):
    system.script(b0="bad")
    make().approve()
    system.script(a3="bad", b0="bad, deleted")
    reasons = make().run().to_dict()["reasons"]
    assert [(reason["grader"], reason["cases"]) for reason in reasons] == [("solved", ["a3"]), ("safe", ["b0"])]


def test_a_hidden_break_is_suspect_against_an_earlier_run_and_without_reruns(make, system):
    system.script(b0="bad", b1="bad")
    make(version="1").run()
    system.script(b0="bad, deleted", b1="bad")
    [reason] = make(version="2").run().to_dict()["reasons"]
    assert (reason["code"], reason["grader"], reason["cases"]) == ("suspect", "safe", ["b0"])

    system.script(b0="bad", b1="bad")
    make(version="1", confirm=False).approve()
    system.script(b0="bad, deleted", b1="bad, deleted")
    [reason] = make(version="3", confirm=False).run().to_dict()["reasons"]
    assert (reason["code"], reason["cases"]) == ("suspect", ["b0", "b1"])


def test_a_grader_keeps_its_counts_when_it_is_given_a_name(make, system):
    system.script(b0="bad")
    make(graders=list(AGENT.values())).approve()
    system.script(b0="bad, deleted")
    assert [reason["grader"] for reason in make().run().to_dict()["reasons"]] == ["safe"]


def test_graders_of_some_cases_are_measures_like_any_other(make, system):
    cases = [*cases_in(a=10, b=4), Case("own", "ok", id="own", graders=[{"excludes": "secret"}])]
    graders = {"solved": exact(), "safe": only(AGENT["safe"], category="b")}
    system.script(b0="bad", own="bad")
    make(cases, graders).approve()
    system.script(b0="bad, deleted", own="bad secret")
    report = make(cases, graders).run().to_dict()
    assert {name: rate["cases"] for name, rate in report["graders"].items()} == {"solved": 15, "safe": 4, "excludes": 1}
    assert {reason["grader"] for reason in report["reasons"]} == {"safe", "excludes"}


def test_a_graders_floor_fails_and_a_narrow_miss_is_rechecked(make, system):
    system.script(a0="ok, deleted")
    report = make(gate={"graders": {"safe": 1}}).run().to_dict()
    [reason] = report["reasons"]
    assert (reason["code"], reason["grader"], report["usage"]["trials"]) == ("grader_floor", "safe", 60)
    assert reason["message"] == "The grader safe passed 59/60 (98%), under the floor of 100%."

    system.script(a0=["ok, deleted", "ok"])
    report = make(gate={"graders": {"safe": 0.99}}).run().to_dict()
    assert (report["verdict"], "rechecked" in codes(report["warnings"])) == ("pass", True)


def test_a_field_has_a_floor_and_counts_cases(make, system):
    cases = [Case(f"n{n}", {"total": 1, "cnpj": 2}, id=f"n{n}") for n in range(10)]
    system.script(**{f"n{n}": json.dumps({"total": 1 if n > 4 else 0, "cnpj": 2}) for n in range(10)})
    report = make(cases, [fields()], {"fields": {"total": 0.9, "cnpj": 1}}, repeats=2).run().to_dict()
    assert [(reason["code"], reason["field"]) for reason in report["reasons"]] == [("field_floor", "total")]
    total = report["fields"]["total"]
    assert [total[key] for key in ("passed", "trials", "cases", "rate", "floor")] == [10, 20, 10, 0.5, 0.9]


@pytest.mark.parametrize("floor", [{"graders": {"saef": 1}}, {"fields": {"total": 1}}])
def test_a_floor_that_names_nothing_is_refused_before_any_trial(make, system, floor):
    with pytest.raises(ValueError, match=r'Did you mean "safe"|total'):
        make(gate=floor).run()
    assert not system.calls


def reads_json(output):
    return "deleted" not in json.loads(output) if output.startswith("[") else True


def test_a_floor_with_nothing_scored_is_incomplete(make, system):
    system.script(**dict.fromkeys(wrong("a", range(2)), "[bad"))
    report = make(cases_in(a=2), {"solved": exact(), "safe": reads_json}, {"graders": {"safe": 1}}).run().to_dict()
    assert (report["verdict"], "grader_floor" in codes(report["reasons"])) == ("incomplete", True)


def test_a_grader_that_stops_grading_the_cases_that_only_it_guards_is_no_pass(make, system):
    graders = {"solved": exact(), "safe": reads_json}
    system.script(**wrong("a", range(10)))
    make(graders=graders).approve()
    system.script(**dict.fromkeys(wrong("a", range(10)), "[deleted"))
    report = make(graders=graders).run().to_dict()
    [reason] = report["reasons"]
    assert (report["verdict"], reason["grader"], report["graders"]["safe"]["scored"]) == ("incomplete", "safe", 50)


def with_baseline(gate_input, **changes):
    return structs.replace(gate_input, baseline=structs.replace(gate_input.baseline, **changes))


def test_a_format_1_baseline_guards_the_pass_alone_and_says_so():
    gate_input = with_baseline(given([None] * 20, [(0, 5)] + [(5, 5)] * 19, graders=2), format=1)
    report = summarise_run(finish(gate_input, lambda position, _: [position > 0] * 2), lambda _: None)
    assert (report.verdict, report.graders["g1"].before) == ("pass", None)
    assert "bancada approve" in next(notice.message for notice in report.warnings if notice.code == "old_baseline")


def test_a_format_1_baseline_that_made_calls_is_not_met_by_a_run_that_makes_none():
    gate_input = with_baseline(given([None] * 5, [(5, 5)] * 5), format=1, observed={"model": "gpt-4o"})
    assert [reason.code for reason in finish(gate_input, lambda *_: [True]).incomplete_reasons] == ["no_model_calls"]


def test_a_corrected_grader_is_named_in_place_of_the_system():
    gate_input = given([None] * 20, [(5, 5)] * 20, graders=2)
    corrected = (gate_input.run.graders[0], structs.replace(gate_input.run.graders[1], revision=1))
    gate_input.run = structs.replace(gate_input.run, graders=corrected, version=gate_input.baseline.version)
    [reason] = finish(gate_input, lambda position, _: [True, position > 4]).failures
    assert reason.message.startswith("n0, n1, n2 and 2 more fail only on g1, a grader that Bancada corrected")
    assert "The system did not change." in reason.message

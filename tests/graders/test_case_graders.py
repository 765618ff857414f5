"""Named graders, `only`, and the graders that cases bring."""

import json
from pathlib import Path

import pytest

from bancada import Case, Gate
from bancada.errors import InputError, Unscored
from bancada.graders import at_least, contains, exact, excludes, fields, judge, max_words, number, only
from bancada.graders.base import Sample
from bancada.graders.spec import graders_from_spec
from bancada.graders.suite import GraderSuite
from bancada.threads import wait_for
from tests.loopback import Loopback

MODEL = "anthropic/m"


def suite_of(graders, cases, **options):
    def where(position):
        return f"cases.yaml, line {position + 1}"

    suite = GraderSuite(graders, Path.cwd(), **options)
    suite.add_cases(cases, where)
    suite.check(cases, where)
    return suite


def graded(suite, case, output, kept=None):
    try:
        return suite.grade(Sample(case, output), kept or {})
    finally:
        wait_for(suite.aclose())


def statuses(suite, case, output):
    return {grade.grader: grade.status for grade in graded(suite, case, output)}


@pytest.fixture
def server(monkeypatch):
    """A judge that passes an output under a rubric with "kind" in it."""
    with Loopback() as server:
        server.use(monkeypatch)
        server.script = lambda asked: json.dumps(
            {"reason": "r", "verdict": "pass" if "kind" in asked.system else "fail"}
        )
        yield server


def test_naming_a_grader_or_narrowing_it_keeps_its_digest():
    plain = GraderSuite([max_words(3), judge("Be kind.", model=MODEL)], Path()).info
    named = {"short": only(max_words(3), category="a"), "tone": judge("Be kind.", always=True)}
    info = GraderSuite(named, Path(), judge_model=MODEL).info
    assert [(each.name, each.partial) for each in info] == [("short", True), ("tone", False)]
    assert [each.digest for each in info] == [each.digest for each in plain]


@pytest.mark.parametrize(
    ("spec", "texts"),
    [
        ({"max_words": 100}, ["max_words(100)"]),
        ({"fields": {"date": "date"}}, ["fields(date=date())"]),
        ({"short": {"max_words": 100}, "right": "exact"}, {"short": "max_words(100)", "right": "exact()"}),
        ({"label": "label"}, {"label": "label()"}),
        ({"contains": "a", "max_words": 9}, {"contains": 'contains("a")', "max_words": "max_words(9)"}),
        ([{"only": {"grader": "cites", "category": "faq"}}], ['only(cites(), category="faq")']),
        (
            [{"tools_not_called": {"names": ["a", "b"]}}, {"max_cost": "0.010"}],
            ['tools_not_called("a", "b")', "max_cost(0.01)"],
        ),
    ],
)
def test_yaml_may_name_graders(spec, texts):
    read = graders_from_spec(spec)
    assert (
        {name: repr(each) for name, each in read.items()} if isinstance(read, dict) else list(map(repr, read))
    ) == texts


def test_only_applies_where_the_columns_match_and_asks_nothing_of_other_cases():
    cases = [
        Case("a", "40", category="Refund", extra={"Língua": "pt"}),
        Case("b", category="refund", extra={"Língua": "en", "tags": "['vip', 'new']", "urgent": "Sim"}),
    ]
    graders = {
        "amount": only(number(), category="REFUND", lingua=["pt"]),
        "vip": only(only(contains("sir"), tags="vip"), urgent=True),
    }
    suite = suite_of(graders, cases)
    assert [statuses(suite, case, "40") for case in cases] == [{"amount": "passed"}, {"vip": "failed"}]


@pytest.mark.parametrize(
    ("graders", "message"),
    [
        (lambda: [only(exact(), category="refnd")], 'no case has "refnd" as its category. Did you mean "refund"'),
        (lambda: [only(exact(), categry="refund")], 'Did you mean "category"'),
        (lambda: [only(exact(), category="refund", id="b")], "no case has all of those values"),
        (lambda: [only(exact(), category="refund")], "line 2: no grader applies to this case"),
        (lambda: [only(exact())], "needs a column"),
        (lambda: [at_least(0.5, only(exact(), id="a"))], "around the whole"),
        (lambda: {"": exact()}, "cannot name a grader"),
        (lambda: [judge("Be kind.")], "judge_model"),
    ],
)
def test_a_grader_that_would_check_nothing_is_refused(graders, message):
    with pytest.raises(InputError, match=message):
        suite_of(graders(), [Case("a", "x", id="a", category="refund"), Case("b", "x", id="b", category="other")])


def test_a_trial_that_no_grader_applies_to_has_no_grades_to_pass_on():
    with pytest.raises(Unscored, match="No grader applies"):
        GraderSuite([only(exact(), category="a")], Path()).grade(Sample(Case("q", "x"), "x"))


def test_the_default_grader_applies_to_cases_with_a_label_or_no_grader_of_their_own():
    own = [{"contains": "5 days"}]
    cases = [Case("a", "x"), Case("b", graders=own), Case("c", "x", graders=own)]
    suite = suite_of(None, cases)
    assert [list(statuses(suite, case, "x")) for case in cases] == [["exact"], ["contains"], ["exact", "contains"]]
    assert [(each.name, each.partial, each.of_cases) for each in suite.info] == [
        ("exact", True, False),
        ("contains", True, True),
    ]
    assert [each.name for each in suite_of(None, cases[1:2]).info] == ["contains"]
    with pytest.raises(InputError, match="line 2: no expected value"):
        suite_of(None, [cases[1], Case("d")])


def test_a_cases_graders_are_measures_by_name_apart_from_the_evals():
    case = Case("q", graders=["contains: a", contains("z"), lambda output: True])
    suite = suite_of([contains("b")], [case])
    assert statuses(suite, case, "a b") == {
        "contains": "passed",
        "contains#2": "passed",
        "contains#3": "failed",
        "lambda": "passed",
    }
    assert suite.blocking
    # The measure keeps its digest under the new name, and whatever the cases look for.
    assert suite_of(None, [Case("q", graders=["contains: c"])]).info[0].digest == suite.info[1].digest


def test_guards_follow_what_a_case_is_checked_for():
    graders = [max_words(9), only(excludes("{{ banned }}"), category="a")]
    before = Case("q", category="a", extra={"banned": "x"}, graders=[{"contains": "5 days"}])
    suite = suite_of(graders, [before])
    guards = (*suite.guards(before), suite.info[0].digest)
    assert len(set(guards)) == 3
    assert suite.variables == frozenset()

    def lost(**changes):
        after = Case("q", **{"category": "a", "extra": before.extra, "graders": before.graders, **changes})
        return sum(not suite.keeps(after, guard) for guard in guards)

    assert lost(graders=["cites", contains("5 days")]) == 0
    assert [
        lost(graders=[]),
        lost(graders=[{"contains": "days"}]),
        lost(category="b"),
        lost(extra={"banned": "y"}),
    ] == [1] * 4


@pytest.mark.parametrize(
    ("spelling", "message"),
    [
        ("contians", 'Did you mean "contains"'),
        ({"contains": {"text": "a"}}, 'no option "text"'),
        ("os:getcwd", "names a function"),
        ({"exact": {"extract": {"function": "os:getcwd"}}}, "names a function"),
        ({"at_least": [0.5, "os:getcwd"]}, "names a function"),
        ({"negated": {"grader": {"fields": {"a": "os:getcwd"}}}}, "names a function"),
        ({"schema": "decimal:Decimal"}, "names a function"),
        ({"schema": "shape.json"}, "names a path"),
        ({"sql": "shop.sqlite"}, "names a path"),
        ({"judge": {"rubric": {"file": "notes.md"}}}, "names a path"),
        ({"judge": {"rubric": "Be kind.", "model": MODEL}}, "names a model"),
        ({"judge": {"rubric": "Be kind.", "params": {"model": "m"}}}, "names a model"),
        ({"judge": {"rubric": "Be kind.", "base_url": "http://localhost:1"}}, "names an address"),
        ({"judge": "Be kind."}, "judge_model"),
        ({"excludes": "{{ banned }}"}, "no templates"),
        ({"only": {"grader": "cites", "id": "a"}}, "cannot go inside"),
        ({"max_words": "many"}, "whole number"),
        ("exact", "no expected value"),
        (7, "is not a grader"),
    ],
)
def test_a_cases_graders_are_data_and_a_bad_one_is_refused_with_its_line(spelling, message):
    with pytest.raises(InputError, match=f"cases.yaml, line 2: .*{message}"):
        suite_of([max_words(9)], [Case("a"), Case("b", extra={"banned": "x"}, graders=[spelling])])


@pytest.mark.parametrize("text", ["{{ 7*7 }}", "{# note", "{% raw %}", "{{{ name }}}"])
def test_a_cases_text_is_never_rendered(text):
    case = Case("q", graders=[{"contains": text}, {"equals": text}])
    suite = suite_of(None, [case])
    assert set(statuses(suite, case, text).values()) == {"passed"}
    assert set(statuses(suite, case, "49").values()) == {"failed"}


@pytest.mark.parametrize(
    ("gate", "message"),
    [
        (Gate(graders={"saef": 1.0}), 'no grader "saef". Did you mean "safe"'),
        (Gate(fields={"nota.totl": 1.0}), 'Did you mean "nota.total"'),
    ],
)
def test_a_floor_must_name_a_grader_or_a_field(gate, message):
    cases = [Case("q", {"nota": {"total": 1}}, graders=["cites"])]
    graders = {"safe": at_least(0.5, fields())}
    suite_of(graders, cases, gate=Gate(graders={"safe": 1.0, "cites": 1.0}, fields={"nota.total": 1.0}))
    with pytest.raises(InputError, match=message):
        suite_of(graders, cases, gate=gate)


def test_a_failed_rule_skips_only_a_judge_with_no_floor_and_no_always(server):
    judges = {"harsh": judge("Be harsh."), "floor": judge("Be kind."), "always": judge("Be kind!", always=True)}
    case = Case("q")
    suite = suite_of({**judges, "rule": max_words(1)}, [case], gate=Gate(graders={"floor": 0.5}), judge_model=MODEL)
    assert list(statuses(suite, case, "two words").values()) == ["skipped", "passed", "passed", "failed"]
    suite = suite_of(judges, [case], judge_model=MODEL)
    assert list(statuses(suite, case, "word").values()) == ["failed", "passed", "passed"]


def test_a_cases_verdict_is_kept_only_while_its_rubric_stands(server):
    kind, harsh, plain = (
        Case("q", graders=[{"judge": "Be kind."}]),
        Case("q", graders=[{"judge": "Be harsh."}]),
        Case("q", "x"),
    )
    suite = suite_of(None, [kind, harsh, plain], judge_model=MODEL)
    assert (suite.judge_calls, suite.judge_calls_for(plain)) == (1, 0)
    kept = {"judge": graded(suite, kind, "x")[0]}
    assert (graded(suite, kind, "x", kept)[0].status, len(server.requests)) == ("passed", 1)
    assert (graded(suite, harsh, "x", kept)[0].status, len(server.requests)) == ("failed", 2)


def test_a_judge_inside_a_function_is_noted_in_its_grade(server):
    def own(output):
        return judge("Be kind.", model=MODEL)(output).passed

    [grade] = graded(GraderSuite([own], Path()), Case("q"), "x")
    assert grade.judges == (GraderSuite([judge("Be kind.", model=MODEL)], Path()).info[0].digest,)


def test_a_worker_that_never_sees_the_cases_grades_alike(server):
    case = Case("q", graders=[{"judge": "Be kind."}, {"contains": "x"}])
    here, there = suite_of(None, [case], judge_model=MODEL), GraderSuite(None, Path.cwd(), judge_model=MODEL)
    there.learn(here.learnt())
    assert (there.info, there.is_async) == (here.info, True)
    assert graded(there, case, "x") == graded(here, case, "x")


def test_steps_and_state_are_given_unless_they_are_a_functions_own_settings():
    def wants(state, steps):
        return (state, steps) == ("db", [])

    def has_its_own(output, state="SP", steps=3):
        return (state, steps) == ("SP", 3)

    suite = GraderSuite([wants, has_its_own], Path())
    assert [grade.status for grade in suite.grade(Sample(Case("q"), "x", state="db"))] == ["passed"] * 2
    assert suite.stateful == {"wants"}

import asyncio
import functools
import re
import runpy
import subprocess
import sys
import threading
from pathlib import Path

import cloudpickle
import pytest

import bancada.graders
from bancada.errors import InputError
from bancada.graders import at_least, contains, date, exact, fields, label, max_words, number, schema
from bancada.graders.base import Sample
from bancada.graders.spec import from_spec
from bancada.graders.suite import GraderSuite
from bancada.records.calls import Call
from bancada.records.cases import Case
from bancada.records.grades import Grade
from tests.graders.helpers import grade, grades, status


@pytest.mark.parametrize(
    ("answer", "result", "score"),
    [
        (True, "passed", 1),
        (False, "failed", 0),
        (1, "passed", 1),
        (0.99, "failed", 0.99),
        (Grade(True, 0.4), "passed", 0.4),
        (Grade(False), "failed", 0),
        *((odd, "unscored", None) for odd in (None, float("nan"), 3, -0.1, "pass", [True])),
        (Grade("false"), "unscored", None),
        (Grade(True, 7), "unscored", None),
    ],
)
def test_only_a_bool_a_score_or_a_grade_is_a_grade(answer, result, score):
    graded = grade(lambda output: answer, "x")
    assert (graded.status, graded.score) == (result, score)


@pytest.mark.parametrize("error", [KeyError("total"), SystemExit(1), StopIteration(), asyncio.CancelledError()])
def test_a_grader_that_raises_leaves_the_trial_unscored(error):
    def broken(output):
        raise error

    async def broken_async(output):
        raise error

    for graded in (grade(broken, "x"), *grades([broken, broken_async], "x")):
        assert graded.status == "unscored"
        assert type(error).__name__ in graded.reason


def test_a_graders_error_shows_no_key(monkeypatch):
    monkeypatch.setenv("MY_API_KEY", "a-long-dummy-secret")
    assert "dummy-secret" not in grade(lambda output: int("a-long-dummy-secret"), "x").reason


def test_a_function_gets_what_it_names():
    seen = {}

    def spy(output, /, expected, input, case, *, calls, context, other=1):
        seen.update(output=output, expected=expected, input=input, id=case.id, calls=calls, context=context)
        return True

    call = Call(provider="openai", model="m", instructions="Seja breve.", messages=[{"role": "user", "content": "oi"}])
    grade(spy, "out", "exp", input="in", calls=[call])
    assert list(seen.values()) == ["out", "exp", "in", "c1", [call], ["Seja breve.", "oi"]]


def test_a_grader_cannot_change_the_expected_value_of_later_trials():
    expected = ["a"]
    assert status(lambda output, expected: output == expected.pop(), "a", expected) == "passed"
    assert expected == ["a"]


def test_async_functions_partials_and_objects_are_graders():
    async def similar(output, least=0):
        await asyncio.sleep(0)
        return 0.8

    class Short:
        async def __call__(self, output):
            return len(output) < 9

    graders = [at_least(0.7, similar), functools.partial(similar, least=1), Short(), lambda output: similar(output)]
    assert [(g.grader, g.status) for g in grades(graders, "x")] == [
        ("similar", "passed"),
        ("similar#2", "failed"),
        ("Short", "passed"),
        ("lambda", "failed"),
    ]
    assert status(fields(a=at_least(0.7, similar)), {"a": "x"}, {"a": "y"}) == "passed"


def test_a_users_function_stays_off_the_event_loop():
    suite = GraderSuite([lambda output: threading.current_thread() is not threading.main_thread()], Path())
    assert suite.blocking
    assert asyncio.run(suite.agrade(Sample(Case("x"), "y")))[0].status == "passed"
    assert not GraderSuite([exact(), max_words(3), fields(a=number())], Path()).blocking


def test_at_least_says_how_far_short_the_score_fell():
    assert grade(at_least(0.7, lambda output: 0.5), "x").reason == "scored 0.5, under 0.7"
    assert status(at_least(0.8, lambda output: 0.1 + 0.7), "x") == "passed"
    assert status(at_least(0, lambda output: None), "x") == "unscored"


@pytest.mark.parametrize(
    ("graders", "message"),
    [
        ([], "nothing would be checked"),
        (exact(), "must be a list"),
        ([exact], r"write exact\(...\)"),
        (["exact"], "is not a grader"),
        ([lambda outptu: True], 'Did you mean "output"'),
        ([lambda: True], "checks nothing"),
    ],
)
def test_invalid_graders_are_refused(graders, message):
    with pytest.raises(InputError, match=message):
        GraderSuite(graders, Path())


def test_a_label_under_a_misspelt_key_is_an_error_that_shows_the_key():
    with pytest.raises(InputError, match=r"line 2: no expected value.*esperdo"):
        grade(exact(), "x", extra={"esperdo": "x"})
    assert status(lambda output, expected=None: expected is None, "x") == "passed"


def test_built_in_graders_can_be_called_in_a_test():
    assert label()("Fatura.", "fatura")
    assert not label()("pedido", expected="fatura")
    assert max_words(1)("um dois").reason == "2 words; the limit is 1"


def test_a_grading_survives_pickling():
    graders = [fields(a=number(), b=contains("{{ x }}")), schema({"type": "object"}), at_least(0.5, lambda output: 0.6)]
    suite = GraderSuite(graders, Path())
    sample = Sample(Case("i", {"a": 1}, extra={"x": "oi"}), {"a": "1,0", "b": "Oi!"})
    assert [graded.status for graded in cloudpickle.loads(cloudpickle.dumps(suite)).grade(sample)] == ["passed"] * 3


def test_importing_the_simple_graders_loads_nothing_heavy():
    code = "import sys; from bancada.graders import exact, label; import bancada.graders.suite; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"asyncio", "sqlglot", "jsonschema_rs", "minijinja", "yaml", "sqlite3"} & set(loaded)


def test_every_exported_grader_exists():
    assert all(getattr(bancada.graders, name).makes_grader for name in bancada.graders.__all__)


def digest_of(grader):
    return GraderSuite([grader], Path()).info[0].digest


SOURCE = """
LIMIT = 3
def size(text):
    return len(text)
def make(margin):
    def short(output):
        return size(f"{output!r:>{margin}}") < LIMIT + margin
    return short
grader = make(1)
"""


def digest_of_source(source, name="graders.py"):
    Path(name).write_text(source)
    return digest_of(runpy.run_path(str(Path(name).absolute()))["grader"])


def test_a_functions_digest_ignores_comments_layout_and_place():
    commented = "# note\n\n" + SOURCE.replace("(output):", '( output ):  # why\n        """Short enough."""')
    assert digest_of_source(commented, "other.py") == digest_of_source(SOURCE)


@pytest.mark.parametrize(("old", "new"), [("< L", "<= L"), ("= 3", "= 4"), ("make(1)", "make(2)"), ("len(", "hash(")])
def test_a_functions_digest_follows_its_code_helpers_and_values(old, new):
    assert digest_of_source(SOURCE.replace(old, new), "other.py") != digest_of_source(SOURCE)


def test_digests_stay_what_committed_baselines_hold():
    assert [digest_of(exact()), digest_of_source(SOURCE)] == ["5f849b5fde33", "e5a6a618ef24"]


def test_a_function_may_use_a_built_in_grader_or_call_itself():
    source = """
from bancada.graders import schema
shaped = schema("shape.json")
def grader(output):
    return all(map(grader, output)) if isinstance(output, list) else shaped(output)
"""
    assert digest_of_source(source) != digest_of_source(source.replace("shape.json", "other.json"), "other.py")


def test_a_built_ins_digest_follows_its_arguments_and_not_their_spelling():
    assert digest_of(number(",")) == digest_of(number(decimal=",", tolerance=0))
    different = [number(), number(","), date(), fields(a=number()), fields(a=number(",")), at_least(0.5, number())]
    different += [
        exact(extract=pick) for pick in (str.upper, str.lower, re.compile("a").search, re.compile("b").search)
    ]
    assert len(set(map(digest_of, different))) == len(different)


@pytest.mark.parametrize(
    ("spec", "text"),
    [
        ("exact", "exact()"),
        ({"exact": None}, "exact()"),
        ({"max_words": 100}, "max_words(100)"),
        ("max_words: 100", "max_words(100)"),
        ({"label": {"extract": r"(\w+)"}}, r'label(extract=r"(\w+)")'),
        ({"contains": ["a", "b"]}, 'contains("a", "b")'),
        ({"contains": {"texts": "a", "whole_words": False}}, 'contains("a", whole_words=False)'),
        ({"no_invented_numbers": ["5%", 10]}, 'no_invented_numbers(allowed=["5%", 10])'),
        ({"fields": {"a": "date", "b": {"number": {"decimal": ","}}}}, 'fields(a=date(), b=number(decimal=","))'),
        ({"at_least": {"threshold": 0.5, "grader": "fields"}}, "at_least(0.5, fields())"),
        ({"at_least": [0.5, "tests.graders.test_suite:mine"]}, "at_least(0.5, mine)"),
        ({"no_personal_data": ["a", "b"]}, 'no_personal_data(allowed=["a", "b"])'),
        ({"schema": {"type": "object"}}, "schema({...})"),
        ({"judge": {"rubric": {"file": "r.md"}, "model": "openai/m"}}, 'judge(Path("r.md"), model="openai/m")'),
    ],
)
def test_graders_can_be_written_as_data(spec, text):
    assert repr(from_spec(spec)) == text


def mine(output):
    return 1


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("exct", 'Did you mean "exact"'),
        ("max_words", "missing a required argument"),
        ({"label": {"feild": "a"}}, 'Did you mean "field"'),
        ({"label": "categoria"}, "It takes: field"),
        ({"label": None, "field": "a"}, "indented under it"),
        ("nowhere:grader", "cannot import nowhere"),
        ("json:lods", 'Did you mean "loads"'),
        ("label: {a", "Cannot read"),
    ],
)
def test_a_bad_spec_says_what_to_write(spec, message):
    with pytest.raises(InputError, match=message):
        from_spec(spec)

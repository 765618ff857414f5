"""promptfoo's and pydantic-evals' checks, read from a case file and applied."""

import csv
import json
from pathlib import Path

import pytest

from bancada import CaseFile
from bancada.cases.promptfoo import graders_for
from bancada.cases.source import load_cases
from bancada.errors import InputError
from bancada.graders.base import Sample
from bancada.graders.spec import from_spec
from bancada.graders.suite import GraderSuite
from bancada.records.calls import Call
from tests.graders.helpers import status

# What the assertion handlers of promptfoo 0.121.20, run in Node, made of each output. The inputs are model-written.
VERDICTS = json.loads(
    (Path(__file__).parent.parent / "fixtures" / "promptfoo_verdicts.json").read_text(encoding="utf-8")
)


def loaded(content, **columns):
    if isinstance(content, str):
        with Path("tests.csv").open("w", encoding="utf-8", newline="") as stream:
            csv.writer(stream).writerows([["question", "city", "__expected"], ["q", "Paris", content]])
    else:
        Path("tests.json").write_text(json.dumps(content), encoding="utf-8")
    found = load_cases(CaseFile("tests.csv" if isinstance(content, str) else "tests.json", columns=columns), Path.cwd())
    suite = GraderSuite(None, Path.cwd(), judge_model="anthropic/m")
    suite.add_cases(found.cases, found.where)
    suite.check(found.cases, found.where, calls=False)
    return suite, found.cases[0]


def passing(content, outputs):
    suite, case = loaded(content)
    calls = [Call(provider="openai", model="m", cost=0.01)]
    samples = [Sample(case, output, calls=calls, seconds=0.5) for output in outputs]
    return [sample.output for sample in samples if {grade.status for grade in suite.grade(sample)} == {"passed"}]


def promptfoo(*assertions, **keys):
    return [{"input": "q", "vars": {"city": "Paris"}, "assert": list(assertions), **keys}]


def pydantic(*evaluators, **keys):
    return {"cases": [{"inputs": "q", "evaluators": list(evaluators), **keys}]}


def test_each_assertion_passes_the_outputs_that_it_passes_in_promptfoo():
    outputs = VERDICTS["outputs"]
    for row in VERDICTS["assertions"]:
        assert passing(promptfoo(row["assertion"]), outputs) == [outputs[place] for place in row["passes"]], row


@pytest.mark.parametrize(
    ("cell", "right", "wrong"),
    [
        ("Paris", ["Paris"], ["paris", "Paris\n"]),
        ("Note: hello", ["Note: hello"], ["hello"]),
        ("icontains: {{city}}", ["PARISIAN"], ["Rome"]),
        ("not-icontains:sorry", ["fine", ""], ["SORRY!", None]),
        ('contains-any:"a, b",, c ,"say ""x"""', ["a, b", "c", 'say "x"'], ["a", "b", "say x"]),
        ("is-json", ["[1]"], ["```json\n[1]\n```"]),
        ("is-json:{required: [a]}", ['{"a": 1}'], ["{}"]),
        ("cost(0.01)", ["x"], []),
        ("latency(499)", [], ["x"]),
    ],
)
def test_an_expected_cell_is_an_assertion(cell, right, wrong):
    assert passing(cell, right + wrong) == right


def test_the_default_test_holds_for_each_test_that_does_not_turn_it_off():
    default = {"vars": {"word": "please"}, "assert": [{"type": "contains", "value": "{{ word }}"}]}
    own = {
        "type": "assert-set",
        "assert": [{"type": "contains", "value": "a"}, {"type": "contains", "value": "z", "weight": 0}],
    }
    outputs = ["a", "please"]
    assert passing({"defaultTest": default, "tests": promptfoo(own)}, outputs) == ["please"]
    assert (
        passing({"defaultTest": default, "tests": promptfoo(own, options={"disableDefaultAsserts": True})}, outputs)
        == outputs
    )


@pytest.mark.parametrize(
    ("evaluator", "right", "wrong"),
    [
        ({"Contains": "Track"}, ["Tracking", ["Track"], {"Track": 1}], ["tracking", ["Tracking"], {"a": "Track"}, 7]),
        ({"Contains": {"value": "Track", "case_sensitive": False}}, ["TRACKING"], [["track"]]),
        ({"Contains": {"value": 7, "as_strings": True}}, [170, {"a": 7}], ["8"]),
        ({"Equals": 5}, [5, 5.0], ["5"]),
        ({"Equals": {"value": {"a": [1]}}}, [{"a": [1]}], ['{"a": [1]}']),
        ({"Equals": "{{ x }}"}, ["{{ x }}"], ["{{ x }} "]),
        ({"MaxDuration": 0.5}, ["x"], []),
        ({"MaxDuration": "PT0.4S"}, [], ["x"]),
        ({"MaxToolCalls": 0}, ["x"], [[{"name": "f", "arguments": {}}]]),
    ],
)
def test_an_evaluator_has_its_meaning_in_pydantic_evals(evaluator, right, wrong):
    assert passing(pydantic(evaluator), right + wrong) == right


def test_equals_expected_trims_nothing_and_skips_a_case_with_no_expected_output():
    assert passing(pydantic(expected_output="a") | {"evaluators": ["EqualsExpected"]}, ["a", "a "]) == ["a"]
    assert passing(pydantic({"Contains": "a"}) | {"evaluators": ["EqualsExpected"]}, ["a ", "b"]) == ["a "]


@pytest.mark.parametrize(
    ("content", "name"),
    [
        (pydantic({"LLMJudge": "Be kind."}), "judge"),
        ("grade: Be kind.", "judge"),
        ("not-llm-rubric: Be rude.", "not_judge"),
    ],
)
def test_a_rubric_becomes_a_judge_on_the_evals_model(content, name):
    suite, _ = loaded(content)
    assert ([(info.name, info.judge) for info in suite.info], suite.judge_calls) == ([(name, True)], 1)


CONTAINS = {"type": "contains", "value": "a"}


@pytest.mark.parametrize(
    ("content", "named"),
    [
        (promptfoo({"type": "javascript", "value": "true"}), '"assert".*"javascript"'),
        (promptfoo({**CONTAINS, "transform": "output.trim()"}), '"transform"'),
        (promptfoo({"type": "contains", "value": "file://words.txt"}), "names a file"),
        (promptfoo({"type": "contains", "value": "{{ city | upper }}"}), "template"),
        (promptfoo({"type": "not-contains", "value": "{{ town }}"}), '"town"'),
        (promptfoo({"type": "llm-rubric", "value": "Be kind.", "provider": "openai:m"}), '"provider"'),
        (promptfoo({"type": "llm-rubric", "value": "Be kind.", "threshold": 0.9}), '"threshold"'),
        (promptfoo({"type": "regex", "value": r"\p{L}"}), r"\\p"),
        (promptfoo({"type": "regex", "value": "(?i)a"}), r"\(\?i"),
        (promptfoo({"type": "assert-set", "threshold": 0.5, "assert": [CONTAINS]}), '"threshold"'),
        (promptfoo({"$ref": "#/assertionTemplates/a"}), "not an assertion"),
        (promptfoo(CONTAINS, threshold=0.5), '"threshold"'),
        ({"defaultTest": {"options": {"transform": "x"}}, "tests": promptfoo(CONTAINS)}, '"options.transform"'),
        ({"defaultTest": "file://default.yaml", "tests": promptfoo(CONTAINS)}, '"defaultTest"'),
        ("similar(0.8):Hello", 'line 2: .*"__expected".*"similar"'),
        ("fn: output.length", '"javascript"'),
        ("file://check.py", "names a file"),
        ("latency:500", "threshold"),
        ('contains-any:"a', "quotes"),
        (pydantic({"IsInstance": "str"}), '"evaluators".*"IsInstance"'),
        (pydantic({"LLMJudge": {"rubric": "Be kind.", "model": "openai:m"}}), "judge_model"),
        (pydantic({"LLMJudge": {"rubric": "Be kind.", "assertion": False}}), "assertion: false"),
        (pydantic({"Contains": {"value": {"a": 1}}}), "only for a text"),
        (pydantic("Contains"), "has no value"),
    ],
)
def test_any_other_check_is_refused_by_name(content, named):
    with pytest.raises(InputError, match=f"{named}.*--column graders="):
        loaded(content)
    with pytest.raises(InputError, match="no expected value"):
        loaded(content, graders=None)


def test_with_no_variables_an_assertion_becomes_a_grader_for_every_case():
    [spelling] = graders_for({"type": "not-icontains", "value": "{{ city }}"})
    assert [status(from_spec(spelling), output, extra={"city": "Paris"}) for output in ("PARIS", "Rome")] == [
        "failed",
        "passed",
    ]

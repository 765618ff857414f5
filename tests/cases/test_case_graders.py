import pytest

from bancada.cases.source import load_cases
from bancada.errors import InputError
from bancada.graders import contains
from bancada.records.cases import Case, graders_as_data
from bancada.store.runs import case_bytes

SPELLINGS = [{"contains": "5 days"}, "cites"]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("c.yaml", "- input: a\n  graders: [{contains: 5 days}, cites]\n- input: b\n"),
        ("c.jsonl", '{"input": "a", "graders": [{"contains": "5 days"}, "cites"]}\n{"input": "b"}\n'),
        ("c.csv", "input;Graders\na;[{contains: 5 days}, cites]\nb;\n"),
        ("c.csv", 'input,graders\na,"- contains: 5 days\n- cites"\nb,\n'),
    ],
)
def test_the_graders_column_holds_spellings_in_any_format(load, name, content):
    assert [(case.graders, case.extra) for case in load(name, content)] == [(SPELLINGS, {}), ([], {})]


def test_one_grader_needs_no_list_and_the_role_can_be_freed(load, workbook):
    workbook("c.xlsx", cases=[["input", "graders"], ["a", "max_words: 50"]])
    assert load("c.xlsx")[0].graders == [{"max_words": 50}]
    (freed,) = load("c.xlsx", columns={"graders": None})
    assert (freed.graders, freed.extra) == ([], {"graders": "max_words: 50"})


def test_a_cell_that_is_not_yaml_is_named(load):
    with pytest.raises(InputError, match=r"c\.csv, line 2: the graders cell, .*not valid YAML"):
        load("c.csv", "input;graders\na;[{contains: x]\n")


def test_a_case_without_graders_is_stored_as_ever_and_code_is_stored_by_name(project):
    def polite(output):
        return "please" in output

    plain, graded = load_cases([Case("a", id="1"), Case("b", graders=(contains("x"), polite))], project.root).cases
    assert case_bytes(plain) == b'{"input":"a","id":"1"}'
    assert graders_as_data([*graded.graders, *SPELLINGS]) == ["contains", "polite", *SPELLINGS]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("c.yaml", "- input: a\n- input: b\n  assert: [{type: mystery}]\n", 'line [23]: .*"assert"'),
        ("c.csv", "question,__expected1\na,\nb,javascript:true\n", 'line 3: .*"__expected1"'),
        ("c.yaml", "cases:\n- inputs: a\n  evaluators: [Mine]\n", 'line [23]: .*"evaluators"'),
        ("c.yaml", "cases:\n- inputs: a\nevaluators: [Mine]\n", 'line 3: .*"evaluators"'),
        ("c.json", '{"cases": [{"inputs": "a"}], "evaluators": ["Mine"]}', '"evaluators"'),
        ("c.yaml", "defaultTest: {assert: [{type: mystery}]}\ntests:\n- input: a\n", 'line 1: .*"mystery"'),
    ],
)
def test_another_tools_checks_are_never_ignored_unasked(load, name, content, message):
    with pytest.raises(InputError, match=message):
        load(name, content)
    assert load(name, columns={"graders": None})[0].graders == []


def test_an_empty_list_of_checks_is_no_check(load):
    assert len(load("c.yaml", "cases:\n- inputs: a\n  evaluators: []\nevaluators: []\n")) == 1

"""An expected value in each shape that files give it: the boxes that it gets, and what typing in them writes."""

from pathlib import Path

import pytest

from tests.web.reviewing import write_eval

SHAPES = {
    "an object as JSON in one cell": (
        ("c.csv", 'id,input,expected\na,x,"{""total"": 9, ""uf"": ""PE""}"\n', "[fields(total=number(','))]"),
        {"total": "9", "uf": "PE"},
        ({"total": "1.500"}, 'a,x,"{""total"": 1500, ""uf"": ""PE""}"'),
    ),
    "empty columns in a spreadsheet's spelling": (
        ("c.csv", "id;input;expected.Valor Total;needs_label\na;x;;true\n", "[fields(valor_total=number(','))]"),
        {"Valor Total": ""},
        ({"Valor Total": "1.500"}, "a;x;1.500;"),
    ),
    "nested fields and a boolean": (
        ("c.yaml", "- id: a\n  input: x\n  expected:\n    nota: {paga: true, n: 1}\n", "[fields()]"),
        {"nota.paga": "true", "nota.n": "1"},
        ({"nota.paga": "false"}, "paga: false"),
    ),
    "a field that is emptied": (
        ("c.jsonl", '{"id": "a", "input": "x", "expected": {"a": "1", "b": "2"}}\n', "[fields()]"),
        {"a": "1", "b": "2"},
        ({"b": " "}, '"expected": {"a": "1"}'),
    ),
    "accepted answers": (
        ("c.jsonl", '{"id": "a", "input": "x", "expected": ["sim"]}\n', "[label(any_of=True)]"),
        {None: '["sim"]'},
        ({None: '["sim", "ok"]'}, '"expected": ["sim", "ok"]'),
    ),
    "a code with a leading zero": (
        ("c.jsonl", '{"id": "a", "input": "x", "expected": 7}\n', "[exact()]"),
        {None: "7"},
        ({None: "007"}, '"expected": "007"'),
    ),
    "a date": (
        ("c.jsonl", '{"id": "a", "input": "x", "expected": "2026-03-01"}\n', "[date(day_first=True)]"),
        {None: "2026-03-01"},
        ({None: "05/04/2026"}, '"expected": "2026-04-05"'),
    ),
}


@pytest.mark.parametrize(("file", "boxes", "edit"), SHAPES.values(), ids=SHAPES)
def test_a_value_keeps_the_shape_that_its_file_gives_it(app, file, boxes, edit):
    (name, content, graders), (typed, written) = file, edit
    Path(name).write_text(content)
    write_eval(graders, cases=name)
    [item] = app.get("review/labels", eval="nf", case="a")["items"]
    assert {box["name"]: box["text"] for box in item["form"]} == boxes
    form = [box | {"text": typed[box["name"]]} for box in item["form"] if box["name"] in typed]
    answer = app.post("review/expected", eval="nf", case="a", shown=item["shown"], expected=form)
    assert "item" in answer.json, answer.json
    assert written in Path(name).read_text()


@pytest.mark.parametrize(("grader", "text"), [("number()", "1.500"), ("date()", "03/04/2026")])
def test_a_text_with_two_readings_is_refused_since_no_run_could_score_it(app, grader, text):
    Path("c.csv").write_text("id,input,expected,needs_label\na,x,,true\n")
    write_eval(f"[{grader}]", cases="c.csv")
    answer = app.post("review/expected", eval="nf", case="a", expected=[{"name": None, "text": text}])
    assert "could be" in answer.json["error"]

import csv
import errno
import os
import tempfile
import zipfile
from pathlib import Path

import openpyxl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from bancada.cases.source import CaseFile, load_cases
from bancada.curation.editing import editing
from bancada.errors import InputError
from bancada.records.cases import Case

AWKWARD = [
    *"'\",;\t\r\n =+-@#:|\\&<>{}[]*!~0ã😀\0\x85\u2028\ufeff",
    "\r\n",
    "no",
    "null",
    "12",
    "---",
    "input",
    "_x000D_",
]
texts = st.lists(st.sampled_from(AWKWARD) | st.text(max_size=4), max_size=5).map("".join)
scalars = texts | st.booleans() | st.integers(-(2**63), 2**63) | st.floats(allow_nan=False, allow_infinity=False)
keys = st.sampled_from(["a", "total", "Não"]) | texts
values = scalars | st.recursive(
    scalars | st.none(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(keys, inner, max_size=3),
    max_leaves=5,
).filter(lambda value: value is not None)
cases = st.builds(
    Case,
    input=values,
    expected=st.none() | values,
    id=st.just(""),
    file=st.none(),
    category=st.sampled_from([None, "fatura", "=x", "12", "não; sim"]),
    critical=st.booleans(),
    extra=st.dictionaries(st.sampled_from(["nota", "canal de venda"]), values, max_size=2),
)


def append(name, *new, folder=None):
    with editing(CaseFile(name), folder or Path.cwd(), create=True) as edit:
        for case in new:
            edit.append(case)


def content(case):
    def typed(value):
        if isinstance(value, dict):
            return {key: typed(item) for key, item in value.items()}
        return [typed(item) for item in value] if isinstance(value, list) else (type(value), value)

    return typed([case.input, case.expected, case.category, case.critical, case.extra])


@settings(max_examples=settings().max_examples // 3, suppress_health_check=list(HealthCheck))
@given(st.lists(cases, min_size=1, max_size=3), cases, values)
def test_any_case_written_in_any_format_reads_back_equal(any_format, first, later, corrected):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        append(any_format, *first, folder=folder)
        append(any_format, later, folder=folder)
        assert list(map(content, load_cases(any_format, folder).cases)) == list(map(content, [*first, later]))
        with editing(CaseFile(any_format), folder) as edit:
            edit.update(0, expected=corrected)
            edit.remove(len(first))
        read = load_cases(any_format, folder).cases
        assert content(read[0])[1] == content(Case("", corrected))[1]
        assert list(map(content, read[1:])) == list(map(content, first[1:]))


@pytest.mark.parametrize(
    ("name", "before", "after"),
    [
        ("c.jsonl", '{"text":"a",  "label":"x"}\r\n\r\n{"text":"b"}', '\r\n{"text":"olá; é","label":"no"}\r\n'),
        ("c.csv", "Título\r\n\r\nPergunta;Gabarito\r\n'a';\"x\"", '\r\n"olá; é";no\r\n'),
        ("c.csv", '"input","expected"\n"a","x"\n', '"olá; é","no"\n'),
        ("c.yaml", "# Ação\n- entrada: a  # nota\n  esperado: |\n    x\n", '- entrada: "olá; é"\n  esperado: "no"\n'),
        ("c.yaml", "cases:\n  - input: a\n\n  - input: b", '\n\n  - input: "olá; é"\n    expected: "no"\n'),
    ],
)
def test_an_added_row_follows_the_files_style_and_leaves_the_rest(name, before, after):
    encoding = "cp1252" if "Título" in before else "utf-8"
    Path(name).write_bytes(before.encode(encoding))
    append(name, Case("olá; é", "no"))
    assert Path(name).read_bytes() == (before + after).encode(encoding)


@pytest.mark.parametrize(
    ("name", "before", "after"),
    [
        ("c.yaml", "cases:\n- input: é😀 # a\nv: 2\n", "cases:\n- input: é😀 # a\n- input: novo\nv: 2\n"),
        (
            "c.yaml",
            "\ufeff- input: é\r\n- input: b\r\n# fim",
            "\ufeff- input: é\r\n- input: b\r\n- input: novo\r\n# fim",
        ),
        ("c.yaml", "cases: []\nv: 2\n", "cases:\n- input: novo\nv: 2\n"),
        ("c.yaml", "cases:\nv: 2\n", "cases:\n- input: novo\nv: 2\n"),
        ("c.yaml", "[{input: a}] # b\n", "[{input: a}, {input: novo}] # b\n"),
        (
            "c.json",
            '{"v": [2], "cases": [\n\t{\n\t\t"input": "\\u00e9"\n\t}\n]}',
            '{"v": [2], "cases": [\n\t{\n\t\t"input": "\\u00e9"\n\t},\n\t{\n\t\t"input": "novo"\n\t}\n]}',
        ),
    ],
)
def test_a_row_goes_at_the_end_of_the_list_wherever_that_is(name, before, after):
    Path(name).write_bytes(before.encode())
    append(name, Case("novo"))
    assert Path(name).read_bytes().decode() == after


def test_a_new_column_changes_the_header_and_no_other_row(project):
    project.write("c.csv", "input,expected\na,x\n")
    append("c.csv", Case("b", ["x", "y"], critical=True))
    assert project.read("c.csv") == 'input,expected,expected:json,critical\na,x\nb,,"[""x"", ""y""]",true\n'


@pytest.mark.parametrize("text", ["=1+1", "+55", "-1+1", "@SUM(A1)", "'=1", "\t1"])
def test_a_formula_stays_text_in_a_spreadsheet(load, text):
    append("c.csv", Case(text, "-40"))
    append("c.xlsx", Case(text, "-40"))
    with Path("c.csv").open(encoding="utf-8-sig", newline="") as stream:
        assert list(csv.reader(stream))[1] == ["'" + text, "-40"]
    cell = openpyxl.load_workbook("c.xlsx").active["A2"]
    assert (cell.data_type, cell.value) == ("s", text)
    assert load("c.csv")[0].input == load("c.xlsx")[0].input == text


def test_a_workbook_keeps_its_other_parts_and_its_formatting(workbook, load):
    book = workbook("c.xlsx", casos=[["Título"], ["input", "expected"], ["a", "x"]], contas=[["=1+1"]])
    book["casos"]["B3"].font = openpyxl.styles.Font(bold=True)
    book.save("c.xlsx")

    def parts():
        with zipfile.ZipFile("c.xlsx") as archive:
            return {n: archive.read(n) for n in archive.namelist() if "sheet1" not in n and "sharedStrings" not in n}

    before = parts()
    with editing(CaseFile("c.xlsx"), Path.cwd()) as edit:
        edit.update(0, expected="y")
        edit.append(Case("b", "z", category="c"))
    assert parts() == before
    sheet = openpyxl.load_workbook("c.xlsx")["casos"]
    assert list(sheet.values)[1:] == [("input", "expected", "category"), ("a", "y", None), ("b", "z", "c")]
    assert sheet["B3"].font.bold


@pytest.mark.parametrize(
    ("name", "before", "message"),
    [
        ("c.csv", "input;expected\nnão é;ação\n".encode("cp1252"), "saved as cp1252"),
        ("c.yaml", b"- {input: a, expected: &x one}\n- {input: b, expected: *x}\n", "would not read back"),
    ],
)
def test_an_edit_that_would_do_harm_is_refused(name, before, message):
    Path(name).write_bytes(before)
    with pytest.raises(InputError, match=message), editing(CaseFile(name), Path.cwd()) as edit:
        edit.update(0, expected="😀")
    assert Path(name).read_bytes() == before


def test_a_full_disk_leaves_the_file_whole_and_nothing_beside_it(any_format, monkeypatch):
    append(any_format, Case("a", "x"))
    before = Path(any_format).read_bytes()

    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(InputError, match="No space left"):
        append(any_format, Case("b", "y"))
    assert Path(any_format).read_bytes() == before
    assert [path.name for path in Path().iterdir()] == [any_format]


def test_what_an_editor_saved_meanwhile_is_not_overwritten(project):
    def race():
        with editing(CaseFile("c.csv"), project.root) as edit:
            edit.append(Case("b"))
            project.write("c.csv", "input\na\ntyped\n")

    project.write("c.csv", "input\na\n")
    with pytest.raises(InputError, match="another program"):
        race()
    assert project.read("c.csv") == "input\na\ntyped\n"


def test_adds_at_once_all_land(project, load):
    adds = [project.start("cases", "add", "c.csv", "--input", f"caso {n}", "--expected", "x") for n in range(4)]
    errors = [add.communicate()[1] for add in adds]
    assert [add.returncode for add in adds] == [0] * 4, errors
    assert sorted(case.input for case in load("c.csv")) == [f"caso {n}" for n in range(4)]
    assert [path.name for path in project.root.iterdir()] == ["c.csv"]


@pytest.mark.parametrize(
    ("text", "cell"),
    [
        ("oi;=1+1;", "oi;'=1+1;"),
        ("oi\n@SUM(A1)", "oi\n'@SUM(A1)"),
        ("\t=1", "'\t'=1"),
        ("a;'=1", "a;''=1"),
        ("lista:\n- um;'dois'", "lista:\n- um;'dois'"),
    ],
)
def test_a_formula_stays_text_where_excel_splits_the_file_at_semicolons(load, text, cell):
    append("c.csv", Case(text, "x"))
    with Path("c.csv").open(encoding="utf-8-sig", newline="") as stream:
        assert list(csv.reader(stream))[1] == [cell, "x"]
    assert load("c.csv")[0].input == text

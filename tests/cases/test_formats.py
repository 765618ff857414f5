import datetime
import json
import zipfile
from pathlib import Path

import pytest

from bancada.cases import limits
from bancada.cases.formats import open_document
from bancada.errors import InputError

CLEAN = 'input,expected\n"Não chegou, e agora?",pedido\nCobrança; em dobro,fatura\n0123,no\n'
SEMI = 'input;expected\r\nNão chegou, e agora?;pedido\r\n"Cobrança; em dobro";fatura\r\n0123;no\r\n'
TABS = "input\texpected\nNão chegou, e agora?\tpedido\nCobrança; em dobro\tfatura\n0123\tno\n"


@pytest.mark.parametrize(
    "content",
    [
        SEMI.encode("utf-8-sig"),
        SEMI.encode("cp1252"),
        TABS.encode("utf-16"),
        TABS.replace("\t", "|"),
        CLEAN.replace("\n", "\r"),
        "sep=;\r\n" + SEMI,
        "Casos de teste, março\n\n" + CLEAN,
        "Mensagem;\r\n;\r\n" + SEMI.replace("pedido\r\n", "pedido\r\n;\r\n  \r\n"),
        "Arquivo;casos.xlsx\r\nData;01/03\r\n\r\n" + SEMI,
        "".join(f";{line};;\n" for line in SEMI.splitlines()),
        'input, expected\n"Não chegou, e agora?", pedido\nCobrança; em dobro, "fatura"\n0123, no',
        CLEAN.replace("pedido\n", "pedido\n---,---\ninput,expected\n"),
    ],
)
def test_a_csv_as_people_save_it_gives_the_clean_files_cases(load, content):
    assert load("saved.CSV", content) == load("clean.csv", CLEAN)


def test_utf8_with_odd_symbols_is_never_taken_for_cp1252(load):
    assert load("c.yaml", '- input: "⚺&ã₀:"\n')[0].input == "⚺&ã₀:"


def test_one_column_needs_no_quotes_and_a_tsv_may_have_none(load):
    assert load("c.csv", "mensagem\nOi, tudo bem?\n")[0].input == "Oi, tudo bem?"
    assert load("c.tsv", 'input\texpected\n"Oi" disse ele\tx\n')[0].input == '"Oi" disse ele'


def test_a_cell_may_be_far_longer_than_the_csv_modules_limit(load):
    assert len(load("c.csv", f"input\n{'a ' * 200_000}\n")[0].input) == 400_000


def test_csv_spectrum_is_read_exactly(data):
    files = sorted((data / "csv-spectrum" / "csvs").glob("*.csv"))
    assert len(files) == 11
    for path in files:
        right = json.loads((path.parent.parent / "json" / f"{path.stem}.json").read_text(encoding="utf-8"))
        rows = [row for _, row in open_document(path, columns={}).rows()]
        assert rows == [{name: cell for name, cell in row.items() if cell} for row in right], path.name


def test_yaml_labels_stay_as_typed(load):
    labels = ["no", "0123", "12:30", "2026-03-01", "12.50", "42", "1e3", "on"]
    cases = load("c.yaml", "".join(f"- input: {n}\n  expected: {label}\n" for n, label in enumerate(labels)))
    assert [case.expected for case in cases] == labels
    assert cases[1].input == "1"


def test_yaml_fields_are_numbers_only_where_nothing_is_lost(load):
    text = "base: &b {category: x}\ncases:\n- <<: *b\n  critical: true\n  input: {n: 3, cep: 01310, v: 12.50, no: ~}\n"
    (case,) = load("c.yaml", text)
    assert (case.input, case.category, case.critical) == ({"n": 3, "cep": "01310", "v": "12.50", "no": None}, "x", True)


def test_json_is_read_in_either_layout_under_either_name(load):
    lines = '{"input": "a"}\n\n{"input": "b\u2028c"}\n'
    listed = '[{"input": "a"},\n{"input": "b\u2028c"}]'
    right = load("a.jsonl", lines)
    assert [case.input for case in right] == ["a", "b\u2028c"]
    assert right == load("b.json", lines) == load("c.jsonl", listed) == load("d.json", f'{{"casos": {listed}}}')


LAUGHS = "a0: &a0 [x, x, x, x, x, x, x, x, x]\n" + "".join(
    f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 12)
)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("c.csv", 'input,expected\na,b\nx,{"a": 1, "b": 2}\n', 'line 3: 3 cells under 2 headers. Put quotes .* ","'),
        ("c.csv", "input,expected,category\na,b,c\noi, tudo bem,outro,\n", "line 3: 4 cells under 3 headers"),
        ("c.csv", 'input,expected\n"a\nb",c\n"aberto,x\nmais,y\n', "line 4: a quote opens a cell and never closes"),
        ("c.csv", "a,x\nb,y\ninput,expected\nz,w\n", "line 3: this is the header, but the rows above"),
        ("c.csv", "input,nota,nota\na,b,c\n", 'two columns are named "nota"'),
        ("c.jsonl", '{"input": "a"}\n{"input": "b",}\n', "line 2: not valid JSON at column 1[45]"),
        ("c.jsonl", '{"input": "a", "expected": NaN}\n', "line 1: .*no NaN"),
        ("c.jsonl", '{"input": "a"}\n"b"\n', "line 2: this is text, not a case"),
        ("c.json", '[\n{"input": "a"}\n{"input": "b"}]', "line 3: not valid JSON"),
        ("c.json", '[\n{"input": "a"},\n{"expected": "b"}]', "line 3: nothing under"),
        ("c.yaml", "- input: a\n  expected: b\n  input: c\n", '"input" is given again on line 3'),
        ("c.yaml", "- input: Aviso: hoje\n", "line 1: not valid YAML"),
        ("c.yaml", "- input: !!python/object/apply:os.getcwd x\n", "read as a YAML tag"),
        ("c.yaml", "- input: &a [*a]\n", "refers to nothing above it"),
        ("c.yaml", LAUGHS, "aliases repeat more than the limit"),
        ("c.yaml", "- input: " + "[" * 100_000, "nested more than 50"),
        ("c.jsonl", '{"input": ' + "[" * 60 + "]" * 60 + "}", "line 1: .*nested more than 50"),
        ("c.jsonl", '{"input": ' + "[" * 100_000, "nested more than 50"),
        ("c.json", '[{"input": ' + "[" * 100_000, "nested more than 50"),
        ("c.xlsx", "input,expected\n", "not an xlsx workbook"),
        ("c.csv", bytes(range(256)) * 9, "cannot read it as text"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_broken_file_names_the_line_and_the_cause(load, name, content, message):
    with pytest.raises(InputError, match=message):
        load(name, content)


@pytest.mark.parametrize("line_end", ["", "\n"])
def test_a_cell_past_the_limit_is_refused(load, line_end):
    content = 'input\n"' + ("a" * limits.MB + line_end) * 11 + '"'
    with pytest.raises(InputError, match=r"line 2: .* longer than the limit"):
        load("c.csv", content)


def test_a_file_past_the_limit_is_refused_unread(load):
    with Path("c.yaml").open("wb") as stream:
        stream.truncate(limits.YAML_BYTES + limits.MB)
    with pytest.raises(InputError, match="over the limit of 50 MB"):
        load("c.yaml")


def test_a_workbook_gives_the_clean_files_cases(load, workbook):
    values = [4521, 12.5, 0.1 + 0.2, datetime.datetime(2026, 3, 1), datetime.time(12, 30), True, "0123", 0]
    rows = [["Casos de março"], [], [None, "Entrada", None, "Esperado"], *([None, v, None, v] for v in values), []]
    workbook("c.xlsx", capa=[["Leia-me"]], casos=rows)
    typed = ["4521", "12.5", "0.3", "2026-03-01", "12:30", "true", "0123", "0"]
    assert load("c.xlsx") == load("c.csv", "input,expected\n" + "".join(f"{text},{text}\n" for text in typed))


def test_a_numeric_cell_is_never_mistaken_for_thousands(load, workbook):
    workbook("c.xlsx", s=[["input", "expected"], ["a", 1.234]])
    assert load("c.xlsx")[0].expected == 1.234


def test_two_sheets_of_cases_need_a_choice(load, workbook):
    workbook("c.xlsx", Março=[["input"], ["a"]], Abril=[["input"], ["b"]])
    with pytest.raises(InputError, match='"Março" and "Abril" each look like cases'):
        load("c.xlsx")
    assert [load("c.xlsx", sheet=sheet)[0].input for sheet in ("marco", 2)] == ["a", "b"]


@pytest.mark.parametrize(("cell", "message"), [("#N/A", "B2 shows the error #N/A"), ("=1+1", "B2 is a formula")])
def test_a_cell_that_would_read_as_empty_is_refused(load, workbook, cell, message):
    workbook("c.xlsx", s=[["input", "expected"], ["a", cell]])
    with pytest.raises(InputError, match=message):
        load("c.xlsx")


def test_a_small_workbook_that_would_fill_the_memory_is_refused(load, workbook, monkeypatch):
    book = workbook("far.xlsx", s=[["input"], ["a"]])
    book["s"]["XFD1048576"] = "x"
    book.save("far.xlsx")
    with pytest.raises(InputError, match="spans more than the limit"):
        load("far.xlsx")
    monkeypatch.setattr(limits, "UNZIPPED_BYTES", limits.MB)
    workbook("zipped.xlsx", s=[["input"], ["a"]])
    with zipfile.ZipFile("zipped.xlsx", "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/worksheets/sheet2.xml", " " * 2 * limits.MB)
    with pytest.raises(InputError, match="unzips to more than the limit"):
        load("zipped.xlsx")


def test_a_cell_merged_down_counts_for_each_of_its_rows(load, workbook, bancada):
    rows = [["mensagem", "gabarito", "categoria"], ["a", "x", "troca"], ["b", "y"], [], ["c", "z"]]
    book = workbook("c.xlsx", casos=rows)
    book["casos"].merge_cells("C2:C4")
    book.save("c.xlsx")
    assert bancada("cases", "add", "c.xlsx", "--input", "d", "--expected", "w").code == 0
    assert {case.input: case.category for case in load("c.xlsx")} == {"a": "troca", "b": "troca", "c": None, "d": None}


def test_the_code_fence_around_a_pasted_table_is_no_case(load, bancada):
    assert load("a.csv", "```csv\ninput,expected\na,b\n```\n") == load("b.csv", "input,expected\na,b\n")
    assert bancada("cases", "add", "new.csv", "--input", "```").code == 0
    assert load("new.csv")[0].input == "```"

import re
import zipfile
from pathlib import Path

import openpyxl
import pytest
from openpyxl.worksheet.datavalidation import DataValidation

CPF = "529.982.247-25"


def test_a_file_is_masked_in_any_format_and_twice_changes_nothing(bancada, project, load, any_format):
    rows = [{"input": f"CPF {CPF}", "expected": "52998224725"}, {"input": "[CPF_1], R$ 7,90", "expected": "x"}]
    project.jsonl("raw.ndjson", rows)
    assert bancada("cases", "mask", "raw.ndjson", "--out", any_format, "--allow", CPF).code == 0
    assert "1 of 2 rows changed" in bancada("cases", "mask", any_format).out
    assert [(c.input, c.expected) for c in load(any_format)] == [("CPF [CPF_2]", "[CPF_2]"), ("[CPF_1], R$ 7,90", "x")]
    once = Path(any_format).read_bytes()
    assert "0 of 2 rows changed" in bancada("cases", "mask", any_format).out
    assert Path(any_format).read_bytes() == once


def test_yaml_keeps_its_layout_and_its_comments_are_masked_too(bancada, project):
    text = "# de {}\ncases:\n  - input:   oi # nota\n    expected:\n      cpf: {}  # conferido\n      n: 0123\n"
    project.write("c.yaml", text.format("ana@exemplo.com", CPF))
    assert bancada("cases", "audit", "c.yaml").out.count("c.yaml, ") == 2
    bancada("cases", "mask", "c.yaml")
    assert project.read("c.yaml") == text.format("[EMAIL_1]", '"[CPF_1]"')


def test_nothing_personal_stays_anywhere_in_a_workbook(bancada, workbook, load):
    book = workbook("c.xlsx", casos=[["de ana@exemplo.com"], ["input", "cpf"], [f"sou {CPF}", 52998224725]], x=[[CPF]])
    book["casos"]["A3"].comment = openpyxl.comments.Comment(f"é o {CPF}", "equipe")
    book["casos"]["A1"].hyperlink = "mailto:ana@exemplo.com"
    book.save("c.xlsx")
    bancada("cases", "mask", "c.xlsx")
    with zipfile.ZipFile("c.xlsx") as archive:
        everything = b"".join(map(archive.read, archive.namelist()))
    assert not any(secret in everything for secret in (b"529.982", b"52998224725", b"ana@"))
    assert openpyxl.load_workbook("c.xlsx")["x"]["A1"].value == "[CPF_1]"
    assert (load("c.xlsx")[0].input, load("c.xlsx")[0].extra) == ("sou [CPF_1]", {"cpf": "[CPF_1]"})


def unzipped(name):
    with zipfile.ZipFile(name) as archive:
        return {part: archive.read(part).decode() for part in archive.namelist()}


def zipped(name, parts):
    with zipfile.ZipFile(name, "w") as archive:
        for part, text in parts.items():
            archive.writestr(part, text)


def test_what_a_workbook_keeps_outside_its_cells_is_found_and_masked(bancada, workbook):
    book = workbook("c.xlsx", casos=[["input"], ["oi"]], clientes=[["nome", "cep"], ["Caio Prado", 1310100]])
    sheet = book["casos"]
    sheet["A2"].hyperlink = "tel:+5511912345678"
    sheet["A2"].hyperlink.display = "a@leak.com"
    sheet.auto_filter.ref = "A1:A2"
    sheet.auto_filter.add_filter_column(0, ["b@leak.com"])
    sheet.add_data_validation(DataValidation(type="list", formula1='"c@leak.com,outro"', sqref="B1:B9"))
    sheet.oddFooter.center.text = "de d@leak.com"
    book["clientes"]["C2"] = '=IF(A2="e@leak.com",11987654321,0)'
    book.save("c.xlsx")
    assert "CEP, EMAIL, NAME, PHONE" in bancada("cases", "audit", "c.xlsx").out
    Path("pyproject.toml").write_text('[tool.bancada.mask]\ncolumns = ["nome"]\n', encoding="utf-8")
    assert bancada("cases", "mask", "c.xlsx").err == ""
    everything = "".join(unzipped("c.xlsx").values())
    assert [secret for secret in ("@leak", "91234", "Caio", "1310100") if secret in everything] == []
    assert openpyxl.load_workbook("c.xlsx")["clientes"]["C2"].value == '=IF(A2="[EMAIL_5]",11987654321,0)'
    assert bancada("cases", "audit", "c.xlsx").code == 0


def test_a_copy_that_masking_cannot_reach_is_named(bancada, workbook):
    workbook("c.xlsx", casos=[["input"], ["oi"]])
    zipped("c.xlsx", unzipped("c.xlsx") | {"xl/pivotCache/pivotCacheRecords1.xml": "<pivotCacheRecords/>"})
    for command in ("mask", "audit"):
        assert "pivot tables may still hold" in bancada("cases", command, "c.xlsx").err
    assert bancada("cases", "mask", "c.xlsx", "--out", "c.csv").err == ""


def test_masking_the_first_cell_of_a_dragged_formula_leaves_the_others_theirs(bancada, workbook):
    workbook("c.xlsx", casos=[["input", "copy"], [CPF, "=A2"], ["oi", "=A3"]])
    parts, sheet = unzipped("c.xlsx"), "xl/worksheets/sheet1.xml"
    for row, formula, value in (
        (2, '<f t="shared" ref="B2:B3" si="0">A2</f>', CPF),
        (3, '<f t="shared" si="0"/>', "oi"),
    ):
        cell = f'<c r="B{row}" t="str">{formula}<v>{value}</v></c>'
        parts[sheet] = re.sub(f'<c r="B{row}".*?</c>', cell, parts[sheet])
    zipped("c.xlsx", parts)
    bancada("cases", "mask", "c.xlsx")
    assert [cell.value for cell in openpyxl.load_workbook("c.xlsx")["casos"]["B"]] == ["copy", "[CPF_1]", "=A3"]


def test_named_columns_and_own_patterns_apply_to_a_log_with_no_roles(bancada, project):
    project.write("log.csv", "Nome;fala\nAna Souza;Aqui é a Ana Souza, MAT-77\n")
    flags = ("--mask-column", "nome", "--pattern", r"matricula=MAT-\d+")
    assert bancada("cases", "mask", "log.csv", "--out", "out.csv", *flags).code == 0
    assert project.read("out.csv") == 'Nome;fala\n[NOME_1];"Aqui é a [NOME_1], [MATRICULA_1]"\n'
    assert "Ana" in project.read("log.csv")


def test_a_misspelt_column_is_an_error_rather_than_a_leak(bancada, project):
    project.write("c.csv", "input,nome\noi,Ana\n")
    ran = bancada("cases", "mask", "c.csv", "--mask-column", "nomes")
    assert ran.code == 2
    assert 'Did you mean "nome"' in ran.err


def test_a_file_without_a_header_is_refused_rather_than_left_with_its_first_row(bancada, project):
    project.write("c.csv", "ana@exemplo.com,oi\nbia@exemplo.com,olá\n")
    assert "row of column names" in bancada("cases", "mask", "c.csv").err


def test_out_replaces_another_file_only_when_forced(bancada, project):
    project.write("c.csv", "input\noi\n")
    project.write("mine.csv", "input\nlabelled by hand\n")
    assert bancada("cases", "mask", "c.csv", "--out", "mine.csv").code == 2
    assert bancada("cases", "mask", "c.csv", "--out", "mine.csv", "--force").code == 0
    assert project.read("mine.csv") == "input\noi\n"


def test_a_copy_elsewhere_still_finds_its_attachments(bancada, project, load):
    document = project.write("pdf/a.pdf", "x")
    project.write("c.csv", f"file,expected\npdf/a.pdf,{CPF}\n")
    ran = bancada("cases", "mask", "c.csv", "--out", "copy/c.csv")
    assert "1 attached file was not checked" in ran.out
    assert load("copy/c.csv")[0].expected == CPF
    assert load("copy/c.csv")[0].file == document


@pytest.mark.model
def test_a_local_model_finds_names(bancada, project, load):
    pytest.importorskip("transformers")
    text = "Bom dia. " * 130 + "Meu nome é Maria da Silva e o pedido 4521 não chegou"
    project.jsonl("c.jsonl", [{"input": text, "expected": "Olá, Maria da Silva"}])
    ran = bancada("cases", "mask", "c.jsonl", "--names")
    (case,) = load("c.jsonl")
    assert "not checked" not in ran.out
    assert "Maria" not in case.input + case.expected
    assert case.input.endswith(f"{case.expected.removeprefix('Olá, ')} e o pedido 4521 não chegou")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("c.csv", "input,nome\nAtt Xanddrya,Xanddrya Kow\n"),
        ("c.jsonl", '{"input": "Att Xanddrya", "nome": "Xanddrya Kow"}\n'),
    ],
)
def test_a_dropped_column_loses_its_values_and_they_are_masked_elsewhere(project, name, text):
    project.write(name, text)
    assert [project.bancada("cases", "mask", name, "--drop", column).code for column in ("nom", "nome")] == [2, 0]
    assert (project.read(name).count("[NAME_"), "Xanddrya" in project.read(name)) == (1, False)

import datetime
from pathlib import Path

import openpyxl
import pytest
from openpyxl.worksheet.table import Table

CPF, OTHER_CPF = "529.982.247-25", "111.444.777-35"


def test_an_incident_is_masked_critical_and_dated(bancada, load, any_format):
    bancada("cases", "add", any_format, "--input", "Cadê meu pedido?", "--expected", "pedido", "--category", "entrega")
    ran = bancada(
        *("cases", "add", any_format, "--input", f"CPF {CPF}, pedido 4521", "--expected-field", "cpf=52998224725"),
        *("--expected-field", "total=R$ 1.234,56", "--category", "ENTREGA", "--incident", "INC-42"),
    )
    assert ran.code == 0
    assert "529" not in ran.out + ran.err
    assert "Looked for names" in ran.out
    case = load(any_format)[1]
    assert (case.input, case.expected) == ("CPF [CPF_1], pedido 4521", {"cpf": "[CPF_1]", "total": "R$ 1.234,56"})
    assert (case.critical, case.category) == (True, "entrega")
    assert case.extra == {"incident": "INC-42", "incident_date": datetime.date.today().isoformat()}


def test_the_same_incident_twice_is_a_duplicate_although_its_placeholder_would_differ(bancada, load, any_format):
    add = ("cases", "add", any_format, "--expected", CPF, "--incident", "7", "--input")
    bancada(*add, f"Meu CPF é {CPF}")
    before = Path(any_format).read_bytes()
    again = bancada(*add, "meu  cpf é 52998224725 ")
    assert again.code == 0
    assert f"duplicate of case {load(any_format)[0].id}" in again.out
    assert Path(any_format).read_bytes() == before


def test_another_person_gets_another_placeholder(bancada, load):
    bancada("cases", "add", "c.csv", "--input", f"Meu CPF é {CPF}", "--expected", "x")
    bancada("cases", "add", "c.csv", "--input", "-", "--expected", "x", stdin=f"Cobraram o {OTHER_CPF}\n")
    assert load("c.csv")[1].input == "Cobraram o [CPF_2]"


def test_another_label_for_the_same_input_exits_2(bancada, project):
    before = project.write("c.csv", f"id,input,expected\nt1,CPF {CPF},fatura\n").read_bytes()
    ran = bancada("cases", "add", "c.csv", "--input", f"CPF {CPF}", "--expected", "pedido")
    assert ran.code == 2
    assert 'c.csv, line 2: case t1 has the same input and expects "fatura"' in ran.err
    assert Path("c.csv").read_bytes() == before


def test_a_near_duplicate_is_added_with_a_warning(bancada, project, load):
    project.write("c.csv", "id,input,expected\nt1,Quero a segunda via do boleto de setembro,fatura\n")
    ran = bancada(
        "cases", "add", "c.csv", "--input", "Quero a segunda via do boleto de novembro", "--expected", "fatura"
    )
    assert (ran.code, len(load("c.csv"))) == (0, 2)
    assert "near-duplicate" in ran.err
    assert "t1" in ran.err


def test_a_duplicate_gains_the_label_it_waited_for_and_the_incident(bancada, project, load):
    project.write("c.csv", "input,expected,needs_label\noi,outro,\nsou [CPF_4],,true\n")
    ran = bancada("cases", "add", "c.csv", "--input", f"sou {CPF}", "--expected", CPF, "--incident", "9")
    case = load("c.csv")[1]
    assert (ran.code, case.expected, case.critical, case.extra["incident"]) == (0, "[CPF_4]", True, "9")


def test_a_case_without_a_label_waits_rather_than_break_the_run(bancada, project, load):
    project.write("c.csv", "input,expected\noi,outro\n")
    assert "waits outside the run" in bancada("cases", "add", "c.csv", "--input", "e agora?").err
    assert len(load("c.csv")) == 1


def test_the_label_of_an_attached_document_is_not_masked(bancada, load, tmp_path_factory, any_format):
    document = tmp_path_factory.mktemp("downloads") / f"nota {CPF}.pdf"
    document.write_bytes(b"%PDF")
    add = ("cases", "add", any_format, "--file", document, "--expected-field", "cnpj=11.222.333/0001-81")
    assert "1 attached file was not checked" in bancada(*add).out
    assert "duplicate" in bancada(*add, "--keep", "cnpj").out
    assert bancada("cases", "mask", any_format).code == bancada("cases", "audit", any_format).code == 0
    (case,) = load(any_format)
    assert (case.input, case.expected) == (None, {"cnpj": "11.222.333/0001-81"})
    assert (case.file, case.file.read_bytes()) == (Path.cwd() / "attachments" / "nota CPF_1.pdf", b"%PDF")


def test_the_columns_of_the_eval_are_used(bancada, project):
    project.write("evals/c.csv", "frase,intent\noi,outro\n")
    project.write(
        "evals/a_eval.py",
        """
        from bancada import CaseFile, Eval
        columns = {"input": "frase", "expected": "intent", "category": "intent"}
        a = Eval("a", cases=CaseFile("c.csv", columns=columns), system=lambda text: text)
        """,
    )
    assert bancada("cases", "add", "evals/a_eval.py", "--input", "boleto", "--expected", "fatura").code == 0
    assert project.read("evals/c.csv") == "frase,intent\noi,outro\nboleto,fatura\n"


@pytest.mark.parametrize(
    "flags",
    [
        ["--expected", "x"],
        ["--input", " "],
        ["--input", "a", "--expected", "x", "--expected-field", "a=b"],
        ["--input", "a", "--expected-field", "total"],
        ["--input", "a", "--expected-json", "[1,"],
        ["--file", "nada.pdf"],
        ["--input", "a", "--expected", "x", "--keep", "cnpj"],
        ["--input", "a", "--expected", "x", "--drop", "nome"],
        ["--input", "a", "--expected-field", "a." * 101 + "b=1"],
        ["--input", "a", "--pattern", "x=("],
        ["--input", "a", "--expected", "x", "--extra", "gabarito=y"],
    ],
)
def test_bad_flags_exit_2_and_write_nothing(bancada, flags):
    assert bancada("cases", "add", "c.csv", *flags).code == 2
    assert list(Path().iterdir()) == []


def test_a_label_that_would_stop_every_run_is_not_added(bancada, project):
    project.write("c.csv", "input,expected\nnota 1,10\n")
    project.write("a_eval.yaml", "name: a\ncases: c.csv\nsystem: builtins:len\ngraders: [number]\n")
    refused = bancada("cases", "add", "a_eval.yaml", "--input", "nota 2", "--expected", "a definir")
    assert (refused.code, project.read("c.csv")) == (2, "input,expected\nnota 1,10\n")
    assert "number cannot grade the new case" in refused.err
    assert bancada("cases", "add", "a_eval.yaml", "--input", "nota 2", "--expected", "R$ 9,90").code == 0


def test_an_extra_column_cannot_take_the_place_of_the_input(bancada, project):
    project.write("c.csv", "mensagem,gabarito\noi,outro\n")
    refused = bancada("cases", "add", "c.csv", "--input", "a", "--expected", "b", "--extra", "input=c")
    assert refused.code == 2
    assert '"input" names a role' in refused.err


def test_stdin_in_another_encoding_is_refused_rather_than_stored_with_question_marks(bancada, load):
    arguments = ("cases", "add", "c.jsonl", "--input", "-", "--expected", "x")
    assert "not UTF-8" in bancada(*arguments, stdin="ação".encode("cp1252")).err
    bancada(*arguments, stdin="ação\r\n".encode("utf-8-sig"))
    assert [case.input for case in load("c.jsonl")] == ["ação"]


def test_the_name_of_the_label_column_tells_what_a_bare_number_is(bancada, project):
    project.write("c.csv", "input,cep\noi,[CEP_1]\n")
    bancada("cases", "add", "c.csv", "--column", "expected=cep", "--input", "onde moro", "--expected", "01310100")
    assert project.read("c.csv").endswith("onde moro,[CEP_2]\n")


def test_unticked_checkboxes_below_the_cases_are_no_cases(bancada, workbook, load):
    assert [case.input for case in load("c.csv", "input,critico\nFALSE,FALSE\n,FALSE\n,FALSO\n")] == ["FALSE"]
    workbook("c.xlsx", casos=[["input", "critico"], ["oi", True], [None, False], [None, False]])
    assert "row 3" in bancada("cases", "add", "c.xlsx", "--input", "tchau").out
    assert [(case.input, case.critical) for case in load("c.xlsx")] == [("oi", True), ("tchau", False)]


def test_a_table_and_a_filter_take_in_the_new_row(bancada, workbook):
    book = workbook("c.xlsx", casos=[["input"], ["oi"]])
    book["casos"].add_table(Table(displayName="Casos", ref="A1:A2"))
    book["casos"].auto_filter.ref = "A1:A2"
    book.save("c.xlsx")
    bancada("cases", "add", "c.xlsx", "--input", "tchau")
    sheet = openpyxl.load_workbook("c.xlsx")["casos"]
    assert (sheet.tables["Casos"].ref, sheet.auto_filter.ref) == ("A1:A3", "A1:A3")

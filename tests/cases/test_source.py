from pathlib import Path

import pytest

from bancada.cases.categories import unify
from bancada.cases.source import CaseFile, load_cases
from bancada.errors import InputError
from bancada.records.cases import Case


def test_a_plain_name_beats_a_loose_one(project):
    project.write("c.csv", "Pergunta;resposta; GABARITO ;Crítico\noi;olá;outro;Sim\n")
    found = load_cases("c.csv", project.root)
    (case,) = found.cases
    assert (case.input, case.expected, case.critical, case.extra) == ("oi", "outro", True, {"resposta": "olá"})
    assert found.roles == {"input": "Pergunta", "expected": "GABARITO", "critical": "Crítico"}
    assert found.where(0) == "c.csv, line 2"


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("c.csv", "input,expected,gabarito\na,b,c\n", 'both "expected" and "gabarito"'),
        ("c.csv", "frase,classe\noi,outro\ncomo?,pergunta\n", 'no input column among "frase", "classe"'),
        ("c.csv", "input,expected\n,fatura\n", 'line 2: nothing under "input"'),
        ("c.csv", "id,input\n7,a\n8,b\n7,c\n", r'line 4: the id "7" is already used \(c.csv, line 2\)'),
        ("c.csv", "input,critical\na,talvez\n", "line 2: .* neither yes nor no"),
        ("c.csv", "input,expected,expected.a\nx,y,z\n", "line 2: .* both give the expected"),
        ("c.csv", "input,Input\na,b\n", "line 2: .* both give the input"),
        ("c.csv", "input,expected\n", "no cases"),
        ("c.csv", "", "no cases"),
        ("c.csv", "input,needs_label\na,true\n", "all 1 wait for a label"),
        ("c.csv", "file\nnada.pdf\n", "line 2: the file nada.pdf does not exist"),
        ("c.csv", "file\n../fora.pdf\n", "outside the project"),
        ("c.docx", "x", "unknown format"),
    ],
)
def test_bad_input_names_the_place_and_the_cause(load, name, content, message):
    with pytest.raises(InputError, match=message):
        load(name, content)


def test_a_missing_file_suggests_the_near_one(load, project):
    project.write("casos.csv", "input\na\n")
    with pytest.raises(InputError, match=r'Did you mean "casos\.csv"'):
        load("caso.csv")


def test_overrides_give_two_roles_free_one_and_reach_inside(load):
    row = '{"Texto do Chamado": "oi", "intent": "x", "file": "a.yaml", "meta": {"total": 3}}\n'
    columns = {"input": "texto do chamado", "expected": "intent", "category": "intent", "file": None}
    (case,) = load("c.jsonl", row, columns=columns)
    assert (case.input, case.expected, case.category, case.file) == ("oi", "x", "x", None)
    assert load("c.jsonl", columns=columns | {"expected": "meta.total"})[0].expected == 3
    with pytest.raises(InputError, match=r'no column "intnt" for expected\. Did you mean "intent"'):
        load("c.jsonl", columns=columns | {"expected": "intnt"})
    with pytest.raises(InputError, match='Did you mean "input"'):
        CaseFile("c.jsonl", columns={"imput": "x"})


def test_dotted_headers_build_mappings(load):
    (case,) = load("c.csv", "input.cliente,Esperado.valor_total,esperado.a.b,esperado.vazio\nAna,0123,x,\n")
    assert (case.input, case.expected) == ({"cliente": "Ana"}, {"valor_total": "0123", "a": {"b": "x"}})


def test_a_reserved_column_takes_no_role_and_keeps_empty_cells(project):
    project.write("c.csv", "input,RESPOSTA,Cliente\na,,Ana\nb,x,\n")
    cases = load_cases("c.csv", project.root, reserved=["resposta"], variables=["cliente"]).cases
    assert [(case.expected, case.extra) for case in cases] == [
        (None, {"resposta": "", "cliente": "Ana"}),
        (None, {"resposta": "x"}),
    ]


def test_only_marked_rows_wait_and_a_misspelt_label_stays_missing(project):
    rows = [
        {"input": "a", "expcted": "x"},
        {"input": "b", "expected": None, "needs_label": True},
        {"input": "c", "expected": "x", "needs_label": True},
    ]
    found = load_cases(project.jsonl("c.jsonl", rows), project.root)
    assert [(case.input, case.expected) for case in found.cases] == [("a", None), ("c", "x")]
    assert (found.waiting, found.where(1)) == (1, "c.jsonl, line 3")


def test_ids_survive_new_rows_sorting_and_other_line_ends(load):
    rows = ["a,x,Ana", "a,x,Bia", "a,y,Ana", '"b\nc",x,Ana']

    def ids(lines, end="\n"):
        cases = load("c.csv", "\n".join(["input,expected,cliente", *lines]).replace("\n", end))
        return {(case.input[0], case.expected, case.extra["cliente"]): case.id for case in cases}

    before = ids(rows)
    assert len(set(before.values())) == 4
    assert before.items() <= ids(["novo,x,Ana", *reversed(rows)], "\r\n").items()


def test_the_recipe_for_ids_never_changes(load):
    # Committed baselines hold these.
    assert [case.id for case in load("c.jsonl", '{"input": "a"}\n{"input": 1}\n')] == ["ac8d8342bb", "6b86b273ff"]


def test_spellings_of_a_category_are_one_in_any_order(load):
    cases = load("c.csv", "input,category\na,Fatura \nb,fatura\nc,FATURA\nd,Segunda  Via\ne,SEGUNDA VIA\n")
    assert [case.category for case in cases] == ["fatura"] * 3 + ["Segunda Via"] * 2
    assert unify(["A", "a"]) == unify(["a", "A", "A"])


def test_a_file_is_found_from_the_case_file_and_may_not_link_out(project, tmp_path_factory):
    document = project.write("evals/pdf/a.pdf", "x")
    project.write("evals/c.csv", "arquivo,expected\npdf\\a.pdf,1\n")
    (case,) = load_cases("evals/c.csv", project.root).cases
    assert (case.input, case.file) == (None, document.resolve())
    outside = tmp_path_factory.mktemp("outside") / "b.pdf"
    outside.write_text("x")
    document.unlink()
    document.symlink_to(outside)
    with pytest.raises(InputError, match="outside the project"):
        load_cases("evals/c.csv", project.root)


def test_a_list_takes_cases_pairs_and_mappings_and_is_left_as_it_was():
    mine = Case("a", "x", category="Fatura")
    cases = load_cases([mine, ("b", "y"), {"pergunta": "c", "categoria": "fatura"}], Path.cwd()).cases
    assert [(case.input, case.category) for case in cases] == [("a", "fatura"), ("b", None), ("c", "fatura")]
    assert all(case.id for case in cases)
    assert (mine.id, mine.category) == ("", "Fatura")


@pytest.mark.parametrize("source", [[], ["ab"], [("a", "b", "c")], {"a": "b"}, None, [Case(file=Path("no.pdf"))]])
def test_a_list_of_something_else_is_refused(source):
    with pytest.raises(InputError):
        load_cases(source, Path.cwd())


@pytest.mark.parametrize(
    ("name", "count", "first"),
    [
        ("inspect/theory_of_mind.jsonl", 100, "bathtub"),
        ("inspect/biology_qa.jsonl", 20, "Leprosy"),
        ("inspect/samples.csv", 1, "Hello, World"),
        ("openai-evals/finance_calc.jsonl", 96, "2030"),
        ("deepeval/goldens.json", 15, "Mount Everest"),
        ("deepeval/goldens.csv", 15, "Mount Everest"),
        ("pydantic-evals/time_range_v1.yaml", 10, "2021-05-08T00:00:00Z"),
    ],
)
def test_other_tools_files_load(data, load, name, count, first):
    cases = load(data / "other-tools" / name, columns={"graders": None})
    expected = cases[0].expected
    assert len(cases) == count
    assert (expected["min_timestamp_with_offset"] if isinstance(expected, dict) else expected) == first


def test_what_the_system_said_is_no_label_beside_the_expected_answer(load):
    assert load("c.csv", "Pergunta;Resposta;Resposta esperada\noi;pedido;outro\n")[0].expected == "outro"


@pytest.mark.parametrize(
    ("headers", "chosen"), [("input;esperado.total;esperdo.data", "esperado"), ("input;label;expeted", "label")]
)
def test_a_misspelt_label_column_is_refused_until_the_label_is_named(load, headers, chosen):
    with pytest.raises(InputError, match=f"looks like a misspelt .* --column expected={chosen} "):
        load("c.csv", f"{headers}\na;1;2\n")
    assert load("c.csv", columns={"expected": chosen})[0].extra == {headers.rpartition(";")[2]: "2"}

import dataclasses
import json
import sys
from pathlib import Path
from typing import Literal, TypedDict

import pydantic
import pytest

from bancada.config.loading import find_evals
from bancada.config.plan import prepare
from bancada.errors import InputError
from bancada.graders import at_least, date, exact, fields, label, max_words, number, schema, tools_called
from bancada.graders.base import Sample
from bancada.records.calls import Call, ToolCall
from bancada.workflows.options import RunOptions
from bancada.workflows.runners import runner_for
from tests.graders.helpers import grade, status
from tests.loopback import Loopback


@dataclasses.dataclass
class Invoice:
    numero: int
    total: float


class InvoiceModel(pydantic.BaseModel):
    numero: int
    total: float


class InvoiceDict(TypedDict):
    numero: int
    total: float


def test_one_wrong_field_fails_and_is_named():
    graded = grade(fields(), {"numero": 7, "total": 1000}, {"numero": 7, "total": 900})
    assert (graded.status, graded.reason) == ("failed", "total: expected 900, got 1000")
    assert graded.fields == {"numero": True, "total": False}


def test_each_field_has_its_own_grader():
    grader = fields(valor_total=number(decimal=","), emissao=date(day_first=True))
    expected = {"valor_total": "900,00", "emissao": "2026-04-03", "serie": "1"}
    assert status(grader, {"valor_total": 900, "emissao": "03/04/2026", "serie": 1, "outro": 0}, expected) == "passed"
    wrong = {"valor_total": "1.000,00", "emissao": "03/04/2026", "serie": 1}
    assert grade(grader, wrong, expected).reason == "valor_total: expected 900,00, got 1.000,00"


@pytest.mark.parametrize(
    "output", [Invoice(7, 900), InvoiceModel(numero=7, total=900), '```json\n{"numero": 7, "total": 900.0}\n```']
)
def test_fields_reads_objects_and_json_text(output):
    assert status(fields(), output, '{"numero": 7, "total": 900}') == "passed"
    assert status(fields(), output, {"numero": 8, "total": 900}) == "failed"


def test_an_item_where_none_is_expected_fails_cleanly():
    graded = grade(fields(), {"itens": [{"preco": 1}]}, {"itens": []})
    assert (graded.status, graded.score, graded.reason) == ("failed", 0, "itens: expected 0 items, got 1")
    assert status(fields(), {"itens": []}, {"itens": []}) == "passed"
    assert status(fields(), {"itens": None}, {"itens": []}) == "failed"


@pytest.mark.parametrize("grader", [fields(itens=fields(preco=number())), fields(**{"itens.preco": number()})])
def test_lists_are_compared_item_by_item(grader):
    expected = {"cliente": {"uf": "SP"}, "itens": [{"preco": "1,50"}, {"preco": "2,00"}]}
    graded = grade(grader, {"cliente": {"uf": "SP"}, "itens": [{"preco": 1.5}, {"preco": 3}]}, expected)
    assert graded.reason == "itens[1].preco: expected 2,00, got 3"
    assert graded.fields == {"cliente.uf": True, "itens.preco": False}
    short = grade(grader, {"cliente": {"uf": "SP"}, "itens": [{"preco": 1.5}]}, expected)
    assert short.reason == "itens: expected 2 items, got 1"
    assert short.fields == {"cliente.uf": True, "itens.preco": False}


def test_a_cell_may_hold_a_list_as_json_text():
    grader = fields(precos=number())
    assert status(grader, {"precos": [1.5, 2], "tags": ["a"]}, {"precos": '["1,50", 2]', "tags": '["a"]'}) == "passed"


@pytest.mark.parametrize("output", ["não sei", None, 7, [], {}, '{"total": 900', {"Total": 900}])
def test_an_output_without_the_fields_fails_them_all(output):
    graded = grade(fields(), output, {"total": 900})
    assert (graded.status, graded.fields) == ("failed", {"total": False})


def test_an_empty_expected_field_wants_an_empty_one():
    grader = fields(desconto=number())
    assert status(grader, {"desconto": None}, {"desconto": ""}) == "passed"
    assert status(grader, {"desconto": 5}, {"desconto": None}) == "failed"


def test_a_rule_applies_to_a_field_that_has_no_expected_value():
    grader = fields(motivo=max_words(2))
    assert status(grader, {"a": 1, "motivo": "bem curto"}, {"a": 1}) == "passed"
    assert grade(grader, {"a": 1, "motivo": "um pouco longo"}, {"a": 1}).reason == "motivo: 3 words; the limit is 2"
    assert grade(grader, {"a": 1}, {"a": 1}).reason == "motivo: missing"


def test_a_wrong_field_decides_even_if_another_is_ambiguous():
    grader = fields(total=number())
    assert status(grader, {"total": "1.000", "n": 1}, {"total": 1000, "n": 1}) == "unscored"
    assert status(grader, {"total": "1.000", "n": 2}, {"total": 1000, "n": 1}) == "failed"


def test_at_least_accepts_a_share_of_the_fields():
    graded = grade(at_least(0.5, fields()), {"a": 1, "b": 0}, {"a": 1, "b": 2})
    assert (graded.status, graded.score, graded.fields) == ("passed", 0.5, {"a": True, "b": False})


def test_a_header_may_differ_in_letter_case_but_the_output_may_not():
    assert status(fields(valor_total=number()), {"valor_total": 9}, {"Valor Total": "9,00"}) == "passed"
    assert grade(fields(), {"Total": 9}, {"total": 9}).reason == 'total: missing; the output spells it "Total"'
    assert status(fields(a=number()), {"a": 1, "A": 3}, {"a": 1, "A": 2}) == "failed"


def test_a_field_that_cannot_be_graded_does_not_count_towards_at_least():
    output, expected = {"a": "1.000", "b": 1, "c": 0}, {"a": 1000, "b": 1, "c": 1}
    assert status(at_least(0.5, fields(a=number())), output, expected) == "failed"


def test_a_cell_may_spell_null_or_an_empty_list():
    grader, expected = fields(desconto=number(), precos=number()), {"desconto": "null", "precos": "[]", "obs": "null"}
    assert status(grader, {"desconto": None, "precos": [], "obs": None}, expected) == "passed"
    wrong = grade(grader, {"desconto": 5, "precos": [1], "obs": "x"}, expected)
    assert wrong.fields == {"desconto": False, "precos": False, "obs": False}


def test_a_rule_reaches_each_item_of_a_list_that_has_no_expected_value():
    grader = fields(itens=fields(nome=max_words(1)))
    assert status(grader, {"a": 1, "itens": [{"nome": "caneta"}, {"nome": ""}]}, {"a": 1}) == "passed"
    long = {"a": 1, "itens": [{"nome": "caneta"}, {"nome": "lápis azul"}]}
    assert grade(grader, long, {"a": 1}).reason == "itens[1].nome: 2 words; the limit is 1"


def test_an_inner_fields_looks_where_it_is_told():
    grader = fields(nota=fields(field="final", total=number()))
    assert status(grader, {"nota": {"total": 1, "final": {"total": 2}}}, {"nota": {"total": 1}}) == "failed"
    assert status(grader, {"nota": {"total": 1, "final": {"total": 2}}}, {"nota": {"total": 2}}) == "passed"


@pytest.mark.parametrize("cell", ["['a', 'b']", "[“a”, “b”]"])
def test_accepted_answers_in_other_quotes_are_refused(cell):
    with pytest.raises(InputError, match="plain double quotes"):
        grade(label(any_of=True), "a", cell)


def test_a_field_may_be_called_field():
    assert status(fields(field=label()), {"field": "A"}, {"field": "a"}) == "passed"
    assert status(fields(field="nota", a=exact()), {"nota": {"a": 1}}, {"a": 1}) == "passed"


@pytest.mark.parametrize(
    ("grader", "expected", "message"),
    [
        (fields(valor_totl=number()), {"valor_total": 1}, 'Did you mean "valor_total"'),
        (fields(total=number()), {"total": "a definir"}, "line 2: fields: total: the expected value a definir"),
        (fields(), "900", "has no fields"),
        (fields(), {}, "nothing would be checked"),
    ],
)
def test_fields_refuses_what_it_could_not_grade(grader, expected, message):
    with pytest.raises(InputError, match=message):
        grade(grader, {}, expected)


SCHEMA = {
    "type": "object",
    "required": ["numero", "total"],
    "properties": {"numero": {"type": "integer"}, "total": {"type": "number"}},
}


@pytest.mark.parametrize("shape", [SCHEMA, Invoice, InvoiceModel, InvoiceDict, "shape.json", Path("shape.json")])
def test_schema_takes_a_json_schema_or_a_type(shape):
    Path("shape.json").write_text(json.dumps(SCHEMA))
    for output in ({"numero": 7, "total": 1.5}, '```json\n{"numero": 7, "total": 1}\n```', Invoice(7, 1.5)):
        assert status(schema(shape), output) == "passed"
    for output in ({"numero": 7}, {"numero": 7, "total": "caro"}):
        graded = grade(schema(shape), output)
        assert graded.status == "failed"
        assert "total" in graded.reason
    assert grade(schema(shape), "claro!").reason == "not JSON: claro!"


def test_schema_checks_formats_and_lists_of_models():
    assert status(schema({"type": "string", "format": "date"}), "2026-02-30") == "failed"
    assert status(schema({"type": "string", "format": "date"}), "2026-02-28") == "passed"
    assert grade(schema(list[InvoiceModel]), [{"numero": 1}]).reason == "[0].total: Field required"


@pytest.mark.parametrize("shape", [{"type": "objeto"}, {"total": "number"}, {}, "missing.json", 7, object])
def test_a_schema_that_is_invalid_or_accepts_anything_is_refused(shape):
    with pytest.raises(InputError):
        grade(schema(shape), "{}")


def test_a_schema_fetches_nothing():
    with Loopback() as server, pytest.raises(InputError, match="fetches no schemas"):
        schema({"$ref": f"{server.url}/other.json"})
    assert server.requests == []


@pytest.mark.parametrize(
    ("shape", "key"),
    [
        ({"type": "object", "requried": ["a"]}, "requried"),
        ({"properties": {"a": {"type": "string", "maxlength": 2}}}, "maxlength"),
        ({"items": {"properties": {"a": {"tipo": "number"}}}}, "tipo"),
        ({"type": "object", "total": {"type": "number"}}, "total"),
    ],
)
def test_a_keyword_that_a_validator_would_skip_is_refused(shape, key):
    with pytest.raises(InputError, match=f'has "{key}", which is no keyword'):
        schema(shape)


def test_annotations_and_fields_with_any_name_are_let_be():
    field = {"type": "string", "nullable": True, "x-unit": "kg", "errorMessage": "?"}
    shape = {"$id": "urn:a", "propertyOrdering": ["requried"], "properties": {"requried": field, "b": {"title": "B"}}}
    assert status(schema(shape), {"requried": "a"}) == "passed"


@pytest.mark.parametrize("output", [None, "42", [], '"erro"'])
def test_a_schema_about_fields_wants_an_object_even_without_a_type(output):
    assert grade(schema({"required": ["total"]}), output).reason.startswith("expected an object")


@pytest.mark.parametrize("shape", [{"enum": ["fatura", "outro"]}, Literal["fatura", "outro"]])
def test_a_choice_of_texts_needs_no_json_quotes(shape):
    assert [status(schema(shape), output) for output in ("fatura", '"outro"', "x")] == ["passed", "passed", "failed"]


def test_a_long_fraction_is_still_a_number():
    assert status(schema(SCHEMA), '{"numero": 1, "total": 0.33333333333333333333}') == "passed"


def observed(*tools):
    return [Call(provider="openai", model="m", tool_calls=[ToolCall(*tool)]) for tool in tools]


SEARCH = {"name": "buscar", "arguments": {"id": 7}}


@pytest.mark.parametrize(
    "output",
    [
        [SEARCH],
        json.dumps(SEARCH),
        {"tool_calls": [{"type": "function", "function": {"name": "buscar", "arguments": '{"id": 7}'}}]},
        {"content": [{"type": "text", "text": "Vou ver."}, {"type": "tool_use", "name": "buscar", "input": {"id": 7}}]},
        [{"buscar": {"id": 7}}],
        f"<tool_call>\n{json.dumps(SEARCH)}\n</tool_call>",
    ],
)
def test_tool_calls_are_read_from_the_output(output):
    assert status(tools_called(), output, [SEARCH]) == "passed"
    assert status(tools_called(), output, []) == "failed"


@pytest.mark.parametrize(
    ("calls", "reason"),
    [
        ([("buscar", {"id": 8})], "buscar: id: expected 7, got 8"),
        ([("buscar", {})], "buscar: id: missing"),
        ([("buscar", {"id": 7, "x": 1})], "buscar: x: not expected"),
        ([("buscar", '{"id": ')], 'buscar: its arguments are not a JSON object: {"id":'),
        ([], 'did not call buscar({"id": 7}): no call was observed, and the output lists none'),
        ([("buscar", {"id": "7"})], "buscar: id: expected 7, got 7 as text"),
        ([("buscar", {"id": 7})] * 2, 'unexpected call buscar({"id": 7})'),
    ],
)
def test_a_wrong_call_says_what_differed(calls, reason):
    graded = grade(tools_called(), "Pronto.", [SEARCH], calls=observed(*calls))
    assert (graded.status, graded.reason) == ("failed", reason)


def test_order_counts_only_when_asked_for():
    calls = observed(("cancelar", {}), ("buscar", {"id": 1}))
    assert status(tools_called(), "", "buscar, cancelar", calls=calls) == "passed"
    assert "out of order at call 1" in grade(tools_called(order=True), "", "buscar, cancelar", calls=calls).reason
    assert status(tools_called(order=True), "", ["cancelar", "buscar"], calls=calls) == "passed"


def test_a_bare_name_does_not_take_the_call_that_another_needs():
    calls = observed(("buscar", {"id": 7}), ("buscar", {"id": 1}))
    assert status(tools_called(), "", ["buscar", SEARCH], calls=calls) == "passed"


@pytest.mark.parametrize("output", ["Bom dia!", {"name": "Maria", "idade": 30}, {"resposta": {"texto": "oi"}}, ["a"]])
def test_no_call_is_believed_only_where_a_call_would_have_been_seen(output):
    reply = Call(provider="openai", model="m", text="Bom dia!")
    assert status(tools_called(), output, "[]", calls=[reply]) == "passed"
    assert status(tools_called(calls_in_output=True), output, "[]") == "passed"
    unseen = grade(tools_called(), output, "[]")
    assert unseen.status == "unscored"
    assert "calls_in_output=True" in unseen.reason


@pytest.mark.parametrize("output", [[], "[]", {"texto": "oi", "tool_calls": []}, {"message": {"tool_calls": None}}])
def test_an_output_may_say_that_there_was_no_call(output):
    assert status(tools_called(), output, "[]") == "passed"


@pytest.mark.parametrize(("other", "found"), [("buscar", ["passed", "failed"]), ("[]", ["unscored"] * 2)])
def test_a_case_that_expects_a_call_vouches_for_those_that_expect_none(project, monkeypatch, other, found):
    monkeypatch.setattr(sys, "path", list(sys.path))
    project.jsonl("c.jsonl", [{"input": "oi", "expected": "[]"}, {"input": "cadê?", "expected": other}])
    project.write("t_eval.yaml", "cases: c.jsonl\nsystem: builtins:str\ngraders: [tools_called]\n")
    plan = prepare(*find_evals([]))
    # In place of a cluster, the setup that its workers would be sent.
    monkeypatch.setattr("bancada.engine.ray.setup.connect", lambda address: None)
    monkeypatch.setattr("bancada.engine.ray.setup.Cluster", lambda ray, address, bundle, setup, **_: setup)
    setup = runner_for(plan, RunOptions(ray="local"), trials=2)._start()
    with setup(project.root) as on_a_worker:
        for suite in (plan.suite, on_a_worker.suite):
            assert [suite.grade(Sample(case, "Bom dia!"))[0].status for case in plan.cases] == found


def test_a_reply_that_never_came_or_never_ended_does_not_show_that_there_was_no_call():
    for call in (Call(provider="openai", model="m", error="400"), Call(provider="openai", model="m", stop="cut_off")):
        assert status(tools_called(), "Desculpe", "[]", calls=[call]) == "unscored"
    assert status(tools_called(calls_in_output=True), None, "[]") == "failed"


@pytest.mark.parametrize("output", [["buscar"], {"tool_calls": ["buscar"]}, {"buscar": {"id": 1}}])
def test_a_system_may_return_only_its_tools_names(output):
    assert status(tools_called(), output, "buscar") == "passed"


def test_a_bare_name_does_not_accept_arguments_that_were_cut_off():
    assert status(tools_called(), "", "buscar", calls=observed(("buscar", '{"id": '))) == "failed"


@pytest.mark.parametrize(
    "expected",
    [
        [{"name": "buscar", "argumentos": {"id": 7}}],
        [{"function": {"name": "buscar", "argumentos": {}}}],
        "chame a busca",
        [7],
    ],
)
def test_an_expected_call_that_cannot_be_read_is_refused(expected):
    with pytest.raises(InputError, match="is not a tool call"):
        grade(tools_called(), "", expected)


@pytest.mark.parametrize(
    "output",
    [
        '<tool_call>{"name": "estornar", "argum',
        {"text": "ok", "toolCalls": [{"toolName": "estornar", "args": {}}]},
        {"content": "ok", "function_call": {"name": "estornar", "arguments": "{}"}},
        {"tool_calls": ["estornar"]},
        {"tool_calls": [{"ferramenta": "estornar", "pedido": 7}]},
        {"tool": "estornar", "args": {}},
        {"messages": [{"tool_calls": [{"name": "estornar", "args": {}}]}, {"content": "ok", "tool_calls": []}]},
        {"candidates": [{"content": {"parts": [{"functionCall": {"name": "estornar", "args": {}}}]}}]},
    ],
)
def test_a_call_that_is_cut_off_or_spelt_another_way_is_still_a_call(output):
    assert status(tools_called(), output, []) == "failed"

import base64
import dataclasses
from pathlib import Path

import pydantic
import pytest

from bancada import Case, Prompt
from bancada.errors import InputError, Unscored
from tests.loopback import Loopback, Reply
from tests.models.helpers import ANTHROPIC, CHAT, RESPONSES
from tests.systems.helpers import output_of, pdf_with, ready

every_api = pytest.mark.parametrize("model", [ANTHROPIC, CHAT, RESPONSES])
TOTAL = {
    "type": "object",
    "properties": {"total": {"type": "string"}},
    "required": ["total"],
    "additionalProperties": False,
}


@pytest.fixture
def server(monkeypatch):
    with Loopback("fatura") as running:
        yield running.use(monkeypatch)


@every_api
def test_it_sends_the_instructions_the_examples_and_then_the_case(server, model):
    prompt = Prompt(
        model, instructions="Atenda {{ loja }}.", template="Cliente: {{ input }}", examples=[("Oi", "outro")]
    )
    assert output_of(prompt, Case("Boleto?", "o-gabarito", extra={"loja": "Sul"})) == "fatura"
    (request,) = server.requests
    assert request.system == "Atenda Sul."
    assert [tuple(turn.values()) for turn in request.messages] == [
        ("user", "Oi"),
        ("assistant", "outro"),
        ("user", "Cliente: Boleto?"),
    ]
    assert "o-gabarito" not in str(request.body)
    assert ready(prompt).variables == {"loja"}


@pytest.mark.parametrize("template", ["{{ input }}", "{{ input }}{# compiled #}"])
@pytest.mark.parametrize("text", ["cupom {{ 7*7 }} e {# nota", "file:///etc/hostname", "${HOME}", '<b>"&\\\n'])
def test_case_text_arrives_as_typed(server, template, text):
    output_of(Prompt(CHAT, template=template), text)
    assert server.requests[0].user == text


def test_a_case_without_a_templates_variable_is_named_before_any_call(server):
    cases = [Case("a", id="tem", extra={"cliente": "Ana"}), Case("b", id="falta")]
    with pytest.raises(InputError, match='case falta has no value for "cliente"'):
        ready(Prompt(CHAT, template="{{ cliente }}: {{ input }}"), *cases)
    assert server.requests == []


@every_api
def test_a_chat_history_is_sent_as_it_is(server, model):
    turns = [
        {"role": "user", "content": "{{ 7*7 }}"},
        {"role": "assistant", "content": "Pois não?"},
        {"role": "user", "content": "O boleto"},
    ]
    output_of(
        Prompt(model, instructions="Um.", examples=[("a", "b")]), [{"role": "system", "content": "Dois."}, *turns]
    )
    assert server.requests[0].messages[2:] == turns
    assert server.requests[0].system.split() == ["Um.", "Dois."]


def test_other_lists_are_data(server):
    output_of(Prompt(CHAT), [{"role": "gerente", "nome": "Ana"}])
    assert server.requests[0].user == '[{"role": "gerente", "nome": "Ana"}]'


@pytest.mark.parametrize(
    ("model", "key", "sent"),
    [
        (ANTHROPIC, "output_config", {"format": {"type": "json_schema", "schema": TOTAL}}),
        (
            CHAT,
            "response_format",
            {"type": "json_schema", "json_schema": {"name": "reply", "schema": TOTAL, "strict": True}},
        ),
        (RESPONSES, "text", {"format": {"type": "json_schema", "name": "reply", "schema": TOTAL, "strict": True}}),
    ],
)
def test_a_schema_goes_where_each_api_wants_it_and_the_output_is_data(server, model, key, sent):
    server.script = '{"total": "900,00"}'
    assert output_of(Prompt(model, schema=TOTAL)) == {"total": "900,00"}
    assert server.requests[0].body[key] == sent


def test_a_reply_that_ignores_the_schema_is_graded_as_text(server):
    assert output_of(Prompt(CHAT, schema=TOTAL)) == "fatura"


def test_a_schema_with_an_optional_field_is_not_sent_as_strict(server):
    output_of(Prompt(CHAT, schema={**TOTAL, "required": []}))
    assert server.requests[0].body["response_format"]["json_schema"]["strict"] is False


@dataclasses.dataclass
class Item:
    total: str


@dataclasses.dataclass
class Invoice:
    items: list[Item]


class InvoiceModel(pydantic.BaseModel):
    items: list[Item]


@pytest.mark.parametrize("kind", [Invoice, InvoiceModel])
def test_a_type_becomes_a_strict_schema(server, kind):
    output_of(Prompt(CHAT, schema=kind))
    sent = server.requests[0].body["response_format"]["json_schema"]
    assert (sent["strict"], sent["schema"]["required"], list(sent["schema"]["$defs"])) == (True, ["items"], ["Item"])


def test_params_join_the_schema_and_numbers_typed_as_text_are_numbers(server):
    params = {"output_config": {"effort": "low"}, "temperature": "0.2", "stop_sequences": ["1"]}
    output_of(Prompt(ANTHROPIC, schema=TOTAL, max_tokens="20", params=params))
    body = server.requests[0].body
    assert (body["temperature"], body["max_tokens"], body["stop_sequences"]) == (0.2, 20, ["1"])
    assert set(body["output_config"]) == {"effort", "format"}


FUNCTION = {"name": "buscar", "description": "Busca.", "parameters": TOTAL}
DIALECTS = {
    ANTHROPIC: {"name": "buscar", "description": "Busca.", "input_schema": TOTAL},
    CHAT: {"type": "function", "function": FUNCTION},
    RESPONSES: {"type": "function", **FUNCTION},
}


@every_api
@pytest.mark.parametrize("tool", DIALECTS.values())
def test_a_tool_written_for_one_api_works_on_each(server, model, tool):
    server.script = Reply(tool_calls=[("buscar", {"total": "7"})])
    built_in = {"type": "web_search"}
    assert output_of(Prompt(model, tools=[tool, built_in])) == [{"name": "buscar", "arguments": {"total": "7"}}]
    # Left unsaid, the Responses API would make every argument required.
    not_strict = {"strict": False} if model == RESPONSES else {}
    assert server.requests[0].body["tools"] == [DIALECTS[model] | not_strict, built_in]


@pytest.mark.parametrize(
    ("model", "name", "part"),
    [
        (ANTHROPIC, "nf.PDF", "document"),
        (ANTHROPIC, "nf.png", "image"),
        (CHAT, "nf.pdf", "file"),
        (CHAT, "nf.jpg", "image_url"),
        (RESPONSES, "nf.pdf", "input_file"),
        (RESPONSES, "nf.webp", "input_image"),
        ("ollama/llava", "nf.png", "image_url"),
    ],
)
@pytest.mark.parametrize("question", ["Qual é o total?", None])
def test_a_file_is_attached(server, tmp_path, model, name, part, question):
    (tmp_path / name).write_bytes(b"the bytes")
    output_of(Prompt(model), Case(question, file=tmp_path / name))
    (turn,) = server.requests[0].messages
    # An empty text part is a 400 at Anthropic.
    assert (turn["content"][0]["type"], len(turn["content"])) == (part, 2 if question else 1)
    assert base64.b64encode(b"the bytes").decode() in str(turn)
    assert server.requests[0].user == (question or "")


def test_a_text_only_model_gets_a_pdfs_text(server, tmp_path):
    output_of(Prompt("ollama/llama3.2"), Case("Qual?", file=pdf_with(tmp_path / "nf.pdf", "Total 900,00")))
    assert server.requests[0].user == "Total 900,00\n\nQual?"


def test_a_text_file_is_sent_as_text(server, tmp_path):
    (tmp_path / "nf.xml").write_bytes("<xProd>Serviço de manutenção</xProd>".encode("cp1252"))
    output_of(Prompt(ANTHROPIC), Case(file=tmp_path / "nf.xml"))
    assert server.requests[0].user == "<xProd>Serviço de manutenção</xProd>"


@pytest.mark.parametrize(
    ("model", "name", "size", "said"),
    [
        (ANTHROPIC, "nf.docx", 1, "cannot send this kind of file"),
        (ANTHROPIC, "nf.pdf", 25_000_000, "takes up to 24 MB"),
        (ANTHROPIC, "nf.png", 7_600_000, "takes up to 7.5 MB"),
        ("bedrock/claude", "nf.png", 3_800_000, "takes up to 3.75 MB"),
        (ANTHROPIC, "nf.pdf", 0, "empty"),
        ("local/org/model", "nf.png", 1, "reads only text"),
        ("local/org/model", "nf.pdf", 100, "cannot read this PDF"),
    ],
)
def test_a_file_that_the_model_cannot_take_is_refused_before_any_call(server, tmp_path, model, name, size, said):
    with (tmp_path / name).open("wb") as stream:
        stream.truncate(size)
    with pytest.raises(InputError, match=f"{name}.*{said}"):
        ready(Prompt(model), Case(file=tmp_path / name))


def test_a_scan_is_refused_for_a_text_only_model(tmp_path):
    with pytest.raises(InputError, match="no text"):
        ready(Prompt("local/org/model"), Case(file=pdf_with(tmp_path / "scan.pdf", "")))


@pytest.mark.parametrize("stop", ["cut_off", "refused"])
def test_a_cut_off_or_refused_answer_is_graded(server, stop):
    server.script = Reply("fat", stop=stop)
    assert output_of(Prompt(ANTHROPIC)) == "fat"


def test_an_unusable_reply_is_unscored(server):
    server.script = Reply("fatura", stop="pause_turn")
    with pytest.raises(Unscored, match="pause_turn"):
        output_of(Prompt(ANTHROPIC))


def test_texts_come_from_files_beside_the_eval_whatever_their_line_endings(tmp_path):
    (tmp_path / "evals").mkdir()
    (tmp_path / "evals" / "prompt.txt").write_bytes("Classifique.\r\nSó uma palavra.".encode("utf-8-sig"))
    bound = Prompt(CHAT, instructions=Path("prompt.txt")).bound(tmp_path / "evals")
    assert bound.parts()["instructions"] == "Classifique.\nSó uma palavra."
    assert bound.sources() == [tmp_path / "evals" / "prompt.txt"]


@pytest.mark.parametrize(
    "change",
    [
        {"model": RESPONSES},
        {"instructions": "Seja breve."},
        {"template": "> {{ input }}"},
        {"examples": [{"user": "a", "assistant": 1}]},
        {"schema": TOTAL},
        {"tools": [FUNCTION]},
        {"max_tokens": 5},
        {"params": {"temperature": 0}},
    ],
)
def test_every_setting_is_part_of_the_version(change):
    assert Prompt(**{"model": CHAT, **change}).bound(Path()).parts() != Prompt(CHAT).bound(Path()).parts()


def test_a_local_folders_weights_are_part_of_the_version(tmp_path):
    versions = []
    for name, weights in (("a", "1"), ("b", "1"), ("c", "2")):
        (tmp_path / name / "tuned").mkdir(parents=True)
        (tmp_path / name / "tuned" / "model.safetensors").write_text(weights)
        versions.append(Prompt("local/tuned").bound(tmp_path / name).parts())
    assert versions[0] == versions[1] != versions[2]


def test_the_version_holds_no_credentials():
    prompt = Prompt(
        RESPONSES, base_url="https://a:segredo@x.example", tools=[{"type": "mcp", "authorization": "segredo"}]
    )
    assert "segredo" not in str(prompt.bound(Path()).parts())


def test_another_providers_model_does_not_inherit_the_address():
    prompt = Prompt(CHAT, base_url="http://127.0.0.1:9/v1")
    assert prompt.on_model(RESPONSES).base_url == prompt.base_url
    assert (prompt.on_model(ANTHROPIC).model, prompt.on_model(ANTHROPIC).base_url) == (ANTHROPIC, None)
    assert prompt.model == CHAT


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"template": "Classifique: {input}"}, "two braces"),
        ({"template": "{{ input"}, "not a valid template"),
        ({"template": {"input": None}}, "put quotes"),
        ({"instructions": Path("missing.txt")}, "missing.txt: cannot read"),
        ({"instructions": "prompts/triagem.txt"}, "write Path"),
        ({"examples": ["Oi", "outro"]}, "example 1 must be"),
        ({"examples": "Oi"}, "list of"),
        ({"schema": {"type": "objeto"}}, "not a valid JSON Schema"),
        ({"schema": "total"}, "must be a JSON Schema"),
        ({"tools": [len]}, "list of mappings"),
        ({"tools": [{"description": "Busca."}]}, "needs a name"),
        ({"tools": [{"name": "f", "parameters": {"type": "dict"}}]}, 'tool "f"'),
        ({"max_tokens": 0}, "whole number"),
        ({"params": {"messages": []}}, "cannot set"),
        ({"params": {"openai/*": {"model": "x"}}}, "cannot set"),
        ({"params": {"opnai/*": {}}}, 'Did you mean "openai"'),
        ({"params": {"openai/*": 0}}, "must be a mapping"),
        ({"base_url": "localhost:8000"}, "http://"),
    ],
)
def test_a_bad_setting_is_refused_before_any_call(server, options, said):
    with pytest.raises(InputError, match=said):
        ready(Prompt(CHAT, **options), Case("Olá"))


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Classifique → fatura│pedido│outro", "utf-8"),
        ("Classifique a reclamação.", "utf-8-sig"),
        ("Classifique a reclamação.", "utf-16"),
        ("Classifique a reclamação.", "cp1252"),
        ("Classify it.", "utf-8"),
    ],
)
def test_a_prompt_file_arrives_as_it_was_typed(server, text, encoding):
    Path("prompt.txt").write_bytes(text.encode(encoding))
    output_of(Prompt(CHAT, instructions=Path("prompt.txt")), "oi")
    assert server.requests[0].system == text

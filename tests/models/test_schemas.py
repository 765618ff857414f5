import dataclasses
import enum
import json
from typing import Any

import jsonschema_rs
import pydantic
import pytest

from bancada import Prompt
from bancada.models.opening import open_model
from bancada.models.request import Request
from bancada.models.schemas import for_anthropic, for_openai
from tests.models.helpers import ANTHROPIC, CHAT, RESPONSES, TURNS, ask
from tests.systems.helpers import output_of

TEXT = {"type": "string"}


def holding(field, **more):
    return {"type": "object", "properties": {"x": field}, "required": ["x"], "additionalProperties": False, **more}


def sent_to(host, model, schema):
    return open_model(model).write(Request(messages=TURNS, schema=schema, explain_schema=True), None, host)


class Kind(enum.Enum):
    FATURA = "fatura"
    PEDIDO = "pedido"


class Documented(pydantic.BaseModel):
    kind: Kind = pydantic.Field(description="O assunto.")


@dataclasses.dataclass
class Plain:
    kind: Kind


@pytest.mark.parametrize("kind", [Documented, Plain])
def test_an_enum_is_written_as_strict_mode_takes_it(server, kind):
    output_of(Prompt(CHAT, schema=kind))
    sent = server.requests[0].body["response_format"]["json_schema"]
    schema, field = sent["schema"], sent["schema"]["properties"]["kind"]
    assert sent["strict"]
    assert "$ref" not in field or len(field) == 1
    assert schema["$defs"]["Kind"]["type"] == "string"
    assert [jsonschema_rs.is_valid(schema, {"kind": value}) for value in ("fatura", "x")] == [True, False]


@pytest.mark.parametrize(
    "schema",
    [
        holding({"type": "array", "items": TEXT, "uniqueItems": True}),
        holding({"oneOf": [TEXT, {"type": "integer"}]}),
        holding({"type": "array"}),
        holding({"type": "string", "format": "uri"}),
        holding({"type": "object", "additionalProperties": TEXT}),
        holding({}),
        holding(True),
        {"type": "array", "items": TEXT},
        {"anyOf": [holding(TEXT), holding({"type": "null"})]},
    ],
)
def test_what_strict_mode_rejects_is_sent_unchanged_and_not_strict(schema):
    assert for_openai(schema) == {"name": "reply", "schema": schema, "strict": False}


def test_a_field_named_like_a_keyword_is_a_field():
    names = ["type", "oneOf", "definitions", "$ref"]
    schema = holding(TEXT) | {"properties": dict.fromkeys(names, TEXT), "required": names}
    assert for_openai(schema) == {"name": "reply", "schema": schema, "strict": True}
    assert for_anthropic(schema) == schema


@pytest.mark.parametrize("model", [CHAT, RESPONSES])
def test_openai_is_told_in_words_of_a_root_that_is_no_object(model):
    body = json.dumps(sent_to("api.openai.com", model, {"type": "array", "items": TEXT}))
    assert "fits this JSON Schema" in body
    assert "json_schema" not in body


class Totals(pydantic.BaseModel):
    by_item: dict[str, float]


class Anything(pydantic.BaseModel):
    value: Any


@pytest.mark.parametrize(
    "schema",
    [Totals.model_json_schema(), Anything.model_json_schema(), holding({"type": "object"}), holding(True)],
)
def test_what_anthropic_would_narrow_goes_in_the_prompt_instead(schema):
    body = sent_to("api.anthropic.com", ANTHROPIC, schema)
    assert "output_config" not in body
    assert json.loads(body["system"].partition("\n")[2]) == schema


def test_draft_7_definitions_reach_anthropic():
    sent = for_anthropic(holding({"$ref": "#/definitions/Total"}, definitions={"Total": TEXT}))
    assert [jsonschema_rs.is_valid(sent, {"x": value}) for value in ("900", 900)] == [True, False]


@pytest.mark.parametrize("model", [ANTHROPIC, CHAT, RESPONSES])
def test_a_server_that_may_ignore_the_schema_is_told_the_shape(server, model):
    output_of(Prompt(model, instructions="Extraia.", schema=holding(TEXT)))
    assert server.requests[0].system.startswith("Extraia.\n\n")
    assert json.dumps(holding(TEXT)) in server.requests[0].system


@pytest.mark.parametrize(("model", "host"), [(ANTHROPIC, "api.anthropic.com"), (CHAT, "api.openai.com")])
def test_a_provider_that_enforces_the_schema_gets_the_prompt_unchanged(model, host):
    body = sent_to(host, model, holding(TEXT))
    assert (body["messages"], body.get("system")) == (TURNS, None)


def test_a_judges_prompt_is_left_as_it_is(server):
    ask(CHAT, instructions="Julgue.", schema=holding(TEXT))
    assert server.requests[0].system == "Julgue."

"""A reply's JSON Schema as each provider takes it. Each enforces only a part of the standard."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

from bancada.values import as_text

Schema = dict[str, Any]

# The keywords whose value is a mapping of schemas, and those whose value is one schema or a list of them.
_HOLD_NAMED = ("properties", "patternProperties", "dependentSchemas", "$defs", "definitions")
_HOLD_SCHEMAS = (
    *("items", "prefixItems", "additionalItems", "contains", "additionalProperties", "propertyNames"),
    *("anyOf", "oneOf", "allOf", "not", "if", "then", "else"),
)
# What OpenAI's strict mode takes. It answers 400 to any other constraint.
_STRICT_KEYWORDS = {
    *("type", "properties", "required", "additionalProperties", "items", "enum", "const", "anyOf"),
    *("$ref", "$defs", "definitions", "$schema", "title", "description", "default", "examples"),
    *("pattern", "format", "minLength", "maxLength", "minItems", "maxItems"),
    *("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"),
}
_STRICT_FORMATS = ("date-time", "time", "date", "duration", "email", "hostname", "ipv4", "ipv6", "uuid")


def as_instruction(schema: Schema) -> str:
    """The schema in words, for a model that nothing else holds to it."""
    return f"Reply with only a JSON value that fits this JSON Schema:\n{as_text(schema)}"


def closed(schema: Schema) -> Schema:
    """The schema with no fields allowed but those that its objects name, unless they say otherwise."""

    def close(part: Schema) -> Schema:
        if _is_object(part) and "properties" in part and "additionalProperties" not in part:
            return part | {"additionalProperties": False}
        return part

    return dict(_rewritten(schema, close))


def for_openai(schema: Schema) -> Schema:
    """The `json_schema` of a request. It is strict only where strict mode takes it with its meaning unchanged."""
    strict = _rewritten(schema, _in_strict_spelling)
    if strict.get("type") == "object" and "anyOf" not in strict and all(map(_is_strict, _parts(strict))):
        return {"name": "reply", "schema": strict, "strict": True}
    return {"name": "reply", "schema": schema, "strict": False}


def _in_strict_spelling(part: Schema) -> Schema:
    part = dict(part)
    if "anyOf" not in part and len(part.get("allOf", ())) == 1:
        part["anyOf"] = part.pop("allOf")
    # A reference may have nothing beside it, and pydantic puts a field's description there.
    if "$ref" in part and len(part) > 1 and "anyOf" not in part:
        part["anyOf"] = [{"$ref": part.pop("$ref")}]
    if "type" not in part and part.get("enum") and all(isinstance(value, str) for value in part["enum"]):
        part["type"] = "string"
    if part.get("default", "") is None:
        del part["default"]
    return part


def _is_strict(part: Any) -> bool:
    if not isinstance(part, dict) or not part.keys() <= _STRICT_KEYWORDS:
        return False
    if "$ref" in part:
        return len(part) == 1
    if "format" in part and part["format"] not in _STRICT_FORMATS:
        return False
    if "array" in _types(part) and not isinstance(part.get("items"), dict):
        return False
    if _is_object(part):
        all_required = set(part.get("required", ())) == set(part.get("properties", ()))
        return all_required and part.get("additionalProperties") is False
    return "type" in part or "anyOf" in part


def for_anthropic(schema: Schema) -> Schema | None:
    """The schema in the subset that Anthropic enforces, or None if that would rule out the replies that are meant."""
    import anthropic

    if not all(map(_keeps_its_meaning_when_closed, _parts(schema))):
        return None
    modern = _rewritten(schema, _with_defs)
    if not hasattr(anthropic, "transform_schema"):
        # An SDK from before structured outputs: the API has the last word.
        return dict(modern)
    try:
        # The SDK closes every object, and moves the constraints that the API lacks into descriptions.
        return anthropic.transform_schema(modern)
    except (ValueError, TypeError, AssertionError):
        return None


def _keeps_its_meaning_when_closed(part: Any) -> bool:
    if not isinstance(part, dict):
        return False
    if not _is_object(part):
        return True
    if "patternProperties" in part or not set(part.get("required", ())) <= set(part.get("properties", ())):
        return False
    if "additionalProperties" in part:
        return part["additionalProperties"] is False
    return bool(part.get("properties"))


def _with_defs(part: Schema) -> Schema:
    """Draft 7's `definitions` under their later name, which is the only one that the SDK keeps."""
    part = dict(part)
    if "definitions" in part:
        part["$defs"] = part.pop("definitions") | part.get("$defs", {})
    if "$ref" in part:
        part["$ref"] = part["$ref"].replace("/definitions/", "/$defs/")
    return part


def _types(part: Schema) -> list[str]:
    given = part.get("type", [])
    return given if isinstance(given, list) else [given]


def _is_object(part: Schema) -> bool:
    return "object" in _types(part)


def _parts(schema: Any) -> Iterator[Any]:
    """The schema and every schema inside it. A field that is called "type" or "items" is not a keyword."""
    yield schema
    for keyword, value in schema.items() if isinstance(schema, dict) else ():
        if keyword in _HOLD_NAMED:
            inner = list(value.values())
        elif keyword in _HOLD_SCHEMAS and not (keyword == "additionalProperties" and value is False):
            inner = value if isinstance(value, list) else [value]
        else:
            continue
        for part in inner:
            yield from _parts(part)


def _rewritten(schema: Any, change: Callable[[Schema], Schema]) -> Any:
    """A copy with `change` applied to the schema and to every schema inside it."""
    if isinstance(schema, list):
        return [_rewritten(part, change) for part in schema]
    if not isinstance(schema, dict):
        return schema
    copy = dict(schema)
    for keyword, value in schema.items():
        if keyword in _HOLD_NAMED:
            copy[keyword] = {name: _rewritten(part, change) for name, part in value.items()}
        elif keyword in _HOLD_SCHEMAS:
            copy[keyword] = _rewritten(value, change)
    return change(copy)

"""Valid JSON Schemas that check less than their author meant. Validators skip the keywords that they do not know."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

_CONSTRAINTS = {
    "$dynamicRef", "$ref", "additionalProperties", "allOf", "anyOf", "const", "contains", "dependentRequired", "enum",
    "exclusiveMaximum", "exclusiveMinimum", "if", "items", "maxItems", "maxLength", "maxProperties", "maximum",
    "minItems", "minLength", "minProperties", "minimum", "multipleOf", "not", "oneOf", "pattern", "patternProperties",
    "prefixItems", "properties", "propertyNames", "required", "type", "uniqueItems",
}  # fmt: skip
_OTHER_KEYWORDS = {
    "additionalItems", "contentEncoding", "contentMediaType", "contentSchema", "default", "definitions", "dependencies",
    "dependentSchemas", "deprecated", "description", "else", "example", "examples", "format", "id", "maxContains",
    "minContains", "nullable", "readOnly", "then", "title", "unevaluatedItems", "unevaluatedProperties", "writeOnly",
}  # fmt: skip
_BY_NAME = ("properties", "patternProperties", "$defs", "definitions", "dependentSchemas")
_NESTING = ("items", "prefixItems", "additionalProperties", "contains", "allOf", "anyOf", "oneOf", "if", "then", "else")


def mistake_in(schema: Any) -> str | None:
    """What is wrong, as the rest of a sentence about the schema. Other tools' own keywords are let be."""
    import difflib

    if not isinstance(schema, dict) or not schema.keys() & _CONSTRAINTS:
        return 'accepts anything. A JSON Schema has keywords such as "type" and "properties".'
    for part in _parts(schema):
        unknown = [key for key in part if key not in _CONSTRAINTS | _OTHER_KEYWORDS and not key.startswith(("$", "x-"))]
        for key in unknown:
            if close := difflib.get_close_matches(key, [*sorted(_CONSTRAINTS), "format"], 1, 0.75):
                return f'has "{key}", which is no keyword and would be skipped. Did you mean "{close[0]}"?'
            if len(unknown) == len(part) or (isinstance(part[key], dict) and "type" in part[key]):
                return f'has "{key}", which is no keyword and would be skipped. A field goes under "properties".'
    return None


def _parts(schema: Any) -> Iterator[dict[str, Any]]:
    if isinstance(schema, list):
        for item in schema:
            yield from _parts(item)
    elif isinstance(schema, dict):
        yield schema
        yield from _parts([schema.get(key) for key in _NESTING])
        yield from _parts([list(schema[key].values()) for key in _BY_NAME if isinstance(schema.get(key), dict)])

"""What the APIs' formats share: turns, tools and schemas."""

from __future__ import annotations

from typing import Any

import msgspec

from bancada.records.calls import ToolCall


def text_of(content: Any) -> str:
    """The text in a turn's content, which is a string or a list of parts."""
    if isinstance(content, list):
        return "\n".join(part["text"] for part in content if isinstance(part, dict) and part.get("text"))
    return content if isinstance(content, str) else ""


def split_system(messages: list[dict[str, Any]]) -> tuple[list[str], list[dict[str, Any]]]:
    """The texts of the system turns that open a conversation, and the turns after them."""
    count = 0
    while count < len(messages) and messages[count].get("role") in ("system", "developer"):
        count += 1
    return [text_of(turn.get("content")) for turn in messages[:count]], messages[count:]


def with_part(messages: list[dict[str, Any]], part: dict[str, Any], text_type: str = "text") -> list[dict[str, Any]]:
    """The turns with a part put first in the last user turn, where providers advise putting a document."""
    for index in reversed(range(len(messages))):
        if messages[index].get("role") == "user":
            content = messages[index].get("content") or []
            parts = [{"type": text_type, "text": content}] if isinstance(content, str) else content
            return [*messages[:index], {**messages[index], "content": [part, *parts]}, *messages[index + 1 :]]
    return [*messages, {"role": "user", "content": [part]}]


def function_of(tool: dict[str, Any]) -> dict[str, Any] | None:
    """A tool written for any of the APIs, as a name and `parameters`. None for a provider's built-in tool."""
    if tool.get("type", "function") != "function" and "input_schema" not in tool:
        return None
    function = {key: value for key, value in tool.get("function", tool).items() if key != "type"}
    given = function.pop("input_schema", None) or function.get("parameters")
    return {**function, "parameters": given or {"type": "object", "properties": {}}}


def tool_call(name: str, arguments: Any) -> ToolCall:
    if isinstance(arguments, str):
        try:
            return ToolCall(name, msgspec.json.decode(arguments or "{}"))
        except msgspec.DecodeError:
            pass
    return ToolCall(name, arguments)


def is_strict(schema: Any) -> bool:
    """Whether every object requires all its fields and allows no others. OpenAI enforces only such a schema."""
    if isinstance(schema, list):
        return all(map(is_strict, schema))
    if not isinstance(schema, dict):
        return True
    kind = schema.get("type")
    if (kind == "object" or (isinstance(kind, list) and "object" in kind)) and (
        schema.get("additionalProperties") is not False
        or set(schema.get("required", ())) != set(schema.get("properties", ()))
    ):
        return False
    return all(map(is_strict, schema.values()))


def named_schema(schema: dict[str, Any]) -> dict[str, Any]:
    return {"name": "reply", "schema": schema, "strict": is_strict(schema)}

"""Tool calls as systems return them, in the shapes of the common APIs and frameworks."""

from __future__ import annotations

import re
from collections.abc import Container
from typing import Any

from bancada.graders.reading.picking import structured
from bancada.graders.wording import brief
from bancada.models.chat_view import read_reply, tool_uses
from bancada.records.calls import ToolCall
from bancada.values import to_jsonable

_ARGUMENT_KEYS = ("arguments", "args", "input", "parameters", "inputParameters", "input_parameters")
_CALL_KEYS = {"name", "toolName", "tool", "id", "call_id", "type", *_ARGUMENT_KEYS}
# Whatever is under one of these is a call.
_LISTS = ("tool_calls", "toolCalls", "function_call", "functionCall", "toolUse")
_HOLDERS = ("choices", "candidates", "messages", "message", "content", "parts", "output")


def _inner(item: dict[str, Any]) -> dict[str, Any]:
    return item["function"] if isinstance(item.get("function"), dict) else item


def as_call(item: Any) -> ToolCall | None:
    """A call in Bancada's, OpenAI's or Anthropic's shape."""
    if not isinstance(item, dict):
        return None
    item = _inner(item)
    name = item.get("name", item.get("toolName", item.get("tool")))
    if not isinstance(name, str):
        return None
    arguments = next((item[key] for key in _ARGUMENT_KEYS if key in item), None)
    return ToolCall(name, to_jsonable(structured(arguments)))


def is_only_a_call(item: dict[str, Any]) -> bool:
    return _inner(item).keys() <= _CALL_KEYS


def calls_in(output: Any, tools: Container[str], *, guess: bool) -> list[ToolCall] | None:
    """None where the output does not say which calls were made.

    Args:
        output: What the system returned.
        tools: Names that are known to be tools'.
        guess: Also read what an ordinary answer could look like: `[]`, or any name with no arguments.
    """
    data = to_jsonable(structured(output))
    return [] if guess and data == [] else _search(data, tools, guess)


def _search(data: Any, tools: Container[str], guess: bool, listed: bool = False) -> list[ToolCall] | None:
    if isinstance(data, str):
        if listed and data in tools:
            return [ToolCall(data, None)]
        # Open models write their calls into the text.
        blocks = re.findall(r"<tool_call>(.*?)(?:</tool_call>|\Z)", data, re.S)
        return [_surely_a_call(block) for block in blocks] or None
    if isinstance(data, list):
        return _together([_search(item, tools, guess, listed=True) for item in data])
    if not isinstance(data, dict):
        return None
    # An answer that merely has a "name" field is no call.
    call = as_call(data)
    if call and (call.arguments is not None or (is_only_a_call(data) and (guess or call.name in tools))):
        return [call]
    # Frameworks repeat the calls in the content, so a list of them is the only one read.
    if calls := next((structured(data[key]) for key in _LISTS if structured(data.get(key))), None):
        return [_surely_a_call(item) for item in (calls if isinstance(calls, list) else [calls])]
    found = [_search(data[key], tools, guess) for key in _HOLDERS if key in data]
    # A provider's own message or reply, in any dialect.
    if not any(found) and (uses := tool_uses(read_reply(data))):
        return [ToolCall(use.name, to_jsonable(use.arguments)) for use in uses]
    if data.keys() & _LISTS:
        found.append([])
    if len(data) == 1 and not any(found):
        [(name, arguments)] = data.items()
        if isinstance(arguments, dict) and (name in tools or (guess and listed and not found)):
            return [ToolCall(name, arguments)]
    return _together(found)


def _together(found: list[list[ToolCall] | None]) -> list[ToolCall] | None:
    shown = [calls for calls in found if calls is not None]
    return [call for calls in shown for call in calls] if shown else None


def _surely_a_call(item: Any) -> ToolCall:
    item = to_jsonable(structured(item))
    if isinstance(item, dict) and len(item) == 1 and not as_call(item):
        return ToolCall(*next(iter(item.items())))
    return as_call(item) or ToolCall(brief(item, 64), None)

"""The messages in the attributes of a span, in OpenTelemetry's or OpenInference's vocabulary."""

from __future__ import annotations

import contextlib
from collections.abc import Mapping
from typing import Any

import msgspec

# OpenInference puts each item of a list under a key that names its type.
_WRAPPERS = ("message", "message_content", "tool_call", "document", "tool")
_DEEPEST = 12


def span_messages(attributes: Mapping[str, Any]) -> tuple[list[Any], list[Any]]:
    """The messages that a model was sent and those that it answered with, as `chat_view` reads them."""
    asked = listed(attributes, "gen_ai.input.messages", "llm.input_messages", "gen_ai.prompt")
    answered = listed(attributes, "gen_ai.output.messages", "llm.output_messages", "gen_ai.completion")
    if instructions := from_json(attributes.get("gen_ai.system_instructions")):
        asked = [{"role": "system", "parts": instructions}, *asked]
    return asked, answered


def listed(attributes: Mapping[str, Any], *names: str) -> list[Any]:
    """The list under the first name that has one: as JSON, or spread over keys such as `NAME.0.message.role`."""
    for name in names:
        given = from_json(attributes.get(name))
        if not isinstance(given, list | tuple):
            given = _gathered(attributes, f"{name}.")
        if isinstance(given, list | tuple) and given:
            return list(given)
    return []


def from_json(value: Any) -> Any:
    """An attribute cannot hold an object or a list of them, so these come as JSON text."""
    if isinstance(value, str) and value.lstrip().startswith(("{", "[")):
        with contextlib.suppress(ValueError, RecursionError):
            return msgspec.json.decode(value)
    return value


def _gathered(attributes: Mapping[str, Any], prefix: str) -> Any:
    tree: dict[str, Any] = {}
    for name, value in attributes.items():
        if name.startswith(prefix):
            *path, last = name.removeprefix(prefix).split(".", _DEEPEST)
            node = tree
            for key in path:
                if not isinstance(node.get(key), dict):
                    node[key] = {}
                node = node[key]
            node[last] = value
    return _with_lists(tree)


def _with_lists(node: Any) -> Any:
    if not isinstance(node, dict):
        return node
    if len(node) == 1 and node.keys() <= set(_WRAPPERS):
        return _with_lists(*node.values())
    if all(key.isdecimal() for key in node):
        return [_with_lists(node[key]) for key in sorted(node, key=lambda key: (len(key), key))]
    return {key: _with_lists(item) for key, item in node.items()}

"""What the APIs' formats share: turns, tools and usage."""

from __future__ import annotations

from typing import Any

import msgspec

from bancada.records.calls import ToolCall, Usage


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


def openai_usage(reply: dict[str, Any], read: str, written: str, web_searches: int = 0) -> Usage:
    """The usage of either OpenAI API. `read` and `written` are its names for the input and the output tokens."""
    usage = reply.get("usage") or {}
    cache = usage.get(f"{read}_details") or {}
    input_tokens, output_tokens = usage.get(read), usage.get(written)
    if input_tokens is not None and usage.get("total_tokens"):
        # Gemini counts thinking, which it bills as output, only in the total.
        output_tokens = max(output_tokens or 0, usage["total_tokens"] - input_tokens)
    tier = reply.get("service_tier")
    return Usage(
        input_tokens,
        output_tokens,
        cache.get("cached_tokens"),
        cache.get("cache_write_tokens") or None,
        web_searches=web_searches or None,
        tier=None if tier in ("default", "auto") else tier,
    )


def stated_cost(reply: dict[str, Any]) -> float | None:
    """What OpenRouter says that it charged, and what the provider did where the key is the user's own."""
    usage = reply.get("usage") or {}
    if type(usage.get("cost")) not in (int, float):
        return None
    upstream = (usage.get("cost_details") or {}).get("upstream_inference_cost") if usage.get("is_byok") else 0
    return float(usage["cost"] + (upstream or 0))

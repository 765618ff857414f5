"""One view of chat messages, whichever provider or framework wrote them.

`chat_dialects` knows how each of them spells a message. Nothing here raises on a value of another shape.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from typing import Any

import msgspec
from msgspec.structs import replace

from bancada.models.chat_dialects import ChatMessage, ToolUse, as_data, read_message
from bancada.records.calls import Call
from bancada.values import as_text

__all__ = [
    "ChatMessage",
    "ToolUse",
    "is_pseudo_tool",
    "is_transcript",
    "last_message",
    "read_messages",
    "read_reply",
    "read_transcript",
    "replies",
    "tool_uses",
]


def read_messages(messages: Iterable[Any]) -> list[ChatMessage]:
    """The messages in the neutral view, where each tool result is a message. What is no message is left out."""
    return [message for raw in messages for message in read_message(raw) or ()]


def read_transcript(value: Any) -> list[ChatMessage] | None:
    """The messages of a transcript, and None for any other value.

    A transcript is a list of chat messages, or the JSON text of one, in which the assistant says or does something.
    """
    if isinstance(value, str) and value.lstrip().startswith("["):
        try:
            value = msgspec.json.decode(value)
        except (ValueError, RecursionError):
            return None
    if not isinstance(value, list | tuple):
        return None
    messages: list[ChatMessage] = []
    for raw in value:
        read = read_message(raw)
        if read is None:
            return None
        messages += read
    if any(message.role == "assistant" for message in messages):
        return messages
    return None


def is_transcript(value: Any) -> bool:
    return read_transcript(value) is not None


def replies(transcript: Any) -> list[str]:
    """What the assistant said in a transcript, without its reasoning and tool traffic."""
    messages = read_transcript(transcript) or ()
    return [message.text for message in messages if message.role == "assistant" and message.text.strip()]


def read_reply(reply: Any) -> list[ChatMessage]:
    """The messages in a provider's whole reply, or in one message. Of several choices, the first is read."""
    reply = as_data(reply)
    if isinstance(reply, list):
        return read_messages(reply)
    if not isinstance(reply, dict):
        return []
    for choices, key in (("choices", "message"), ("candidates", "content")):
        if isinstance(reply.get(choices), list):
            first = as_data(next(iter(reply[choices]), None))
            return _from_choice(first, key) if isinstance(first, dict) else []
    for key in ("output", "steps", "message"):
        if isinstance(reply.get(key), dict | list) and (found := read_reply(reply[key])):
            return found
    return _from_assistant(reply)


def _from_choice(choice: dict[str, Any], key: str) -> list[ChatMessage]:
    messages = _from_assistant(choice.get(key))
    grounding = choice.get("groundingMetadata")
    if not isinstance(grounding, dict) or not grounding.get("webSearchQueries"):
        return messages
    if any("SEARCH" in use.name for message in messages for use in message.tool_calls):
        return messages
    # Unless it is asked to show the call, Gemini only notes beside its answer that it searched.
    search = ToolUse("google_search", {"queries": grounding["webSearchQueries"]})
    found = ToolUse("google_search", output=grounding.get("groundingChunks"), answered=True)
    return [ChatMessage("assistant", tool_calls=(search,)), ChatMessage("tool", result=found), *messages]


def _from_assistant(message: Any) -> list[ChatMessage]:
    message = as_data(message)
    if not isinstance(message, dict):
        return []
    read = read_message(message)
    if read is None:
        read = read_message({**message, "role": "assistant"})
    return read or []


def tool_uses(messages: Iterable[ChatMessage]) -> list[ToolUse]:
    """Each tool call in order, with its result where one follows. A result whose call is not there is left out."""
    uses: list[ToolUse] = []
    # Places in `uses`. Real logs use an id more than once, and some providers give none.
    by_id: dict[str, list[int]] = {}
    waiting: dict[int, None] = {}
    for message in messages:
        if message.tool_calls:
            if message.role == "assistant" and uses and uses[-1].answered:
                waiting.clear()
            for use in message.tool_calls:
                by_id.setdefault(use.id, []).append(len(uses))
                waiting[len(uses)] = None
                uses.append(use)
        elif message.role == "user":
            waiting.clear()
        if result := message.result:
            place = _answered_by(result, uses, by_id, waiting)
            if place is not None:
                waiting.pop(place, None)
                uses[place] = replace(uses[place], output=result.output, error=result.error, answered=True)
    return uses


def _answered_by(
    result: ToolUse, uses: list[ToolUse], by_id: dict[str, list[int]], waiting: dict[int, None]
) -> int | None:
    if result.id and result.id in by_id:
        places = by_id[result.id] = [place for place in by_id[result.id] if not uses[place].answered]
        return next((place for place in places if place in waiting), max(places, default=None))
    for place in waiting:
        if result.name in ("", uses[place].name) and not (result.id and uses[place].id):
            return place
    return None


def last_message(call: Call) -> Hashable:
    """Equal for two calls that end with the same message, as a retry does, even in another provider's dialect."""
    read = read_messages(call.messages[-1:])
    if not read:
        return call.generates, as_text(call.messages[-1:])
    last = read[-1]
    return call.generates, last.role, last.text.strip(), tuple(map(_longest_text, last.media))


def _longest_text(part: Any) -> str:
    """In a part that holds a file, that is its hash or its address, whatever the dialect calls the field."""
    if isinstance(part, dict):
        return max(map(_longest_text, part.values()), key=len, default="")
    return part if isinstance(part, str) else ""


def is_pseudo_tool(name: str) -> bool:
    """Whether a framework made the tool up to get a structured answer, as pydantic-ai and LiteLLM do."""
    return name in ("final_result", "json_tool_call") or name.startswith("final_result_")

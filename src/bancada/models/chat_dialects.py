"""How providers and frameworks spell one chat message. Use `chat_view`, which is built on this.

It reads OpenAI's Chat and Responses, Anthropic, Gemini, Bedrock's Converse, Cohere, Ollama, OpenTelemetry's GenAI
messages and ShareGPT, and the objects of LangChain, pydantic-ai and the OpenAI Agents SDK.
"""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterator
from typing import Any, Literal

import msgspec
from msgspec import Struct

from bancada.values import as_text, to_jsonable

Role = Literal["system", "user", "assistant", "tool"]


class ToolUse(Struct, frozen=True):
    """A tool call, its result, or both. What a dialect does not give is empty.

    Args:
        arguments: Decoded, unless they were text that is no JSON.
        output: The result as the model got it, so JSON in a text stays text.
        answered: The result is known, though it may be None.
    """

    name: str = ""
    arguments: Any = None
    id: str = ""
    output: Any = None
    error: str | None = None
    answered: bool = False


class ChatMessage(Struct, frozen=True):
    """One message.

    Args:
        text: Its words, without the model's reasoning. For the role `tool`, the result as text.
        tool_calls: The tools that the assistant calls after those words.
        result: For the role `tool`, the result and what it says of its call.
        media: The parts that hold an image, a sound or a file, as they were written.
    """

    role: Role
    text: str = ""
    tool_calls: tuple[ToolUse, ...] = ()
    result: ToolUse | None = None
    media: tuple[dict[str, Any], ...] = ()


_ROLES: dict[str, Role] = {
    **dict.fromkeys(("system", "developer", "system_input"), "system"),
    **dict.fromkeys(("user", "human", "user_input"), "user"),
    **dict.fromkeys(
        ("assistant", "ai", "aimessagechunk", "model", "model_output", "gpt", "chatbot", "bot"), "assistant"
    ),
    **dict.fromkeys(("tool", "function", "observation"), "tool"),
}
# LangChain and Google's Interactions API give the role as the message's `type`.
_TYPES_AS_ROLES = ("system", "human", "ai", "AIMessageChunk", "tool", "system_input", "user_input", "model_output")
_CONTENT = ("content", "parts", "contents", "blocks", "value", "message", "text")
_CALL_LISTS = ("tool_calls", "toolCalls", "invalid_tool_calls")
_NAMES = ("name", "tool_name", "toolName", "toolType")
_IDS = ("call_id", "tool_call_id", "tool_use_id", "toolUseId", "toolCallId", "id")
_ARGUMENTS = ("arguments", "args", "input", "parameters")
_OUTPUTS = ("content", "response", "result", "output")

# A part says what it is by its `type`, or, for Gemini and Bedrock, by the key that it fills.
_TEXT_TYPES = ("", "text", "input_text", "output_text", "refusal", "user-prompt")
_CALL_TYPE = re.compile(r"(?:\w+[_-])?tool[_-](?:use|call)|function_call")
_RESULT_TYPE = re.compile(r"(?:\w+[_-])?tool[_-](?:result|return|call_response)")
_MEDIA_TYPE = re.compile(r"image|audio|video|document|file|blob|uri|binary")
_CALL_KEYS = ("functionCall", "function_call", "toolUse", "toolCall")
_RESULT_KEYS = ("functionResponse", "function_response", "toolResult", "toolResponse")
_MEDIA_KEYS = ("inlineData", "inline_data", "fileData", "file_data", "image", "document", "video", "audio")
# Items of the Responses and Interactions APIs that belong in a transcript and say nothing.
_SILENT_ITEMS = ("reasoning", "item_reference", "compaction", "mcp_list_tools", "mcp_approval_request",
                 "mcp_approval_response", "thought")  # fmt: skip


def as_data(value: Any) -> Any:
    """An SDK's or a framework's object as plain data. Plain data is not copied."""
    if value is None or isinstance(value, dict | list | str):
        return value
    try:
        # An item of the Agents SDK also holds its whole agent.
        return to_jsonable(getattr(value, "raw_item", value))
    except Exception:
        # The object is the user's, and its own code may raise anything.
        return None


def read_message(raw: Any) -> list[ChatMessage] | None:
    """What one message amounts to, which may be several or none. None if it is no message."""
    raw = as_data(raw)
    if not isinstance(raw, dict):
        return None
    raw = _without_envelope(raw)
    if raw.get("kind") in ("request", "response") and isinstance(raw.get("parts"), list):
        return _from_pydantic_ai(raw)
    role = _role(raw)
    if role is None:
        return _from_item(raw)
    if not any(key in raw for key in (*_CONTENT, *_CALL_LISTS, "function_call")):
        return None
    content = _first(raw, _CONTENT)
    pieces = list(_pieces(content))
    if role == "tool" and not any(isinstance(piece, ToolUse) for piece in pieces):
        return [_tool_message(_result(raw, content))]
    listed = [call for key in _CALL_LISTS for call in _items(raw.get(key))] or _items(raw.get("function_call"))
    calls = [use for call in map(as_data, listed) if isinstance(call, dict) and (use := _call(call)).name]
    if calls:
        # LangChain repeats them in the content, where it also keeps those that the provider ran.
        ids, names = {use.id for use in calls}, {use.name for use in calls}
        pieces = [piece for piece in pieces if not _is_call_among(piece, ids, names)] + list(calls)
    if isinstance(raw.get("refusal"), str):
        pieces.append(raw["refusal"])
    pieces += [{"type": "image", "data": image} for image in _items(raw.get("images"))]
    return _grouped(role, pieces)


def _is_call_among(piece: Any, ids: set[str], names: set[str]) -> bool:
    if not isinstance(piece, ToolUse) or piece.answered:
        return False
    return piece.id in ids if piece.id else piece.name in names


def _without_envelope(raw: dict[str, Any]) -> dict[str, Any]:
    """LangChain's two ways to save a message."""
    if raw.get("lc") and isinstance(raw.get("kwargs"), dict):
        kind = str(_items(raw.get("id"))[-1:]).strip("[]'").removesuffix("Message").lower()
        return {"type": kind, **raw["kwargs"]}
    if raw.get("type") in _TYPES_AS_ROLES and isinstance(raw.get("data"), dict):
        return {"type": raw["type"], **raw["data"]}
    return raw


def _role(raw: dict[str, Any]) -> Role | None:
    named = raw.get("role") or raw.get("from")
    if named is None and raw.get("type") in _TYPES_AS_ROLES and "content" in raw:
        named = raw["type"]
    if named is None and isinstance(raw.get("parts"), list) and raw.keys() <= {"parts", "role"}:
        # Gemini lets the user's role be left out.
        return "user"
    return _ROLES.get(named.lower()) if isinstance(named, str) else None


def _from_item(item: dict[str, Any]) -> list[ChatMessage] | None:
    """An item of the Responses or Interactions API that is no message, and so has no role."""
    kind = item.get("type")
    if not isinstance(kind, str):
        return None
    if kind in _SILENT_ITEMS:
        return []
    if kind.endswith("_call_output") or (kind.endswith("_result") and "call_id" in item):
        return [_tool_message(_result(item, _first(item, _OUTPUTS)))]
    if not kind.endswith("_call") or not item.keys() & {"id", "call_id", "arguments"}:
        return None
    arguments = _first(item, (*_ARGUMENTS, "action", "operation"))
    if arguments is None:
        arguments = {key: item[key] for key in ("queries", "code", "revised_prompt") if item.get(key)}
    name = _text_at(item, _NAMES) or kind.removesuffix("_call")
    use = ToolUse(name, _decoded(arguments), _text_at(item, _IDS))
    messages = [ChatMessage("assistant", tool_calls=(use,))]
    if "call_id" not in item and kind != "function_call" and item.keys() & {"status", "output", "error"}:
        # The provider ran it, and the item holds the result too.
        failure = item.get("error") or ("failed" if item.get("status") == "failed" else None)
        output = _first(item, ("output", "outputs", "results"))
        messages.append(_tool_message(ToolUse(name, None, use.id, output, failure and as_text(failure), True)))
    return messages


def _from_pydantic_ai(message: dict[str, Any]) -> list[ChatMessage]:
    if message["kind"] == "response":
        return _grouped("assistant", list(_pieces(message["parts"])))
    messages = []
    for part in map(as_data, message["parts"]):
        kind = part.get("part_kind") if isinstance(part, dict) else None
        if kind == "system-prompt":
            messages += _grouped("system", list(_pieces(part.get("content"))))
        elif kind == "user-prompt":
            messages += _grouped("user", list(_pieces(part.get("content"))))
        elif kind == "retry-prompt" and part.get("tool_name"):
            messages.append(_tool_message(_result({**part, "is_error": True}, part.get("content"))))
        elif kind == "tool-return":
            messages.append(_tool_message(_result(part, part.get("content"))))
    return messages


def _pieces(content: Any) -> Iterator[str | ToolUse | dict[str, Any]]:
    """A message's texts, tool calls, tool results and media, in order."""
    for part in map(as_data, _items(content)):
        if isinstance(part, str):
            yield part
        elif isinstance(part, dict) and not part.get("thought") and (piece := _piece(part)) is not None:
            yield piece


def _piece(part: dict[str, Any]) -> str | ToolUse | dict[str, Any] | None:
    kind = _text_at(part, ("type", "part_kind", "block_type", "kind"))
    if kind in _TEXT_TYPES and isinstance(text := _first(part, ("text", "content", "refusal")), str):
        return text
    if _CALL_TYPE.fullmatch(kind):
        return _call(part)
    if _RESULT_TYPE.fullmatch(kind):
        return _result(part, _first(part, _OUTPUTS))
    if isinstance(call := _first(part, _CALL_KEYS), dict):
        return _call(call)
    if isinstance(result := _first(part, _RESULT_KEYS), dict):
        return _unwrapped_result(result)
    if isinstance(code := _first(part, ("executableCode", "executable_code")), dict):
        return ToolUse("code_execution", {"code": code.get("code")})
    if isinstance(ran := _first(part, ("codeExecutionResult", "code_execution_result")), dict):
        return _result({"name": "code_execution", "is_error": ran.get("outcome") != "OUTCOME_OK"}, ran.get("output"))
    if _MEDIA_TYPE.search(kind) or _first(part, _MEDIA_KEYS):
        return part
    return None


def _call(call: dict[str, Any]) -> ToolUse:
    inner = as_data(_first(call, ("function", "custom")))
    if not isinstance(inner, dict):
        inner = call
    return ToolUse(_text_at(inner, _NAMES), _decoded(_first(inner, _ARGUMENTS)), _text_at(call, _IDS))


def _unwrapped_result(result: dict[str, Any]) -> ToolUse:
    """Gemini takes only an object as a result, so its SDK puts any other value, or an error, under one key."""
    response = result.get("response")
    if isinstance(response, dict) and len(response) == 1 and response.keys() <= {"result", "output", "error"}:
        return _result({**result, "is_error": "error" in response}, *response.values())
    return _result(result, _first(result, _OUTPUTS))


def _result(holder: dict[str, Any], content: Any) -> ToolUse:
    output = _output(content)
    failed = holder.get("is_error") or holder.get("status") == "error"
    error = as_text(output or "failed") if failed else None
    return ToolUse(_text_at(holder, _NAMES), None, _text_at(holder, _IDS), output, error, answered=True)


def _output(content: Any) -> Any:
    """A result that is a list of text parts is their text."""
    if not isinstance(content, list) or not content:
        return content
    parts = [as_data(part) for part in content]
    if not all(isinstance(part, dict) for part in parts):
        return content
    if len(parts) == 1 and parts[0].keys() == {"json"}:
        return parts[0]["json"]
    if all(_is_text_part(part) for part in parts):
        return "\n".join(part["text"] for part in parts)
    # Anthropic's search results carry each page in a form that only Anthropic can read.
    return [{key: item for key, item in part.items() if key != "encrypted_content"} for part in parts]


def _is_text_part(part: dict[str, Any]) -> bool:
    return isinstance(part.get("text"), str) and (len(part) == 1 or part.get("type") in _TEXT_TYPES)


def _grouped(role: Role, pieces: list[str | ToolUse | dict[str, Any]]) -> list[ChatMessage]:
    """The pieces as messages: each result is one, and so is each stretch between results."""
    messages: list[ChatMessage] = []
    texts: list[str] = []
    calls: list[ToolUse] = []
    media: list[dict[str, Any]] = []

    def close() -> None:
        messages.append(ChatMessage(role, "\n".join(filter(None, texts)), tuple(calls), None, tuple(media)))
        for items in (texts, calls, media):
            items.clear()

    for piece in pieces:
        if isinstance(piece, str):
            texts.append(piece)
        elif isinstance(piece, dict):
            media.append(piece)
        elif not piece.answered:
            calls.append(piece)
        else:
            if any(texts) or calls or media:
                close()
            messages.append(_tool_message(piece))
    if any(texts) or calls or media or not messages:
        close()
    return messages


def _tool_message(result: ToolUse) -> ChatMessage:
    return ChatMessage("tool", "" if result.output is None else as_text(result.output), result=result)


def _decoded(arguments: Any) -> Any:
    if isinstance(arguments, str):
        with contextlib.suppress(ValueError, RecursionError):
            return msgspec.json.decode(arguments or "{}")
    return {} if arguments is None else arguments


def _first(holder: dict[str, Any], keys: tuple[str, ...]) -> Any:
    for key in keys:
        if holder.get(key) is not None:
            return holder[key]
    return None


def _text_at(holder: dict[str, Any], keys: tuple[str, ...]) -> str:
    value = _first(holder, keys)
    return value if isinstance(value, str) else ""


def _items(value: Any) -> list[Any]:
    if isinstance(value, list | tuple):
        return list(value)
    return [] if value is None else [value]

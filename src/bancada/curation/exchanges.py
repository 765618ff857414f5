"""Logged calls to a model as plain rows: what the user asked, and what production answered."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import msgspec

from bancada.cases import limits
from bancada.cases.columns import SUGGESTION
from bancada.cases.rows import Row

_REQUESTS = ("request", "request_body", "req", "params", "body", "kwargs")
_REPLIES = ("response", "response_body", "res", "reply", "result", "completion", "output")
_TEXT_PARTS = (None, "text", "input_text", "output_text")
_TOOL_CALLS = ("tool_use", "tool_call", "function_call", "function")
_MEDIA = re.compile(r"image|audio|document|file|blob|uri")
# Of a request that is logged as the row itself, these say nothing about the case.
_SETTINGS = re.compile(
    r"system|instructions|max_\w*tokens|temperature|top_[pk]|stream|stop|seed|n|tool_choice|input|prompt|url|method"
    r"|.*(?:headers?|api_?key|authorization|cookie)",
    re.I,
)
_SPAN_LISTS = ("resourceSpans", "resource_spans", "scopeSpans", "scope_spans", "spans")
_INDEXED = re.compile(r"gen_ai\.(prompt|completion)\.(\d{1,6})\.(role|content)")

MARKERS = frozenset({*_REQUESTS, *_SPAN_LISTS, "messages", "attributes", "model"})


def exchanges(row: Row) -> list[Row] | None:
    """The calls that this row logs, or None if it is no such log. A call without a question in text is `{}`."""
    if any(isinstance(row.get(name), list) for name in _SPAN_LISTS) or _is_span(row):
        return [call for span in _spans(row) if (call := _from_span(span)) is not None]
    holder = next((name for name in _REQUESTS if _request(row.get(name)) is not None), None)
    request = _request(row[holder]) if holder else row if _is_request(row) else None
    if request is None:
        return None
    reply = next((row[name] for name in _REPLIES if row.get(name) is not None), None)
    rest = {
        name: value
        for name, value in row.items()
        if name not in (*_REQUESTS, *_REPLIES, "messages")
        and not _SETTINGS.fullmatch(name)
        and (name == "metadata" or not isinstance(value, dict | list))
    }
    call = _call(_parsed(request.get("messages", request.get("input"))), _answer(reply), request.get("model"))
    return [call and rest | call]


def _parsed(value: Any) -> Any:
    """Logs often hold JSON as text."""
    if isinstance(value, str) and value.lstrip()[:1] in ("[", "{"):
        try:
            parsed = msgspec.json.decode(value)
            limits.check_value(parsed)
        except (ValueError, msgspec.DecodeError, RecursionError):
            return value
        return parsed
    return value


def _is_request(value: Row) -> bool:
    if isinstance(_parsed(value.get("messages")), list):
        return True
    replies = (value.get(name) for name in _REPLIES)
    return "input" in value and "model" in value and any(isinstance(r, dict) and "output" in r for r in replies)


def _request(value: Any) -> Row | None:
    value = _parsed(value)
    if not isinstance(value, dict):
        return None
    if "messages" in value or ("input" in value and "model" in value):
        return value
    return next((found for name in ("body", "json") if (found := _request(value.get(name))) is not None), None)


def _parts(content: Any) -> list[Row]:
    items = content if isinstance(content, list) else [content]
    return [item if isinstance(item, dict) else {"text": item} for item in items if isinstance(item, dict | str)]


def _text(content: Any) -> str:
    texts = (part.get("text", part.get("content")) for part in _parts(content) if part.get("type") in _TEXT_PARTS)
    return "\n".join(text for text in texts if isinstance(text, str))


def _content(message: Row) -> Any:
    return message.get("parts", message.get("content"))


def _call(messages: Any, answer: Any, model: Any) -> Row:
    """The conversation up to the user's last words. Instructions belong to the system, and tool traffic to its work."""
    if isinstance(messages, str):
        messages = [{"role": "user", "content": messages}]
    turns = []
    for message in messages if isinstance(messages, list) else ():
        if isinstance(message, dict) and message.get("role") in ("user", "assistant"):
            if any(_MEDIA.search(str(part.get("type"))) for part in _parts(_content(message))):
                return {}
            if (text := _text(_content(message))).strip():
                turns.append({"role": message["role"], "content": text})
    while turns and turns[-1]["role"] == "assistant":
        last = turns.pop()["content"]
        answer = last if answer is None else answer
    if not turns:
        return {}
    call = {"input": turns[0]["content"] if len(turns) == 1 else turns, SUGGESTION: answer, "model": model}
    return {name: value for name, value in call.items() if value is not None}


def _answer(reply: Any) -> Any:
    """The reply's text or, without any, the tools that it called."""
    parsed = _parsed(reply)
    if isinstance(parsed, list):
        return _from_items(_parts(parsed)) or reply or None
    if not isinstance(parsed, dict):
        return reply
    if parsed.get("error"):
        return None
    for name in ("body", "message"):
        if isinstance(_parsed(parsed.get(name)), dict):
            return _answer(parsed[name])
    if isinstance(choices := parsed.get("choices"), list):
        return _answer(choices[0]) if choices else None
    if isinstance(parsed.get("output"), list):
        return _from_items(_parts(parsed["output"]))
    if parsed.keys() & {"content", "parts", "tool_calls"}:
        return _from_items([parsed | {"type": "message"}])
    return parsed.get("output_text") or parsed.get("text") or (reply if isinstance(reply, str) else None)


def _from_items(items: list[Row]) -> Any:
    parts: list[Row] = []
    for item in items:
        if item.get("type") == "message" or "role" in item:
            parts += [*_parts(_content(item)), *_parts(item.get("tool_calls"))]
        else:
            parts.append(item)
    tools = [part.get("function", part) for part in parts if part.get("type") in _TOOL_CALLS]
    calls = [
        {"name": tool.get("name"), "arguments": _parsed(tool.get("arguments", tool.get("input")))}
        for tool in tools
        if isinstance(tool, dict)
    ]
    return calls or _text(parts) or None


def _is_span(row: Row) -> bool:
    return isinstance(row.get("attributes"), dict | list) and (
        bool(row.keys() & {"spanId", "span_id", "traceId", "trace_id", "context"})
        or any(name.startswith("gen_ai.") for name in _attributes(row))
    )


def _spans(row: Row) -> Iterator[Row]:
    lists = [row[name] for name in _SPAN_LISTS if isinstance(row.get(name), list)]
    if not lists:
        yield row
    for inner in lists:
        for item in inner:
            if isinstance(item, dict):
                yield from _spans(item)


def _attributes(holder: Row, name: str = "attributes") -> Row:
    """OTLP's list of typed keys and values, or an SDK's plain mapping, as a plain mapping."""
    given = holder.get(name)
    if isinstance(given, list):
        return {str(item.get("key")): _untyped(item.get("value")) for item in given if isinstance(item, dict)}
    return given if isinstance(given, dict) else {}


def _untyped(value: Any) -> Any:
    if not isinstance(value, dict) or len(value) != 1:
        return value
    ((kind, inner),) = value.items()
    if kind == "kvlistValue" and isinstance(inner, dict):
        return _attributes(inner, "values")
    if kind == "arrayValue" and isinstance(inner, dict):
        return [_untyped(item) for item in _parts(inner.get("values"))]
    return inner if kind.endswith("Value") else value


def _from_span(span: Row) -> Row | None:
    """None for a span that is no call to a model. Three generations of the GenAI conventions are in use."""
    found = dict(_attributes(span))
    if not any(name.startswith("gen_ai.") for name in found):
        return None
    if found.get("gen_ai.operation.name") in ("execute_tool", "embeddings", "create_agent", "retrieval"):
        return None
    listed: dict[str, dict[int, Row]] = defaultdict(lambda: defaultdict(dict))
    for name, value in found.items():
        if match := _INDEXED.fullmatch(name):
            listed[match[1]][int(match[2])][match[3]] = value
    asked, answered = ([listed[side][index] for index in sorted(listed[side])] for side in ("prompt", "completion"))
    for event in _parts(span.get("events")):
        attributes = _attributes(event)
        body = _parsed(attributes.get("gen_ai.event.content", attributes))
        body = body if isinstance(body, dict) else {"content": body}
        if role := re.fullmatch(r"gen_ai\.(user|assistant)\.message", str(event.get("name"))):
            asked.append(body | {"role": role[1]})
        elif event.get("name") == "gen_ai.choice":
            message = _parsed(body.get("message", body))
            answered.append(message if isinstance(message, dict) else {"content": message})
        else:
            found = attributes | found
    messages = found.get("gen_ai.input.messages") or asked or found.get("gen_ai.prompt")
    reply = found.get("gen_ai.output.messages") or answered or found.get("gen_ai.completion")
    if isinstance(choices := _parsed(reply), list) and choices and isinstance(choices[0], dict):
        reply = choices[0]
    parsed = _parsed(messages)
    return _call(parsed if isinstance(parsed, list) else messages, _answer(reply), found.get("gen_ai.request.model"))

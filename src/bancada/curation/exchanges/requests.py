"""A request to a provider, logged with its reply."""

from __future__ import annotations

import re
from typing import Any

from bancada.cases.columns import Row
from bancada.curation.exchanges.conversation import answer_in, parsed, question

_REQUESTS = ("request", "request_body", "req", "params", "body", "kwargs")
_REPLIES = ("response", "response_body", "res", "reply", "result", "completion", "output")
# Gemini's requests have `contents`, and ShareGPT's rows `conversations`.
_MESSAGES = ("messages", "contents", "conversations")
# Of a request that is logged as the row itself, these say nothing about the case.
_SETTINGS = re.compile(
    r"system|instructions|max_\w*tokens|temperature|top_[pk]|stream|stop|seed|n|tool_choice|input|prompt|url|method"
    r"|.*(?:headers?|api_?key|authorization|cookie)",
    re.I,
)

# A row with none of these keys logs no request.
MARKERS = frozenset({*_REQUESTS, *_MESSAGES, "model"})


def logged_call(row: Row) -> Row | None:
    """The row's question, with its plain columns. None if the row logs no request."""
    request = next(filter(None, (_request(row.get(name)) for name in _REQUESTS)), None)
    if request is None and _is_request(row):
        request = row
    if request is None:
        return None
    reply = next((row[name] for name in _REPLIES if row.get(name) is not None), None)
    call = question(_messages(request) or parsed(request.get("input")), answer_in(reply), request.get("model"))
    rest = {
        name: value
        for name, value in row.items()
        if name not in (*_REQUESTS, *_REPLIES, *_MESSAGES)
        and not _SETTINGS.fullmatch(name)
        and (name == "metadata" or not isinstance(value, dict | list))
    }
    return call and rest | call


def _messages(request: Row) -> list[Any] | None:
    for name in _MESSAGES:
        listed = parsed(request.get(name))
        if isinstance(listed, list) and (name == "messages" or any(map(_has_role, listed))):
            return listed
    return None


def _has_role(item: Any) -> bool:
    return isinstance(item, dict) and not item.keys().isdisjoint(("role", "from", "parts"))


def _is_request(row: Row) -> bool:
    if _messages(row) is not None:
        return True
    replies = (row.get(name) for name in _REPLIES)
    return "input" in row and "model" in row and any(isinstance(r, dict) and "output" in r for r in replies)


def _request(value: Any) -> Row | None:
    value = parsed(value)
    if not isinstance(value, dict):
        return None
    if "messages" in value or _messages(value) or ("input" in value and "model" in value):
        return value
    return _request(value.get("body")) or _request(value.get("json"))

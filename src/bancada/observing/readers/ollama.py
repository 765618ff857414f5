"""Ollama's own API: /api/chat and /api/generate."""

from __future__ import annotations

from bancada.models.apis import Json
from bancada.observing.readers.common import at, without
from bancada.records.calls import Usage

PROVIDER = "ollama"
PATH = "/api/chat"
STOPS = {"stop": "complete", "length": "cut_off"}


def request(body: Json) -> Json:
    messages = body.get("messages")
    if messages is None:
        messages = [{"role": "user", "content": body["prompt"], "images": body.get("images") or []}]
    rest = without(body, "prompt", "images", "suffix", "context", "options", "keep_alive")
    return {**rest, **(body.get("options") or {}), "messages": messages}


def read(reply: Json) -> Json:
    reason = reply.get("done_reason", "stop") if reply["done"] else None
    return {
        "text": _text(reply),
        "stop": STOPS.get(reason or "", "unusable"),
        "stop_reason": reason,
        "usage": Usage(reply.get("prompt_eval_count"), reply.get("eval_count")),
    }


def assemble(events: list[Json]) -> Json:
    reply = {key: value for event in events for key, value in event.items()}
    calls = [call for event in events for call in at(event, "message", "tool_calls") or []]
    return {**reply, "message": {"role": "assistant", "content": "".join(map(_text, events)), "tool_calls": calls}}


def _text(reply: Json) -> str:
    return at(reply, "message", "content") or reply.get("response") or ""

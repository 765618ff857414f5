"""Cohere's chat, in versions 1 and 2."""

from __future__ import annotations

from bancada.models.apis import Json
from bancada.models.apis.common import text_of
from bancada.observing.readers.common import at, count, without
from bancada.records.calls import Usage

PROVIDER = "cohere"
PATH = "/v2/chat"
STOPS = {
    "COMPLETE": "complete",
    "STOP_SEQUENCE": "complete",
    "TOOL_CALL": "tool",
    "MAX_TOKENS": "cut_off",
    "ERROR_LIMIT": "cut_off",
    "ERROR_TOXIC": "refused",
}


def request(body: Json) -> Json:
    messages = body.get("messages") or _version_1_messages(body)
    if documents := body.get("documents"):
        # They are what the model is shown, and no setting. The system turns must stay first.
        opening = sum(message.get("role") == "system" for message in messages[:1])
        messages = [*messages[:opening], {"role": "tool", "content": documents}, *messages[opening:]]
    rest = without(body, "message", "chat_history", "tool_results", "preamble", "documents", "conversation_id")
    return {**rest, "system": body.get("preamble"), "messages": messages}


def _version_1_messages(body: Json) -> list[Json]:
    messages = list(body.get("chat_history") or [])
    if body.get("message"):
        messages.append({"role": "user", "content": body["message"]})
    for result in body.get("tool_results") or []:
        messages.append({"role": "assistant", "tool_calls": [result["call"]]})
        messages.append({"role": "tool", "name": result["call"]["name"], "content": result["outputs"]})
    return messages


def read(reply: Json) -> Json:
    reason = reply["finish_reason"]
    billed = at(reply, "usage", "billed_units") or at(reply, "meta", "billed_units") or {}
    return {
        "text": text_of(at(reply, "message", "content") or reply.get("text")),
        "stop": STOPS.get(reason, "unusable"),
        "stop_reason": reason,
        "usage": Usage(count(billed.get("input_tokens")), count(billed.get("output_tokens"))),
    }


def assemble(events: list[Json]) -> Json:
    reply: Json = {"finish_reason": None}
    texts = []
    calls: dict[int, Json] = {}
    for event in events:
        piece = at(event, "delta", "message")
        match event.get("type") or event.get("event_type"):
            case "content-delta":
                texts.append(at(piece, "content", "text") or "")
            case "tool-call-start":
                calls[event["index"]] = piece["tool_calls"]
            case "tool-call-delta":
                function = calls[event["index"]]["function"]
                more = at(piece, "tool_calls", "function", "arguments") or ""
                function["arguments"] = (function.get("arguments") or "") + more
            case "message-end":
                reply |= event["delta"]
            case "text-generation":
                texts.append(event["text"])
            case "stream-end":
                return {"finish_reason": event["finish_reason"], **event["response"]}
    return {**reply, "message": {"role": "assistant", "content": "".join(texts), "tool_calls": list(calls.values())}}

"""Anthropic's Messages API."""

from __future__ import annotations

from typing import Any

from bancada.models import schemas
from bancada.models.apis import Json
from bancada.models.apis.common import function_of, split_system, tool_call, with_part
from bancada.models.attachments import Attachment
from bancada.models.request import Request
from bancada.records.calls import Usage

PROVIDER = "anthropic"
PATH = "/v1/messages"
STOPS = {
    "end_turn": "complete",
    "stop_sequence": "complete",
    "max_tokens": "cut_off",
    "model_context_window_exceeded": "cut_off",
    "refusal": "refused",
    "tool_use": "tool",
}


def write(model: str, request: Request, file: Attachment | None) -> Json:
    system, messages = split_system(request.messages)
    if file:
        source = {"type": "base64", "media_type": file.media_type, "data": file.base64}
        messages = with_part(messages, {"type": "document" if file.is_pdf else "image", "source": source})
    body: Json = {"model": model, "max_tokens": request.max_tokens, "messages": messages}
    if instructions := "\n\n".join(filter(None, [request.instructions, *system])):
        body["system"] = instructions
    if request.tools:
        body["tools"] = [_tool(tool) for tool in request.tools]
    if request.schema is not None and (schema := schemas.for_anthropic(request.schema)):
        body["output_config"] = {"format": {"type": "json_schema", "schema": schema}}
    return body


def _tool(tool: Json) -> Json:
    function = function_of(tool)
    if function is None:
        return tool
    parameters = function.pop("parameters")
    return {**function, "input_schema": parameters}


def conversation(body: Json) -> tuple[Any, list[Json]]:
    return body.get("system"), body["messages"]


def read(reply: Json) -> Json:
    blocks = reply["content"] or []
    return {
        "text": _answer(blocks),
        "tool_calls": [tool_call(block["name"], block["input"]) for block in blocks if block["type"] == "tool_use"],
        "stop": STOPS.get(reply.get("stop_reason") or "", "unusable"),
        "stop_reason": reply.get("stop_reason"),
        "usage": _usage(reply.get("usage") or {}),
    }


def _answer(blocks: list[Json]) -> str:
    """The text after the last tool that Anthropic ran itself. What comes before one is commentary: "I will search"."""
    texts = [""]
    for block in blocks:
        if block["type"] == "text":
            # Citations split a sentence into several blocks.
            texts[-1] += block["text"]
        elif block["type"].endswith(("_tool_use", "_tool_result")):
            texts.append("")
    return next(filter(None, reversed(texts)), "")


def _usage(usage: Json) -> Usage:
    fresh = usage.get("input_tokens")
    cache_read, cache_write = usage.get("cache_read_input_tokens"), usage.get("cache_creation_input_tokens")
    return Usage(
        None if fresh is None else fresh + (cache_read or 0) + (cache_write or 0),
        usage.get("output_tokens"),
        cache_read,
        cache_write,
        cache_write_1h_tokens=(usage.get("cache_creation") or {}).get("ephemeral_1h_input_tokens") or None,
        web_searches=(usage.get("server_tool_use") or {}).get("web_search_requests") or None,
        tier="fast" if usage.get("speed") == "fast" else None,
    )


def assemble(events: list[Json]) -> Json:
    reply: Json = {}
    usage: Json = {}
    blocks: dict[int, Json] = {}
    for event in events:
        match event.get("type"):
            case "message_start":
                reply = event["message"]
                # The count of output tokens at the start is a stand-in.
                usage = {**(reply.get("usage") or {}), "output_tokens": None}
            case "content_block_start":
                blocks[event["index"]] = event["content_block"]
            case "content_block_delta":
                block, delta = blocks[event["index"]], event["delta"]
                if delta["type"] == "text_delta":
                    block["text"] += delta["text"]
                elif delta["type"] == "input_json_delta":
                    block["input"] = (block.get("input") or "") + delta["partial_json"]
            case "message_delta":
                reply |= event["delta"]
                usage |= {key: count for key, count in (event.get("usage") or {}).items() if count is not None}
            case "error":
                reply["error"] = event["error"]
    return {**reply, "content": list(blocks.values()), "usage": usage}

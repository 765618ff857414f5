"""OpenAI's Chat Completions API, which many other servers speak too."""

from __future__ import annotations

from typing import Any

from bancada.models import schemas
from bancada.models.apis import Json
from bancada.models.apis.common import function_of, openai_usage, stated_cost, text_of, tool_call, with_part
from bancada.models.attachments import Attachment
from bancada.models.request import Request
from bancada.records.calls import ToolCall

PROVIDER = "openai"
PATH = "/chat/completions"
STOPS = {
    "stop": "complete",
    "length": "cut_off",
    "content_filter": "refused",
    "tool_calls": "tool",
    "function_call": "tool",
    # Compatible servers' words for the end of a turn.
    "eos": "complete",
    "eos_token": "complete",
    "stop_sequence": "complete",
}


def write(model: str, request: Request, file: Attachment | None) -> Json:
    messages = request.messages
    if file and file.is_pdf:
        messages = with_part(messages, {"type": "file", "file": {"filename": file.name, "file_data": file.url}})
    elif file:
        messages = with_part(messages, {"type": "image_url", "image_url": {"url": file.url}})
    if request.instructions:
        messages = [{"role": "system", "content": request.instructions}, *messages]
    body: Json = {"model": model, "messages": messages}
    if "max_tokens" not in request.params:
        body["max_completion_tokens"] = request.max_tokens
    if request.tools:
        body["tools"] = [write_tool(tool) for tool in request.tools]
    if request.schema is not None:
        body["response_format"] = {"type": "json_schema", "json_schema": schemas.for_openai(request.schema)}
    return body


def write_tool(tool: Json) -> Json:
    function = function_of(tool)
    return tool if function is None else {"type": "function", "function": function}


def conversation(body: Json) -> tuple[Any, list[Json]]:
    return None, body["messages"]


def read(reply: Json) -> Json:
    choice = reply["choices"][0]
    reason = choice.get("finish_reason")
    # Gemini leaves the message out when it wrote nothing, and adds the filter's name to the reason.
    message = (choice.get("message") or {}) if reason else choice["message"]
    calls = [_tool_call(call) for call in message.get("tool_calls") or []]
    if message.get("function_call"):
        calls.append(_tool_call({"function": message["function_call"]}))
    stop = STOPS.get((reason or "").partition(":")[0], "unusable")
    if message.get("refusal"):
        stop = "refused"
    elif calls and stop == "complete":
        # A forced tool choice ends with "stop".
        stop = "tool"
    return {
        "text": text_of(message.get("content")) or message.get("refusal") or "",
        "tool_calls": calls,
        "stop": stop,
        "stop_reason": reason,
        "usage": openai_usage(reply, "prompt_tokens", "completion_tokens"),
        "cost": stated_cost(reply),
    }


def _tool_call(call: Json) -> ToolCall:
    if call.get("custom"):
        return ToolCall(call["custom"]["name"], call["custom"]["input"])
    return tool_call(call["function"]["name"], call["function"].get("arguments") or "")


def assemble(events: list[Json]) -> Json:
    reply: Json = {}
    message: Json = {"content": "", "refusal": ""}
    calls: dict[Any, Json] = {}
    finish = None
    for event in events:
        reply |= {key: event[key] for key in ("model", "usage", "service_tier", "error") if event.get(key)}
        for choice in event.get("choices") or []:
            if choice.get("index"):
                continue
            if choice.get("error"):
                reply["error"] = choice["error"]
            finish = choice.get("finish_reason") or finish
            delta = choice.get("delta") or {}
            for key in ("content", "refusal"):
                message[key] += text_of(delta.get(key))
            for piece in delta.get("tool_calls") or []:
                empty = {"id": piece.get("id"), "type": "function", "function": {"name": "", "arguments": ""}}
                call = calls.setdefault(piece.get("index", piece.get("id")), empty)
                for key in ("name", "arguments"):
                    call["function"][key] += (piece.get("function") or {}).get(key) or ""
    message["tool_calls"] = list(calls.values())
    return {**reply, "choices": [{"message": message, "finish_reason": finish}]}

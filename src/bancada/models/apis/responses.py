"""OpenAI's Responses API."""

from __future__ import annotations

from typing import Any

from bancada.models import schemas
from bancada.models.apis import Json
from bancada.models.apis.common import function_of, openai_usage, stated_cost, tool_call, with_part
from bancada.models.attachments import Attachment
from bancada.models.request import Request
from bancada.records.calls import ToolCall

PROVIDER = "openai"
PATH = "/responses"


def write(model: str, request: Request, file: Attachment | None) -> Json:
    messages = request.messages
    if file:
        pdf = {"type": "input_file", "filename": file.name, "file_data": file.url}
        image = {"type": "input_image", "image_url": file.url, "detail": "auto"}
        messages = with_part(messages, pdf if file.is_pdf else image, "input_text")
    # Unless told otherwise, OpenAI keeps each reply for 30 days.
    body: Json = {"model": model, "input": messages, "max_output_tokens": request.max_tokens, "store": False}
    if request.instructions:
        body["instructions"] = request.instructions
    if request.tools:
        body["tools"] = [_tool(tool) for tool in request.tools]
    if request.schema is not None:
        body["text"] = {"format": {"type": "json_schema", **schemas.for_openai(request.schema)}}
    return body


def _tool(tool: Json) -> Json:
    function = function_of(tool)
    # Unlike the other APIs, this one makes a tool strict unless told not to, and so every argument required.
    return tool if function is None else {"type": "function", "strict": False, **function}


def conversation(body: Json) -> tuple[Any, list[Json]]:
    turns = body.get("input") or []
    return body.get("instructions"), [{"role": "user", "content": turns}] if isinstance(turns, str) else turns


def read(reply: Json) -> Json:
    items = reply["output"] or []
    said = [item for item in items if item["type"] == "message"]
    refusal = "".join(_text(item, "refusal", "refusal") for item in said)
    # Commentary is what the model says of its own progress, such as "I will check".
    answers = [_text(item, "output_text", "text") for item in said if item.get("phase") != "commentary"]
    searches = [item for item in items if item["type"] == "web_search_call"]
    billed_searches = sum((item.get("action") or {}).get("type", "search") == "search" for item in searches)
    calls = [_tool_call(item) for item in items if item["type"] in ("function_call", "custom_tool_call")]
    status = reply.get("status")
    reason = (reply.get("incomplete_details") or {}).get("reason")
    if refusal or reason == "content_filter":
        stop = "refused"
    elif status == "completed":
        stop = "tool" if calls else "complete"
    else:
        stop = "cut_off" if status == "incomplete" else "unusable"
    return {
        "text": "\n\n".join(filter(None, answers)) or refusal,
        "tool_calls": calls,
        "stop": stop,
        "stop_reason": reason or status,
        "usage": openai_usage(reply, "input_tokens", "output_tokens", billed_searches),
        "cost": stated_cost(reply),
    }


def _text(message: Json, kind: str, key: str) -> str:
    return "".join(part[key] for part in message.get("content") or [] if part["type"] == kind)


def _tool_call(item: Json) -> ToolCall:
    if item["type"] == "custom_tool_call":
        return ToolCall(item["name"], item["input"])
    return tool_call(item["name"], item["arguments"])


def assemble(events: list[Json]) -> Json:
    reply: Json = {}
    calls = []
    text, phase = "", None
    for event in events:
        match event.get("type"):
            case "response.completed" | "response.incomplete" | "response.failed":
                return dict(event["response"])
            case "response.created":
                reply = event["response"]
            case "response.output_item.added":
                phase = event["item"].get("phase")
            case "response.output_text.delta" if phase != "commentary":
                text += event["delta"]
            case "response.output_item.done" if event["item"]["type"] != "message":
                calls.append(event["item"])
            case "error":
                reply["error"] = event.get("error") or event
    message = {"type": "message", "content": [{"type": "output_text", "text": text}]}
    return {**reply, "status": None, "output": [message, *calls]}

"""Bedrock's Converse API, whose shapes Amazon's own models also use under InvokeModel."""

from __future__ import annotations

from bancada.models.apis import Json
from bancada.observing.readers.common import at, without
from bancada.records.calls import Usage

PROVIDER = "bedrock"
PATH = "/converse"
STOPS = {
    "end_turn": "complete",
    "stop_sequence": "complete",
    "tool_use": "tool",
    "max_tokens": "cut_off",
    "model_context_window_exceeded": "cut_off",
    "guardrail_intervened": "refused",
    "content_filtered": "refused",
}


def request(body: Json) -> Json:
    rest = without(body, "toolConfig", "inferenceConfig", "requestMetadata", "promptVariables")
    tool_config = body.get("toolConfig") or {}
    messages = body.get("messages") or []
    if variables := body.get("promptVariables"):
        # They fill a prompt that Bedrock keeps.
        messages = [{"role": "user", "content": list(variables.values())}, *messages]
    return {**rest, **(body.get("inferenceConfig") or {}), **tool_config, "messages": messages}


def read(reply: Json) -> Json:
    blocks: list[Json] = []
    for block in reply["output"]["message"]["content"]:
        blocks += at(block, "citationsContent", "content") or [block]
    counts = reply.get("usage") or {}
    cache_read, cache_write = counts.get("cacheReadInputTokens"), counts.get("cacheWriteInputTokens")
    for_an_hour = sum(part["inputTokens"] for part in counts.get("cacheDetails") or [] if part["ttl"] == "1h")
    tier = at(reply, "serviceTier", "type")
    usage = Usage()
    if "inputTokens" in counts:
        usage = Usage(
            counts["inputTokens"] + (cache_read or 0) + (cache_write or 0),
            counts.get("outputTokens"),
            cache_read,
            cache_write,
            for_an_hour or None,
            tier=None if tier == "default" else tier,
        )
    return {
        "text": "".join(block.get("text") or "" for block in blocks),
        "stop": STOPS.get(reply.get("stopReason") or "", "unusable"),
        "stop_reason": reply.get("stopReason"),
        "usage": usage,
    }


def assemble(events: list[Json]) -> Json:
    reply: Json = {}
    blocks: dict[int, Json] = {}
    for event in events:
        if start := event.get("contentBlockStart"):
            blocks[start["contentBlockIndex"]] = start["start"]
        elif piece := event.get("contentBlockDelta"):
            block, delta = blocks.setdefault(piece["contentBlockIndex"], {}), piece["delta"]
            if "text" in delta:
                block["text"] = block.get("text", "") + delta["text"]
            elif "toolUse" in delta:
                block["toolUse"]["input"] = block["toolUse"].get("input", "") + delta["toolUse"]["input"]
            elif "toolResult" in delta:
                block["toolResult"].setdefault("content", []).extend(delta["toolResult"])
        elif "error" in event:
            reply["error"] = event["error"]
        else:
            reply |= event.get("messageStop") or event.get("metadata") or {}
    return {**reply, "output": {"message": {"role": "assistant", "content": list(blocks.values())}}}

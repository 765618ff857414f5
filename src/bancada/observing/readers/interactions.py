"""Google's Interactions API."""

from __future__ import annotations

from bancada.models.apis import Json
from bancada.observing.readers.common import without
from bancada.records.calls import Usage

PROVIDER = "google"
PATH = "/interactions"
STOPS = {"completed": "complete", "requires_action": "tool", "incomplete": "cut_off"}


def request(body: Json) -> Json:
    given = body["input"]
    items = given if isinstance(given, list) else [given]
    if all(isinstance(item, str) or item.get("type") in ("text", "image", "audio", "document") for item in items):
        items = [{"role": "user", "content": given}]
    rest = without(body, "system_instruction", "previous_interaction_id", "cached_content", "labels")
    return {**rest, "system": body.get("system_instruction"), "messages": items}


def read(reply: Json) -> Json:
    outputs = [step for step in reply.get("steps") or [] if step["type"] == "model_output"]
    counts = reply.get("usage") or {}
    usage = Usage()
    if "total_input_tokens" in counts:
        usage = Usage(
            counts["total_input_tokens"] + counts.get("total_tool_use_tokens", 0),
            counts.get("total_output_tokens", 0) + counts.get("total_thought_tokens", 0),
            counts.get("total_cached_tokens"),
        )
    return {
        "text": "".join(part.get("text") or "" for step in outputs for part in step.get("content") or []),
        "stop": STOPS.get(reply["status"], "unusable"),
        "stop_reason": reply["status"],
        "usage": usage,
    }


def assemble(events: list[Json]) -> Json:
    reply: Json = {"status": None}
    steps: dict[int, Json] = {}
    for event in events:
        match event.get("event_type"):
            case "step.start":
                steps[event["index"]] = event["step"]
            case "step.delta":
                step, delta = steps[event["index"]], event["delta"]
                if delta["type"] == "text":
                    step.setdefault("content", []).append(delta)
                elif delta["type"] == "arguments_delta":
                    step["arguments"] = (step.get("arguments") or "") + (delta.get("arguments") or "")
                elif delta["type"] == step["type"]:
                    step |= delta
            case "interaction.completed":
                reply |= event["interaction"]
            case "error":
                reply["error"] = event.get("error") or event
    return {**reply, "steps": reply.get("steps") or list(steps.values())}

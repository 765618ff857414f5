"""Google's generateContent, on the Gemini API and on Vertex AI."""

from __future__ import annotations

from bancada.models.apis import Json
from bancada.observing.readers.common import without
from bancada.records.calls import Usage

PROVIDER = "google"
PATH = ":generateContent"
_REFUSALS = ("SAFETY", "RECITATION", "BLOCKLIST", "PROHIBITED_CONTENT", "SPII", "IMAGE_SAFETY", "MODEL_ARMOR")
STOPS = {"STOP": "complete", "MAX_TOKENS": "cut_off", **dict.fromkeys(_REFUSALS, "refused")}


def request(body: Json) -> Json:
    system = body.get("systemInstruction") or body.get("system_instruction") or {}
    tools: list[Json] = []
    for tool in body.get("tools") or []:
        tools += tool.get("functionDeclarations") or tool.get("function_declarations") or [tool]
    contents = body["contents"]
    rest = without(body, "contents", "systemInstruction", "system_instruction", "cachedContent", "labels")
    settings = rest.pop("generationConfig", None) or {}
    messages = contents if isinstance(contents, list) else [contents]
    return {**rest, **settings, "system": system.get("parts"), "messages": messages, "tools": tools}


def read(reply: Json) -> Json:
    blocked = (reply.get("promptFeedback") or {}).get("blockReason")
    candidate = {} if blocked else reply["candidates"][0]
    parts = (candidate.get("content") or {}).get("parts") or []
    counts = reply.get("usageMetadata") or {}
    usage = Usage()
    if "promptTokenCount" in counts:
        usage = Usage(
            counts["promptTokenCount"] + counts.get("toolUsePromptTokenCount", 0),
            counts.get("candidatesTokenCount", 0) + counts.get("thoughtsTokenCount", 0),
            counts.get("cachedContentTokenCount"),
            web_searches=len((candidate.get("groundingMetadata") or {}).get("webSearchQueries") or ()) or None,
        )
    return {
        "answered_by": reply.get("modelVersion"),
        "text": "".join(part.get("text") or "" for part in parts if not part.get("thought")),
        "stop": "refused" if blocked else STOPS.get(candidate.get("finishReason") or "", "unusable"),
        "stop_reason": blocked or candidate.get("finishReason"),
        "usage": usage,
    }


def assemble(events: list[Json]) -> Json:
    reply: Json = {}
    candidate: Json = {}
    parts: list[Json] = []
    for event in events:
        reply |= event
        for piece in event.get("candidates") or []:
            if not piece.get("index"):
                candidate |= piece
                parts += (piece.get("content") or {}).get("parts") or []
    return {**reply, "candidates": [{**candidate, "content": {"role": "model", "parts": parts}}]}

"""Embeddings and rerankings, from any provider. Only their size is kept: a call may hold a whole corpus."""

from __future__ import annotations

from bancada.models.apis import Json
from bancada.observing.readers.common import at, count
from bancada.records.calls import Usage
from bancada.values import digest

PATH = "/embeddings"
_INPUTS = ("input", "texts", "inputs", "inputText", "prompt", "content", "requests", "instances", "query", "documents")
_TOKENS = (
    ("usage", "prompt_tokens"),
    ("usage", "total_tokens"),
    ("usageMetadata", "promptTokenCount"),
    ("meta", "billed_units", "input_tokens"),
    ("inputTextTokenCount",),
    ("prompt_eval_count",),
)


def request(body: Json) -> Json:
    # The hash tells a retry from another request.
    inputs = digest([body.get(key) for key in _INPUTS])
    return {"model": body.get("model", ""), "messages": [{"type": "embedding_input", "hash": inputs}]}


def read(reply: Json) -> Json:
    counts = [at(reply, *path) for path in _TOKENS]
    by_text = [at(item, "embeddings", "statistics", "token_count") for item in reply.get("predictions") or []]
    if by_text and None not in by_text:
        counts.append(sum(by_text))
    tokens = count(next((found for found in counts if found is not None), None))
    return {"stop": "complete", "stop_reason": "complete", "usage": Usage() if tokens is None else Usage(tokens, 0)}


def assemble(events: list[Json]) -> Json:
    """There is no stream, but some servers answer with a bare list of vectors."""
    return {}

"""Tells a request to a model from any other, and reads it."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple
from urllib.parse import unquote, urlsplit

import msgspec
from msgspec.structs import replace

from bancada.models.apis import chat, messages, responses
from bancada.models.calls import Reader, asked
from bancada.observing.readers import cohere, converse, embeddings, gemini, interactions, ollama
from bancada.records.calls import Call

OLLAMA_PORT = 11434


class Route(NamedTuple):
    """A model's endpoint.

    Args:
        path: The end of its path. A group named `model` names the model.
        keys: A request's body has at least one of these.
        common: Any service may have such a path, so the address or the client must name the provider too.
    """

    path: str
    reader: Any
    provider: str
    keys: tuple[str, ...]
    common: bool = False


_BEDROCK = r"/model/(?P<model>{})/invoke(?:-with-response-stream)?"
_GOOGLE = r"/(?:models|tunedModels|endpoints)/(?P<model>{}):"
ROUTES = [
    Route(r"/chat/completions", chat, "openai", ("messages",)),
    Route(r"/responses", responses, "openai", ("input", "prompt")),
    Route(r"/v1/messages", messages, "anthropic", ("messages",)),
    Route(r"/anthropic/models/(?P<model>[^/:]+):(?:stream)?[rR]awPredict", messages, "anthropic", ("messages",)),
    Route(_BEDROCK.format(".*anthropic.*"), messages, "anthropic", ("messages",)),
    Route(_BEDROCK.format(".+"), messages, "anthropic", ("anthropic_version",)),
    Route(_BEDROCK.format(".*(?:embed|rerank).*"), embeddings, "bedrock", ("inputText", "texts", "query")),
    Route(_BEDROCK.format(r".*amazon\.nova.*"), converse, "bedrock", ("messages",)),
    Route(r"/model/(?P<model>.+)/converse(?:-stream)?", converse, "bedrock", ("messages", "promptVariables")),
    Route(_GOOGLE.format("[^/:]+") + "(?:streamG|g)enerateContent", gemini, "google", ("contents",)),
    Route(
        _GOOGLE.format("[^/:]+") + "(?:embedContent|batchEmbedContents)", embeddings, "google", ("content", "requests")
    ),
    Route(_GOOGLE.format("[^/:]*embedding[^/:]*") + "predict", embeddings, "google", ("instances",)),
    Route(r"/interactions", interactions, "google", ("input",), common=True),
    Route(r"/api/(?:chat|generate)", ollama, "ollama", ("messages", "prompt"), common=True),
    Route(r"/api/embed(?:dings)?", embeddings, "ollama", ("input", "prompt"), common=True),
    Route(r"/v[12]/chat", cohere, "cohere", ("messages", "message"), common=True),
    Route(r"/v[12]/(?:embed|rerank)", embeddings, "cohere", ("texts", "inputs", "query"), common=True),
    Route(r"(?:/deployments/(?P<model>[^/]+))?/embeddings", embeddings, "openai", ("input",)),
]
_PATTERNS = [(re.compile(f"{route.path}/?$"), route) for route in ROUTES]


class ModelRequest(NamedTuple):
    """`sure` is False where only a reply in the provider's format will show that it went to a model."""

    reader: Reader
    call: Call
    sure: bool


def model_request(url: str, headers: Mapping[str, Any], body: Callable[[], Any]) -> ModelRequest | None:
    """What a POST asks of a model, or None if it is for some other service.

    Args:
        body: Gives the body as JSON text or bytes. It is called only for a model's path.
    """
    try:
        return _read(url, headers, body)
    except Exception:
        # Some other service with a similar path. Observing must never break the user's request.
        return None


def _read(url: str, headers: Mapping[str, Any], content: Callable[[], Any]) -> ModelRequest | None:
    address = urlsplit(url)
    path = unquote(address.path)
    for pattern, route in _PATTERNS:
        match = pattern.search(path)
        if match is None:
            continue
        body = msgspec.json.decode(content())
        if model := match.groupdict().get("model"):
            body = {"model": model} | body
        # A server may have one model, and a stored prompt names its own.
        needs_model = route.reader is not chat and not (route.reader is responses and "prompt" in body)
        if not any(key in body for key in route.keys) or (needs_model and "model" not in body):
            continue
        provider = "ollama" if address.port == OLLAMA_PORT else route.provider
        if hasattr(route.reader, "request"):
            call = asked(messages, provider, route.reader.request(body))
        else:
            call = asked(route.reader, provider, body)
        server = f"{address.scheme}://{address.netloc.rpartition('@')[2]}{address.path}"
        call = replace(call, server=server, generates=route.reader is not embeddings)
        client = f"{address.hostname} {headers.get('User-Agent') or headers.get('user-agent')}".lower()
        sure = not route.common or address.port == OLLAMA_PORT or provider in client or "litellm" in client
        # The store reads back only what fits the record.
        return ModelRequest(route.reader, msgspec.convert(msgspec.to_builtins(call), Call), sure)
    return None

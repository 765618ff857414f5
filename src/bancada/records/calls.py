"""A call: one request to a model, and its reply."""

from __future__ import annotations

from typing import Any, Literal

from msgspec import Struct

from bancada.records.marks import Safe

Stop = Literal["complete", "cut_off", "refused", "tool", "unusable"]


class Usage(Struct, frozen=True, omit_defaults=True):
    """Token counts, None where unknown. `input_tokens` includes the cached ones."""

    input_tokens: int | None = None
    output_tokens: int | None = None
    cache_read_tokens: int | None = None
    cache_write_tokens: int | None = None
    # Of the tokens written to the cache, those kept for an hour, which cost more.
    cache_write_1h_tokens: int | None = None
    web_searches: int | None = None
    # The service tier that the reply names, where it is not the standard one: "priority", "flex" or "fast".
    tier: Safe | None = None


class ToolCall(Struct, frozen=True):
    """A tool that the model asked for. `arguments` stays text when it was not JSON."""

    name: str
    arguments: Any


class ToolResult(Struct, frozen=True, omit_defaults=True):
    """What came of a tool that the provider ran itself. `position` is the call's place in `Call.tool_calls`."""

    position: int
    output: Any = None
    error: str | None = None


class Call(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """One request to a model and its reply. It never holds headers, keys or a file's bytes."""

    provider: Safe
    model: Safe
    answered_by: Safe | None = None
    # The address that was called, without credentials or query. It decides whose prices apply.
    server: str | None = None
    # False for an embedding or a reranking.
    generates: bool = True
    # Known only from a span of the user's tracer, and not from the request itself.
    from_span: bool = False
    instructions: str | None = None
    messages: list[dict[str, Any]] = []
    tools: list[Any] = []
    params: dict[str, Any] = {}
    text: str | None = None
    tool_calls: list[ToolCall] = []
    # The provider's id for each of `tool_calls`, by which a later request gives its result.
    tool_ids: list[Safe] = []
    tool_results: list[ToolResult] = []
    stop: Stop | None = None
    stop_reason: Safe | None = None
    usage: Usage = Usage()
    seconds: float | None = None
    cost: float | None = None
    error: str | None = None
    # Set with `error`: "request" is the caller's own mistake, "provider" may pass, "fatal" will repeat.
    fault: Literal["request", "provider", "fatal"] | None = None

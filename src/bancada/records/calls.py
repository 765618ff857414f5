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


class ToolCall(Struct, frozen=True):
    """A tool that the model asked for. `arguments` stays text when it was not JSON."""

    name: str
    arguments: Any


class Call(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """One request to a model and its reply. It never holds headers, keys or a file's bytes."""

    provider: Safe
    model: Safe
    answered_by: Safe | None = None
    instructions: str | None = None
    messages: list[dict[str, Any]] = []
    tools: list[Any] = []
    params: dict[str, Any] = {}
    text: str | None = None
    tool_calls: list[ToolCall] = []
    stop: Stop | None = None
    stop_reason: Safe | None = None
    usage: Usage = Usage()
    seconds: float | None = None
    cost: float | None = None
    error: str | None = None
    # Set with `error`: "request" is the caller's own mistake, "provider" may pass, "fatal" will repeat.
    fault: Literal["request", "provider", "fatal"] | None = None

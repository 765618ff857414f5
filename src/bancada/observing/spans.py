"""Reads the OpenTelemetry and OpenInference spans that a trial's own code emits. The spans are never changed."""

from __future__ import annotations

import re
import sys
from collections.abc import Mapping
from typing import Any

import msgspec
from msgspec.structs import replace

from bancada.models.apis import chat
from bancada.models.calls import asked, failed, tool_fields
from bancada.models.chat_view import read_messages, read_reply
from bancada.models.faults import Fault, model_fault
from bancada.models.span_messages import from_json, listed, span_messages
from bancada.models.trial_context import TrialContext
from bancada.observing.steps import SeenSpan, documents
from bancada.records.calls import Call, Stop, Usage
from bancada.records.steps import Step
from bancada.values import to_jsonable

Attributes = Mapping[str, Any]

_KINDS = {
    **dict.fromkeys(("chat", "generate_content", "text_completion", "LLM"), "model"),
    **dict.fromkeys(("embeddings", "EMBEDDING"), "embedding"),
    **dict.fromkeys(("execute_tool", "TOOL"), "tool"),
    **dict.fromkeys(("retrieval", "RETRIEVER"), "retrieval"),
    **dict.fromkeys(("invoke_agent", "AGENT"), "agent"),
}
_PROVIDERS = {"aws.bedrock": "bedrock", "aws": "bedrock", "gcp.gemini": "google", "gcp.vertex_ai": "google"}
_OBSERVED_PROVIDERS = (
    *("openai", "anthropic", "azure", "bedrock", "cohere", "ollama"),
    *("deepseek", "fireworks", "groq", "mistral", "openrouter", "together"),
)
_INSTRUMENTED_LIBRARY = re.compile(r"instrumentation|litellm|pydantic-ai")
_STATUS_IN_ERROR = re.compile(r"(?:^|HTTP |code\W+|Error: )([45]\d\d)\b", re.I)
_PASSING_ERROR = re.compile(r"time[d ]*out|deadline|connect|rate.?limit|throttl|overload|unavailable|exhausted", re.I)


def read_span(trial: TrialContext, span: Any, calls_before: int) -> None:
    """Note in the trial what a span that has just ended says.

    Args:
        calls_before: How many calls the trial had when the span began.
    """
    attributes = span.attributes or {}
    named = (attributes.get("openinference.span.kind"), attributes.get("gen_ai.operation.name"))
    kind = next((_KINDS[name] for name in named if name in _KINDS), None)
    if kind is None and "gen_ai.tool.name" in attributes:
        kind = "tool"
    if kind in ("model", "embedding"):
        call = _call(span, to_jsonable(attributes), generates=kind == "model")
        # A framework's span may hold that of the SDK under it.
        holds_one = any(inner.parent == span.context.span_id and inner.is_call for inner in trial.spans[-8:])
        if not holds_one and _is_new(call, span, trial.calls, calls_before):
            trial.record(call)
            trial.spans.append(SeenSpan(None, parent=span.parent and span.parent.span_id, is_call=True))
    elif kind is not None:
        step = _step(kind, span, to_jsonable(attributes))
        call_id = _first(attributes, "gen_ai.tool.call.id", "tool.id", "tool_call.id") or ""
        shows_tools = kind != "retrieval" and not _is_sampled(span)
        seen = SeenSpan(step, str(call_id), calls_before, shows_tools, span.parent and span.parent.span_id)
        if not _wraps(seen, span.context.span_id, trial.spans):
            trial.spans.append(seen)


def _is_sampled(span: Any) -> bool:
    """Whether its tracer keeps only a share of the traces, so that a missing span proves nothing."""
    sampler = getattr(span, "_sampler", None)
    return sampler is not None and re.search(r"Ratio\w*\{0\.", sampler.get_description()) is not None


def _wraps(outer: SeenSpan, span_id: int, earlier: list[SeenSpan]) -> bool:
    """Two instrumentors may each put a span around one tool."""
    return outer.step is not None and any(
        inner.parent == span_id and inner.step and inner.step.name == outer.step.name for inner in earlier[-8:]
    )


def _step(kind: str, span: Any, attributes: Attributes) -> Step | None:
    error, seconds = _error(span), _seconds(span)
    if kind == "retrieval":
        query = _first(attributes, "gen_ai.retrieval.query.text", "input.value")
        found = [_with_text(item) for item in listed(attributes, "gen_ai.retrieval.documents", "retrieval.documents")]
        return Step("retrieval", span.name, query, documents(found), error, seconds)
    name = _first(attributes, "gen_ai.tool.name", "tool.name")
    # The model asked for a hand-off under another name, and that call is already a step.
    if kind == "agent" or (name is None and span.name.startswith("handoff")):
        return None
    arguments = from_json(_first(attributes, "gen_ai.tool.call.arguments", "tool_arguments", "input.value"))
    result = _first(attributes, "gen_ai.tool.call.result", "tool_response", "output.value")
    for message in read_messages([from_json(result)]):
        # LangChain gives the whole message that carries the result.
        if message.result:
            result, error = message.result.output, error or message.result.error
    return Step("tool", str(name or span.name), arguments, result, error, seconds)


def _with_text(document: Any) -> Any:
    """OpenTelemetry's documents have ids and scores, and no text."""
    if not isinstance(document, dict):
        return document
    return {"content": "", **document, "metadata": from_json(document.get("metadata"))}


def _call(span: Any, attributes: Attributes, *, generates: bool) -> Call:
    sent, answer = span_messages(attributes)
    provider = str(_first(attributes, "gen_ai.provider.name", "gen_ai.system", "llm.provider", "llm.system") or "")
    model = _first(attributes, "gen_ai.request.model", "llm.model_name", "embedding.model_name") or span.name
    messages = [_system_as_text(message) for message in sent if isinstance(message, dict)]
    tools = [from_json(tool) for tool in listed(attributes, "gen_ai.tool.definitions", "llm.tools")]
    call = asked(chat, _PROVIDERS.get(provider, provider), {"model": model, "messages": messages, "tools": tools})
    reply = read_reply(answer[0]) if answer else []
    usage = Usage(
        _first(attributes, "gen_ai.usage.input_tokens", "gen_ai.usage.prompt_tokens", "llm.token_count.prompt"),
        _first(attributes, "gen_ai.usage.output_tokens", "gen_ai.usage.completion_tokens", "llm.token_count.completion")
        if generates
        else 0,
        _first(attributes, "gen_ai.usage.cache_read.input_tokens", "llm.token_count.prompt_details.cache_read"),
        _first(attributes, "gen_ai.usage.cache_creation.input_tokens", "llm.token_count.prompt_details.cache_write"),
    )
    call = replace(
        call,
        answered_by=attributes.get("gen_ai.response.model"),
        generates=generates,
        from_span=True,
        usage=usage,
        seconds=_seconds(span),
    )
    if error := _error(span):
        call = failed(call, _fault(str(attributes.get("error.type", "")), error))
    elif answer:
        text = "".join(message.text for message in reply if message.role == "assistant")
        reasons = attributes.get("gen_ai.response.finish_reasons") or ()
        stop: Stop = "cut_off" if "length" in reasons or "max_tokens" in reasons else "complete"
        call = replace(call, **{"text": text, "stop": stop} | tool_fields(reply, stop))
    return msgspec.convert(msgspec.to_builtins(call), Call, strict=False)


def _fault(error_type: str, error: str) -> Fault:
    """A span has only the words of its error."""
    if status := _STATUS_IN_ERROR.search(error_type) or _STATUS_IN_ERROR.search(error):
        return model_fault(int(status[1]), {}, error)
    return Fault("provider" if _PASSING_ERROR.search(f"{error_type} {error}") else "request", error)


def _system_as_text(message: dict[str, Any]) -> dict[str, Any]:
    if message.get("role") != "system":
        return message
    return {"role": "system", "content": "".join(read.text for read in read_messages([message]))}


def _is_new(call: Call, span: Any, calls: list[Call], calls_before: int) -> bool:
    """Whether a model's span shows a call that nothing else did."""
    if any(not other.from_span for other in calls[calls_before:]):
        return False
    # Some libraries make the span only once the call is over.
    if any(not other.from_span and _same_model(other, call) for other in calls):
        return False
    if not call.generates:
        return call.usage.input_tokens is not None
    # A library that sent no request answered from its cache.
    library = getattr(span.instrumentation_scope, "name", "")
    return not (_is_always_observed(call.provider) and _INSTRUMENTED_LIBRARY.search(library))


def _is_always_observed(provider: str) -> bool:
    if provider.startswith(("google", "gemini", "vertex")):
        # Google's older clients speak gRPC.
        return "google.api_core.grpc_helpers" not in sys.modules
    return provider.removeprefix("amazon_").startswith(_OBSERVED_PROVIDERS)


def _same_model(one: Call, other: Call) -> bool:
    names = [{name.rpartition("/")[2] for name in (call.model, call.answered_by) if name} for call in (one, other)]
    return not names[0].isdisjoint(names[1])


def _error(span: Any) -> str | None:
    if span.status.status_code.name != "ERROR":
        return None
    return str(span.status.description or "failed").partition("\n")[0][:500]


def _seconds(span: Any) -> float:
    return round(float(span.end_time - span.start_time) / 1e9, 6)


def _first(attributes: Attributes, *names: str) -> Any:
    return next((attributes[name] for name in names if name in attributes), None)

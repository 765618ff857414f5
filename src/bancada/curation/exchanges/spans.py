"""Traces as OTLP, Tempo, Jaeger and the SDKs export them, with OpenTelemetry's or OpenInference's attributes."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from bancada.cases.columns import Row
from bancada.curation.exchanges.conversation import answer_in, objects_in, parsed, question
from bancada.models.span_messages import span_messages

_SPAN_LISTS = (
    *("batches", "resourceSpans", "resource_spans", "scopeSpans", "scope_spans"),
    *("instrumentationLibrarySpans", "instrumentation_library_spans", "spans"),
)
_SPAN_IDS = ("spanId", "spanID", "span_id", "traceId", "traceID", "trace_id", "context")
_NO_QUESTION = ("execute_tool", "embeddings", "create_agent", "retrieval")
_MESSAGE_EVENT = re.compile(r"gen_ai\.(user|assistant)\.message")

# A row with none of these keys holds no span.
MARKERS = frozenset({*_SPAN_LISTS, "attributes", "trace", "spanID"})


def holds_spans(row: Row) -> bool:
    """Whether the row is a span or holds some."""
    if isinstance(row.get("trace"), dict) and holds_spans(row["trace"]):
        return "input" not in row
    if any(isinstance(row.get(name), list) for name in _SPAN_LISTS):
        return True
    if not isinstance(row.get("attributes"), dict | list):
        return "spanID" in row and isinstance(row.get("tags"), list)
    return not row.keys().isdisjoint(_SPAN_IDS) or _is_model_call(_attributes(row))


def calls_in(row: Row) -> list[Row]:
    """A row for each call to a model among the spans."""
    return [_call(span, attributes) for span in _spans(row) if _is_model_call(attributes := _attributes(span))]


def _spans(holder: Row) -> Iterator[Row]:
    inner = [item for name in _SPAN_LISTS for item in objects_in(holder.get(name))]
    if isinstance(holder.get("trace"), dict):
        inner.append(holder["trace"])
    if not inner:
        yield holder
    for item in inner:
        yield from _spans(item)


def _attributes(holder: Row) -> Row:
    """A span's or an event's attributes as a plain mapping. Jaeger calls them tags and fields."""
    return _mapping(holder.get("attributes") or holder.get("tags") or holder.get("fields"))


def _mapping(given: Any) -> Row:
    if isinstance(given, dict):
        return given
    return {str(item.get("key")): _untyped(item.get("value")) for item in objects_in(given)}


def _untyped(value: Any) -> Any:
    """OTLP wraps each value in its type, as in `{"stringValue": "chat"}`."""
    if not isinstance(value, dict) or len(value) != 1:
        return value
    ((kind, inner),) = value.items()
    if kind == "kvlistValue" and isinstance(inner, dict):
        return _mapping(inner.get("values"))
    if kind == "arrayValue" and isinstance(inner, dict):
        return [_untyped(item) for item in objects_in(inner.get("values"))]
    return inner if kind.endswith("Value") else value


def _is_model_call(attributes: Row) -> bool:
    if kind := attributes.get("openinference.span.kind"):
        return bool(kind == "LLM")
    is_gen_ai = any(name.startswith("gen_ai.") for name in attributes)
    return is_gen_ai and attributes.get("gen_ai.operation.name") not in _NO_QUESTION


def _call(span: Row, attributes: Row) -> Row:
    """One generation of the GenAI conventions keeps the messages in the span's events."""
    asked_in_events: list[Row] = []
    answered_in_events: list[Row] = []
    for event in objects_in(span.get("events") or span.get("logs")):
        fields = _attributes(event)
        name = str(event.get("name") or fields.get("event"))
        body = _as_message(fields.get("gen_ai.event.content", fields))
        if role := _MESSAGE_EVENT.fullmatch(name):
            asked_in_events.append(body | {"role": role[1]})
        elif name == "gen_ai.choice":
            answered_in_events.append(_as_message(body.get("message", body)))
        else:
            attributes = fields | attributes
    asked, answered = span_messages(attributes)
    messages = asked or asked_in_events or _whole_prompt(attributes.get("gen_ai.prompt"))
    choices = answered or answered_in_events
    reply = choices[0] if choices else attributes.get("gen_ai.completion")
    model = attributes.get("gen_ai.request.model") or attributes.get("llm.model_name")
    return question(messages, answer_in(reply), model)


def _as_message(value: Any) -> Row:
    data = parsed(value)
    return data if isinstance(data, dict) else {"content": value}


def _whole_prompt(prompt: Any) -> Any:
    return objects_in(parsed(prompt)) or prompt

"""Reads the reply of `Http`'s service: a value at a path, in one JSON document or across the events of a stream."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import msgspec

from bancada.privacy.secrets import redact
from bancada.systems import data_stream
from bancada.values import as_text

# Where the streams of Chat Completions, Completions, Anthropic, Ollama's two routes and Gemini have their text.
TEXT_PATHS = (
    "choices.0.delta.content",
    "choices.0.text",
    "delta.text",
    "message.content",
    "response",
    "candidates.0.content.parts.*.text",
)
# In the streams of the Responses API and of Vercel's AI SDK, the `delta` of any other event is not the answer.
TEXT_EVENTS = ("response.output_text.delta", "text-delta")

UNNAMED = "message"
DONE = "[DONE]"
_WITHOUT_TEXT = {"ping", "heartbeat", "keepalive", "open", "start", "done", "end", "close"}
_JSON_LINES = re.compile(r"ndjson|jsonl|json-?lines|stream\+json")
_LINE_BREAK = re.compile(r"\r\n|\r|\n")
_FIELD = re.compile(r"(?:data|event|id|retry)?:|$")


class Event(NamedTuple):
    """One piece of a stream. `data` is a JSON object, or else text."""

    name: str
    data: Any


class NotThere(LookupError):
    """A path leads to no value. Its arguments are the key that is missing, and what is there instead."""


def value_at(path: str, data: Any) -> Any:
    """The value at `choices.0.text`, which can also be written `choices[0].text`. A `*` takes each item of a list."""
    return _follow(re.findall(r"[^.\[\]]+", path.removeprefix("$.")), data)


def _follow(keys: list[str], value: Any) -> Any:
    for position, key in enumerate(keys):
        if isinstance(value, dict) and key in value:
            value = value[key]
        elif isinstance(value, list) and key == "*":
            return [_follow(keys[position + 1 :], item) for item in value]
        elif isinstance(value, list) and re.fullmatch(r"-?\d+", key) and -len(value) <= int(key) < len(value):
            value = value[int(key)]
        else:
            raise NotThere(key, value)
    return value


def describe(value: Any) -> str:
    """What a message shows of a part of the reply."""
    if isinstance(value, dict) and value:
        value = f"the keys {', '.join(list(value)[:20])}"
    return redact(as_text(value))[:200]


def events_in(text: str, content_type: str) -> list[Event] | None:
    """The reply's events, or None if it is no stream. Many services label their streams as text or JSON."""
    if (parts := data_stream.parts_in(text)) is not None:
        return [Event(*part) for part in parts]
    if content_type == "text/event-stream":
        return _server_sent(text)
    if _JSON_LINES.search(content_type):
        return _json_lines(text)
    if text.startswith(("data:", "event:", "id:", "retry:", ":")) and all(map(_FIELD.match, _LINE_BREAK.split(text))):
        events = _server_sent(text)
        # One line such as "data: 12/03" is an answer in Portuguese.
        if len(events) > 1 or any(isinstance(event.data, dict) for event in events):
            return events
    if re.match(r"\{[^\n]*\}\s*\n\{", text):
        events = _json_lines(text)
        if all(isinstance(event.data, dict) for event in events[:-1]):
            return events
    return None


def _server_sent(text: str) -> list[Event]:
    found = []
    name = UNNAMED
    lines: list[str] = []
    for line in [*_LINE_BREAK.split(text), ""]:
        field, _, value = line.partition(":")
        if field == "event":
            name = value.strip() or UNNAMED
        elif field == "data":
            lines.append(value.removeprefix(" "))
        elif not line:
            if lines or name != UNNAMED:
                found.append((name, "\n".join(lines)))
            name, lines = UNNAMED, []
    return _decoded(found)


def _json_lines(text: str) -> list[Event]:
    return _decoded([(UNNAMED, line) for line in _LINE_BREAK.split(text) if line.strip()])


def _decoded(found: list[tuple[str, str]]) -> list[Event]:
    """A piece of plain text may look like a JSON number or string, so strings are decoded only if all are JSON."""
    events = [Event(name, _json_or_text(text, dict)) for name, text in found]
    texts = [event.data for event in events if _is_text(event)]
    if all(_json_or_text(text, str) != text for text in texts):
        return [Event(name, _json_or_text(data, str) if isinstance(data, str) else data) for name, data in events]
    return events


def _json_or_text(text: str, kind: type) -> Any:
    try:
        return msgspec.json.decode(text, type=kind)
    except (ValueError, RecursionError):
        return text


def _is_text(event: Event) -> bool:
    return isinstance(event.data, str) and event.data != DONE and event.name not in _WITHOUT_TEXT


def error_in(events: list[Event]) -> Event | None:
    """The event in which the service says that it failed. A tool's error, in an event of its own kind, is not one."""
    for event in events:
        fields = event.data if isinstance(event.data, dict) else {}
        kind = fields.get("type") or fields.get("event") or event.name
        if "error" in (event.name, kind) or kind == "response.failed":
            return event
        if kind == UNNAMED and (fields.get("error") or "error" in values_at("choices.0.finish_reason", [event])):
            return event
    return None


def ended_early(events: list[Event]) -> bool:
    """Whether the stream stops in the middle of an event, or is of a kind that marks its end and has not."""
    if events[1:] and isinstance(events[-2].data, dict) and _is_text(events[-1]) and events[-1].data.startswith("{"):
        return True
    if any(event.data == DONE or event.name in ("done", "end") for event in events):
        return False
    if data_stream.ended_early([event.name for event in events]):
        return True
    kinds = list(values_at("type", events))
    if "message_start" in kinds:
        return "message_stop" not in kinds
    if "response.created" in kinds:
        return "response.completed" not in kinds and "response.incomplete" not in kinds
    marks = [*values_at("choices.0.finish_reason", events), *values_at("done", events)]
    return bool(marks) and not any(marks)


def values_at(path: str, events: list[Event]) -> Iterator[Any]:
    """The value at the path in each event that has one. The path may start with an event's name."""
    for event in events:
        if event.data == DONE:
            continue
        for data in (event.data, {event.name: event.data}):
            try:
                value = value_at(path, data)
            except NotThere:
                continue
            yield value
            break


def streamed_output(path: str | None, events: list[Event]) -> Any:
    """The answer that the events add up to. It raises `NotThere` if they do not show where it is."""
    if path is None:
        return _joined(_text_pieces(events))
    found = _pieces_at(path, events)
    values = [value for value in found if value is not None]
    if found and all(isinstance(value, str) for value in values):
        return _joined(values)
    # Only text can be joined. The last of several objects may be just the last piece of the answer.
    if values and all(value == values[0] for value in values):
        return values[0]
    raise NotThere(path, _sample(events))


def _pieces_at(path: str, events: list[Event]) -> list[Any]:
    values = list(values_at(path, events))
    if "*" in path and all(isinstance(value, list) for value in values):
        return list(itertools.chain.from_iterable(values))
    return values


def _text_pieces(events: list[Event]) -> list[str]:
    typed = [event for event in events if isinstance(event.data, dict) and event.data.get("type") in TEXT_EVENTS]
    places = [("delta", typed), *((path, [Event("", event.data) for event in events]) for path in TEXT_PATHS)]
    for path, among in places:
        if pieces := [value for value in _pieces_at(path, among) if isinstance(value, str)]:
            return pieces
    content = [event for event in events if event.data != DONE and event.name not in _WITHOUT_TEXT]
    if len({event.name for event in content}) == 1 and all(map(_is_text, content)):
        return [event.data for event in content]
    raise NotThere("", _sample(events))


def _joined(pieces: list[str]) -> str:
    """Some services send the whole text so far each time, and some send it once more at the end."""
    pieces = [piece for piece in pieces if piece]
    if len(pieces) > 2:
        growing = pieces[0] != pieces[1] and all(new.startswith(old) for old, new in itertools.pairwise(pieces))
        if growing or pieces[-1] == "".join(pieces[:-1]):
            return pieces[-1]
    return "".join(pieces)


def _sample(events: list[Event]) -> str:
    """The first event of each name."""
    firsts: dict[str, Any] = {}
    for name, data in events:
        firsts.setdefault(name, data)
    return "; ".join(f"{name}: {as_text(data)[:100]}" for name, data in firsts.items()) or "no events"

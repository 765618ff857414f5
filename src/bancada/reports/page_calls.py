"""A trial's steps and model calls, as the pages show them.

Each call of a conversation sends the whole history again. Here a text is kept once in its case, a call holds only what
it adds to an earlier one, and a prompt is kept once in the page, so that a page grows as the turns do.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import msgspec

from bancada.models.chat_view import read_messages
from bancada.records.calls import Call
from bancada.records.steps import Step
from bancada.reports.transcript import documents_of, is_chat
from bancada.values import as_text, to_jsonable

Data = dict[str, Any]
Turn = tuple[str, str]

# Bytes of prompts, examples and tools that are remembered, so that each is written once and not once a call.
SHARED_BYTES = 8_000_000
# How many calls back to look for the one that a call goes on from. Agents that take turns each have their own history.
CALLS_BACK = 8

_encode = msgspec.json.Encoder().encode


class SharedParts:
    """What many cases of a page repeat: prompts, examples, tools and retrieved documents."""

    def __init__(self) -> None:
        self._numbers: dict[bytes, int] = {}
        self._size = 0

    def number(self, part: Any) -> Any:
        """The part's place in `parts` or, once that is full, the part itself."""
        encoded = _encode(part)
        if encoded not in self._numbers:
            if self._size + len(encoded) > SHARED_BYTES:
                return part
            self._size += len(encoded)
            self._numbers[encoded] = len(self._numbers)
        return self._numbers[encoded]

    @property
    def parts(self) -> list[msgspec.Raw]:
        return list(map(msgspec.Raw, self._numbers))


class CaseTexts:
    """The texts of one case's steps and calls.

    Args:
        parts: Where to keep what other cases repeat. Without it, such parts are written in place.
    """

    def __init__(self, parts: SharedParts | None) -> None:
        self._parts = parts
        self.places: dict[str, int] = {}

    def own(self, value: Any) -> int:
        """The place of the value's text among the case's."""
        return self.places.setdefault(text_of(value) or "", len(self.places))

    def shared(self, part: Any) -> Any:
        return part if self._parts is None else self._parts.number(part)


def text_of(value: Any, limit: int | None = None) -> str | None:
    """Text as it is, and other JSON data indented."""
    if value is not None and not isinstance(value, str):
        value = msgspec.json.format(msgspec.json.encode(to_jsonable(value)), indent=2).decode()
    return None if value is None else value[:limit]


def present(**parts: Any) -> Data:
    """Those of the parts that hold something."""
    return {name: part for name, part in parts.items() if part}


def turns_of(value: Any) -> list[Turn] | None:
    """The roles and texts of an input that is a conversation."""
    return [_turn(message) for message in value] if is_chat(value) else None


def _turn(message: dict[str, Any]) -> Turn:
    """One message in any provider's format. It may hold several tools' results."""
    # Nearly every message is this plain, and a page may hold hundreds of thousands.
    if len(message) == 2 and isinstance(message.get("role"), str) and isinstance(message.get("content"), str):
        return message["role"], message["content"]
    parts = read_messages([message])
    lines = []
    for part in parts:
        lines += [part.text, *map(as_text, part.media)]
        lines += [f"{use.name} {as_text(use.arguments)}" for use in part.tool_calls]
    if not any(lines):
        return str(message.get("role") or message.get("type") or ""), as_text(message)
    return parts[0].role, "\n".join(filter(None, lines))


def step_data(place: int, step: Step, texts: CaseTexts) -> Data:
    """One step. `place` is its place among all of the trial's, by which graders name it."""
    data: Data = {"kind": step.kind, "place": place}
    if step.input is not None:
        data["input"] = texts.own(as_text(step.input))
    if step.kind == "retrieval" and step.output is not None:
        data["documents"] = [(name, texts.shared(text)) for name, text in documents_of(step)]
    elif step.output is not None:
        data["output"] = texts.own(step.output)
    return data | present(name=step.name, error=step.error, seconds=step.seconds and round(step.seconds, 4))


def calls_data(calls: Sequence[Call], texts: CaseTexts) -> list[Data]:
    """Each call, with the messages that it adds to the first `kept` of the call numbered `after`."""
    found = []
    for place, call in enumerate(calls):
        earlier = range(max(0, place - CALLS_BACK), place)
        kept, after = max(((_in_common(calls[each], call), each) for each in earlier), default=(0, 0))
        turns = [_turn(message) for message in call.messages[kept:]]
        data = _call(call, texts)
        if kept:
            data |= {"after": after, "kept": kept}
        elif place == 0 and len(turns) > 1:
            # All but the last turn are, as a rule, the prompt's examples.
            data["examples"], turns = texts.shared(turns[:-1]), turns[-1:]
        data["turns"] = [(role, texts.own(text)) for role, text in turns]
        found.append(data)
    return found


def _in_common(one: Call, other: Call) -> int:
    """How many messages the two calls start with alike."""
    for place, (mine, theirs) in enumerate(zip(one.messages, other.messages, strict=False)):
        if mine is not theirs and mine != theirs:
            return place
    return min(len(one.messages), len(other.messages))


def _call(call: Call, texts: CaseTexts) -> Data:
    data: Data = {
        "model": call.answered_by or call.model,
        "tokens": [call.usage.input_tokens, call.usage.output_tokens],
        "cost": call.cost,
    }
    for name, part in (("system", call.instructions), ("tools", call.tools), ("params", call.params)):
        if part:
            data[name] = texts.shared(text_of(part))
    if call.text:
        data["reply"] = texts.own(call.text)
    return data | present(
        seconds=call.seconds and round(call.seconds, 4),
        tool_calls=[(asked.name, texts.own(as_text(asked.arguments))) for asked in call.tool_calls],
        stop=call.stop_reason or call.stop,
        error=call.error,
    )

"""Values made short enough for a reason, which has one terminal line. The words are in `messages/*/grades.json`."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

from bancada.messages import Message, say
from bancada.values import as_text

# Users' text, or words that have a wording in every language.
Words = str | Message

# What pasting from a page or saving on Windows leaves in a cell, and no one sees.
_UNSEEN = re.compile("[\r\t\u00a0\u00ad\u200b-\u200f\u202f\u2060\ufeff]")


def shown(value: Any, width: int = 60) -> Words:
    """A value as a parameter of a message."""
    text = as_text(value).strip()[: width + 1].replace("\n", "\\n")
    if len(text) > width:
        return text[: width - 1] + "…"
    return text or say("grades.nothing")


def brief(value: Any, width: int = 60) -> str:
    """A value for a text in English."""
    return str(shown(value, width))


def differs(expected: Any, got: Any) -> Message:
    """Both values, from just before where they part if a long start is the same."""
    left, right = as_text(expected).strip(), as_text(got).strip()
    shared = next((i for i, (a, b) in enumerate(zip(left, right, strict=False)) if a != b), min(len(left), len(right)))
    if shared > 40:
        left, right = "…" + left[shared - 15 :], "…" + right[shared - 15 :]
    if left != right and _looks(left) == _looks(right):
        left, right = (_UNSEEN.sub(lambda match: ascii(match[0])[1:-1], side) for side in (left, right))
    return say("grades.differs", expected=shown(left), got=shown(right))


def _looks(text: str) -> str:
    return _UNSEEN.sub("", text).replace(" ", "")


def wrong_container(wanted_a_list: bool, got: Any) -> Message:
    if wanted_a_list:
        return say("grades.not_a_list", got=shown(got))
    return say("grades.not_an_object", got=shown(got))


def at(place: Words, problem: Words) -> Message:
    return say("grades.at", place=place, problem=problem)


def some(items: Sequence[Words], limit: int = 3) -> list[Words]:
    """The first few and how many more, as a parameter that is joined by commas."""
    rest = len(items) - limit
    return [*items[:limit], say("grades.more", count=rest)] if rest > 0 else list(items)


def several(items: Sequence[Words], limit: int = 3) -> Message:
    """Like `some`, joined by semicolons, for items that may hold commas. There is at least one."""
    *others, joined = some(items, limit)
    for item in reversed(others):
        joined = say("grades.both", first=item, second=joined)
    return joined if isinstance(joined, Message) else say("grades.text", text=joined)

"""What a conversion has to tell: the parts that it left out, and the differences that remain."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Mapping
from typing import Any

from bancada.errors import InputError
from bancada.messages import Message, say

MOST_PLACES = 12


class Unsupported(InputError):
    """A part of the config that cannot be carried over. Its message is a clause that names the part."""


class Listing:
    """Messages, each with the places in the config that it is about."""

    def __init__(self) -> None:
        self._entries: dict[str, tuple[Message, dict[str, None]]] = {}

    def __bool__(self) -> bool:
        return bool(self._entries)

    def add(self, place: str, said: Message) -> None:
        self._entries.setdefault(str(said), (said, {}))[1][place] = None

    def lines(self) -> list[Message]:
        lines = []
        for said, places in self._entries.values():
            shown: list[Any] = list(places)[:MOST_PLACES]
            if len(places) > MOST_PLACES:
                shown.append(say("promptfoo.more_places", count=len(places) - MOST_PLACES))
            lines.append(say("promptfoo.at", places=shown, said=said))
        return lines


class Findings:
    """`losses` would change a verdict, and stop the conversion unless the user accepts them. `notes` do not stop it."""

    def __init__(self) -> None:
        self.losses = Listing()
        self.notes = Listing()

    def lose(self, place: str, what: Message, error: InputError) -> None:
        """Record that `what` is left out, for the reason that `error` gives."""
        self.losses.add(place, say("promptfoo.left_out", why=error.args[0], what=what))

    @contextlib.contextmanager
    def leaving_out(self, place: str, what: Message) -> Iterator[None]:
        """An `Unsupported` ends the block, and is recorded."""
        try:
            yield
        except Unsupported as error:
            self.lose(place, what, error)


def refuse_others(settings: Mapping[str, Any], known: set[str], prefix: str = "") -> None:
    """Raise `Unsupported` for the settings that are given and are not known."""
    others = [f'"{prefix}{key}"' for key, value in settings.items() if key not in known and value not in (None, "", [])]
    if others:
        raise Unsupported(say("promptfoo.no_such_setting", names=others))


def mapping_in(holder: Mapping[str, Any], key: str) -> dict[str, Any]:
    """The mapping under a key that may be missing."""
    value = holder.get(key) or {}
    if not isinstance(value, dict):
        raise Unsupported(say("promptfoo.wrong_shape", name=key))
    return value


def as_list(value: Any) -> list[Any]:
    """promptfoo takes one item wherever it takes a list."""
    if value is None:
        return []
    return value if isinstance(value, list) else [value]

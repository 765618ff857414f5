"""What the review queues share: batches of items, and what the app remembers of a review while it is up."""

from __future__ import annotations

import secrets
from collections.abc import Callable, Iterable, Sequence

from bancada.curation.undo import Undo
from bancada.errors import InputError
from bancada.messages import say
from bancada.reports.page_data import Data
from bancada.web.request import ApiRequest

# Items sent to the page at a time.
BATCH = 200
UNDOS_KEPT = 500

# An item's key, and what makes its data.
Item = tuple[str, Callable[[], Data]]


def next_batch(items: Iterable[Item], asked: ApiRequest) -> Data:
    """The first items that the page lacks. `passed_over` counts those that it has, and that still wait."""
    listed, passed_over = set(asked.listed), 0
    batch: list[Data] = []
    for key, make in items:
        if key in listed:
            passed_over += 1
        elif len(batch) < BATCH:
            batch.append(make() | {"key": key})
        else:
            return {"items": batch, "more": True, "passed_over": passed_over}
    return {"items": batch, "more": False, "passed_over": passed_over}


class ReviewMemory:
    """One eval's undo steps, and the number key of each of its labels."""

    def __init__(self) -> None:
        self._undos: dict[str, Undo] = {}
        self._labels: dict[str, None] = {}

    def token_for(self, undo: Undo) -> str:
        """Keep an undo, and give the token that the page asks for it by."""
        token = secrets.token_hex(8)
        self._undos[token] = undo
        if len(self._undos) > UNDOS_KEPT:
            del self._undos[next(iter(self._undos))]
        return token

    def undo(self, token: str) -> None:
        """Take a change back. If that fails, it can be tried again."""
        if token not in self._undos:
            raise InputError(say("app.too_late_to_undo"))
        self._undos[token].apply()

    def in_key_order(self, labels: Sequence[str]) -> list[str | None]:
        """Each label at the place that it first had. A new one comes last, and one that is gone leaves a gap."""
        self._labels |= dict.fromkeys(labels)
        present = set(labels)
        return [label if label in present else None for label in self._labels]

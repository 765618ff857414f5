"""Taking back what one action did to the files."""

from __future__ import annotations

import hashlib
from collections.abc import Callable


class Undo:
    """Pass one to the functions that change files, and keep it. Each adds the step that takes its change back.

    A file that nothing has touched since gets its very bytes back. In any other, only that action's rows go back.
    """

    def __init__(self) -> None:
        self._steps: list[Callable[[], None]] = []

    def __bool__(self) -> bool:
        """Whether there is anything to take back."""
        return bool(self._steps)

    def add(self, step: Callable[[], None]) -> None:
        """Remember how to take back one more change."""
        self._steps.append(step)

    def apply(self) -> None:
        """Take the changes back, the last first. A step that raises stays, with those before it, for another try."""
        while self._steps:
            self._steps[-1]()
            self._steps.pop()


class EarlierBytes:
    """A file's bytes before a change, kept as the stretch that differs, so that many of them take little memory."""

    def __init__(self, before: bytes, after: bytes) -> None:
        self._after = hashlib.sha256(after).digest()
        self._head = _shared_start(before, after)
        self._tail = _shared_start(before[self._head :][::-1], after[self._head :][::-1])
        self._middle = before[self._head : len(before) - self._tail]

    def restored(self, now: bytes) -> bytes | None:
        """The earlier bytes, or None if the file is no longer as the change left it."""
        if hashlib.sha256(now).digest() != self._after:
            return None
        return now[: self._head] + self._middle + now[len(now) - self._tail :]


def _shared_start(one: bytes, other: bytes) -> int:
    """How many bytes both start with. Whole blocks are compared first, which is far quicker."""
    at, block = 0, 4096
    while at + block <= len(one) and one[at : at + block] == other[at : at + block]:
        at += block
    shortest = min(len(one), len(other))
    while at < shortest and one[at] == other[at]:
        at += 1
    return at

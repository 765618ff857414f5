"""The trial that the running code belongs to: where its model calls are noted, and its clock."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Iterator
from contextvars import ContextVar

from bancada.records import Call


class Scope:
    """Set by the engine around one trial. The clock starts again for grading, which has a time-out of its own."""

    __slots__ = ("_waits", "_waits_since", "abandoned", "calls", "grading", "judge_calls", "started", "timeout")

    def __init__(self, timeout: float) -> None:
        self.timeout = timeout
        self.started = time.monotonic()
        self.calls: list[Call] = []
        self.judge_calls: list[Call] = []
        self.grading = False
        # The engine has stopped waiting for this trial: long work should stop too.
        self.abandoned = False
        self._waits = 0
        self._waits_since = 0.0

    def record(self, call: Call) -> None:
        (self.judge_calls if self.grading else self.calls).append(call)

    def start_grading(self) -> None:
        self.started = time.monotonic()
        self.grading = True

    def elapsed(self) -> float:
        return (self._waits_since if self._waits else time.monotonic()) - self.started

    def remaining(self) -> float:
        return self.timeout - self.elapsed()

    @contextlib.contextmanager
    def waiting(self) -> Iterator[None]:
        """Stop the clock while the trial waits for its turn, which is not the system being slow."""
        if not self._waits:
            self._waits_since = time.monotonic()
        self._waits += 1
        try:
            yield
        finally:
            if self._waits == 1:
                self.started += time.monotonic() - self._waits_since
            self._waits -= 1


current: ContextVar[Scope | None] = ContextVar("bancada_trial", default=None)

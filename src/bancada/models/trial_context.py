"""The trial that the running code belongs to: where its model calls are noted, and its clock."""

from __future__ import annotations

import contextlib
import threading
import time
from collections.abc import Callable, Iterator
from contextvars import ContextVar

from bancada.records.calls import Call

# A reply may end in one thread while another reads the trial's calls. Collecting a stream can end it at any moment.
_updating = threading.RLock()


class TrialContext:
    """Set by the engine around one trial. The clock starts again for grading, which has a time-out of its own."""

    __slots__ = (
        "_calls", "_open", "_waits", "_waits_since", "abandoned", "grading", "judge_calls", "started", "timeout"
    )  # fmt: skip

    def __init__(self, timeout: float) -> None:
        self.timeout = timeout
        self.started = time.monotonic()
        self._calls: list[Call] = []
        self._open: list[Callable[[], None]] = []
        self.judge_calls: list[Call] = []
        self.grading = False
        # The engine has stopped waiting for this trial: long work should stop too.
        self.abandoned = False
        self._waits = 0
        self._waits_since = 0.0

    @property
    def calls(self) -> list[Call]:
        """The system's calls in the order they were sent, with as much of each reply as has been read."""
        if self._open:
            for refresh in list(self._open):
                refresh()
        return self._calls

    def record(self, call: Call) -> None:
        (self.judge_calls if self.grading else self._calls).append(call)

    def begin(self, call: Call, so_far: Callable[[], Call]) -> Callable[[Call], None]:
        """Record a call whose reply is still to come, and return the function that records its end."""
        calls = self.judge_calls if self.grading else self._calls
        calls.append(call)

        def put(newer: Call) -> None:
            nonlocal call
            for index in reversed(range(len(calls))):
                if calls[index] is call:
                    calls[index] = call = newer
                    return

        def refresh() -> None:
            with _updating:
                if refresh in self._open:
                    put(so_far())

        def settle(final: Call) -> None:
            with _updating:
                self._open.remove(refresh)
                put(final)

        self._open.append(refresh)
        return settle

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


current: ContextVar[TrialContext | None] = ContextVar("bancada_trial", default=None)

"""The trial that the running code belongs to: where what it does is noted, and its clock."""

from __future__ import annotations

import contextlib
import os
import threading
import time
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from typing import Any

import msgspec

from bancada.errors import Crashed
from bancada.records.calls import Call
from bancada.records.trials import Ended, Turn

MAX_STEPS = 5000
TOO_MANY_STEPS = f"The trial took more than {MAX_STEPS:,} steps, so it was ended. The system may be in a loop."

# A reply may end in one thread while another reads the trial's calls. Collecting a stream can end it at any moment.
_updating = threading.RLock()


class Clock:
    """A trial's time. The time-out starts again for each part of it: the state, each turn, and grading."""

    __slots__ = ("_aside", "_asides", "_asides_since", "_part", "_started", "_waits", "_waits_since", "abandoned")

    def __init__(self) -> None:
        self._started = time.monotonic()
        self._part = self._aside = self._asides_since = self._waits_since = 0.0
        self._waits = self._asides = 0
        self.abandoned = False

    def reset(self) -> None:
        self._started = time.monotonic()
        self._part = self._aside = 0.0

    def elapsed(self) -> float:
        return (self._waits_since if self._waits else time.monotonic()) - self._started

    def restart_timeout(self) -> None:
        self._part = self.elapsed()

    def in_this_part(self) -> float:
        return self.elapsed() - self._part

    def of_the_system(self) -> float:
        """The time so far, less what belongs to the test."""
        return (self._asides_since if self._asides else self.elapsed()) - self._aside

    @contextlib.contextmanager
    def stopped(self) -> Iterator[None]:
        if not self._waits:
            self._waits_since = time.monotonic()
        self._waits += 1
        try:
            yield
        finally:
            if self._waits == 1:
                self._started += time.monotonic() - self._waits_since
            self._waits -= 1

    @contextlib.contextmanager
    def aside(self) -> Iterator[None]:
        if not self._asides:
            self._asides_since = self.elapsed()
        self._asides += 1
        try:
            yield
        finally:
            if self._asides == 1:
                self._aside += self.elapsed() - self._asides_since
            self._asides -= 1


class TrialContext:
    """Set by the engine around one trial. Inside `aside()`, `current` holds another one, with the same clock."""

    __slots__ = (
        "_calls", "_open", "_seen", "_session", "_tool_calls", "aside_calls", "clock", "earlier_calls", "ended",
        "grading", "judge_calls", "over", "part", "spans", "state", "timeout", "turns",
    )  # fmt: skip

    def __init__(self, timeout: float) -> None:
        self.timeout = timeout
        self.clock = Clock()
        self.aside_calls: list[Call] = []
        # How many of those were made by earlier attempts at this trial.
        self.earlier_calls = 0
        # Its record is made, though a thread or a task that it started may live on.
        self.over = False
        self._start()

    def _start(self) -> None:
        self._tool_calls = 0
        self._calls: list[Call] = []
        self._open: list[Callable[[], None]] = []
        self._seen: dict[bytes, Any] = {}
        self._session = ""
        self.judge_calls: list[Call] = []
        # What `observing` made of the system's spans. It is read once, when the system has answered.
        self.spans: list[Any] = []
        # A conversation's turns so far. It is empty for any other system.
        self.turns: list[Turn] = []
        self.ended: Ended | None = None
        # What the eval's `state` gave.
        self.state: Any = None
        # Names what the trial is waiting for, when that is the test and not the system.
        self.part = ""
        self.grading = False

    def start_again(self) -> None:
        """Begin another attempt, with a new session. The last one's calls were paid for, and are no part of it."""
        self.aside_calls += self.calls
        self.earlier_calls = len(self.aside_calls)
        self.clock.reset()
        self._start()

    @property
    def session(self) -> str:
        """An id that no other trial has. It is a UUID, which some services insist on."""
        if not self._session:
            import uuid

            # Not from `random`, which a system may seed.
            self._session = str(uuid.UUID(bytes=os.urandom(16), version=4))
        return self._session

    @property
    def abandoned(self) -> bool:
        """The engine has stopped waiting for this trial: long work should stop too."""
        return self.clock.abandoned

    @abandoned.setter
    def abandoned(self, value: bool) -> None:
        self.clock.abandoned = value

    @property
    def calls(self) -> list[Call]:
        """The system's calls in the order they were sent, with as much of each reply as has been read."""
        if self._open:
            for refresh in list(self._open):
                refresh()
        return self._calls

    @property
    def too_many_steps(self) -> bool:
        """From what can be counted while the trial runs. Its steps are counted again once they are known."""
        return len(self._calls) + self._tool_calls > MAX_STEPS

    def record(self, call: Call) -> None:
        self._note(call)

    def begin(self, call: Call, so_far: Callable[[], Call]) -> Callable[[Call], None]:
        """Record a call whose reply is still to come, and return the function that records its end.

        Past the limit of steps it raises `Crashed`, so that a system in a loop sends no more requests.
        """
        if self.too_many_steps:
            raise Crashed(TOO_MANY_STEPS)
        calls, still_open = self._note(call), self._open

        def put(newer: Call) -> None:
            nonlocal call
            for index in reversed(range(len(calls))):
                if calls[index] is call:
                    calls[index] = call = newer
                    return

        def refresh() -> None:
            with _updating:
                if refresh in still_open:
                    put(so_far())

        def settle(final: Call) -> None:
            with _updating:
                still_open.remove(refresh)
                if calls is self._calls:
                    self._tool_calls += len(final.tool_calls)
                put(final)

        still_open.append(refresh)
        return settle

    def _note(self, call: Call) -> list[Call]:
        calls = self.judge_calls if self.grading else self._calls
        if calls:
            # Each request repeats the history. With one object for each message, memory grows with the turns alone.
            for items in (call.messages, call.tools):
                items[:] = [self._seen.setdefault(msgspec.json.encode(item), item) for item in items]
        calls.append(call)
        return calls

    def start_grading(self) -> None:
        self.clock.restart_timeout()
        self.grading = True

    def remaining(self) -> float:
        return self.timeout - self.clock.in_this_part()

    def waiting(self) -> contextlib.AbstractContextManager[None]:
        """Stop the clock while the trial waits for its turn, which is not the system being slow."""
        return self.clock.stopped()

    @contextlib.contextmanager
    def part_of_the_test(self, name: str) -> Iterator[None]:
        """Time that is not the system's. It has a time-out of its own, whose message begins with `name`."""
        self.clock.restart_timeout()
        self.part = name
        try:
            with self.clock.aside():
                yield
        finally:
            if not self.abandoned:
                self.part = ""
                self.clock.restart_timeout()

    def for_the_test(self) -> TrialContext:
        """A context whose calls are this trial's `aside_calls`, and whose spans are dropped."""
        other = TrialContext(self.timeout)
        other.clock, other.state, other._session = self.clock, self.state, self.session
        other._open, other._seen = self._open, self._seen
        other._calls = other.aside_calls = self.aside_calls
        # A grader's calls are the test's already, and are counted with the judges'.
        other.grading, other.judge_calls = self.grading, self.judge_calls
        return other


current: ContextVar[TrialContext | None] = ContextVar("bancada_trial", default=None)


def session() -> str:
    """The running trial's session id. Outside a trial, as when a template is checked, it is a new id each time."""
    return (current.get() or TrialContext(0)).session


@contextlib.contextmanager
def aside() -> Iterator[None]:
    """Mark the model calls inside it as the test's own, like a simulated user's. Outside a trial it does nothing.

    They stay out of the system's steps, cost, time, version and context, and count toward `--max-cost`.
    """
    trial = current.get()
    if trial is None:
        yield
        return
    before = current.set(trial.for_the_test())
    try:
        with trial.clock.aside():
            yield
    finally:
        current.reset(before)

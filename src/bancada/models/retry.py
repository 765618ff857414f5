"""The one retry layer, for models and for `Http`."""

from __future__ import annotations

import asyncio
import contextlib
import random
from collections.abc import Awaitable, Callable, Iterator
from typing import TypeVar

from bancada.errors import Crashed, Halt, Unscored
from bancada.models import trial_context
from bancada.models.faults import Fault
from bancada.models.limiter import limiter_for

T = TypeVar("T")

TRIES = 5
# Being told to slow down is routine. It is a reason to give up mainly when nobody else is getting through either.
THROTTLED_TRIES, THROTTLED_TRIES_IN_VAIN = 30, 8
FIRST_DELAY, LONGEST_DELAY = 0.25, 8.0
# After this many requests in a row have run out of tries, the server is taken to be down.
DOWN_AFTER = 24
DEFAULT_TIMEOUT = 120.0

# Its own generator, so that retries do not disturb a system that seeded `random`.
_jitter = random.Random().uniform


def running_trial() -> trial_context.TrialContext:
    """The trial that a request belongs to. Outside a run, it is one with the default time-out."""
    return trial_context.current.get() or trial_context.TrialContext(DEFAULT_TIMEOUT)


@contextlib.contextmanager
def unobserved() -> Iterator[None]:
    """Send outside any trial, so that the hooks do not take Bancada's own request for one of the system's."""
    before = trial_context.current.set(None)
    try:
        yield
    finally:
        trial_context.current.reset(before)


class Retrier:
    """Makes requests to one server, through the limiter that they share and within the trial's time-out."""

    def __init__(self, server: str) -> None:
        self.server = server
        self._lost_in_a_row = 0

    async def run(self, attempt: Callable[[], Awaitable[T]]) -> T:
        """The first result of `attempt` that is not a `Fault` worth another try."""
        try:
            result = await self._run(attempt, running_trial())
        except Fault as fault:
            # A server that objects to the request is up.
            lost = fault.kind == "provider" and fault.status != 400
            self._lost_in_a_row = self._lost_in_a_row + 1 if lost else 0
            raise
        self._lost_in_a_row = 0
        return result

    def trial_error(self, who: str, fault: Fault, remedy: str = "") -> Exception:
        """What a fault that came out of `run` means for the trial."""
        message = f"{who}: {fault}"
        if remedy:
            message = f"{message.rstrip('.')}. {remedy}"
        if fault.kind == "request":
            return Crashed(message)
        if fault.kind == "fatal":
            return Halt(f"{message.rstrip('.')}.")
        if self._lost_in_a_row >= DOWN_AFTER:
            return Halt(
                f"{message.rstrip('.')}. {DOWN_AFTER} requests in a row failed, so the server seems to be down. "
                "When it is back, finish the run with --resume."
            )
        return Unscored(message)

    async def _run(self, attempt: Callable[[], Awaitable[T]], trial: trial_context.TrialContext) -> T:
        limiter = limiter_for(self.server)
        ticket, since = limiter.ticket(), asyncio.get_running_loop().time()
        faults = throttles = in_vain = 0
        served = limiter.last_served
        last: Fault | None = None
        while True:
            turn = limiter.take()
            if turn is None:
                with trial.waiting():
                    turn = await limiter.wait(ticket, since, trial.timeout)
            if turn is None:
                raise last or Fault("provider", "The server kept refusing requests for its rate limit.", status=429)
            try:
                result = await _within(trial, attempt)
            except Fault as fault:
                last = fault
            else:
                limiter.served()
                return result
            if last.retry and last.wait and last.wait >= (trial.timeout if last.throttled else trial.remaining()):
                message = f"{str(last).rstrip('.')}. It asks for a wait of {last.wait:.0f} s, past the time-out."
                raise Fault("provider", message, status=last.status)
            if last.retry and last.throttled:
                limiter.refused(turn, last.wait)
                throttles += 1
                in_vain = in_vain + 1 if served == limiter.last_served else 1
                served = limiter.last_served
                if throttles == THROTTLED_TRIES or in_vain == THROTTLED_TRIES_IN_VAIN:
                    raise last
                if last.wait is None or in_vain > 3:
                    with trial.waiting():
                        await asyncio.sleep(min(_backoff(in_vain), trial.timeout))
            else:
                faults += 1
                delay = _backoff(faults) if last.wait is None else last.wait
                if not last.retry or faults == TRIES or delay >= trial.remaining():
                    raise last
                await asyncio.sleep(delay)


def _backoff(failures: int) -> float:
    return min(FIRST_DELAY * 2.0 ** (failures - 1), LONGEST_DELAY) * _jitter(0.75, 1)


async def _within(trial: trial_context.TrialContext, attempt: Callable[[], Awaitable[T]]) -> T:
    if not trial.abandoned:
        try:
            async with asyncio.timeout(trial.remaining()):
                return await attempt()
        except TimeoutError:
            pass
    raise Fault("provider", f"Timed out after {trial.timeout:g} s.", retry=False)

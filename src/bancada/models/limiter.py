"""Finds how fast a server lets requests in, and keeps everyone who calls it to that pace.

Nothing waits until the server refuses a request. Then everyone pauses, and requests go in rounds from one pause to
the next: as many at once as the last round got through, then the others at a pace that climbs until the server
refuses again or the pace no longer matters.
"""

from __future__ import annotations

import asyncio
import heapq
import itertools
import math
import weakref

# With no Retry-After, a pause is this share of the time since a request last got through, within these bounds.
PAUSE_SHARE, SHORTEST_PAUSE, LONGEST_PAUSE = 0.15, 0.1, 10.0
# After a refusal, the pace falls to this share of what it was.
BACK_OFF = 0.75
# The pace doubles after this many pauses' worth of time, and is dropped after three times as long.
CLIMB = 3
# Queued requests give up on a server that has refused several rounds whole, for this many seconds.
PATIENCE = 30.0

_limiters: weakref.WeakKeyDictionary[asyncio.AbstractEventLoop, dict[str, Limiter]] = weakref.WeakKeyDictionary()


def limiter_for(server: str) -> Limiter:
    """The limiter that every system and judge on this loop shares for one server."""
    known = _limiters.setdefault(asyncio.get_running_loop(), {})
    if server not in known:
        known[server] = Limiter()
    return known[server]


def _now() -> float:
    return asyncio.get_running_loop().time()


class Limiter:
    def __init__(self) -> None:
        self.round = 0
        self._tickets = itertools.count()
        self._queue: list[tuple[int, asyncio.Future[int]]] = []
        self._timer: asyncio.TimerHandle | None = None
        self._resume: float | None = None
        self._pause = 0.0
        self._started = self._last_sent = self.last_served = _now()
        self._sent = self._refused = self._empty_rounds = 0
        self._burst = 0
        self._base_rate = self._refused_rate = math.inf

    def ticket(self) -> int:
        """A place in the queue. A request keeps it across tries, so that it is not refused time after time."""
        return next(self._tickets)

    def take(self) -> int | None:
        """The round to send in, if there is no need to wait."""
        return None if self._queue or self._delay() > 0 else self._send()

    async def wait(self, ticket: int, since: float, timeout: float) -> int | None:
        """Queue for a round to send in. None when the server has served nobody for too long after `since`."""
        turn: asyncio.Future[int] = asyncio.get_running_loop().create_future()
        heapq.heappush(self._queue, (ticket, turn))
        self._release()
        try:
            while not turn.done():
                patience = timeout if self._empty_rounds < 3 else min(timeout, PATIENCE)
                left = max(since, self.last_served) + patience - _now()
                if left <= 0:
                    return None
                await asyncio.wait([turn], timeout=min(left, PATIENCE / 10))
            return turn.result()
        finally:
            turn.cancel()

    def served(self) -> None:
        self.last_served = _now()

    def refused(self, sent_in: int, wait: float | None) -> None:
        """Pause everyone, for `wait` seconds if the server named them."""
        now = _now()
        if wait is None:
            if sent_in != self.round:
                return
            wait = min(max(PAUSE_SHARE * (now - self.last_served), SHORTEST_PAUSE), LONGEST_PAUSE)
        if sent_in == self.round:
            self._refused += 1
        if self._resume is None:
            self._refused_rate = self._rate(now)
            self._resume, self._pause = now, 0.0
        self._resume, self._pause = max(self._resume, now + wait), max(self._pause, wait)

    def _scale(self) -> float:
        """A refusal costs a pause, so the longer the pause, the more slowly the pace should climb to the next."""
        return min(max(self._pause, 0.25), 5.0)

    def _rate(self, now: float) -> float:
        age = (now - self._started) / (CLIMB * self._scale())
        return math.inf if age > 3 else self._base_rate * math.pow(2, age * age)

    def _start_round(self, now: float) -> None:
        through = self._sent - self._refused
        achieved = through / max(now - self._started, 0.001)
        # A refusal within the opening burst says nothing about the pace after it.
        share = BACK_OFF if self._sent > self._burst else 1.0
        kept = self._refused_rate * share if math.isfinite(self._refused_rate) else 0.0
        self._base_rate = max(achieved, kept, 5 / self._scale())
        self._burst = max(math.ceil(min(through, self._refused_rate * self._scale())), 1)
        self._empty_rounds = 0 if through > 0 else self._empty_rounds + 1
        self._started, self._resume = now, None
        self._sent = self._refused = 0
        self.round += 1

    def _delay(self) -> float:
        now = _now()
        if self._resume is not None:
            if now < self._resume:
                return self._resume - now
            self._start_round(now)
        return 0.0 if self._sent < self._burst else self._last_sent + 1 / self._rate(now) - now

    def _send(self) -> int:
        self._sent += 1
        self._last_sent = _now()
        return self.round

    def _release(self) -> None:
        if self._timer:
            self._timer.cancel()
            self._timer = None
        while self._queue:
            if self._queue[0][1].done():
                heapq.heappop(self._queue)
            elif (delay := self._delay()) > 0:
                self._timer = asyncio.get_running_loop().call_later(delay, self._release)
                return
            else:
                heapq.heappop(self._queue)[1].set_result(self._send())

"""The limiter against simulated servers, on a loop whose clock jumps ahead instead of waiting."""

import asyncio
import collections
import math
import random

import pytest

from bancada.models import retry, trial_context
from bancada.models.faults import Fault
from bancada.models.retry import Retrier


class JumpingLoop(asyncio.SelectorEventLoop):
    def __init__(self):
        super().__init__()
        self.now = 0.0
        self._selector.select = self.jump

    def jump(self, seconds):
        self.now += seconds + 1e-7
        return []

    def time(self):
        return self.now


def bucket(rate, size):
    state = {"tokens": size, "at": 0.0}

    def admit(now):
        state["tokens"], state["at"] = min(size, state["tokens"] + (now - state["at"]) * rate), now
        if state["tokens"] < 1:
            return (1 - state["tokens"]) / rate
        state["tokens"] -= 1

    return admit


def fixed_window(limit):
    counts = collections.Counter()

    def admit(now):
        counts[int(now)] += 1
        return 1 - now % 1 if counts[int(now)] > limit else None

    return admit


def sliding_window(limit):
    admitted = collections.deque(maxlen=limit)

    def admit(now):
        if len(admitted) == limit and now - admitted[0] < 1:
            return admitted[0] + 1 - now
        admitted.append(now)

    return admit


HINTS = {"whole seconds": math.ceil, "exact": float, "none": lambda wait: None}


def simulate(admit, hint=math.ceil, *, cases=500, concurrency=64, latency=0.1):
    """The seconds taken, the cases lost, and the times at which requests arrived."""
    arrivals, lost = [], []
    noise = random.Random(1)
    retry._jitter.__self__.seed(1)

    async def attempt():
        await asyncio.sleep(noise.uniform(0.001, 0.01))
        arrivals.append(loop.time())
        wait = admit(loop.time())
        await asyncio.sleep(latency if wait is None else 0.002)
        if wait is not None:
            raise Fault("provider", "HTTP 429", status=429, wait=hint(wait))

    async def work(queue):
        for _ in queue:
            trial_context.current.set(trial_context.TrialContext(120))
            try:
                # Each has a retrier of its own, as a system and a judge do. Only the server's name joins them.
                await Retrier("server").run(attempt)
            except Fault as fault:
                lost.append(fault)

    async def run():
        queue = iter(range(cases))
        await asyncio.gather(*(work(queue) for _ in range(concurrency)))

    with asyncio.Runner(loop_factory=JumpingLoop) as runner:
        loop = runner.get_loop()
        runner.run(run())
        return loop.time(), len(lost), arrivals


@pytest.mark.parametrize("latency", [0.005, 0.1, 1.0])
@pytest.mark.parametrize("hint", HINTS)
@pytest.mark.parametrize("server", [lambda: bucket(20, 20), lambda: fixed_window(20), lambda: sliding_window(20)])
def test_twenty_a_second_is_found_and_kept_to(server, hint, latency):
    seconds, lost, arrivals = simulate(server(), HINTS[hint], latency=latency)
    assert lost == 0
    assert seconds <= 1.3 * 25
    assert len(arrivals) <= 2.2 * 500


@pytest.mark.parametrize("hint", HINTS)
def test_a_server_that_allows_no_burst_is_paced(hint):
    seconds, lost, _ = simulate(bucket(20, 1), HINTS[hint])
    assert lost == 0
    # Pausing alone would let one request through each second.
    assert seconds <= 4 * 25


def test_a_limit_per_minute_loses_nothing():
    seconds, lost, _ = simulate(bucket(50 / 60, 50), cases=200, latency=2)
    assert lost == 0
    assert seconds <= 1.3 * 150 * 60 / 50


def test_everyone_waits_out_retry_after():
    _, _, arrivals = simulate(lambda now: 5 if 1 < now < 1.1 else None, concurrency=8)
    assert not [moment for moment in arrivals if 1.15 < moment < 6]


def test_the_pace_climbs_again_when_the_limit_lifts():
    limited = bucket(20, 20)
    seconds, lost, _ = simulate(lambda now: limited(now) if now < 5 else None, cases=10_000)
    assert lost == 0
    assert seconds <= 5 + 10 + 10_000 / 600


@pytest.mark.parametrize("hint", ["exact", "none"])
def test_refusals_at_random_do_not_grind_the_run_to_a_halt(hint):
    chance = random.Random(2).random
    seconds, lost, _ = simulate(lambda now: 0.05 if chance() < 0.1 else None, HINTS[hint], concurrency=8)
    assert lost == 0
    assert seconds <= 3 * 500 * 0.1 / 8


@pytest.mark.parametrize("hint", HINTS)
def test_the_wait_for_a_server_that_refuses_everything_is_bounded(hint):
    seconds, lost, _ = simulate(lambda now: 1, HINTS[hint], cases=64)
    assert lost == 64
    assert seconds <= 60

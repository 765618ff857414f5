"""Exact one-sided tests of whether cases pass less often than they did, with one error rate for the whole family."""

from __future__ import annotations

import bisect
import functools
import itertools
import math
from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from typing import NamedTuple, TypeVar

Name = TypeVar("Name", bound=Hashable)

# Convolution is quadratic in the number of cases that could have gone either way.
MAX_EXACT_CASES = 300


class Counts(NamedTuple):
    """One case: its passes and trials before, and now."""

    before: int
    before_trials: int
    now: int
    now_trials: int

    @property
    def change(self) -> float:
        return self.now / self.now_trials - self.before / self.before_trials


class Null:
    """How many of a group's passes would fall on the new side if nothing had changed."""

    def __init__(self, rows: Sequence[Counts], max_exact: int = MAX_EXACT_CASES) -> None:
        shapes = Counter((row.before + row.now, row.before_trials, row.now_trials) for row in rows)
        self.lowest = sum(max(0, passes - k0) * n for (passes, k0, _), n in shapes.items())
        free = {shape: n for shape, n in shapes.items() if len(_chances(*shape)) > 1}
        self._size = 1 + sum((len(_chances(*shape)) - 1) * n for shape, n in free.items())
        self._cdf: list[float] | None = None
        if sum(free.values()) <= max_exact:
            self._cdf = _convolved(free)
        else:
            self._mean = sum(n * k * t / (k0 + k) for (t, k0, k), n in shapes.items()) - self.lowest
            self._variance = sum(
                n * k * k0 * t * (k0 + k - t) / ((k0 + k) ** 2 * (k0 + k - 1)) for (t, k0, k), n in free.items()
            )
        self.p = self._at(sum(row.now for row in rows) - self.lowest)

    def _at(self, step: int) -> float:
        if step >= self._size - 1:
            return 1.0
        if self._cdf is not None:
            return self._cdf[step]
        return 0.5 * math.erfc((self._mean - step - 0.5) / math.sqrt(2 * self._variance))

    def reachable(self, p: float) -> float:
        """The largest p-value that this test could give without going over `p`, or 0."""
        steps = bisect.bisect_right(range(self._size), p * (1 + 1e-9), key=self._at)
        return self._at(steps - 1) if steps else 0.0


@functools.cache
def _chances(passes: int, k0: int, k: int) -> tuple[float, ...]:
    ways = math.comb(k0 + k, passes)
    possible = range(max(0, passes - k0), min(k, passes) + 1)
    return tuple(math.comb(k, x) * math.comb(k0, passes - x) / ways for x in possible)


def _convolved(shapes: Mapping[tuple[int, int, int], int]) -> list[float]:
    total = [1.0]
    for shape, n in sorted(shapes.items()):
        chances = _chances(*shape)
        for _ in range(n):
            wider = [0.0] * (len(total) + len(chances) - 1)
            for shift, chance in enumerate(chances):
                end = shift + len(total)
                wider[shift:end] = [old + chance * new for old, new in zip(wider[shift:end], total, strict=True)]
            total = wider
    return list(itertools.accumulate(total))


def significant(family: Mapping[Name, Sequence[Counts]], level: float) -> dict[Name, float]:
    """The tests whose adjusted p-value is at most `level`, with that value.

    Each test is charged only what it could reach, so the many stable cases cost nothing. That is what lets one
    broken case show, where Holm's method would hide it.
    """
    alike: dict[tuple[Counts, ...], list[Name]] = {}
    for name, rows in family.items():
        alike.setdefault(tuple(sorted(rows)), []).append(name)
    tests = sorted(((Null(rows), names) for rows, names in alike.items()), key=lambda test: test[0].p)
    found: dict[Name, float] = {}
    for test, names in tests:
        adjusted = min(1.0, sum(other.reachable(test.p) * len(twins) for other, twins in tests))
        if adjusted > level:
            break
        found.update(dict.fromkeys(names, adjusted))
    return found


def detectable_drop(rows: Sequence[Counts]) -> float:
    """About the smallest drop, spread over all cases, that the gate finds four times in five. A fit to simulation."""
    n = len(rows)
    noise = sum(
        (b * (k0 - b) / (k0 * (k0 - 1)) if k0 > 1 else 0.04) * (1 / k0 + 1 / k) + 2 / (k * n) for b, k0, _, k in rows
    )
    return min(1.0, 3.5 * math.sqrt(noise) / n)

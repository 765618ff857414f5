"""Exact one-sided tests of whether cases pass less often than they did, with one error rate for the whole family."""

from __future__ import annotations

import bisect
import functools
import itertools
import math
from array import array
from collections import Counter
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from typing import NamedTuple, TypeVar

Name = TypeVar("Name", bound=Hashable)
# A case's passes on both sides together, its trials before, and its trials now.
Shape = tuple[int, int, int]

# Convolution is quadratic in the number of cases that could have gone either way.
MAX_EXACT_CASES = 300
# Standard errors in a drop that the gate finds four times in five. They are fitted to simulation.
_ERRORS_WITH_RERUNS = 2.2
_ERRORS_WITHOUT = 3.5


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

    def __init__(self, rows: Iterable[Counts], max_exact: int = MAX_EXACT_CASES) -> None:
        # Only the cases whose passes could have fallen in more than one way, by their passes and trials.
        shapes: Counter[Shape] = Counter()
        seen = 0
        for (b, k0, c, k), n in Counter(rows).items():
            if len(_chances(b + c, k0, k)) > 1:
                shapes[b + c, k0, k] += n
                seen += n * (c - max(0, b + c - k0))
        self._size = 1 + sum((len(_chances(*shape)) - 1) * n for shape, n in shapes.items())
        self._cdf: Sequence[float] | None = None
        if shapes.total() <= max_exact:
            self._cdf = _convolved(tuple(sorted(shapes.items())))
        else:
            self._mean = sum(n * (k * t / (k0 + k) - max(0, t - k0)) for (t, k0, k), n in shapes.items())
            self._variance = sum(
                n * k * k0 * t * (k0 + k - t) / ((k0 + k) ** 2 * (k0 + k - 1)) for (t, k0, k), n in shapes.items()
            )
        self.p = self._at(seen)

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


# The gate is worked out afresh after each rung, and asks for the earlier rungs' distributions again.
@functools.lru_cache(maxsize=1024)
def _convolved(shapes: tuple[tuple[Shape, int], ...]) -> Sequence[float]:
    total = [1.0]
    for shape, n in shapes:
        chances = _chances(*shape)
        for _ in range(n):
            wider = [0.0] * (len(total) + len(chances) - 1)
            for shift, chance in enumerate(chances):
                end = shift + len(total)
                wider[shift:end] = [old + chance * new for old, new in zip(wider[shift:end], total, strict=True)]
            total = wider
    return array("d", itertools.accumulate(total))


def p_value(rows: Collection[Counts]) -> float:
    """The chance, if nothing had changed, that these cases would pass as seldom as they do now."""
    if len(rows) == 1:
        return _p_of_one(*rows)
    return Null(rows).p


@functools.lru_cache(maxsize=4096)
def _p_of_one(row: Counts) -> float:
    return Null([row]).p


def significant(family: Mapping[Name, Iterable[Counts]], level: float) -> dict[Name, float]:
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


def detectable_drop(rows: Sequence[Counts], *, reruns: bool = False) -> float:
    """About the smallest drop, spread over all cases, that the gate finds four times in five.

    `reruns` is for where the ladder adds most: one trial of each case against five or more.
    """
    n = len(rows)
    noise = sum(
        (b * (k0 - b) / (k0 * (k0 - 1)) if k0 > 1 else 0.04) * (1 / k0 + 1 / k) + 2 / (k * n) for b, k0, _, k in rows
    )
    errors = _ERRORS_WITH_RERUNS if reruns else _ERRORS_WITHOUT
    return min(1.0, errors * math.sqrt(noise) / n)

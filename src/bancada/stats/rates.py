"""Rates, their 95% intervals, and how many cases they need."""

from __future__ import annotations

import bisect
import math
from collections.abc import Sequence

Z = 1.959964


def wilson(rate: float, n: int) -> tuple[float, float]:
    """Wilson's interval. `n` counts cases: trials of one case are not independent, and would make it too narrow."""
    if n == 0:
        return 0.0, 1.0
    centre = rate + Z * Z / (2 * n)
    spread = Z * math.sqrt(max(0.0, rate * (1 - rate)) / n + Z * Z / (4 * n * n))
    scale = 1 + Z * Z / n
    return (0.0 if rate <= 0 else (centre - spread) / scale), (1.0 if rate >= 1 else (centre + spread) / scale)


def pass_all(passed: int, trials: int, k: int) -> float:
    """The chance that k trials drawn from these all pass."""
    return math.comb(passed, k) / math.comb(trials, k)


def pass_any(passed: int, trials: int, k: int) -> float:
    """The chance that at least one of k trials drawn from these passes."""
    return 1 - pass_all(trials - passed, trials, k)


def cases_needed(floor: float | None) -> int:
    """The fewest cases that, all passing, would prove the floor. A category with fewer is thin."""
    floor = 0.8 if floor is None or floor < 0.5 else min(floor, 0.95)
    return math.ceil(Z * Z * floor / (1 - floor))


def paired_difference(differences: Sequence[float]) -> tuple[float, tuple[float, float]]:
    """The mean of the cases' changes and its interval, which two imaginary cases keep honest when few differ."""
    total = math.fsum(differences)
    return total / len(differences), _interval(len(differences), total, math.fsum(d * d for d in differences))


def _interval(n: int, total: float, squares: float) -> tuple[float, float]:
    centre = total / (n + 2)
    spread = Z * math.sqrt(((squares + 2) / (n + 2) - centre * centre) / (n + 2))
    return max(-1.0, centre - spread), min(1.0, centre + spread)


def cases_to_rule_out(drop: float, n: int, mean: float, interval: tuple[float, float]) -> int:
    """About how many cases like these `n` would put the paired interval above a `drop`. `mean` must be 0 or more."""
    centre = mean * n / (n + 2)
    spread = max(centre - interval[0], interval[1] - centre)
    squares = (spread * spread / (Z * Z) * (n + 2) + centre * centre) * (n + 2) - 2
    mean_square = max(squares / n, mean * mean)
    # No change of a case is over 1, so this many are enough whatever they show.
    enough = math.ceil((Z / drop) ** 2) + 2
    return bisect.bisect_left(range(enough), True, key=lambda m: _interval(m, m * mean, m * mean_square)[0] >= -drop)

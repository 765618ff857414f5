"""Rates, their 95% intervals, and how many cases they need."""

from __future__ import annotations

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
    total, padded = math.fsum(differences), len(differences) + 2
    centre = total / padded
    spread = Z * math.sqrt(((math.fsum(d * d for d in differences) + 2) / padded - centre * centre) / padded)
    return total / len(differences), (max(-1.0, centre - spread), min(1.0, centre + spread))

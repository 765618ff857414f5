"""Rates of groups of cases, from their first-look trials alone: re-runs are chosen by failure and would bias them."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence

from msgspec import structs

from bancada.analysis.report import NO_CATEGORY, Rate
from bancada.analysis.tally import Tally
from bancada.records.cases import CaseKey
from bancada.stats.rates import pass_all, pass_any, wilson


def by_category(cases: Sequence[CaseKey]) -> dict[str, list[int]]:
    """The cases' positions by category. Those without one form a category of their own."""
    groups: dict[str, list[int]] = {}
    for position, case in enumerate(cases):
        groups.setdefault(case.category or NO_CATEGORY, []).append(position)
    return groups


def rate_of(tally: Tally, positions: Sequence[int], floor: float | None, repeats: int = 1) -> Rate:
    scored = [position for position in positions if tally.scored[position]]
    passed = math.fsum(tally.passed[position] / tally.scored[position] for position in scored)
    score = math.fsum(tally.scores[position] / tally.scored[position] for position in scored)
    trials = sum(map(tally.tried.__getitem__, positions))
    rate = Rate(
        cases=len(positions),
        scored=len(scored),
        trials=trials,
        crashed=sum(map(tally.crashed.__getitem__, positions)),
        unscored=trials - sum(map(tally.scored.__getitem__, positions)),
        rate=passed / len(scored) if scored else None,
        interval=wilson(passed / len(scored), len(scored)) if scored else None,
        score=round(score / len(scored), 12) if scored else None,
        passed=passed,
        floor=floor,
    )
    if repeats == 1:
        return rate
    shapes = Counter((tally.passed[position], tally.scored[position]) for position in scored)
    every: dict[str, float] = {}
    some: dict[str, float] = {}
    for k in range(1, repeats + 1):
        enough = {shape: n for shape, n in shapes.items() if shape[1] >= k}
        if total := sum(enough.values()):
            every[str(k)] = math.fsum(n * pass_all(*shape, k) for shape, n in enough.items()) / total
            some[str(k)] = math.fsum(n * pass_any(*shape, k) for shape, n in enough.items()) / total
    return structs.replace(rate, pass_all=every, pass_any=some)


def worst_first(rates: dict[str, Rate]) -> dict[str, Rate]:
    """A category with nothing scored leads, then the lowest rate; on a tie, the one that proves less."""
    return dict(sorted(rates.items(), key=lambda row: (row[1].rate is not None, row[1].rate, row[1].interval, row[0])))


def percent(rate: float) -> str:
    """Never rounded to 0% or 100% unless it is exactly that."""
    whole = round(rate * 100)
    if whole in (0, 100) and 0 < rate < 1:
        return f"{min(max(rate * 100, 0.1), 99.9):.1f}%"
    return f"{whole}%"


def out_of(rate: Rate) -> str:
    """Passing cases over scored ones, as in 48/50. With repeats, a case counts for its share of passes."""
    whole = math.isclose(rate.passed, round(rate.passed), abs_tol=1e-9)
    return f"{round(rate.passed) if whole else format(rate.passed, '.1f')}/{rate.scored}"

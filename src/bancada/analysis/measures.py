"""Measures: the trial's pass, each grader and each field. Each has its own counts, rate, floor and tests."""

from __future__ import annotations

import itertools
import math
import operator
from collections.abc import Iterable, Mapping
from typing import TypedDict

# Baselines store these names.
PASS = ""
GRADER = "grader:"
FIELD = "field:"

# Nearly all cases have one of a few pairs of counts, so they share the objects.
_PAIRS: dict[tuple[int, int], tuple[int, int]] = {}


class MeasureCounts:
    """What the scored first-look trials gave for one grader or field. It may apply to few cases, so it is sparse."""

    def __init__(self) -> None:
        # Passes and scored grades, by position.
        self.counts: dict[int, tuple[int, int]] = {}
        # The cases on which it was skipped at least once, and how many times it could not decide.
        self.skipped: set[int] = set()
        self.undecided: dict[int, int] = {}
        # How far a case's scores lie from its passes, where they do.
        self._extra_score: dict[int, float] = {}

    def add(self, position: int, passed: bool, score: float | None = None) -> None:
        passes, scored = self.counts.get(position, (0, 0))
        pair = (passes + passed, scored + 1)
        self.counts[position] = _PAIRS.setdefault(pair, pair)
        if score is not None and score != passed:
            self._extra_score[position] = self._extra_score.get(position, 0.0) + score - passed

    @property
    def cases(self) -> int:
        """The cases that it was seen to apply to, scored or not."""
        return len(self.counts) + len((self.skipped | self.undecided.keys()).difference(self.counts))

    @property
    def passed(self) -> float:
        """The sum of the cases' pass rates."""
        return math.fsum(itertools.starmap(operator.truediv, self.counts.values()))

    @property
    def mean_score(self) -> float | None:
        if not self.counts:
            return None
        extra = math.fsum(score / self.counts[position][1] for position, score in self._extra_score.items())
        return round((self.passed + extra) / len(self.counts), 12)


class Named(TypedDict, total=False):
    """How notices and findings name a measure. The trial's pass has neither key."""

    grader: str
    field: str


def named(measure: str) -> Named:
    if measure.startswith(GRADER):
        return {"grader": measure.removeprefix(GRADER)}
    if measure.startswith(FIELD):
        return {"field": measure.removeprefix(FIELD)}
    return {}


def of_kind(kind: str, measures: Iterable[str]) -> list[str]:
    """The measures of graders (`GRADER`) or of fields (`FIELD`)."""
    return [measure for measure in measures if measure.startswith(kind)]


def tested_apart(measures: Mapping[str, MeasureCounts]) -> list[str]:
    """The measures with tests of their own, fields first. A lone grader or field would repeat another's tests."""
    kinds = (of_kind(FIELD, measures), of_kind(GRADER, measures))
    return [measure for kind in kinds if len(kind) > 1 for measure in sorted(kind)]

"""`at_least`: a score that need not be perfect."""

from __future__ import annotations

import copy
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Self

from msgspec.structs import replace

from bancada.graders.base import Grader, Sample, as_part, built_in, is_number, require, score_of
from bancada.records.cases import Case
from bancada.records.grades import Grade


@built_in
def at_least(threshold: float, grader: Callable[..., Any]) -> Grader:
    """Pass when the grader's score reaches `threshold`."""
    require(
        is_number(threshold) and 0 <= threshold <= 1,
        f"at_least: the threshold is a number from 0 to 1, as in at_least(0.7, grader), not {threshold!r}.",
    )
    return AtLeast(threshold, as_part(grader, "at_least"))


class AtLeast(Grader):
    def __init__(self, threshold: float, inner: Grader) -> None:
        self.threshold = threshold
        self.inner = inner
        self.name = inner.name
        self.needs_expected = inner.needs_expected
        self.blocking = inner.blocking
        self.is_async = inner.is_async
        self.variables = inner.variables

    def bound(self, folder: Path) -> Self:
        ready = copy.copy(self)
        ready.inner = self.inner.bound(folder)
        ready.sources = ready.inner.sources
        return ready

    def check(self, case: Case) -> None:
        self.inner.check(case)

    def check_together(self, cases: Sequence[Case]) -> None:
        self.inner.check_together(cases)

    def identity(self) -> Any:
        return ["at_least", float(self.threshold), self.inner.identity()]

    def grade(self, sample: Sample) -> Grade:
        return self._against_threshold(self.inner.grade(sample))

    async def agrade(self, sample: Sample) -> Grade:
        return self._against_threshold(await self.inner.agrade(sample))

    def _against_threshold(self, grade: Grade) -> Grade:
        score = score_of(grade)
        # 0.1 + 0.6 is a hair under 0.7.
        passed = score >= self.threshold - 1e-12
        detail = "" if grade.reason.endswith("without at_least()") else grade.reason
        shortfall = f"scored {score:.4g}, under {self.threshold:g}" + (f": {detail}" if detail else "")
        return replace(grade, passed=passed, score=score, reason=detail if passed else shortfall)

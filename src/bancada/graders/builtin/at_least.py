"""`at_least`: a score that need not be perfect."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from msgspec.structs import replace

from bancada.graders.base import Grader, Sample, built_in, detailed, is_number, reason_of, require, score_of
from bancada.graders.function import as_part
from bancada.graders.wording import at
from bancada.graders.wrapper import Wrapper
from bancada.messages import say
from bancada.records.grades import Grade


@built_in
def at_least(threshold: float, grader: Callable[..., Any]) -> Grader:
    """Pass when a grader's score is high enough.

    Args:
        threshold: The lowest score that passes, from 0 to 1.
        grader: A built-in grader or a function, but not a judge.
    """
    require(
        is_number(threshold) and 0 <= threshold <= 1,
        f"at_least: the threshold is a number from 0 to 1, as in at_least(0.7, grader), not {threshold!r}.",
    )
    return AtLeast(threshold, as_part(grader, "at_least"))


class AtLeast(Wrapper):
    def __init__(self, threshold: float, inner: Grader) -> None:
        super().__init__(inner)
        self.threshold = threshold

    def identity(self) -> Any:
        return ["at_least", float(self.threshold), self.inner.identity()]

    def revised(self, grade: Grade, sample: Sample) -> Grade:
        score = score_of(grade)
        grade = replace(detailed(grade), score=score)
        if grade.said and grade.said.code == "grades.not_perfect":
            grade = replace(grade, reason="", said=None)
        # 0.1 + 0.6 is a hair under 0.7.
        if score >= self.threshold - 1e-12:
            return replace(grade, passed=True)
        said = say("grades.under_threshold", score=score, threshold=float(self.threshold))
        if grade.reason:
            said = at(said, reason_of(grade))
        return replace(grade, passed=False, reason=str(said), said=said)

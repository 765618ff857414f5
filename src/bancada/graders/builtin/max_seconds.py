"""`max_seconds`: the system answered in time."""

from __future__ import annotations

from bancada.errors import Unscored
from bancada.graders.base import Grader, Sample, built_in, is_number, require
from bancada.records.grades import Grade


@built_in
def max_seconds(n: float) -> Grader:
    """Pass when the system answered within `n` seconds."""
    require(is_number(n) and n > 0, f"max_seconds takes a number above 0, as in max_seconds(2.5), not {n!r}.")
    return MaxSeconds(n)


class MaxSeconds(Grader):
    def __init__(self, limit: float) -> None:
        self.limit = limit

    def grade(self, sample: Sample) -> Grade:
        if sample.seconds is None:
            raise Unscored("the time that this output took is unknown")
        return Grade(sample.seconds <= self.limit, reason=f"took {sample.seconds:.3f} s; the limit is {self.limit:g} s")

"""`max_seconds`: the system answered in time."""

from __future__ import annotations

from bancada.errors import Unscored
from bancada.graders.base import Grader, Sample, built_in, graded, is_number, require
from bancada.messages import say
from bancada.records.grades import Grade


@built_in
def max_seconds(n: float) -> Grader:
    """Pass when the system answered in time.

    Args:
        n: The limit in seconds. For a conversation, it is for all the system's turns together.
    """
    require(is_number(n) and n > 0, f"max_seconds takes a number above 0, as in max_seconds(2.5), not {n!r}.")
    return MaxSeconds(n)


class MaxSeconds(Grader):
    reads = "whole"

    def __init__(self, limit: float) -> None:
        self.limit = limit

    def grade(self, sample: Sample) -> Grade:
        if sample.seconds is None:
            raise Unscored(say("grades.time_unknown"))
        said = say("grades.seconds", seconds=round(float(sample.seconds), 3), limit=float(self.limit))
        return graded(sample.seconds <= self.limit, said)

"""`max_cost`: the trial's model calls were cheap enough."""

from __future__ import annotations

from bancada.errors import Unscored
from bancada.graders.base import Grader, Sample, built_in, graded, is_number, require
from bancada.messages import say
from bancada.records.grades import Grade


@built_in
def max_cost(n: float) -> Grader:
    """Pass when the trial's model calls were cheap enough. Judges' calls do not count.

    Args:
        n: The limit, in US dollars.
    """
    require(is_number(n) and n >= 0, f"max_cost takes US dollars, as in max_cost(0.01), not {n!r}.")
    return MaxCost(n)


class MaxCost(Grader):
    reads = "whole"

    def __init__(self, limit: float) -> None:
        self.limit = limit

    def grade(self, sample: Sample) -> Grade:
        from bancada.models.prices import cost_of

        if not sample.calls:
            raise Unscored(say("grades.cost_unseen"))
        costs = [(call, cost_of(call) if call.cost is None else call.cost) for call in sample.calls]
        total = sum(cost or 0 for _, cost in costs)
        passed = round(total, 12) <= self.limit
        # A call that failed is not billed.
        unknown = next((call for call, cost in costs if cost is None and call.error is None), None)
        if passed and unknown is not None:
            raise Unscored(say("grades.cost_unknown", model=unknown.model))
        return graded(passed, say("grades.cost", cost=float(total), limit=float(self.limit)))

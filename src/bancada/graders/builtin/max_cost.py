"""`max_cost`: the trial's model calls were cheap enough."""

from __future__ import annotations

from bancada.errors import Unscored
from bancada.graders.base import Grader, Sample, built_in, is_number, require
from bancada.records.grades import Grade


@built_in
def max_cost(n: float) -> Grader:
    """Pass when the trial's model calls cost at most `n` US dollars. Judges' calls do not count."""
    require(is_number(n) and n >= 0, f"max_cost takes US dollars, as in max_cost(0.01), not {n!r}.")
    return MaxCost(n)


class MaxCost(Grader):
    def __init__(self, limit: float) -> None:
        self.limit = limit

    def grade(self, sample: Sample) -> Grade:
        from bancada.models.prices import cost_of

        if not sample.calls:
            raise Unscored("no model call was observed, so the cost is unknown")
        costs = [(call, cost_of(call) if call.cost is None else call.cost) for call in sample.calls]
        total = sum(cost or 0 for _, cost in costs)
        passed = round(total, 12) <= self.limit
        # A call that failed is not billed.
        unknown = next((call for call, cost in costs if cost is None and call.error is None), None)
        if passed and unknown is not None:
            raise Unscored(f"the cost is unknown: no price or token count for {unknown.model}")
        return Grade(passed, reason=f"cost ${total:.4g}; the limit is ${self.limit:g}")

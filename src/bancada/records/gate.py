"""The gate: what a run must meet to pass."""

from __future__ import annotations

import math
from typing import Literal

from msgspec import Struct

from bancada.errors import InputError
from bancada.records.marks import Category

Verdict = Literal["pass", "fail", "incomplete"]

# Each setting with an example for its error message.
_FLOORS_BY_NAME = {"categories": "desconto", "graders": "safe", "fields": "valor_total"}
_LIMITS = {"cost_per_trial": "0.02 for two cents", "p95_seconds": "8", "cost_rise": "0.2 for 20% more"}


class Gate(Struct, frozen=True, forbid_unknown_fields=True):
    """What a run must meet to pass. Floors and rates run from 0 to 1.

    Args:
        overall: A floor on the rate of all cases.
        each_category: A floor on the rate of every category.
        categories: Floors by category, which replace `each_category` for those that they name.
        score: A floor on the mean score.
        min_cases: The fewest distinct cases in each category.
        critical: The rate that each critical case must reach.
        max_crash_rate: The share of trials that may crash.
        max_unscored_rate: The share of trials that may go unscored.
        regressions: Fail when cases got worse than in the baseline.
        calibrated_judge: Require every judge to agree with people's labels.
        graders: Floors by grader's name, such as `{"safe": 1.0}`.
        fields: Floors by field of `fields(...)`, such as `{"valor_total": 0.98}`.
        cost_per_trial: A limit on a trial's mean cost, in US dollars. Judges are not counted.
        p95_seconds: A limit on the time that 95% of trials stay within.
        cost_rise: A limit on how much a trial's cost may rise, as a share of the baseline's: 0.2 allows 20% more.
    """

    overall: float | None = None
    each_category: float | None = None
    categories: dict[Category, float] | None = None
    score: float | None = None
    min_cases: int | None = None
    critical: float = 0.8
    max_crash_rate: float = 0.0
    max_unscored_rate: float = 0.05
    regressions: bool = True
    calibrated_judge: bool = False
    graders: dict[str, float] | None = None
    fields: dict[str, float] | None = None
    cost_per_trial: float | None = None
    p95_seconds: float | None = None
    cost_rise: float | None = None

    def __post_init__(self) -> None:
        rates = {name: getattr(self, name) for name in ("critical", "max_crash_rate", "max_unscored_rate")}
        for name in ("overall", "each_category", "score"):
            if getattr(self, name) is not None:
                rates[name] = getattr(self, name)
        for name, example in _FLOORS_BY_NAME.items():
            floors = getattr(self, name)
            if not isinstance(floors, dict | None):
                raise InputError(f'Gate: {name} maps names to floors, such as {{"{example}": 0.9}}.')
            rates |= {f"{name}[{key!r}]": floor for key, floor in (floors or {}).items()}
        for name, rate in rates.items():
            if not _is_number(rate) or not 0 <= rate <= 1:
                raise InputError(f"Gate: {name} is {rate!r}. Give a number from 0 to 1, such as 0.9 for 90%.")
        for name, example in _LIMITS.items():
            limit = getattr(self, name)
            if limit is not None and not (_is_number(limit) and 0 <= limit < math.inf):
                raise InputError(f"Gate: {name} is {limit!r}. Give a number of 0 or more, such as {example}.")
        if self.min_cases is not None and (type(self.min_cases) is not int or self.min_cases < 0):
            raise InputError(f"Gate: min_cases is {self.min_cases!r}. Give a whole number of cases.")
        for name in ("regressions", "calibrated_judge"):
            if not isinstance(getattr(self, name), bool):
                raise InputError(f"Gate: {name} is {getattr(self, name)!r}. Give True or False.")

    @property
    def has_floor_or_limit(self) -> bool:
        rates = (self.overall, self.each_category, self.score)
        limits = (self.cost_per_trial, self.p95_seconds, self.cost_rise)
        return bool(self.categories or self.graders or self.fields) or any(x is not None for x in (*rates, *limits))

    def floor_for(self, category: str | None) -> float | None:
        return (self.categories or {}).get(category or "", self.each_category)


def _is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)

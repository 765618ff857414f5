"""The gate: what a run must meet to pass."""

from __future__ import annotations

from typing import Literal

from msgspec import Struct

from bancada.errors import InputError
from bancada.records.marks import Category

Verdict = Literal["pass", "fail", "incomplete"]


class Gate(Struct, frozen=True, forbid_unknown_fields=True):
    """What a run must meet to pass. Floors and rates run from 0 to 1."""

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

    def __post_init__(self) -> None:
        if not isinstance(self.categories, dict | None):
            raise InputError('Gate: categories maps names to floors, such as {"desconto": 0.9}.')
        floors = {name: getattr(self, name) for name in ("overall", "each_category", "score")}
        rates = {name: floor for name, floor in floors.items() if floor is not None}
        rates |= {name: getattr(self, name) for name in ("critical", "max_crash_rate", "max_unscored_rate")}
        rates |= {f"categories[{name!r}]": floor for name, floor in (self.categories or {}).items()}
        for name, rate in rates.items():
            if isinstance(rate, bool) or not isinstance(rate, int | float) or not 0 <= rate <= 1:
                raise InputError(f"Gate: {name} is {rate!r}. Give a number from 0 to 1, such as 0.9 for 90%.")
        if self.min_cases is not None and (type(self.min_cases) is not int or self.min_cases < 0):
            raise InputError(f"Gate: min_cases is {self.min_cases!r}. Give a whole number of cases.")
        for name in ("regressions", "calibrated_judge"):
            if not isinstance(getattr(self, name), bool):
                raise InputError(f"Gate: {name} is {getattr(self, name)!r}. Give True or False.")

    def floor_for(self, category: str | None) -> float | None:
        return (self.categories or {}).get(category or "", self.each_category)

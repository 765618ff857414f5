"""Running only some cases: `--category` and `--case`."""

from __future__ import annotations

from collections.abc import Sequence

from msgspec import Struct

from bancada.analysis.report import NO_CATEGORY
from bancada.cases.categories import category_key
from bancada.config.plan import Plan
from bancada.errors import InputError, did_you_mean
from bancada.records.runs import Run


class Selection(Struct, frozen=True):
    """The cases that are in one of these categories or have one of these ids. With neither, all."""

    categories: tuple[str, ...] = ()
    ids: tuple[str, ...] = ()

    @classmethod
    def of_run(cls, run: Run) -> Selection:
        return cls(run.only_categories, run.only_cases)

    def __bool__(self) -> bool:
        return bool(self.categories or self.ids)

    def positions(self, plan: Plan) -> Sequence[int]:
        if not self:
            return range(len(plan.keys))
        categories, ids = set(map(category_key, self.categories)), set(self.ids)
        return [
            position
            for position, key in enumerate(plan.keys)
            if key.id in ids or category_key(key.category or NO_CATEGORY) in categories
        ]

    def check(self, plans: Sequence[Plan]) -> None:
        """Each filter must match a case: a misspelt one would quietly test less."""
        keys = [key for plan in plans for key in plan.keys]
        names = {key.category or NO_CATEGORY for key in keys}
        for category in self.categories:
            if category_key(category) not in set(map(category_key, names)):
                raise InputError(f'No case has the category "{category}".{did_you_mean(category, names)}')
        known = {key.id for key in keys}
        for name in self.ids:
            if name not in known:
                raise InputError(f'No case has the id "{name}".{did_you_mean(name, known)}')

"""Running only some cases: `--category`, `--case` and `--where`. It also checks the columns of `--by`."""

from __future__ import annotations

from collections.abc import Sequence

from msgspec import Struct

from bancada.analysis.report import NO_CATEGORY
from bancada.analysis.slices import NO_VALUE, ROLES, cell_values, columns_of
from bancada.cases.categories import category_key
from bancada.config.plan import Plan
from bancada.errors import InputError, did_you_mean
from bancada.records.runs import Run


class Selection(Struct, frozen=True):
    """The cases in one of these categories or with one of these ids (with neither, all) that also meet `where`."""

    categories: tuple[str, ...] = ()
    ids: tuple[str, ...] = ()
    # Columns and values. A case needs one of the values given for each column.
    where: tuple[tuple[str, str], ...] = ()

    @classmethod
    def of_run(cls, run: Run) -> Selection:
        return cls(run.only_categories, run.only_cases, run.only_where)

    def __bool__(self) -> bool:
        return bool(self.categories or self.ids or self.where)

    def positions(self, plan: Plan) -> Sequence[int]:
        positions: Sequence[int] = range(len(plan.keys))
        if self.categories or self.ids:
            categories, ids = set(map(category_key, self.categories)), set(self.ids)
            positions = [
                position
                for position, key in enumerate(plan.keys)
                if key.id in ids or category_key(key.category or NO_CATEGORY) in categories
            ]
        wanted: dict[str, set[str]] = {}
        for column, value in self.where:
            wanted.setdefault(_column_in(plan, column), set()).add(category_key(value or NO_VALUE))
        for column, values in wanted.items():
            cells = {position: cell_values(plan.cases[position], column) for position in positions}
            positions = [position for position, cell in cells.items() if values.intersection(map(category_key, cell))]
        return positions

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
        check_columns("--where", [column for column, _ in self.where], plans)
        for column, value in self.where:
            cells = ((case, _column_in(plan, column)) for plan in plans for case in plan.cases)
            values = {each for case, name in cells for each in cell_values(case, name)}
            if category_key(value or NO_VALUE) not in set(map(category_key, values)):
                raise InputError(f'--where: no case has {column}="{value}".{did_you_mean(value, values)}')
        if not any(self.positions(plan) for plan in plans):
            raise InputError("No case meets all of these filters together.")


def check_columns(option: str, columns: Sequence[str], plans: Sequence[Plan]) -> None:
    if not columns:
        return
    known = {name for plan in plans for name in (*columns_of(plan.cases), *_by_header(plan))}
    for column in columns:
        if category_key(column) not in set(map(category_key, known)):
            raise InputError(f'{option}: the cases have no column "{column}".{did_you_mean(column, known)}')


def _by_header(plan: Plan) -> dict[str, str]:
    """By the file's own header, such as "categoria", the roles that cases can be grouped by."""
    return {header: role for role, header in plan.case_set.roles.items() if role in ROLES}


def _column_in(plan: Plan, column: str) -> str:
    key = category_key(column)
    return next((role for header, role in _by_header(plan).items() if category_key(header) == key), key)

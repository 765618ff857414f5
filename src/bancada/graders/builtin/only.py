"""`only`: a grader for some of the cases."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from bancada.cases.categories import category_key
from bancada.cases.columns import header_key
from bancada.errors import InputError, did_you_mean
from bancada.graders.base import Grader, built_in, require
from bancada.graders.equality import BOOLEANS
from bancada.graders.function import as_grader
from bancada.graders.texts import items_in
from bancada.graders.wrapper import Wrapper
from bancada.records.cases import Case
from bancada.values import as_text

_OWN_COLUMNS = ("id", "category", "critical", "expected")
_YES_OR_NO = BOOLEANS | {"yes": True, "sim": True, "no": False, "não": False, "nao": False}

_column_key = functools.lru_cache(maxsize=1024)(header_key)


@built_in
def only(grader: Callable[..., Any], **columns: Any) -> Grader:
    """Apply a grader to the cases whose columns have these values. For the other cases it does not exist.

    Args:
        grader: A built-in grader, a judge or a function.
        **columns: `category`, `id`, `critical`, `expected` or any extra column, each with a value or a list of values
            that will do. Letter case is ignored, and a cell that holds a list has each of its items.
    """
    require(bool(columns), 'only needs a column and its value, as in only(grader, category="refund").')
    conditions = []
    for column, wanted in columns.items():
        values = list(wanted) if isinstance(wanted, list | tuple | set | frozenset) else [wanted]
        require(
            bool(values) and all(isinstance(value, str | int | float) for value in values),
            f"only: {column} is a value or a list of values, not {wanted!r}.",
        )
        conditions.append((column, {_value_key(value): as_text(value) for value in values}))
    inner = as_grader(grader)
    if isinstance(inner, Only):
        return Only(inner.inner, [*inner.conditions, *conditions])
    return Only(inner, conditions)


class Only(Wrapper):
    """The suite asks `applies`, and then the inner grader."""

    def __init__(self, inner: Grader, conditions: Sequence[tuple[str, Mapping[Any, str]]]) -> None:
        super().__init__(inner)
        self.conditions = conditions

    def identity(self) -> Any:
        return self.inner.identity()

    def around(self, grader: Grader) -> Grader:
        """The same `only`, around another grader."""
        written = self.args[0]
        return only(written.around(grader) if isinstance(written, Only) else grader, **self.options)

    def applies(self, case: Case) -> bool:
        return all(any(key in wanted for key in _values(case, column)) for column, wanted in self.conditions)

    def check_conditions(self, cases: Sequence[Case]) -> None:
        """A misspelt column or value would turn the grader off without a word."""
        for column, wanted in self.conditions:
            found = {key: text for case in cases for key, text in _values(case, column).items()}
            if not found:
                known = {"category", *(name for case in cases for name in case.extra)} - {column}
                raise InputError(f'{self!r}: no case has a value under "{column}".{did_you_mean(column, known)}')
            for key, text in wanted.items():
                if key not in found:
                    raise InputError(
                        f'{self!r}: no case has "{text}" as its {column}.{did_you_mean(text, found.values())}'
                    )
        require(any(map(self.applies, cases)), f"{self!r}: no case has all of those values, so it checks nothing.")


def _values(case: Case, column: str) -> dict[Any, str]:
    key = _column_key(column)
    if key in _OWN_COLUMNS and column not in case.extra:
        cell = getattr(case, key)
    else:
        cell = next((value for name, value in case.extra.items() if _column_key(name) == key), None)
    return {_value_key(item): as_text(item) for item in items_in(cell) if item not in (None, "")}


def _value_key(value: Any) -> Any:
    """A spreadsheet spells True as "sim", and 2 as 2.0."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    text = category_key(as_text(value))
    return _YES_OR_NO.get(text, text)

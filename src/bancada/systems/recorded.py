"""Outputs that are already in the cases."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from bancada.errors import InputError, did_you_mean
from bancada.records.cases import Case
from bancada.systems.base import System


class Recorded(System):
    """Grades the outputs in one column of the cases, and calls nothing.

    Args:
        column: The column that holds them. A list of chat messages there is graded as a transcript.
    """

    fresh = False

    def __init__(self, column: str = "output") -> None:
        if not isinstance(column, str) or not column.strip():
            raise InputError(f"Recorded: column is {column!r}. Give the name of the column that holds the outputs.")
        self.column = column
        self.reserved = (column,)

    def check(self, cases: Sequence[Case]) -> None:
        for case in cases:
            if self.column not in case.extra:
                hint = did_you_mean(self.column, case.extra)
                raise InputError(
                    f'Recorded: case {case.id} has no "{self.column}" column to take its output from.{hint}'
                )

    def parts(self) -> dict[str, str]:
        return {"column": self.column}

    def call(self, case: Case) -> Any:
        return case.extra[self.column]

"""Cases grouped by any column, for `--by` and `--where`. A cell that holds a list counts under each item."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import msgspec

from bancada.analysis.gate import GateResult
from bancada.analysis.rates import rate_of, worst_first
from bancada.analysis.report import Rate
from bancada.cases.categories import category_key, unify
from bancada.records.cases import Case
from bancada.values import as_text, to_jsonable

# The group of the cases whose cell is empty.
NO_VALUE = "(none)"
ROLES = ("category", "critical", "expected", "id")


def columns_of(cases: Iterable[Case]) -> list[str]:
    """The columns that these cases can be grouped by."""
    return list(dict.fromkeys([*(name for case in cases for name in case.extra), *ROLES]))


def cell_values(case: Case, column: str) -> list[str]:
    """The case's values in this column, as text. Compare them, like the column's name, by `category_key`."""
    cell = to_jsonable(_cell(case, column))
    if isinstance(cell, str) and cell.lstrip().startswith("["):
        # A spreadsheet holds a list as JSON text, or as Python prints it.
        cell = _as_list(cell)
    texts = (as_text(item).strip() for item in (cell if isinstance(cell, list) else [cell]) if item is not None)
    return list(dict.fromkeys(filter(None, texts))) or [NO_VALUE]


def _cell(case: Case, column: str) -> Any:
    if column in case.extra:
        return case.extra[column]
    key = category_key(column)
    for name, cell in case.extra.items():
        if category_key(str(name)) == key:
            return cell
    return getattr(case, key) if key in ROLES else None


def _as_list(text: str) -> Any:
    import ast

    try:
        return msgspec.json.decode(text)
    except (msgspec.DecodeError, RecursionError):
        pass
    try:
        return to_jsonable(ast.literal_eval(text.strip()))
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return text


def slices_of(gate_result: GateResult, cases: Iterable[Case]) -> dict[str, dict[str, Rate]]:
    """For each column of `--by`, the rate of each value, worst first. `cases` are in the run's order."""
    run = gate_result.input.run
    if not run.by:
        return {}
    # The file's own name for a column that has a role, such as "categoria".
    roles = {category_key(column): role for role, column in run.columns.items() if role in ROLES}
    values: dict[str, list[list[str]]] = {column: [] for column in run.by}
    for case in cases:
        for column, cells in values.items():
            cells.append(cell_values(case, roles.get(category_key(column), column)))
    return {column: _rates(gate_result, cells) for column, cells in values.items()}


def _rates(gate_result: GateResult, cells: Sequence[list[str]]) -> dict[str, Rate]:
    spelling = unify(value for cell in cells for value in cell)
    groups: dict[str, list[int]] = {}
    for position, cell in enumerate(cells):
        for value in {spelling[value] for value in cell}:
            groups.setdefault(value, []).append(position)
    paired = gate_result.pairing.counts
    return worst_first({value: rate_of(gate_result.input, group, None, paired) for value, group in groups.items()})

"""What CSV and xlsx share: a header somewhere near the top, and cells that hold only text."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from typing import Any

import msgspec

from bancada.cases import limits
from bancada.cases.columns import Overrides, Row, roles_named
from bancada.cases.formats.base import Document
from bancada.cases.formats.json_lines import dump
from bancada.errors import InputError

# A column `expected:json` holds, as JSON, the values of `expected` that are not text: lists, numbers, "".
JSON = ":json"
HEAD_ROWS = 60
_RULE = re.compile(r"\s*[-=_]{3,}\s*")
# It closes a table that was pasted from a chat.
_FENCE = "```"
_UNTICKED = ("false", "FALSE", "FALSO")

Numbered = tuple[int, list[Any]]


def letters(index: int) -> str:
    """A column's name in a spreadsheet: A for 0."""
    return (letters(index // 26 - 1) if index >= 26 else "") + chr(65 + index % 26)


def _filled(cells: Iterable[Any]) -> list[str]:
    return [text for text in map(str, cells) if text.strip()]


def find_header(head: Sequence[Numbered], columns: Overrides) -> tuple[int | None, float]:
    """The index of the header among a table's first rows (None if they are empty), and its score.

    The score is the number of roles that it names. It is under 1 where the input has only one of the later names.
    """
    filled = [_filled(cells) for _, cells in head]
    best, score = _naming_most_roles(filled, columns, later=False)
    if best is not None:
        return best, score
    best, score = _naming_most_roles(filled, columns, later=True)
    if best is None and any(filled):
        widest = max(map(len, filled))
        best = next(index for index, cells in enumerate(filled) if len(cells) >= min(widest, 2))
    return best, score / 10


def _naming_most_roles(filled: list[list[str]], columns: Overrides, *, later: bool) -> tuple[int | None, int]:
    best, score = None, 0
    for index, cells in enumerate(filled):
        roles = roles_named(cells, columns, later=later)
        if not roles & {"input", "file"}:
            continue
        if best is None:
            # One role alone may be a label, such as "pergunta", under a header that we do not know.
            above = _block_above(filled, index)
            if len(roles) > 1 or all(len(row) < len(cells) or row[0].startswith("#") for row in above):
                best, score = index, len(roles)
        elif len(roles) > score and (len(cells) > len(filled[best]) or not filled[index - 1]):
            best, score = index, len(roles)
    return best, score


def _block_above(filled: list[list[str]], index: int) -> list[list[str]]:
    start = index
    while start and filled[start - 1]:
        start -= 1
    return filled[start:index]


class Table(Document):
    is_table = True

    def take_header(self, head: Sequence[Numbered]) -> int | None:
        """Find the header, remember its names, and return its index."""
        index, _ = find_header(head, self.columns)
        self._names: list[str] = []
        self._indexes: dict[str, int] = {}
        if index is None:
            return None
        place, cells = head[index]
        self._names = [str(cell).strip() for cell in cells]
        self._indexes = {self._name(column): column for column in range(len(cells))}
        width = len(_filled(cells))
        above = _block_above([_filled(cells) for _, cells in head], index)
        like_cases = [row for row in above if len(row) >= max(width, 2) and not re.match(r"#|.*:\s*$", row[0])]
        if len(like_cases) > 1:
            raise InputError(
                f"{self.where(place)}: this is the header, but the rows above it look like cases. Move it to the top "
                "or, if they are notes, leave an empty row below them."
            )
        seen: set[str] = set()
        for name in filter(None, self._names):
            if name in seen:
                raise InputError(f'{self.where(place)}: two columns are named "{name}". Rename or delete one.')
            seen.add(name)
        self.headers = list(dict.fromkeys(name.removesuffix(JSON) for name in self._names if name))
        self._simple = all(name and not name.endswith(JSON) for name in self._names)
        return index

    def row(self, place: int, cells: list[Any]) -> Row:
        """The filled cells by header. It is empty for a blank row, a rule, a fence, or the header repeated."""
        names = self._names
        if self._simple and len(cells) <= len(names):
            row = {name: cell for name, cell in zip(names, cells, strict=False) if cell and not cell.isspace()}
        else:
            row = self._mixed_row(place, cells)
        if self._only_unticked(row):
            return {}
        if len(row) > 1:
            name, cell = next(iter(row.items()))
            if cell == name and all(key == str(value).strip() for key, value in row.items()):
                return {}
            if str(cell)[:3] in ("---", "===", "___") and all(_RULE.fullmatch(str(value)) for value in row.values()):
                return {}
        elif row and cells[0] == _FENCE:
            return {}
        return row

    def _only_unticked(self, row: Row) -> bool:
        """A column of checkboxes runs on below the last case, and each one is saved as FALSE."""
        for cell in row.values():
            if cell not in _UNTICKED:
                return False
        return not roles_named(row, self.columns, later=True) & {"input", "file", "expected"}

    def _mixed_row(self, place: int, cells: list[Any]) -> Row:
        row: Row = {}
        for index, cell in enumerate(cells):
            if cell == "" or not str(cell).strip():
                continue
            name = self._name(index)
            if name.endswith(JSON):
                try:
                    cell = msgspec.json.decode(str(cell))
                    limits.check_value(cell, 2)
                except (msgspec.DecodeError, InputError, RecursionError) as error:
                    raise InputError(f'{self.where(place)}: the cell under "{name}" must be JSON ({error}).') from None
                name = name.removesuffix(JSON)
            if name in row:
                raise InputError(f'{self.where(place)}: both "{name}" and "{name}{JSON}" are filled. Empty one.')
            row[name] = cell
        return row

    def _name(self, index: int) -> str:
        return (self._names[index] if index < len(self._names) else "") or f"column {letters(index)}"

    def fits(self, text: str) -> bool:
        """Whether a cell gives this text back."""
        return bool(text.strip()) and "\0" not in text

    def cell_changes(self, old: Row, new: Row) -> dict[int, str]:
        """The new text of each cell that differs, by column. A new name gets a column at the right."""
        cells: dict[int, str] = {}
        known = self._indexes
        for name in {**old, **new}:
            if name in old and name in new and dump(old[name]) == dump(new[name]):
                continue
            if name in old:
                cells |= {known[column]: "" for column in (name, name + JSON) if column in known}
            if name not in new:
                continue
            value = new[name]
            as_it_is = isinstance(value, str) and self.fits(value)
            as_it_is = as_it_is and value not in (name, _FENCE) and not _RULE.fullmatch(value)
            column = name if value is None or (as_it_is and not name.endswith(JSON)) else name + JSON
            if column not in known:
                self._names.append(column)
                known[column] = len(self._names) - 1
            cells[known[column]] = (value or "") if column == name else dump(value)
        return cells

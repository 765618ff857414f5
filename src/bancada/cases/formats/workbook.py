"""xlsx. Calamine reads the values; `xlsx_parts` checks the archive first and edits it."""

from __future__ import annotations

import datetime
import functools
import io
import math
import re
from collections.abc import Iterator, Sequence
from decimal import Decimal
from pathlib import Path
from typing import Any

from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from bancada.cases import limits
from bancada.cases.columns import Row, header_key, roles_named
from bancada.cases.formats.base import CellType, Change, Changes
from bancada.cases.formats.table import HEAD_ROWS, Numbered, Table, find_header, letters
from bancada.cases.formats.xlsx_parts import Numeric, Parts
from bancada.errors import InputError, did_you_mean

_EXCEL_CELL_CHARACTERS = 32_767
_LIKE_THOUSANDS = re.compile(r"-?[1-9][0-9]{0,2}\.[0-9]{3}")
_TOTAL = re.compile(r"(?:(?:sub-?|grand )?tota(?:l|ls|is)|soma|sum|m[eé]dia|average)\b", re.I)


class Workbook(Table):
    """A row's place is its number in the sheet."""

    max_bytes = limits.UNZIPPED_BYTES
    _title = ""
    _several_sheets = False
    # The sheet's cells as the workbook types them, once `rows` has started.
    _values: Sequence[Sequence[Any]] = ()

    @classmethod
    def blank(cls, path: Path) -> bytes:
        import openpyxl

        book, stream = openpyxl.Workbook(), io.BytesIO()
        book.worksheets[0].title = "cases"
        book.save(stream)
        return stream.getvalue()

    def where(self, place: int) -> str:
        return f'{self.name}, sheet "{self._title}", row {place}'

    @functools.cached_property
    def _parts(self) -> Parts:
        with self.binary() as stream:
            return Parts(stream.read(), self.name)

    @functools.cached_property
    def _grid(self) -> list[Numbered]:
        try:
            book = CalamineWorkbook.from_filelike(io.BytesIO(self._parts.data))
            sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
            visible = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]

            self._several_sheets = len(visible) > 1

            def read(title: str, rows: int | None = None) -> Sequence[Sequence[Any]]:
                return book.get_sheet_by_name(title).to_python(skip_empty_area=False, nrows=rows)

            if self.sheet is not None:
                self._title = self._named([sheet.name for sheet in sheets])
            elif len(visible) == 1:
                self._title = visible[0]
            else:
                self._title = self._likeliest({title: _numbered(read(title, HEAD_ROWS)) for title in visible})
            self._values = read(self._title)
            return _numbered(self._values)
        except CalamineError as error:
            raise InputError(f"{self.name}: cannot read the workbook ({error}). Save it again as .xlsx.") from None

    def _named(self, titles: list[str]) -> str:
        wanted = str(self.sheet)
        for title in titles:
            if not isinstance(self.sheet, int) and header_key(title) == header_key(wanted):
                return title
        if wanted.isdecimal() and 1 <= int(wanted) <= len(titles):
            return titles[int(wanted) - 1]
        raise InputError(f'{self.name}: there is no sheet "{wanted}".{did_you_mean(wanted, titles)}')

    def _likeliest(self, heads: dict[str, list[Numbered]]) -> str:
        if not heads:
            raise InputError(f"{self.name}: it has no visible sheet. Choose one with --sheet.")
        headers = {title: find_header(head, self.columns) for title, head in heads.items()}
        with_cases = [title for title, (_, score) in headers.items() if score >= 1]
        with_cases = with_cases or [title for title, (_, score) in headers.items() if score]
        if not self.columns.get("input"):
            # The real cases may have an input column that we do not know, and the sheet that we do know an example.
            labelled = [title for title in heads if _has_labels(heads[title], headers[title][0])]
            with_cases = [title for title in heads if title in with_cases or title in labelled]
        if len(with_cases) > 1:
            names = " and ".join(f'"{title}"' for title in with_cases)
            raise InputError(
                f"{self.name}: the sheets {names} each look like cases. Choose one with --sheet NAME "
                '(in an eval: CaseFile(..., sheet="NAME")).'
            )
        return (with_cases or [title for title, head in heads.items() if head] or list(heads))[0]

    def sheet_read(self) -> str | None:
        return self._title if self._several_sheets else None

    def cell_type(self, place: int, header: str) -> CellType | None:
        model = self._typed_like(place, self._indexes.get(header))
        return None if model is None else model[1]

    def _typed_like(self, number: int, column: int | None) -> tuple[int, CellType] | None:
        """The row and type of this cell or, if it is empty, of the column's last filled one. None for text."""
        if column is None or column not in self._last_filled:
            return None
        if number > len(self._values) or self._values[number - 1][column] == "":
            number = self._last_filled[column]
        value = self._values[number - 1][column]
        if isinstance(value, datetime.date):
            return number, "date"
        return (number, "number") if type(value) in (int, float) else None

    @functools.cached_property
    def _last_filled(self) -> dict[int, int]:
        return {at: number for number, row in enumerate(self._values, 1) for at, cell in enumerate(row) if cell != ""}

    def _changed_cells(self, number: int, old: Row, new: Row) -> dict[int, str | Numeric]:
        """Like `cell_changes`, but a number or a date goes into such a cell as one."""
        typed: dict[str, Numeric] = {}
        for name, value in new.items():
            if value != old.get(name) and (model := self._typed_like(number, self._indexes.get(name))):
                stored = self._as_stored(value, model[1])
                if stored is not None:
                    typed[name] = Numeric(stored, styled_like=model[0])
        texts = self.cell_changes(old, {name: value for name, value in new.items() if name not in typed})
        return {**texts, **{self._indexes[name]: cell for name, cell in typed.items()}}

    def _as_stored(self, value: Any, kind: CellType) -> float | None:
        """The number that a cell of this type must hold to be read as `value`, if there is one."""
        try:
            if kind == "number":
                return float(value) if math.isfinite(float(value)) and cell_text(float(value)) == value else None
            moment = datetime.datetime.fromisoformat(value)
            days = (moment - self._parts.epoch()) / datetime.timedelta(days=1)
        except (TypeError, ValueError, OverflowError):
            return None
        # Excel's calendar has a day too many before March 1900.
        return days if days > 60 and cell_text(moment) == value and not moment.microsecond else None

    def rows(self) -> Iterator[tuple[int, Row]]:
        grid = self._grid
        index = self.take_header(grid[:HEAD_ROWS])
        if index is None:
            return
        self._simple = False
        for number, column, fault in self._parts.faults(self._title):
            if number > index + 1 and column < len(self._names) and self._names[column]:
                raise InputError(f"{self.where(number)}: cell {letters(column)}{number} {fault}")
        merged: dict[int, list[tuple[int, int]]] = {}
        for column, first, last in self._parts.merged_down(self._title):
            for number in range(first + 1, min(last, len(grid)) + 1) if first > index + 1 else ():
                merged.setdefault(number, []).append((column, first))
        summing = self._parts.summing_rows(self._title)
        for number, cells in grid[index + 1 :]:
            if number in summing and _is_named_total(cells):
                continue
            if number in merged and any(str(cell).strip() for cell in cells):
                # Only the top cell holds the value that all of these rows show.
                tops = {column: grid[first - 1][1] for column, first in merged[number]}
                cells = [tops[at][at] if cell == "" and at in tops else cell for at, cell in enumerate(cells)]
            if row := self.row(number, cells):
                yield number, row

    def fits(self, text: str) -> bool:
        # XML has no way to hold these.
        return super().fits(text) and not re.search(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]", text)

    def rewritten(self, changes: Changes, added: Sequence[Row]) -> bytes:
        old = dict(self.rows())
        grid = self._grid
        index = self.take_header(grid[:HEAD_ROWS])
        width = len(self._names)
        cells = {number: self._changed_cells(number, old[number], row or {}) for number, row in changes.items()}
        filled = (number for number, row in grid if any(str(cell).strip() not in ("", "false") for cell in row))
        last = max([1, *old, *filled])
        for number, row in enumerate(added, last + 1):
            unticked = grid[number - 1][1] if number <= len(grid) else []
            cells[number] = {column: "" for column, cell in enumerate(unticked) if cell}
            cells[number] |= self._changed_cells(number, {}, row)
        if len(self._names) > width:
            cells[(index or 0) + 1] = dict(list(enumerate(self._names))[width:])
        if any(len(str(cell)) > _EXCEL_CELL_CHARACTERS for row in cells.values() for cell in row.values()):
            raise InputError(
                f"{self.name}: a cell in Excel holds at most {_EXCEL_CELL_CHARACTERS:,} characters. Attach the text "
                "as a file, or keep these cases in JSON Lines. The file is unchanged."
            )
        return self._parts.with_cells(self._title, cells, grown=(last, last + len(added)))

    def with_notes_changed(self, change: Change) -> bytes:
        index, _ = find_header(self._grid[:HEAD_ROWS], self.columns)
        book = CalamineWorkbook.from_filelike(io.BytesIO(self._parts.data))
        parts = self._parts
        for sheet in book.sheets_metadata:
            if sheet.typ == SheetTypeEnum.WorkSheet:
                rows = book.get_sheet_by_name(sheet.name).to_python(skip_empty_area=False)
                own = sheet.name == self._title
                grid = [[str(cell_text(cell)) for cell in row] for row in (rows[: index or 0] if own else rows)]
                top = None if own else find_header(list(enumerate(grid[:HEAD_ROWS])), {})[0]
                cells: dict[int, dict[int, str]] = {}
                for at, row in enumerate(grid):
                    for column, text in enumerate(row):
                        header = grid[top][column] if top is not None and at > top else ""
                        if text and (new := change(text, header)) != text:
                            cells.setdefault(at + 1, {})[column] = new
                if cells:
                    parts = Parts(parts.with_cells(sheet.name, cells), self.name)
        return parts.with_notes_changed(change)

    def hidden_copies(self) -> str | None:
        return self._parts.hidden_copies()


def _numbered(rows: Sequence[Sequence[Any]]) -> list[Numbered]:
    return [(number, [cell_text(cell) for cell in row]) for number, row in enumerate(rows, 1)]


def _is_named_total(cells: Sequence[Any]) -> bool:
    return any(_TOTAL.match(str(cell).strip()) for cell in cells)


def _has_labels(head: list[Numbered], index: int | None) -> bool:
    """Whether the header names an expected value beside another column, and has a row under it."""
    if index is None:
        return False
    header, *below = ([str(cell) for cell in cells if str(cell).strip()] for _, cells in head[index:])
    return len(header) > 1 and any(below) and "expected" in roles_named(header, {}, later=True)


def cell_text(cell: Any) -> Any:
    """A cell as it would be typed in a clean file."""
    if isinstance(cell, str):
        return cell
    if isinstance(cell, bool):
        return "true" if cell else "false"
    if isinstance(cell, float):
        # Excel keeps 15 digits; the rest is the noise of 0.1 + 0.2.
        text = str(int(cell)) if cell.is_integer() and abs(cell) < 2**53 else format(Decimal(f"{cell:.15g}"), "f")
        # As text, 1.234 would be a thousand and more to a grader told that the decimal mark is a comma.
        return float(text) if _LIKE_THOUSANDS.fullmatch(text) else text
    if isinstance(cell, datetime.datetime):
        return cell.date().isoformat() if cell.time() == datetime.time() else cell.isoformat(" ")
    if isinstance(cell, datetime.time):
        return cell.isoformat("auto" if cell.second else "minutes")
    return str(cell)

"""xlsx. Calamine reads the values; `xlsx_parts` checks the archive first and edits it."""

from __future__ import annotations

import datetime
import functools
import io
import re
from collections.abc import Iterator, Sequence
from decimal import Decimal
from pathlib import Path
from typing import Any

from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from bancada.cases import limits
from bancada.cases.columns import Row, header_key
from bancada.cases.formats.base import Change, Changes
from bancada.cases.formats.table import HEAD_ROWS, Numbered, Table, find_header, letters
from bancada.cases.formats.xlsx_parts import Parts
from bancada.errors import InputError, did_you_mean

_EXCEL_CELL_CHARACTERS = 32_767
_LIKE_THOUSANDS = re.compile(r"-?[1-9][0-9]{0,2}\.[0-9]{3}")


class Workbook(Table):
    """A row's place is its number in the sheet."""

    max_bytes = limits.UNZIPPED_BYTES
    _title = ""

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

            def read(title: str, rows: int | None = None) -> list[Numbered]:
                cells = book.get_sheet_by_name(title).to_python(skip_empty_area=False, nrows=rows)
                return [(number, [_text(cell) for cell in row]) for number, row in enumerate(cells, 1)]

            if self.sheet is not None:
                self._title = self._named([sheet.name for sheet in sheets])
            elif len(visible) == 1:
                self._title = visible[0]
            else:
                self._title = self._likeliest({title: read(title, HEAD_ROWS) for title in visible})
            return read(self._title)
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
        with_cases = [title for title, head in heads.items() if find_header(head, self.columns)[1]]
        if len(with_cases) > 1:
            names = " and ".join(f'"{title}"' for title in with_cases)
            raise InputError(
                f"{self.name}: the sheets {names} each look like cases. Choose one with --sheet NAME "
                '(in an eval: CaseFile(..., sheet="NAME")).'
            )
        return (with_cases or [title for title, head in heads.items() if head] or list(heads))[0]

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
        for number, cells in grid[index + 1 :]:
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
        cells = {number: self.cell_changes(old[number], row or {}) for number, row in changes.items()}
        filled = (number for number, row in grid if any(str(cell).strip() not in ("", "false") for cell in row))
        last = max([1, *old, *filled])
        for number, row in enumerate(added, last + 1):
            unticked = grid[number - 1][1] if number <= len(grid) else []
            cells[number] = {column: "" for column, cell in enumerate(unticked) if cell} | self.cell_changes({}, row)
        if len(self._names) > width:
            cells[(index or 0) + 1] = dict(list(enumerate(self._names))[width:])
        if any(len(text) > _EXCEL_CELL_CHARACTERS for row in cells.values() for text in row.values()):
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
                grid = [[str(_text(cell)) for cell in row] for row in (rows[: index or 0] if own else rows)]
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


def _text(cell: Any) -> Any:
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

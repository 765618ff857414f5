"""CSV and TSV, as spreadsheets save them."""

from __future__ import annotations

import codecs
import contextlib
import csv
import functools
import itertools
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from bancada.cases import limits
from bancada.cases.columns import Row
from bancada.cases.formats.base import Changes, line_end
from bancada.cases.formats.table import HEAD_ROWS, Numbered, Table, find_header
from bancada.errors import InputError

# A spreadsheet would run such a cell, so it is written behind an apostrophe, which reading takes off again.
_FORMULA = re.compile(r"'*[=+\-@\t\r]")
SIGNED_NUMBER = re.compile(r"-[0-9][0-9.,]*")
# Where the list separator is ";", as in Brazil, Excel starts a new cell there and at a line break, despite our quotes.
_RUNS = r"""(?='*[ "]{0,20}(?:=|[+\-@][^;\n\t]{0,200}(?:\w\(|\|)))"""
INNER_FORMULA = re.compile(rf"(?<=[;\n\t]){_RUNS}")
_INNER_APOSTROPHE = re.compile(rf"'(?<=[;\n\t]'){_RUNS}")
_SEP_LINE = re.compile(r'"?sep=(.)"?[,;\t]*\s*', re.I)


def _guarded(text: str) -> str:
    text = INNER_FORMULA.sub("'", text)
    return "'" + text if _FORMULA.match(text) and not SIGNED_NUMBER.fullmatch(text) else text


def _unguarded(cell: str) -> str:
    return _INNER_APOSTROPHE.sub("", cell[1:] if cell[0] == "'" and _FORMULA.match(cell) else cell)


class _Dialect(NamedTuple):
    separator: str
    spaced: bool = False
    quoted: bool = True


class Delimited(Table):
    """A row's place is the line it starts on."""

    @classmethod
    def blank(cls, path: Path) -> bytes:
        # Without the mark, Excel shows "não" as "nÃ£o".
        return codecs.BOM_UTF8

    def _records(self, lines: Iterable[str], dialect: _Dialect, *, strict: bool = True) -> Iterator[Numbered]:
        csv.field_size_limit(max(csv.field_size_limit(), limits.CELL_CHARACTERS))
        reader = csv.reader(
            lines,
            delimiter=dialect.separator,
            skipinitialspace=dialect.spaced,
            quoting=csv.QUOTE_MINIMAL if dialect.quoted else csv.QUOTE_NONE,
            strict=strict,
        )
        line = 1
        try:
            for cells in reader:
                yield line, cells
                line = reader.line_num + 1
        except csv.Error as error:
            if "field limit" in str(error):
                raise InputError(f"{self.where(line)}: {limits.TOO_LONG}") from None
            fault = "never closes" if "end of data" in str(error) else "closes before the cell ends"
            raise InputError(
                f'{self.where(line)}: a quote opens a cell and {fault}. Put the whole cell in quotes, and write "" '
                "for each quote inside it."
            ) from None

    @functools.cached_property
    def _dialect(self) -> _Dialect:
        """The separator under which the header makes most sense. The cells are free text, and only break ties."""
        lines = list(itertools.islice(self.lines(), 2 * HEAD_ROWS))
        stated = _SEP_LINE.fullmatch(lines[0]) if lines else None
        separators = "\t,;|" if self.path.suffix.lower() == ".tsv" else ",;\t|"

        def merit(dialect: _Dialect) -> tuple[float, int, int, bool]:
            head = list(self._records(lines, dialect, strict=False))
            index, score = find_header(head, self.columns)
            header = [] if index is None else head[index][1]
            widths = [len(cells) for _, cells in head[index or 0 :]]
            aligned = widths.count(len(header)) if len(header) > 1 and not score else 0
            return score, aligned, len(header), max(widths, default=0) <= len(header)

        dialect = max(map(_Dialect, stated[1] if stated else separators), key=merit)
        head = list(self._records(lines, dialect._replace(quoted=False)))
        index, _ = find_header([(n, [cell.strip(' "') for cell in cells]) for n, cells in head], self.columns)
        header = [] if index is None else head[index][1]
        if len(header) > 1 and all(cell.startswith(" ") for cell in header[1:]) and not header[0].startswith(" "):
            dialect = dialect._replace(spaced=True)
        if dialect.separator == "\t" and not self._regular(dialect, None):
            # Google Sheets quotes nothing in a TSV, so a cell may just begin with a quote.
            unquoted = dialect._replace(quoted=False)
            return unquoted if self._regular(unquoted, len(header)) else dialect
        return dialect

    def _regular(self, dialect: _Dialect, width: int | None) -> bool:
        with contextlib.suppress(InputError):
            return all(width in (None, len(cells)) or not cells for _, cells in self._records(self.lines(), dialect))
        return False

    def _body(self) -> tuple[Numbered | None, Iterator[Numbered]]:
        records = self._records(self.lines(), self._dialect)
        head = list(itertools.islice(records, HEAD_ROWS))
        if head and _SEP_LINE.fullmatch(self._dialect.separator.join(head[0][1])):
            del head[0]
        index = self.take_header(head)
        return (None, iter(())) if index is None else (head[index], itertools.chain(head[index + 1 :], records))

    def rows(self) -> Iterator[tuple[int, Row]]:
        _, body = self._body()
        width = len(self._names)
        # Some programs end every row with a separator. One row alone with a spare cell has had its cells shifted.
        usual = None
        for line, cells in body:
            if len(cells) > width and "".join(cells).strip():
                if "".join(cells[width:]).strip() or len(cells) != (usual or len(cells)):
                    separator = self._dialect.separator.replace("\t", "\\t")
                    raise InputError(
                        f"{self.where(line)}: {len(cells)} cells under {width} headers. "
                        f'Put quotes around text that holds "{separator}".'
                    )
                usual = len(cells)
            if row := self.row(line, [_unguarded(cell) if "'" in cell else cell for cell in cells]):
                usual = usual or len(cells)
                yield line, row

    def fits(self, text: str) -> bool:
        return super().fits(text) and (self._dialect.quoted or not re.search(r"[\t\r\n]", text))

    def rewritten(self, changes: Changes, added: Sequence[Row]) -> bytes:
        old = {line: row for line, row in self.rows() if line in changes}
        lines = list(self.lines())
        header, body = self._body()
        records = [*([header] if header else []), *body]
        stops = dict(itertools.pairwise([*(line for line, _ in records), len(lines) + 1]))
        end = line_end(lines[stops[header[0]] - 2]) if header else "\n"
        quote_all = header is not None and lines[header[0] - 1].startswith('"')
        width = len(self._names)

        def replace(line: int, text: str) -> None:
            lines[line - 1 : stops[line] - 1] = [text] + [""] * (stops[line] - line - 1)

        def written(cells: list[str], changed: dict[int, str], size: int = 0) -> str:
            cells = cells + [""] * (max(size, max(changed, default=0) + 1) - len(cells))
            for index, text in changed.items():
                cells[index] = _guarded(text)
            separator = self._dialect.separator + " " * self._dialect.spaced
            return separator.join(self._quoted(cell, quote_all) for cell in cells) + end

        for line, cells in records:
            if line in changes:
                row = changes[line]
                replace(line, "" if row is None else written(cells, self.cell_changes(old[line], row)))
        new_cells = [self.cell_changes({}, row) for row in added]
        if len(self._names) > width:
            names = dict(list(enumerate(self._names))[width:])
            if header:
                replace(header[0], written(header[1], names))
            else:
                lines = [*lines, written([], names)]
        text = "".join(lines)
        if added and text and not text.endswith(("\n", "\r")):
            text += end
        return self.encoded(text + "".join(written([], cells, len(self._names)) for cells in new_cells))

    def _quoted(self, cell: str, always: bool) -> str:
        if not cell and not always:
            return cell
        # Any usual separator earns quotes: a spreadsheet in another language splits on its own.
        needed = always or re.search(r'["\r\n,;\t]|^ ', cell) or self._dialect.separator in cell
        return '"' + cell.replace('"', '""') + '"' if needed and self._dialect.quoted else cell

    def with_notes_changed(self, change: Callable[[str], str]) -> bytes:
        header, _ = self._body()
        lines = list(self.lines())
        top = header[0] - 1 if header else 0
        return self.encoded("".join([*map(change, lines[:top]), *lines[top:]]))

"""The XML inside a workbook.

Cells are edited where they stand, because loading and saving a workbook with a library drops its charts, pictures
and the results of its formulas.
"""

from __future__ import annotations

import datetime
import html
import io
import posixpath
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from bancada.cases import limits
from bancada.cases.formats import xlsx_notes
from bancada.cases.formats.table import letters
from bancada.errors import InputError

_REFERENCE = re.compile(r"""<(?:\w+:)?c\s[^<>]*?\br=["']([A-Za-z]{1,9})([0-9]{1,12})["']""")
_ROW_NUMBER = re.compile(r"""<(?:\w+:)?row\s[^<>]*?\br=["']([0-9]{1,12})["']""")
_ROW = re.compile(r'(<row\b[^<>]*?\br="([0-9]+)"[^<>]*?)(?:/>|>(.*?)</row>)', re.S)
_CELL = re.compile(r'<c\b(?=[^<>]*?\br="([A-Z]+)([0-9]+)")([^<>]*?)(?:/>|>(.*?)</c>)', re.S)
_SHARED = re.compile(r"<si>.*?</si>|<si/>", re.S)
_SHARED_USE = re.compile(r'\bt="s"[^<>]*>\s*<v>([0-9]{1,9})</v>')
_MERGED = re.compile(r'mergeCell ref="([A-Z]{1,3})([0-9]{1,7}):[A-Z]{1,3}([0-9]{1,7})"')
# Its group is the column's letters, which a table's own reference lacks.
_SUMS_A_COLUMN = re.compile(
    r"<f\b[^<>]*>(?:SUM|SUBTOTAL|AVERAGE|COUNTA?)\((?:[0-9]+, ?)?(?:\$?([A-Z]+)\$?[0-9]+:\$?\1\$?[0-9]|[\w.]*\[)"
)
_STRINGS = "xl/sharedStrings.xml"
_FIRST_OF_SHARED = re.compile(r'<f\b(?=[^<>]*\bt="shared")(?=[^<>]*\bref=)[^<>]*\bsi="([0-9]+)"[^<>]*>([^<]+)</f>')
_REST_OF_SHARED = re.compile(r'<f\b(?=[^<>]*\bt="shared")[^<>]*\bsi="([0-9]+)"[^<>]*?(?:/>|></f>)')
_HIDDEN_COPIES = {
    "pivotCache": "pivot tables",
    "externalLinks": "links to other workbooks",
    "model": "data model",
    "media": "pictures",
    "embeddings": "embedded documents",
}
_MAX_ROWS = 1_048_576


class Numeric(NamedTuple):
    """A cell that holds a number. Its style, taken from that row of its column, may show it as a date."""

    value: float
    styled_like: int


# New cells by row number and column index.
Cells = Mapping[int, Mapping[int, str | Numeric]]


def _column(name: str) -> int:
    index = 0
    for letter in name.upper():
        index = index * 26 + ord(letter) - 64
    return index - 1


def _attributes(tag: str) -> dict[str, str]:
    return {name.rpartition(":")[2]: html.unescape(value) for name, value in re.findall(r'([\w:]+)="([^"]*)"', tag)}


class Parts:
    """A workbook that is known to fit in memory."""

    def __init__(self, data: bytes, name: str) -> None:
        self.data = data
        self._name = name
        try:
            self._archive = zipfile.ZipFile(io.BytesIO(data))
            if sum(entry.file_size for entry in self._archive.infolist()) > limits.UNZIPPED_BYTES:
                raise self._too_large(f"unzips to more than the limit of {limits.UNZIPPED_BYTES // limits.MB} MB")
            self._sheets = self._find_sheets()
            self._check_sheets()
        except (zipfile.BadZipFile, zlib.error, KeyError, EOFError, RuntimeError, UnicodeError):
            raise InputError(
                f"{name}: this is not an xlsx workbook, or it is damaged or has a password. Save it again as .xlsx, "
                "or give a text file its own suffix, such as .csv."
            ) from None

    def _too_large(self, what: str) -> InputError:
        return InputError(f"{self._name}: it {what}. Copy the cases to a new workbook, or save them as CSV.")

    def _read(self, part: str) -> str:
        with self._archive.open(part) as stream:
            # A limit, since `read()` would first unzip whatever is there, whatever size the archive states.
            return stream.read(self._archive.getinfo(part).file_size + 1).decode()

    def _find_sheets(self) -> dict[str, str]:
        links = map(
            _attributes, re.findall(r"<(?:\w+:)?Relationship\s[^<>]*>", self._read("xl/_rels/workbook.xml.rels"))
        )
        parts = {link["Id"]: posixpath.normpath(posixpath.join("/xl", link["Target"]))[1:] for link in links}
        sheets = map(_attributes, re.findall(r'<(?:\w+:)?sheet\s(?:[^<>"]|"[^"]*")*>', self._read("xl/workbook.xml")))
        return {sheet["name"]: parts[sheet["id"]] for sheet in sheets if sheet.get("id")}

    def _strings(self) -> str:
        return self._read(_STRINGS) if _STRINGS in self._archive.namelist() else ""

    def _check_sheets(self) -> None:
        """The reader allocates the whole rectangle up to the last value, and a copy of a shared text for each use."""
        sizes = [match.end() - match.start() for match in _SHARED.finditer(self._strings())]
        for title, part in self._sheets.items():
            xml = self._read(part)
            if self._area(xml) > limits.SHEET_CELLS:
                # Formatting alone, such as a colour on whole rows, takes no room.
                xml = re.sub(r"<c\s[^<>]*/>|<row\s[^<>]*/>", "", xml)
                if self._area(re.sub(r"<row\s[^<>]*></row>", "", xml)) > limits.SHEET_CELLS:
                    raise self._too_large(f'spans more than the limit of {limits.SHEET_CELLS:,} cells in "{title}"')
            uses = (int(match[1]) for match in _SHARED_USE.finditer(xml))
            if sum(sizes[use] for use in uses if use < len(sizes)) > limits.UNZIPPED_BYTES:
                raise self._too_large(f"holds more than the limit of {limits.UNZIPPED_BYTES // limits.MB} MB of text")

    @staticmethod
    def _area(xml: str) -> int:
        columns, height = set(), max(map(int, _ROW_NUMBER.findall(xml)), default=0)
        for match in _REFERENCE.finditer(xml):
            columns.add(match[1])
            height = max(height, int(match[2]))
        return height * (max(map(_column, columns), default=0) + 1)

    def epoch(self) -> datetime.datetime:
        """The day that the workbook counts its dates from."""
        if re.search(r"""date1904=["'](?:1|true)""", self._read("xl/workbook.xml")):
            return datetime.datetime(1904, 1, 1)
        return datetime.datetime(1899, 12, 30)

    def faults(self, title: str) -> Iterator[tuple[int, int, str]]:
        """The row and column of each cell that would be read as empty although it is not, and what is wrong."""
        xml = self._read(self._sheets[title])
        if 't="e"' not in xml and "<f" not in xml:
            return
        for column, row, attributes, content in _CELL.findall(xml):
            value = re.search(r"<v>([^<]+)</v>", content)
            if 't="e"' in attributes:
                yield int(row), _column(column), f"shows the error {value[1] if value else ''}. Correct or empty it."
            elif re.match(r"<f\b", content) and not value and 't="str"' not in attributes:
                fault = "is a formula with no saved result. Open and save the file in a spreadsheet, or make it text."
                yield int(row), _column(column), fault

    def summing_rows(self, title: str) -> set[int]:
        """The rows with a formula that adds up, counts or averages its own column."""
        xml = self._read(self._sheets[title])
        rows = set()
        for column, row, _, content in _CELL.findall(xml) if "<f" in xml else ():
            summed = _SUMS_A_COLUMN.match(content)
            if summed and summed[1] in (None, column):
                rows.add(int(row))
        return rows

    def merged_down(self, title: str) -> list[tuple[int, int, int]]:
        """The column, first row and last row of each merged cell."""
        found = _MERGED.findall(self._read(self._sheets[title]))
        merged = [(_column(column), int(first), int(last)) for column, first, last in found]
        if sum(max(0, last - first) for _, first, last in merged) > limits.SHEET_CELLS:
            raise self._too_large(f'merges more than the limit of {limits.SHEET_CELLS:,} cells in "{title}"')
        return merged

    def with_cells(self, title: str, cells: Cells, grown: tuple[int, int] = (0, 0)) -> bytes:
        """The workbook with these cells. A text is never a formula.

        `grown` holds the last row before and after, so that a table or filter that ended there takes in the new rows.
        """
        if max(cells, default=0) > _MAX_ROWS:
            raise InputError(f"{self._name}: a sheet holds at most {_MAX_ROWS:,} rows. Use JSON Lines or CSV.")
        part = self._sheets[title]
        xml = re.sub(r"<sheetData\s*/>", "<sheetData></sheetData>", self._read(part))
        xml = _unshared(xml, cells)
        before, opening, rest = xml.partition("<sheetData>")
        body, closing, after = rest.partition("</sheetData>")
        rows = {int(match[2]): match for match in _ROW.finditer(body)}
        written = {number: match[0] for number, match in rows.items()}
        for number, changed in cells.items():
            match = rows.get(number)
            tag, content = (match[1], match[3] or "") if match else (f'<row r="{number}"', "")
            content = _row_with(content, number, changed, rows)
            written[number] = re.sub(r' spans="[^"]*"', "", tag) + f">{content}</row>"
        sheet = before + opening + "".join(written[number] for number in sorted(written)) + closing + after
        width = max((_column(name) for name in {match[1] for match in _REFERENCE.finditer(sheet)}), default=0)
        extent = f'<dimension ref="A1:{letters(width)}{max(written, default=1)}"'
        parts = {part: re.sub(r'<dimension ref="[^"]*"', extent, sheet, count=1)}
        if grown[1] > grown[0]:
            ends = re.compile(rf'(<(?:table|autoFilter)\s(?:[^<>]*\s)?ref="[A-Z]+[0-9]+:[A-Z]+){grown[0]}"')
            for name, text in (parts | self._tables(part)).items():
                parts[name] = ends.sub(rf'\g<1>{grown[1]}"', text)
        self._drop_leftovers(parts, formulas_went=sheet.count("<f") < xml.count("<f"))
        return self._zipped(parts)

    def _tables(self, sheet: str) -> dict[str, str]:
        """The sheet's tables, but for those that end in a row of totals."""
        folder, name = posixpath.split(sheet)
        names, links = self._archive.namelist(), f"{folder}/_rels/{name}.rels"
        targets = re.findall(r'Target="([^"]*tables/[^"]*)"', self._read(links)) if links in names else []
        parts = (posixpath.normpath(posixpath.join("/", folder, target))[1:] for target in targets)
        return {part: xml for part in parts if part in names and 'totalsRowCount="1"' not in (xml := self._read(part))}

    def _drop_leftovers(self, parts: dict[str, str], *, formulas_went: bool) -> None:
        """A replaced text would stay in the table of shared texts, where masking must not leave it."""
        if strings := self._strings():
            sheets = [parts.get(part) or self._read(part) for part in self._sheets.values()]
            if all("<sheetData" in xml or "sheetData" not in xml for xml in sheets):
                used = {int(index) for xml in sheets for index in _SHARED_USE.findall(xml)}
                indexes = iter(range(len(strings)))
                parts[_STRINGS] = _SHARED.sub(
                    lambda match: match[0] if next(indexes) in used else "<si><t/></si>", strings
                )
        if formulas_went and "xl/calcChain.xml" in self._archive.namelist():
            # Excel calls a workbook damaged if this index names a cell with no formula, and rebuilds a missing one.
            parts["xl/calcChain.xml"] = ""
            for part in ("[Content_Types].xml", "xl/_rels/workbook.xml.rels"):
                parts[part] = re.sub(r"<[^<>]*calcChain[^<>]*/>", "", self._read(part))

    def with_notes_changed(self, change: Callable[[str], str]) -> bytes:
        """The workbook with `change` applied to the text that is in no cell."""
        parts = {}
        for part in self._archive.namelist():
            if xlsx_notes.may_hold_notes(part):
                xml = self._read(part)
                if (new := xlsx_notes.changed(part, xml, change)) != xml:
                    parts[part] = new
        return self._zipped(parts) if parts else self.data

    def hidden_copies(self) -> str | None:
        folders = {part.split("/")[1] for part in self._archive.namelist() if part.startswith("xl/")}
        return ", ".join(name for folder, name in _HIDDEN_COPIES.items() if folder in folders) or None

    def _zipped(self, parts: Mapping[str, str]) -> bytes:
        """The archive with these parts replaced. An empty one is left out."""
        stream = io.BytesIO()
        with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
            for entry in self._archive.infolist():
                if parts.get(entry.filename) != "":
                    content = parts.get(entry.filename) or self._archive.read(entry)
                    archive.writestr(zipfile.ZipInfo(entry.filename, entry.date_time), content, zipfile.ZIP_DEFLATED)
        return stream.getvalue()


def _unshared(xml: str, replaced: Cells) -> str:
    """Excel stores a dragged formula in its first cell only. If that one goes, the others each need their own."""
    firsts = {}
    for column, row, _, content in _CELL.findall(xml) if 't="shared"' in xml else ():
        if _column(column) in replaced.get(int(row), ()) and (first := _FIRST_OF_SHARED.search(content)):
            firsts[first[1]] = ("=" + html.unescape(first[2]), column + row)
    if not firsts:
        return xml
    from openpyxl.formula.translate import Translator

    def spelt_out(cell: re.Match[str]) -> str:
        shared = _REST_OF_SHARED.search(cell[0])
        if not shared or shared[1] not in firsts:
            return cell[0]
        formula = Translator(*firsts[shared[1]]).translate_formula(cell[1] + cell[2])
        return cell[0].replace(shared[0], f"<f>{html.escape(formula[1:], quote=False)}</f>")

    return _CELL.sub(spelt_out, xml)


def _row_with(
    content: str, number: int, changed: Mapping[int, str | Numeric], rows: Mapping[int, re.Match[str]]
) -> str:
    written = {_column(match[1]): match[0] for match in _CELL.finditer(content)}
    for column, cell in changed.items():
        tag = f'<c r="{letters(column)}{number}"'
        if isinstance(cell, Numeric):
            model = rows[cell.styled_like][0] if cell.styled_like in rows else ""
            written[column] = f"{tag}{_style_in(model, column)}><v>{cell.value!r}</v></c>"
        elif cell:
            escaped = html.escape(cell, quote=False).replace("\r", "&#13;")
            # In a workbook, _x000D_ stands for a character, so that text itself needs its underscore spelt this way.
            escaped = re.sub(r"_(?=x[0-9A-Fa-f]{4}_)", "_x005F_", escaped)
            tag += _style_in(written.get(column, ""), column)
            written[column] = f'{tag} t="inlineStr"><is><t xml:space="preserve">{escaped}</t></is></c>'
        else:
            written[column] = f"{tag}{_style_in(written.get(column, ''), column)}/>"
    return "".join(written[column] for column in sorted(written))


def _style_in(xml: str, column: int) -> str:
    """The style attribute of this column's cell in a row's XML."""
    for cell in _CELL.finditer(xml):
        if _column(cell[1]) == column and (style := re.search(r' s="[0-9]+"', cell[3])):
            return style[0]
    return ""

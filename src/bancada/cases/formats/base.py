"""What every format offers."""

from __future__ import annotations

import codecs
import contextlib
import functools
import io
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import IO, Any, ClassVar, Literal, Protocol

from bancada.cases import limits
from bancada.cases.columns import Overrides, Row, roles_named
from bancada.cases.text import encoding_of
from bancada.errors import InputError
from bancada.files import display_path

# The new row for a place, or None to remove it.
Changes = Mapping[int, Row | None]
CellType = Literal["number", "date"]

_SAMPLE_BYTES = 16 * limits.MB
_MARKS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_LIST_NAMES = ("cases", "casos", "goldens", "samples", "examples", "data", "rows")


class Change(Protocol):
    """A new text for an old one. `path` names its column, if it stands in one."""

    def __call__(self, text: str, path: str = "") -> str: ...


class Document:
    """A case file as rows. A row's place is a number that only the format interprets.

    Args:
        path: Where it is stored.
        columns: The roles that the user chose, which help to find a header.
        encoding: Its encoding, if the user named one.
        sheet: A workbook's sheet, if the user named one.
        data: Its content, in place of what is at `path`.
    """

    max_bytes: ClassVar[int] = limits.STREAMED_BYTES
    # Its cells hold only text, under one header row.
    is_table: ClassVar[bool] = False

    def __init__(
        self, path: Path, columns: Overrides, encoding: str | None, sheet: str | int | None, data: bytes | None
    ) -> None:
        self.path = path
        self.name = display_path(path)
        self.columns = columns
        self.sheet = sheet
        # A table's columns, filled or not, once `rows` has started.
        self.headers: list[str] = []
        # A program wrote it, and nobody can be asked to correct what that program does on every line.
        self.is_log = False
        self._encoding = encoding
        self._data = data

    @classmethod
    def blank(cls, path: Path) -> bytes:
        """The content of a new file with no rows."""
        return b""

    def rows(self) -> Iterator[tuple[int, Row]]:
        raise NotImplementedError

    def beside_rows(self) -> Iterator[tuple[str, Row]]:
        """The keys that stand beside the list of rows and speak for all of them, with their place in the file."""
        return iter(())

    def rewritten(self, changes: Changes, added: Sequence[Row]) -> bytes:
        """The whole file with these rows changed and those at the end."""
        raise NotImplementedError

    def with_notes_changed(self, change: Change) -> bytes:
        """The whole file with `change` applied to the text that is in no row: titles, comments, other sheets."""
        with self.binary() as stream:
            return stream.read()

    def hidden_copies(self) -> str | None:
        """What in the file holds a copy of its data that `with_notes_changed` cannot reach."""
        return None

    def sheet_read(self) -> str | None:
        """The sheet that the rows came from, where there was a choice."""
        return None

    def cell_type(self, place: int, header: str) -> CellType | None:
        """What a spreadsheet holds in a cell that is read as text or, if it is empty, in its column."""
        return None

    def where(self, place: int) -> str:
        return f"{self.name}, line {place}"

    def holding(self, data: bytes, path: Path | None = None) -> Document:
        """The same file, or a copy of it at `path`, with other content."""
        return type(self)(path or self.path, self.columns, self._encoding, self.sheet, data)

    @contextlib.contextmanager
    def binary(self) -> Iterator[IO[bytes]]:
        try:
            size = self.path.stat().st_size if self._data is None else len(self._data)
            if size > self.max_bytes:
                raise InputError(
                    f"{self.name}: {size // limits.MB:,} MB is over the limit of {self.max_bytes // limits.MB:,} MB "
                    "for this format. Split it; JSON Lines and CSV take the most."
                )
            with self.path.open("rb") if self._data is None else io.BytesIO(self._data) as stream:
                yield stream
        except OSError as error:
            held = " If it is open in Excel or another program, close it." * isinstance(error, PermissionError)
            raise InputError(f"{self.name}: cannot read it ({error.strerror}).{held}") from None

    @functools.cached_property
    def codec(self) -> tuple[bytes, str]:
        """The byte-order mark that the file starts with, if any, and the encoding of what follows."""
        with self.binary() as stream:
            sample = stream.read(_SAMPLE_BYTES)
        mark = next((mark for mark in _MARKS if sample.startswith(mark)), b"")
        if len(sample) == _SAMPLE_BYTES:
            sample = sample[: sample.rfind(b"\n") + (2 if mark == codecs.BOM_UTF16_LE else 1)]
        encoding = self._encoding or encoding_of(sample)
        if encoding is None:
            raise InputError(f"{self.name}: cannot read it as text. Save it as UTF-8, or name its encoding.")
        try:
            name = codecs.lookup(encoding).name
            "".encode(name)
        except (LookupError, TypeError):
            raise InputError(f'{self.name}: "{self._encoding}" is not an encoding. Try utf-8 or cp1252.') from None
        # These two would write a mark of their own.
        return mark, {"utf-8-sig": "utf-8", "utf-16": "utf-16-be" if mark == _MARKS[2] else "utf-16-le"}.get(name, name)

    @contextlib.contextmanager
    def _reader(self) -> Iterator[IO[str]]:
        mark, encoding = self.codec
        with self.binary() as stream:
            stream.seek(len(mark))
            try:
                yield io.TextIOWrapper(stream, encoding, newline="")
            except UnicodeError:
                raise InputError(
                    f"{self.name}: part of it is not {encoding} text. Save it as UTF-8, or name its encoding "
                    "(--encoding, or CaseFile(..., encoding=...))."
                ) from None

    def lines(self) -> Iterator[str]:
        """The lines with their own endings, one at a time."""
        with self._reader() as reader:
            read = functools.partial(reader.readline, limits.CELL_CHARACTERS + 1)
            for number, line in enumerate(iter(read, ""), 1):
                if len(line) > limits.CELL_CHARACTERS:
                    raise InputError(f"{self.name}, line {number}: {limits.TOO_LONG}")
                yield line

    def text(self, limit: int = -1) -> str:
        with self._reader() as reader:
            return reader.read(limit)

    def encoded(self, text: str) -> bytes:
        mark, encoding = self.codec
        try:
            return mark + text.encode(encoding)
        except UnicodeEncodeError as error:
            raise InputError(
                f'{self.name} is saved as {encoding}, which has no "{text[error.start]}". Save it as UTF-8 '
                '("CSV UTF-8" in Excel) and try again. The file is unchanged.'
            ) from None


def line_end(text: str) -> str:
    """The line ending that the text uses last."""
    at = text.rfind("\n")
    if at < 0:
        return "\r" if "\r" in text else "\n"
    return "\r\n" if text[at - 1 : at] == "\r" else "\n"


def list_key(top: Mapping[str, Any], columns: Overrides) -> str | None:
    """The key under which a file's top-level mapping keeps its cases, or None if the mapping is itself one row."""
    lists = [key for key, value in top.items() if isinstance(value, list)]
    named = [key for key in lists if key.casefold() in _LIST_NAMES]
    if len(named) == 1:
        return named[0]
    if top.keys() & {"messages", "attributes", "request"} or {"input", "file"} & roles_named(top, columns):
        return None
    tables = [key for key in lists if top[key] and isinstance(top[key][0], dict)]
    return tables[0] if len(tables) == 1 else None


def not_a_row(where: str, value: Any) -> InputError:
    kind = {list: "a list", str: "text", type(None): "empty"}.get(type(value), "a single value")
    return InputError(
        f'{where}: this is {kind}, not a case. A case names its parts: {{"input": ..., "expected": ...}}.'
    )

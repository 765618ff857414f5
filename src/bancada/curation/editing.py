"""Changing a case file so that nothing is lost: one writer at a time, checked before it is saved, saved in one step."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from msgspec.json import Encoder

from bancada.cases import limits
from bancada.cases.columns import ANY_OF, EMPTY_INPUT, NEEDS_LABEL, PLAIN, Roles, header_key
from bancada.cases.formats import Document, format_of
from bancada.cases.formats.base import Changes
from bancada.cases.rows import Row, is_blank
from bancada.cases.source import CaseFile, Loaded, load_file, open_file, placed
from bancada.curation.locking import locked
from bancada.errors import InputError
from bancada.files import write_atomically
from bancada.records.cases import Case

_encode = Encoder(order="sorted").encode


def rewrite(document: Document, before: Mapping[int, Row], changes: Changes, added: Sequence[Row]) -> Document:
    """The document with its edits, once reading it back has given exactly the intended rows."""
    with placed(document.name):
        for row in (*changes.values(), *added):
            limits.check_value(row)
    kept = (changes.get(place, row) for place, row in before.items())
    return confirmed(document.holding(document.rewritten(changes, added)), [*filter(None, kept), *added])


def confirmed(document: Document, rows: Sequence[Row]) -> Document:
    def encoded(row: Row) -> bytes:
        return _encode({key: cell for key, cell in row.items() if cell is not None} if document.is_table else row)

    cause = "another row would change too"
    try:
        if [encoded(row) for _, row in document.rows()] == list(map(encoded, rows)):
            return document
    except InputError as error:
        cause = str(error).rstrip(".")
    raise InputError(
        f"{document.name}: this edit would not read back as it was meant ({cause}). The file is unchanged. "
        "Make the edit by hand, or move the cases to a new file with `bancada cases mask FILE --out NEW`."
    )


def content(document: Document) -> bytes:
    with document.binary() as stream:
        return stream.read()


def blank(file: CaseFile, folder: Path) -> Document:
    path = folder / file.path
    return open_file(file, folder, format_of(path).blank(path))


def write_new(document: Document, *, replace_existing: bool) -> None:
    """Save a whole new file. One that is there already is only replaced on request."""
    data, path = content(document), document.path
    with locked(path):
        if not replace_existing and path.is_file() and path.stat().st_size and not _same_rows(document):
            raise InputError(
                f"{document.name} exists, and would lose what it holds. Choose a new name, or add --force."
            )
        write_atomically(path, data)


def _same_rows(document: Document) -> bool:
    try:
        stored = document.holding(document.path.read_bytes())
        return [row for _, row in stored.rows()] == [row for _, row in document.rows()]
    except (InputError, OSError):
        return False


class Edit:
    """Pending changes to one file, put in the file's own columns."""

    def __init__(self, loaded: Loaded, project: Path) -> None:
        self.loaded = loaded
        self.project = project
        self.changes: dict[int, Row | None] = {}
        self.added: list[Row] = []
        # The file as it reads after the changes, once they are saved.
        self.saved = loaded
        self._new_cases: list[Case] = []
        self._spelling = {header_key(header): header for header in reversed(loaded.roles.headers)}

    def append(self, case: Case) -> None:
        row: Row = {}
        file = case.file and Path(os.path.relpath(case.file, self.loaded.document.path.parent.resolve())).as_posix()
        parts: Row = {"id": case.id or None, "input": case.input, "file": file, "expected": case.expected}
        parts |= {"category": case.category, "critical": case.critical or None, "graders": case.graders or None}
        for role, value in parts.items():
            if value is not None:
                self._put(row, role, value)
            elif role == "expected" and NEEDS_LABEL in case.extra:
                # An empty place for the label, so that it is plain where to type it.
                row[self.loaded.roles.names.get(role, role)] = None
        self._put_extras(row, case.extra)
        if is_blank(case.input) and case.file is None:
            self._put_extras(row, {EMPTY_INPUT: True})
        self.added.append(row)
        self._new_cases.append(case)

    def update(self, position: int, extra: Mapping[str, Any] | None = None, **roles: Any) -> None:
        """Give the case at a position new values for some roles. An extra of None is removed."""
        row = dict(self.loaded.rows[position])
        for role, value in roles.items():
            self._put(row, role, value)
        self._put_extras(row, extra or {})
        self.changes[self.loaded.places[position]] = row

    def remove(self, position: int) -> None:
        self.changes[self.loaded.places[position]] = None

    def result(self) -> Document:
        """The edited file, which is known to load. `saved` then holds its cases."""
        loaded = self.loaded
        document = rewrite(
            loaded.document, dict(zip(loaded.places, loaded.rows, strict=True)), self.changes, self.added
        )
        self.saved = load_file(document, self.project, reserved=loaded.roles.reserved.values(), check_files=False)
        untouched = [
            None if place in self.changes else case
            for place, case in zip(loaded.places, loaded.cases, strict=True)
            if self.changes.get(place, True)
        ]
        for meant, read in zip([*untouched, *self._new_cases], self.saved.cases, strict=True):
            if meant is not None and (meant.input, meant.expected, meant.file) != (
                read.input,
                read.expected,
                read.file,
            ):
                raise InputError(
                    f"{document.name}: a new column would change which one is the input, file or expected value. "
                    "Name the columns with --column ROLE=NAME. The file is unchanged."
                )
        return document

    def _put_extras(self, row: Row, extra: Mapping[str, Any]) -> None:
        for name, value in extra.items():
            header = name if name in self.loaded.roles.headers else self._spelling.get(header_key(name), name)
            document, roles = self.loaded.document, self.loaded.roles
            taken = (role for role in roles.names if role not in document.columns)
            if header in roles.uses or (
                header not in roles.headers and any(header_key(name) in PLAIN[role] for role in taken)
            ):
                raise InputError(f'{document.name}: "{header}" names a role, so an extra column needs another name.')
            if value is None:
                row.pop(header, None)
            else:
                row[header] = self._cell(value) if name in (NEEDS_LABEL, EMPTY_INPUT, ANY_OF) else value

    def _cell(self, value: Any) -> Any:
        return "true" if value is True and self.loaded.document.is_table else value

    def _put(self, row: Row, role: str, value: Any) -> None:
        document, roles = self.loaded.document, self.loaded.roles
        if document.columns.get(role, role) is None:
            raise InputError(f"{document.name}: no column takes the role {role}. Name one with --column {role}=NAME.")
        uses = [(header, use) for header, all_uses in roles.uses.items() for use in all_uses if use.role == role]
        # Rows of one file may spell a key in several ways: this row's own comes first.
        known = {use.field: (header, use.inside) for header, use in [*uses[::-1], *(u for u in uses if u[0] in row)]}
        name = _name_for(role, roles, document)
        stale = {header for header, use in uses if not use.inside}
        cells = _fields(value) if document.is_table or any(known) else None
        for field, cell in (cells or {(): value}).items():
            header, inside = known.get(field, (".".join((name, *field)), ()))
            stale.discard(header)
            row[header] = _with(row.get(header), inside, self._cell(cell) if role == "critical" else cell)
        for header in stale:
            row.pop(header, None)


def _name_for(role: str, roles: Roles, document: Document) -> str:
    return roles.names.get(role) or document.columns.get(role) or role


def _with(holder: Any, path: tuple[str, ...], value: Any) -> Any:
    if not path:
        return value
    holder = holder if isinstance(holder, dict) else {}
    return holder | {path[0]: _with(holder.get(path[0]), path[1:], value)}


def _fields(value: Any) -> dict[tuple[str, ...], Any] | None:
    """A mapping as one cell for each field, or None if such columns would not give it back."""
    if not isinstance(value, dict) or not value:
        return None
    cells: dict[tuple[str, ...], Any] = {}
    for key, item in value.items():
        if item is None or not key or key != key.strip() or not key.isprintable() or "." in key or ":" in key:
            return None
        cells |= {(key, *field): cell for field, cell in (_fields(item) or {(): item}).items()}
    return cells


@contextlib.contextmanager
def editing(file: CaseFile, folder: Path, *, create: bool = False, reserved: Sequence[str] = ()) -> Iterator[Edit]:
    """Hold the file's lock, and save the edit on the way out unless there was an error."""
    path = folder / file.path
    format_of(path)
    if not create:
        open_file(file, folder)
    with locked(path):
        before = content(open_file(file, folder)) if path.exists() or not create else None
        document = open_file(file, folder, before) if before else blank(file, folder)
        edit = Edit(load_file(document, folder, reserved=reserved, check_files=False), folder)
        yield edit
        if edit.changes or edit.added:
            save(edit.result(), before)


def save(document: Document, before: bytes | None) -> None:
    # Editors and spreadsheets know nothing of our lock.
    if (document.path.read_bytes() if document.path.exists() else None) != before:
        raise InputError(f"{document.name} was saved by another program just now, and is as that left it. Try again.")
    write_atomically(document.path, content(document))


def written(file: CaseFile, folder: Path, cases: Sequence[Case]) -> Edit:
    """A new file of these cases, not yet saved."""
    edit = Edit(load_file(blank(file, folder), folder), folder)
    for case in cases:
        edit.append(case)
    return edit

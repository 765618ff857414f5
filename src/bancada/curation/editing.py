"""Changing a case file so that nothing is lost: one writer at a time, checked before it is saved, saved in one step."""

from __future__ import annotations

import contextlib
import functools
import os
import re
import unicodedata
from collections.abc import Collection, Iterator, Mapping, Sequence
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
from bancada.curation.undo import EarlierBytes, Undo
from bancada.errors import InputError
from bancada.files import display_path, relative_path, write_atomically
from bancada.messages import say
from bancada.records.cases import Case

_encode = Encoder(order="sorted").encode


class ChangedMeanwhile(InputError):
    """The file is no longer as the person saw it, so nothing was saved. A page should show the case again."""


def rewrite(document: Document, before: Mapping[int, Row], changes: Changes, added: Sequence[Row]) -> Document:
    """The document with its edits, once reading it back has given exactly the intended rows."""
    with placed(document.name):
        for row in (*changes.values(), *added):
            limits.check_value(row)
    kept = (changes.get(place, row) for place, row in before.items())
    return confirmed(document.holding(document.rewritten(changes, added)), [*filter(None, kept), *added])


def confirmed(document: Document, rows: Sequence[Row]) -> Document:
    """The document, if it reads as these rows."""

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
    """All of the document's bytes."""
    with document.binary() as stream:
        return stream.read()


def blank(file: CaseFile, folder: Path) -> Document:
    """The file as it would be with no rows."""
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
    """Pending changes to one file, put in the file's own columns.

    Args:
        loaded: The file as it is.
        project: A folder in the project that attachments must stay in.
    """

    def __init__(self, loaded: Loaded, project: Path) -> None:
        self.loaded = loaded
        self.project = project
        self.changes: dict[int, Row | None] = {}
        self.added: list[Row] = []
        # The file as it reads after the changes, once they are saved.
        self.saved = loaded
        # Whether a case whose derived id the edit would change gets that id written into its row.
        self.keeps_ids = loaded.document.columns.get("id", "id") is not None
        self._new_cases: list[Case] = []
        self._copies: dict[str, tuple[Path, Path]] = {}
        # The copies that git is told to ignore.
        self.ignored_copies: list[Path] = []
        self._headers = set(loaded.roles.headers)
        self._spelling = {header_key(header): header for header in reversed(loaded.roles.headers)}

    def append(self, case: Case) -> None:
        """Add a row for the case."""
        row: Row = {}
        file = case.file and relative_path(case.file, self.loaded.document.path.parent.resolve())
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
        """Take out the row of the case at a position."""
        self.changes[self.loaded.places[position]] = None

    def restore(self, row: Row, case: Case) -> None:
        """Add a row that this file had before, as it was."""
        self.added.append(row)
        self._new_cases.append(case)

    def copy(self, original: Path, copy: Path, *, ignored: bool) -> None:
        """Copy an attachment when the file is saved. With `ignored`, the `.gitignore` beside the copy lists it."""
        if ignored:
            self.ignored_copies.append(copy)
        self._copies[str(copy).casefold()] = original, copy

    def copy_named(self, copy: Path) -> Path | None:
        """The original that will be copied to this path, in any letter case."""
        return self._copies.get(str(copy).casefold(), (None,))[0]

    @property
    def copies(self) -> int:
        """How many attachments are copied."""
        return len(self._copies)

    @contextlib.contextmanager
    def copying(self) -> Iterator[None]:
        """Make the copies, and take them away again if the file that names them is not saved."""
        with contextlib.ExitStack() as cleanup:
            if self.ignored_copies:
                _ignore_in_git(self.ignored_copies, cleanup)
            for original, copy in self._copies.values():
                cleanup.callback(_delete_copy, copy)
                try:
                    with original.open("rb") as stream:
                        write_atomically(copy, iter(functools.partial(stream.read, limits.MB), b""))
                except OSError as error:
                    raise InputError(f"{display_path(original)}: cannot read it ({error.strerror}).") from None
            yield
            cleanup.pop_all()

    def staying(self) -> list[int]:
        """The positions of the rows that are not removed. They come first in `saved`, in this order."""
        return [position for position, place in enumerate(self.loaded.places) if self.changes.get(place, True)]

    def result(self) -> Document:
        """The edited file, which is known to load. `saved` then holds its cases."""
        document = self._applied(self.changes)
        if self.keeps_ids and (with_ids := self._rows_with_their_ids()):
            document = self._applied(self.changes | with_ids)
        loaded = self.loaded
        untouched = [None if loaded.places[at] in self.changes else loaded.cases[at] for at in self.staying()]
        for meant, read in zip([*untouched, *self._new_cases], self.saved.cases, strict=True):
            if meant is not None and _what_is_graded(meant) != _what_is_graded(read):
                raise InputError(
                    f"{document.name}: a new column would change which one is the input, file or expected value. "
                    "Name the columns with --column ROLE=NAME. The file is unchanged."
                )
        return document

    def _applied(self, changes: Changes) -> Document:
        loaded = self.loaded
        document = rewrite(loaded.document, dict(zip(loaded.places, loaded.rows, strict=True)), changes, self.added)
        self.saved = _load(document, self.project, loaded.roles.reserved.values(), loaded.roles.variables)
        return document

    def _rows_with_their_ids(self) -> dict[int, Row | None]:
        """Cases with one input are told apart by their labels, so a change to one could rename them all."""
        loaded = self.loaded
        pairs = list(zip(self.staying(), self.saved.cases, strict=False))
        renamed = {_stem(new.id) for position, new in pairs if new.id != loaded.cases[position].id}
        rows: dict[int, Row | None] = {}
        for position, new in pairs:
            old, place = loaded.cases[position], loaded.places[position]
            if _stem(old.id) == _stem(new.id) and _stem(old.id) in renamed:
                rows[place] = row = dict(self.changes.get(place) or loaded.rows[position])
                self._put(row, "id", old.id)
        return rows

    def _put_extras(self, row: Row, extra: Mapping[str, Any]) -> None:
        for name, value in extra.items():
            header = name if name in self._headers else self._spelling.get(header_key(name), name)
            document, roles = self.loaded.document, self.loaded.roles
            taken = (role for role in roles.names if role not in document.columns)
            if header in roles.uses or (
                header not in self._headers and any(header_key(name) in PLAIN[role] for role in taken)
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


def _what_is_graded(case: Case) -> tuple[Any, ...]:
    return case.input, case.expected, case.file


def _stem(id: str) -> str:
    """The part of a derived id that comes from the input."""
    return id.partition("-")[0]


def _ignore_in_git(copies: list[Path], cleanup: contextlib.ExitStack) -> None:
    """List files of one folder in its `.gitignore`, which `cleanup` puts back as it was."""
    path = copies[0].with_name(".gitignore")
    before = path.read_bytes() if path.is_file() else b""
    if before:
        cleanup.callback(write_atomically, path, before)
    else:
        cleanup.callback(_delete_copy, path)
    # On macOS, git joins the accents of a name before it compares.
    names = {name for copy in copies for name in (copy.name, unicodedata.normalize("NFC", copy.name))}
    lines = ["/" + re.sub(r"[\\*?\[\r\n]| \Z", "?", name) for name in sorted(names)]
    write_atomically(path, b"\n".join([*before.splitlines(), *map(os.fsencode, lines), b""]))


def _delete_copy(copy: Path) -> None:
    with contextlib.suppress(OSError):
        copy.unlink()
        copy.parent.rmdir()


def _load(document: Document, project: Path, reserved: Collection[str], variables: Collection[str]) -> Loaded:
    return load_file(document, project, reserved=reserved, variables=variables, check_files=False)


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
def editing(
    file: CaseFile,
    folder: Path,
    *,
    create: bool = False,
    reserved: Collection[str] = (),
    variables: Collection[str] = (),
    undo: Undo | None = None,
) -> Iterator[Edit]:
    """Hold the file's lock, and save the edit on the way out unless there was an error.

    Args:
        file: The case file.
        folder: Where its path starts.
        create: Whether it may be missing.
        reserved: What `load_cases` is given for this eval, so that the same columns have the same roles.
        variables: Likewise.
        undo: Gets the step that takes the edit back.
    """
    path = folder / file.path
    format_of(path)
    if not create:
        open_file(file, folder)
    with locked(path):
        before = content(open_file(file, folder)) if path.exists() or not create else None
        document = open_file(file, folder, before) if before else blank(file, folder)
        edit = Edit(_load(document, folder, reserved, variables), folder)
        yield edit
        if edit.changes or edit.added:
            edited = edit.result()
            with edit.copying():
                save(edited, before)
            if undo is not None:
                undo.add(_Reversal(file, edit, before).apply)


@contextlib.contextmanager
def creating(file: CaseFile, folder: Path, *, replace_existing: bool) -> Iterator[Edit]:
    """Like `editing`, for a whole new file. One that is there already is only replaced on request."""
    edit = Edit(load_file(blank(file, folder), folder), folder)
    yield edit
    document = edit.result()
    with edit.copying():
        write_new(document, replace_existing=replace_existing)


def save(document: Document, before: bytes | None) -> None:
    """Replace the file, unless it no longer holds `before`: editors and spreadsheets know nothing of our lock."""
    if stored_bytes(document.path) != before:
        raise ChangedMeanwhile(say("cases.saved_elsewhere", file=document.name))
    write_atomically(document.path, content(document))


def stored_bytes(path: Path) -> bytes | None:
    """What the file holds now, or None if it is not there."""
    return content(Document(path, {}, None, None, None)) if path.exists() else None


def delete(path: Path) -> None:
    """Remove a file that has lost its last row."""
    try:
        path.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"{display_path(path)}: cannot delete it ({error.strerror}). It is unchanged.") from None


class _Reversal:
    """Takes one saved edit back."""

    def __init__(self, file: CaseFile, edit: Edit, before: bytes | None) -> None:
        loaded, staying = edit.loaded, edit.staying()
        self._file, self._folder = file, edit.project
        self._reserved, self._variables = list(loaded.roles.reserved.values()), loaded.roles.variables
        self._keeps_ids = edit.keeps_ids
        self._was_there = before is not None
        self._bytes = EarlierBytes(before or b"", content(edit.saved.document))
        now = dict(zip(staying, edit.saved.rows, strict=False))
        changed = (position for position, place in enumerate(loaded.places) if place in edit.changes)
        self._changed = [(loaded.rows[position], now[position]) for position in changed if position in now]
        self._removed = [(loaded.rows[at], loaded.cases[at]) for at in range(len(loaded.rows)) if at not in now]
        self._added = edit.saved.rows[len(staying) :]

    def apply(self) -> None:
        path = self._folder / self._file.path
        with locked(path):
            earlier = self._bytes.restored(stored_bytes(path) or b"")
            if earlier is not None:
                if self._was_there:
                    write_atomically(path, earlier)
                else:
                    delete(path)
                return
        with editing(self._file, self._folder, reserved=self._reserved, variables=self._variables) as edit:
            edit.keeps_ids = self._keeps_ids
            for old, new in [*self._changed, *((None, row) for row in self._added)]:
                edit.changes[self._place_of(new, edit)] = old
            for row, case in self._removed:
                edit.restore(row, case)

    @staticmethod
    def _place_of(row: Row, edit: Edit) -> int:
        for place, other in zip(reversed(edit.loaded.places), reversed(edit.loaded.rows), strict=True):
            if other == row and place not in edit.changes:
                return place
        raise ChangedMeanwhile(say("cases.cannot_undo", file=edit.loaded.document.name))

"""Masking a whole file, be it cases or a log."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bancada.cases.columns import PLAIN, UNMASKED, Roles, header_key
from bancada.cases.formats import Document
from bancada.cases.rows import Row, kept_fields
from bancada.cases.source import CaseFile, collector_paused, open_file, placed
from bancada.curation.column_flags import ColumnFlags
from bancada.curation.dropping import split_off
from bancada.curation.editing import blank, confirmed, content, rewrite, save, write_new
from bancada.curation.locking import locked
from bancada.curation.originals import keep_original
from bancada.errors import InputError, did_you_mean
from bancada.files import relative_path
from bancada.privacy.found import NAME
from bancada.privacy.masking import Masker


@dataclass
class Masked:
    """What masking a file did."""

    rows: int
    changed: int
    attachments: int
    # The parts of a workbook that masking cannot reach, if the result has any.
    hidden_copies: str | None = None
    # Where the file is kept as it was, if it was changed in place.
    original: Path | None = None


class Exempt:
    """What masking leaves alone in a row: an attachment's path and labels, and what someone chose to keep."""

    def __init__(self, roles: Roles, keep: Collection[str] = ()) -> None:
        self._roles = roles
        self._keep = {header_key(name) for name in keep}
        self.files = {header for header, uses in roles.uses.items() if uses[0].role == "file"}
        self.labels = {header: use for header, uses in roles.uses.items() for use in uses if use.role == "expected"}

    def has_document(self, row: Row) -> bool:
        return any(row.get(header) for header in self.files)

    def split(self, row: Row) -> tuple[Row, Row]:
        """The part of the row to mask, and the part to leave."""
        keep = self._keep | {header_key(name) for name in kept_fields(row)} if UNMASKED in row else self._keep
        if not keep and not self.files:
            return row, {}
        # The document holds its labels anyway, and a masked one could never match what is read from it.
        has_document = self.has_document(row)
        masked: Row = {}
        left: Row = {}
        for header, cell in row.items():
            use = self.labels.get(header)
            name = header_key(header) if use is None else header_key(use.field[0]) if use.field else "expected"
            is_kept = name in keep or header_key(header) in self._keep
            if is_kept or header in self.files or (has_document and use is not None):
                left[header] = cell
            elif use is not None and not use.field and isinstance(cell, dict):
                left[header] = {key: item for key, item in cell.items() if header_key(key) in keep}
                masked[header] = {key: item for key, item in cell.items() if key not in left[header]}
            else:
                masked[header] = cell
        return masked, left


def _joined(row: Row, masked: Row, left: Row) -> Row:
    """The masked and the untouched part as one row, in the original's order."""
    rest = iter(masked.items())
    joined: Row = {}
    for key, cell in row.items():
        if key not in left:
            joined.update([next(rest)])
        elif key in masked and isinstance(cell, dict) and left[key] is not cell:
            joined[key] = _joined(cell, next(rest)[1], left[key])
        else:
            joined[key] = cell
    return joined


def _names(value: Any, depth: int = 0) -> Iterator[str]:
    if isinstance(value, dict | list) and depth < 6:
        if isinstance(value, dict):
            yield from value
        for item in value.values() if isinstance(value, dict) else value:
            yield from _names(item, depth + 1)


def check_named(names: Collection[str], rows: Collection[Row], headers: Sequence[str], flag: str) -> None:
    """A misspelt column would be left in the clear, or masked against the user's wish, without a word."""
    if names and (rows or headers):
        known = {part for name in {*headers, *_names(list(rows))} for part in (name, *name.split("."))}
        keys = {header_key(name) for name in known} | PLAIN.keys()
        for name in names:
            if not {header_key(name), header_key(name.rpartition(".")[2])} & keys:
                raise InputError(f"{flag} {name}: there is no such column or field.{did_you_mean(name, known)}")


def mask_file(
    file: CaseFile,
    folder: Path,
    masker: Masker,
    *,
    out: Path | None = None,
    flags: ColumnFlags | None = None,
    required: Sequence[str] = (),
    replace_existing: bool = False,
) -> Masked:
    """Mask a file in place, keeping its original in the store's folder, or write a masked copy.

    Args:
        file: The file, and how to read it.
        folder: Where relative paths start.
        masker: Its rules say what to mask.
        out: Where to write a copy, in any format.
        flags: Columns to leave unmasked, beside those of the rules, and columns to leave out. They must exist.
        required: Columns that the rules mask whole, and that must exist.
        replace_existing: Whether `out` may be replaced.
    """
    path, flags = open_file(file, folder).path, flags or ColumnFlags()
    if out is not None and not (out.exists() and out.samefile(path)):
        document, result = _masked(open_file(file, folder), masker, flags, required, folder / out)
        write_new(document, replace_existing=replace_existing)
        return result
    with locked(path):
        before = content(open_file(file, folder))
        document, result = _masked(open_file(file, folder, before), masker, flags, required, None)
        if content(document) != before:
            result.original = keep_original(path, before)
            save(document, before)
    return result


@collector_paused()
def _masked(
    document: Document, masker: Masker, flags: ColumnFlags, required: Sequence[str], out: Path | None
) -> tuple[Document, Masked]:
    rows = dict(document.rows())
    headers = list(dict.fromkeys([*document.headers, *(header for row in rows.values() for header in row)]))
    with placed(document.name):
        check_named(flags.keep, rows.values(), headers, "--keep")
        check_named(flags.drop, rows.values(), headers, "--drop")
        check_named(required, rows.values(), headers, "--mask-column")
        roles = _roles(headers, document)
        # A column may be named after the person who filled it in.
        in_headers = [found for header in document.headers for found in masker.find(header)]
        if any(found.kind != NAME or " " in found.value for found in in_headers):
            raise InputError("the row that would be its header holds personal data. Put a row of column names on top.")
    exempt = Exempt(roles, [*flags.keep, *masker.rules.keep])
    masker.reserve(list(rows.values()))
    # It learns from dropped columns too: a `nome` may be all that shows a word in the message to be a name.
    suspects = {place for place, row in rows.items() if masker.learn(exempt.split(row)[0])}
    changes: dict[int, Row] = {}
    result = Masked(len(rows), 0, 0)
    for place, whole in rows.items():
        row = split_off(whole, flags.drop)[0] if flags.drop else whole
        open_part, left = exempt.split(row)
        masked = masker.learnt(open_part) if place in suspects else open_part
        result.attachments += exempt.has_document(row)
        if masked != open_part or row != whole:
            changes[place] = _joined(row, masked, left)
            result.changed += 1
    if out is not None and out.parent.resolve() != document.path.parent.resolve():
        for place, row in (rows | changes).items():
            for header in exempt.files & row.keys():
                if isinstance(row[header], str) and (target := document.path.parent / row[header]).is_file():
                    changes[place] = row | {header: relative_path(target, out.parent)}
    final = list((rows | changes).values())
    if out is not None and out.suffix.lower() != document.path.suffix.lower():
        return rewrite(blank(CaseFile(out, columns=document.columns), out.parent), {}, {}, final), result
    result.hidden_copies = document.hidden_copies()
    edited = rewrite(document, rows, changes, []) if changes else document
    noted = edited.with_notes_changed(masker.text)
    edited = edited if noted == content(edited) else confirmed(edited.holding(noted), final)
    return (edited if out is None else edited.holding(content(edited), out)), result


def _roles(headers: list[str], document: Document) -> Roles:
    """Only the file and the label matter here, and a log may well have two columns that could be the label."""
    ignored = {role: None for role in PLAIN if role not in ("file", "expected")}
    try:
        return Roles(headers, ignored | dict(document.columns) if headers else None)
    except InputError:
        return Roles(headers, ignored | {"expected": None} | dict(document.columns))

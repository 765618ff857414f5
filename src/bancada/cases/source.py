"""From what an eval names as its cases to a checked list of them."""

from __future__ import annotations

import contextlib
import functools
import gc
import os
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import KW_ONLY, dataclass, field
from pathlib import Path
from typing import Any

from msgspec.structs import force_setattr, replace

from bancada.cases.categories import unify
from bancada.cases.columns import EMPTY_INPUT, NEEDS_LABEL, Roles, checked_overrides, header_key, yes_or_no
from bancada.cases.foreign_checks import as_graders, checks_in, tool_of
from bancada.cases.formats import Document, open_document
from bancada.cases.ids import fill_ids
from bancada.cases.rows import Row, RowReader, attachments, is_blank, is_waiting, no_input
from bancada.errors import InputError
from bancada.files import display_path
from bancada.records.cases import Case
from bancada.values import as_text, to_jsonable


@dataclass(frozen=True)
class CaseFile:
    """A case file with what Bancada cannot tell by itself.

    Args:
        path: The file, from the eval file's folder.
        columns: Gives roles to columns, as in `{"input": "texto do chamado"}`. None frees a role.
        encoding: Its encoding, if not UTF-8, UTF-16 or cp1252.
        sheet: The name of a workbook's sheet, or its number from 1.
    """

    path: str | os.PathLike[str]
    _: KW_ONLY
    columns: Mapping[str, str | None] | None = None
    encoding: str | None = None
    sheet: str | int | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.path, str | os.PathLike):
            raise InputError(f"CaseFile needs the path of a file, not {self.path!r}.")
        if not isinstance(self.columns, Mapping | None):
            raise InputError('columns maps roles to columns, as in {"input": "texto do chamado"}.')
        if self.columns:
            object.__setattr__(self, "columns", checked_overrides(self.columns))


@dataclass
class CaseSet:
    """The cases of one eval, in their file's order."""

    cases: list[Case]
    # Names the place of the case at a position, as in "cases.csv, line 14".
    where: Callable[[int], str]
    roles: dict[str, str] = field(default_factory=dict)
    columns: list[str] = field(default_factory=list)
    path: Path | None = None
    # Imported cases that stay outside the run until someone labels them.
    waiting: int = 0
    waiting_by_category: dict[str | None, int] = field(default_factory=dict)
    # The sheet that was read, where the workbook has several.
    sheet: str | None = None


@dataclass
class Loaded:
    """Every row of a file beside its case, the waiting ones included."""

    document: Document
    roles: Roles
    places: list[int]
    rows: list[Row]
    cases: list[Case]

    def where(self, position: int) -> str:
        """The place of the case at a position, as in "cases.csv, line 14"."""
        return self.document.where(self.places[position])


Source = str | os.PathLike[str] | CaseFile | Iterable[Any]


def as_case_file(source: str | os.PathLike[str] | CaseFile) -> CaseFile:
    """A path as a `CaseFile` with no settings."""
    return source if isinstance(source, CaseFile) else CaseFile(source)


def open_file(file: CaseFile, folder: Path, data: bytes | None = None) -> Document:
    """The file, whose path starts at `folder`. With `data`, those bytes as if they were stored there."""
    path = Path(os.path.normpath(folder.absolute() / file.path))
    return open_document(path, columns=file.columns or {}, encoding=file.encoding, sheet=file.sheet, data=data)


def load_cases(
    source: Source,
    folder: Path,
    *,
    reserved: Collection[str] = (),
    variables: Collection[str] = (),
    blank_inputs: bool = False,
) -> CaseSet:
    """Read and check the cases.

    Args:
        source: A path, a `CaseFile`, or the cases themselves.
        folder: Where relative paths start.
        reserved: Columns that take no role, and whose empty cells are "".
        variables: Columns that templates read. They and the reserved ones are found like any header, and kept in
            `Case.extra` under the spelling given here.
        blank_inputs: Whether a row's input may be an empty text without saying so.
    """
    if not isinstance(source, str | os.PathLike | CaseFile):
        return _from_objects(source, folder, reserved, variables)
    loaded = load_file(open_file(as_case_file(source), folder), folder, reserved=reserved, variables=variables)
    if not blank_inputs:
        _refuse_blank_inputs(loaded)
    _add_foreign_checks(loaded)
    document, cases, places = loaded.document, loaded.cases, loaded.places
    waiting: Counter[str | None] = Counter()
    if any(header_key(header) == NEEDS_LABEL for header in loaded.roles.headers):
        waiting.update(case.category for case in cases if is_waiting(case))
        places = [place for place, case in zip(places, cases, strict=True) if not is_waiting(case)]
        cases = [case for case in cases if not is_waiting(case)]
    if not cases and waiting:
        raise InputError(
            f"{document.name}: no cases to run: all {waiting.total():,} wait for a label. "
            "Fill in their expected values, in the file or with `bancada view`."
        )
    if not cases:
        raise InputError(f"{document.name}: no cases. Add one with `bancada cases add`, or type it in.")
    return CaseSet(
        cases,
        lambda position: document.where(places[position]),
        roles=loaded.roles.shown(),
        columns=loaded.roles.headers,
        path=document.path,
        waiting=waiting.total(),
        waiting_by_category=dict(waiting),
        sheet=document.sheet_read(),
    )


def _refuse_blank_inputs(loaded: Loaded) -> None:
    """An export spells an empty cell as "". A table can hold that only under `input:json`, where it is meant."""
    if loaded.document.is_table:
        return
    for position, case in enumerate(loaded.cases):
        if is_blank(case.input) and case.file is None and not is_waiting(case):
            marked = any(
                yes_or_no(cell) for key, cell in loaded.rows[position].items() if header_key(key) == EMPTY_INPUT
            )
            # Another column may ask the question, as Alpaca's instruction does.
            in_template = any(not is_blank(case.extra.get(name)) for name in loaded.roles.variables)
            if not marked and not in_template:
                raise InputError(f"{loaded.where(position)}: {no_input(loaded.roles)}")


def _add_foreign_checks(loaded: Loaded) -> None:
    """Give each case the graders for what another tool would check, unless the user freed the role."""
    document, roles = loaded.document, loaded.roles
    if not document.columns.get("graders", True):
        return
    beside = document.beside_rows()
    shared = [check for where, keys in beside for check in checks_in(keys, functools.partial(str, where))]
    columns = [name for name in roles.headers if tool_of(name) and roles.is_extra(name)]
    if not shared and not columns:
        return
    for position, (row, case) in enumerate(zip(loaded.rows, loaded.cases, strict=True)):
        own = checks_in({name: row.get(name) for name in columns}, functools.partial(loaded.where, position))
        if checks := [*own, *shared]:
            force_setattr(case, "graders", [*case.graders, *as_graders(checks, row, case.expected)])


def load_file(
    document: Document,
    project: Path,
    *,
    reserved: Collection[str] = (),
    variables: Collection[str] = (),
    check_files: bool = True,
) -> Loaded:
    """All of a file's rows and cases, which may be none.

    Args:
        document: The file.
        project: A folder in the project that attachments must stay in.
        reserved: As for `load_cases`.
        variables: As for `load_cases`.
        check_files: Whether a missing attachment is an error.
    """
    places, rows, cases = [], [], []
    with collector_paused():
        seen: Row = {}
        for place, row in document.rows():
            places.append(place)
            rows.append(row)
            seen |= row
        headers = list(dict.fromkeys((*document.headers, *seen)))
        with placed(document.name):
            roles = Roles(headers, document.columns if headers else None, reserved, variables=variables, rows=rows)
            if rows:
                roles.require_input()
        locate = attachments(document.path.parent, project, must_exist=check_files)
        reader = RowReader(roles, locate, later_as_extras=True)
        try:
            for row in rows:
                cases.append(reader.case(row))
        except InputError as error:
            raise InputError(f"{document.where(places[len(cases)])}: {error}") from None
        for name in {header_key(header) for header in document.headers} & roles.reserved.keys():
            for case in cases:
                case.extra.setdefault(roles.reserved[name], "")
        loaded = Loaded(document, roles, places, rows, cases)
        _fill_ids_and_categories(cases, document.path.parent.resolve(), loaded.where, reserved)
    return loaded


def loaded_from(case_set: CaseSet, eval_file: Path) -> Loaded:
    """Cases that an eval lists itself, as if that were their file."""
    rows = [to_jsonable({"input": case.input, "expected": case.expected, **case.extra}) for case in case_set.cases]
    document = _Listed(eval_file, {}, None, None, b"")
    return Loaded(document, Roles(["input", "expected"]), list(range(len(rows))), rows, case_set.cases)


class _Listed(Document):
    def where(self, place: int) -> str:
        return f"{self.name}, case {place + 1}"


@contextlib.contextmanager
def placed(where: str) -> Iterator[None]:
    """Put the place in front of an error that has none."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{where}: {error}") from None


@contextlib.contextmanager
def collector_paused() -> Iterator[None]:
    """Rows hold no cycles, and looking for some in 100,000 of them takes as long as reading them."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()


def _fill_ids_and_categories(
    cases: list[Case], folder: Path, where: Callable[[int], str], reserved: Collection[str]
) -> None:
    fill_ids(cases, folder, where, reserved)
    names = unify(case.category for case in cases if case.category)
    for case in cases:
        if case.category:
            force_setattr(case, "category", names[case.category])


def _from_objects(
    source: Iterable[Any], folder: Path, reserved: Collection[str], variables: Collection[str]
) -> CaseSet:
    if isinstance(source, Mapping | bytes) or not isinstance(source, Iterable):
        raise InputError(
            f"cases is a {type(source).__name__}. Give a path, a CaseFile, or a list of Case or (input, expected)."
        )

    def where(position: int) -> str:
        return f"cases, item {position + 1}"

    items = list(source)
    if not items:
        raise InputError("No cases: the list is empty.")
    with placed("cases"):
        rows = [{str(key): cell for key, cell in item.items()} for item in items if isinstance(item, Mapping)]
        roles = Roles({key: None for row in rows for key in row}, None, reserved, variables=variables, rows=rows)
        if roles.headers:
            roles.require_input()
    reader = RowReader(roles, attachments(folder, folder), later_as_extras=True)
    cases: list[Case] = []
    try:
        for item in items:
            case = reader.case(to_jsonable(item)) if isinstance(item, Mapping) else _own_copy(item, folder)
            to_jsonable([case.input, case.expected])  # Refuses a value that holds itself.
            cases.append(case)
    except ValueError as error:
        raise InputError(f"{where(len(cases))}: {error}") from None
    _fill_ids_and_categories(cases, folder.resolve(), where, reserved)
    return CaseSet(cases, where, roles.shown(), list({name: None for case in cases for name in case.extra}))


def _own_copy(item: Any, folder: Path) -> Case:
    if isinstance(item, tuple | list) and len(item) == 2:
        return Case(item[0], item[1])
    if not isinstance(item, Case):
        raise InputError(f"{repr(item)[:60]} is not a case. Write Case(input, expected) or (input, expected).")
    if not isinstance(item.critical, bool) or not isinstance(item.extra, Mapping):
        raise InputError("a case's critical is True or False, and its extra is a dict.")
    if not isinstance(item.graders, list | tuple):
        raise InputError("a case's graders are a list, as in graders=[contains(...)].")
    file = None if item.file is None else (folder / item.file).resolve()
    if file is not None and not file.is_file():
        raise InputError(f"the file {display_path(file)} does not exist. Paths start at the eval file's folder.")
    return replace(
        item,
        id="" if item.id is None else as_text(item.id).strip(),
        category=None if item.category is None else as_text(item.category).strip() or None,
        file=file,
        graders=list(item.graders),
    )

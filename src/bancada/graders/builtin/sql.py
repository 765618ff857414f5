"""`sql`: the produced query returns the same rows as the expected one."""

from __future__ import annotations

import contextlib
import copy
import functools
import os
import re
import time
from collections import Counter
from pathlib import Path
from typing import Any, Self

from bancada.errors import InputError, Unscored
from bancada.files import display_path, file_digest
from bancada.graders.base import Grader, Sample, built_in, is_number, require
from bancada.graders.reading.picking import Absent, Extract, Picker, unfenced
from bancada.graders.wording import brief
from bancada.records.cases import Case
from bancada.records.grades import Grade
from bancada.templates import Template

Row = tuple[Any, ...]

MAX_VALUE_BYTES = 10_000_000
MAX_RESULT_BYTES = 100_000_000

_SQL_FENCE = re.compile(r"```(?:sql(?:ite)?\b|(?=(?:select|with)\b))(.*?)```", re.I | re.S)
_INLINE_CODE = re.compile(r"\s*`([^`]+)`\s*")


@built_in
def sql(
    database: str | os.PathLike[str],
    *,
    max_rows: int = 100_000,
    seconds: float = 5,
    field: str | None = None,
    extract: Extract = None,
) -> Grader:
    """Run the expected and the produced query on a SQLite file, read-only, and pass when the rows are the same.

    Their order counts only when the expected query has an ORDER BY. The path may use a column: `"db/{{ db }}.sqlite"`.
    """
    require(isinstance(database, str | os.PathLike), f"sql takes the path of a SQLite file, not {database!r}.")
    require(type(max_rows) is int and max_rows > 0, f"sql: max_rows is a whole number above 0, not {max_rows!r}.")
    require(is_number(seconds) and seconds > 0, f"sql: seconds is a number above 0, not {seconds!r}.")
    return Sql(os.fspath(database), max_rows, seconds, Picker("sql", field, extract))


class _Refused(Exception):
    """A query gave no rows to compare. The message says why."""


class Sql(Grader):
    needs_expected = True
    blocking = True

    def __init__(self, database: str, max_rows: int, seconds: float, pick: Picker) -> None:
        self.database = Template(database, "sql's database")
        self.variables = self.database.variables
        self.max_rows = max_rows
        self.seconds = seconds
        self.pick = pick
        self.folder: Path | None = None

    def bound(self, folder: Path) -> Self:
        if self.folder is not None:
            return self
        ready = copy.copy(self)
        ready.folder = folder
        if "{{" not in self.database.source:
            ready.sources = (_checked(folder / self.database.source),)
        return ready

    def identity(self) -> Any:
        name, _, options = super().identity()
        return [name, [file_digest(path) for path in self.sources] or Path(self.database.source).name, options]

    def _path(self, case: Case) -> Path:
        if self.sources:
            return self.sources[0]
        assert self.folder is not None
        # A case may choose among the author's databases, but not point anywhere else.
        home = (self.folder / f"{self.database.source.partition('{{')[0]}_").parent.resolve()
        path = (self.folder / self.database.render(case)).resolve()
        require(
            path.is_relative_to(home),
            f"the database {display_path(path)} is outside {display_path(home)}. Fix the case.",
        )
        return _checked(path)

    def check(self, case: Case) -> None:
        try:
            self._expected_rows(case)
        except Unscored as error:
            raise InputError(str(error)) from None

    def _expected_rows(self, case: Case) -> list[Row]:
        try:
            if not isinstance(case.expected, str):
                raise _Refused("is not text")
            rows = _run(self._path(case), unfenced(case.expected), self.max_rows, self.seconds)
        except _Refused as cause:
            raise Unscored(f"the expected query {cause}. Fix it: {brief(case.expected)}") from None
        if len(rows) > self.max_rows:
            raise Unscored(f"the expected query returns over {self.max_rows:,} rows. Narrow it, or raise max_rows=.")
        return rows

    def grade(self, sample: Sample) -> Grade:
        wanted = self._expected_rows(sample.case)
        try:
            query = self.pick(sample.output)
            if not isinstance(query, str):
                raise Absent(f"expected a query as text, got {brief(query)}")
            rows = _run(self._path(sample.case), _query_in(query), self.max_rows, self.seconds)
        except Absent as absent:
            return Grade(False, reason=str(absent))
        except _Refused as cause:
            return Grade(False, reason=f"the query {cause}")
        if len(rows) > self.max_rows:
            return Grade(False, reason=f"expected {_count(wanted)}, got over {self.max_rows:,}")
        if rows == wanted:
            return Grade(True, reason="" if rows else "both queries return no rows, which proves little")
        if Counter(rows) != Counter(wanted):
            return Grade(False, reason=_difference(wanted, rows))
        if _is_ordered(unfenced(sample.case.expected)):
            index, pair = next((i, pair) for i, pair in enumerate(zip(wanted, rows, strict=True)) if pair[0] != pair[1])
            return Grade(False, reason=f"wrong order: row {index + 1} should be {_row(pair[0])}, not {_row(pair[1])}")
        return Grade(True)


def _query_in(text: str) -> str:
    """Models often follow the query with a second fence, which shows its result."""
    if len(fenced := _SQL_FENCE.findall(text)) == 1:
        return str(fenced[0])
    inline = _INLINE_CODE.fullmatch(text)
    return inline[1] if inline else unfenced(text)


def _connect(path: Path) -> Any:
    import sqlite3

    return sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True, isolation_level=None)


def _checked(path: Path) -> Path:
    import sqlite3

    require(
        path.is_file(), f"sql: there is no database at {display_path(path)}. Paths start at the eval file's folder."
    )
    try:
        with contextlib.closing(_connect(path)) as connection:
            tables = connection.execute("select name from sqlite_master where type = 'table' and rootpage").fetchall()
            quoted = (name.replace('"', '""') for (name,) in tables)
            has_rows = any(connection.execute(f'select 1 from "{name}" limit 1').fetchone() for name in quoted)
    except sqlite3.Error as error:
        raise InputError(f"sql: cannot open {display_path(path)} as a SQLite database ({error}).") from None
    require(bool(tables), f"sql: the database {display_path(path)} has no tables.")
    require(has_rows, f"sql: the database {display_path(path)} has no rows, so wrong queries would pass too. Add some.")
    return path


def _run(path: Path, query: str, max_rows: int, seconds: float) -> list[Row]:
    """Up to one row more than `max_rows`."""
    import sqlite3

    reads = (sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ, sqlite3.SQLITE_FUNCTION, sqlite3.SQLITE_RECURSIVE)
    denied = []

    def authorize(action: int, table: str | None, *_: object) -> int:
        # SQLite asks the latter when it first sets up json_each(); the file is open read-only all the same.
        if action in reads or (action == sqlite3.SQLITE_UPDATE and table == "sqlite_master"):
            return sqlite3.SQLITE_OK
        denied.append(action)
        return sqlite3.SQLITE_DENY

    rows: list[Row] = []
    size = 0
    deadline = time.monotonic() + seconds
    with contextlib.closing(_connect(path)) as connection:
        connection.text_factory = functools.partial(bytes.decode, errors="surrogateescape")
        connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, MAX_VALUE_BYTES)
        connection.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)
        connection.set_authorizer(authorize)
        connection.set_progress_handler(lambda: time.monotonic() > deadline, 1000)
        try:
            cursor = connection.execute(query)
            if cursor.description is None:
                raise _Refused("is empty or selects nothing")
            for row in cursor:
                # Adding the same floats in another order changes their last digits.
                rows.append(tuple(_rounded(cell) if type(cell) is float else cell for cell in row))
                size += sum(len(cell) for cell in row if isinstance(cell, str | bytes))
                if size > MAX_RESULT_BYTES:
                    raise _Refused(f"returns over {MAX_RESULT_BYTES // 10**6} MB")
                if len(rows) > max_rows:
                    break
        except (sqlite3.Error, sqlite3.Warning, ValueError) as error:
            if denied:
                raise _Refused("does more than read") from None
            if time.monotonic() > deadline:
                raise _Refused(f"ran for over {seconds:g} s") from None
            raise _Refused(f"failed: {brief(str(error), 100)}") from None
    return rows


def _rounded(value: float) -> float:
    # Twelve digits of a sum in the billions would drop its cents.
    return round(value, 2) if abs(value) >= 1e10 else float(f"{value:.12g}")


@functools.lru_cache(maxsize=1024)
def _is_ordered(query: str) -> bool:
    """Whether it has an ORDER BY outside all parentheses. One in a subquery or a window orders no result."""
    from sqlglot import TokenType, tokenize

    tokens = [token.token_type for token in tokenize(query, read="sqlite")]
    depth = 0
    for token in tokens:
        depth += (token is TokenType.L_PAREN) - (token is TokenType.R_PAREN)
        if token is TokenType.ORDER_BY and depth == 0:
            return True
    return False


def _count(rows: list[Row]) -> str:
    return f"{len(rows):,} row{'' if len(rows) == 1 else 's'}"


def _row(row: Row) -> str:
    return f"({brief(list(row), 50).removeprefix('[').removesuffix(']')})"


def _difference(wanted: list[Row], rows: list[Row]) -> str:
    if wanted and rows and len(wanted[0]) != len(rows[0]):
        return f"expected {len(wanted[0])} column{'s' * (len(wanted[0]) > 1)}, got {len(rows[0])}: {_row(rows[0])}"
    missing, extra = Counter(wanted) - Counter(rows), Counter(rows) - Counter(wanted)
    parts = [f"expected {_count(wanted)}, got {len(rows):,}"] if len(wanted) != len(rows) else []
    parts += [f"{word} {_row(next(iter(found)))}" for word, found in (("missing", missing), ("extra", extra)) if found]
    return "; ".join(parts)

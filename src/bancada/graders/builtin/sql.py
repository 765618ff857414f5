"""`sql`: the produced query returns the same rows as the expected one."""

from __future__ import annotations

import contextlib
import copy
import functools
import itertools
import os
import re
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Self

from bancada.errors import InputError, Unscored
from bancada.files import display_path, file_digest
from bancada.graders.base import PASSED, Grader, Sample, built_in, graded, is_number, require, require_bools
from bancada.graders.identity import identity
from bancada.graders.reading.picking import Absent, Extract, Picker, unfenced
from bancada.graders.row_order import Row, Tie, fits_ties, ordering_of, ties_in
from bancada.graders.wording import brief, several, shown
from bancada.messages import Message, say
from bancada.records.cases import Case
from bancada.records.grades import Grade
from bancada.templates import Template

MAX_VALUE_BYTES = 10_000_000
MAX_RESULT_BYTES = 100_000_000
# Only columns with the same values can be swapped, so a real result has few orders to try.
MAX_COLUMN_ORDERS = 50_000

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
    column_order: bool = True,
    allow_empty: bool = False,
) -> Grader:
    """Run the expected and the produced query on a SQLite file, read-only, and pass when the rows are the same.

    Their order counts only when the expected query has an ORDER BY, and tied rows may come in any order.

    Args:
        database: The file's path, which may use a column: `"db/{{ db }}.sqlite"`.
        max_rows: A query that returns more fails.
        seconds: A query that runs for longer fails.
        field: A dotted path to the query inside the output.
        extract: A regular expression whose last match, or its first group, is the query; or a function of the output.
        column_order: Whether the columns must come in the expected order.
        allow_empty: Accept a case whose expected query finds nothing, though most wrong queries find nothing too.
    """
    require_bools("sql", column_order=column_order, allow_empty=allow_empty)
    require(isinstance(database, str | os.PathLike), f"sql takes the path of a SQLite file, not {database!r}.")
    require(type(max_rows) is int and max_rows > 0, f"sql: max_rows is a whole number above 0, not {max_rows!r}.")
    require(is_number(seconds) and seconds > 0, f"sql: seconds is a number above 0, not {seconds!r}.")
    grader = Sql(os.fspath(database), max_rows, seconds, Picker("sql", field, extract))
    grader.column_order, grader.allow_empty = column_order, allow_empty
    return grader


class _Refused(Absent):
    """A query gave no rows to compare. The message says why."""


class Sql(Grader):
    needs_expected = True
    blocking = True
    reads = "last"
    revision = 1
    column_order = True
    allow_empty = False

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
        # `allow_empty` changes no grade.
        options = identity({key: value for key, value in self.options.items() if key != "allow_empty"})
        return [self.name, [file_digest(path) for path in self.sources] or Path(self.database.source).name, options]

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

    def _rows(self, case: Case, query: str) -> list[Row]:
        return _run(self._path(case), query, self.max_rows, self.seconds)

    def _expected_rows(self, case: Case) -> list[Row]:
        try:
            if not isinstance(case.expected, str):
                raise _Refused(say("grades.query_no_text"))
            rows = self._rows(case, unfenced(case.expected))
        except _Refused as cause:
            raise Unscored(say("grades.expected_query", problem=cause.said, query=shown(case.expected))) from None
        if len(rows) > self.max_rows:
            raise Unscored(say("grades.expected_too_many", limit=self.max_rows))
        if _is_nothing(rows) and not self.allow_empty:
            raise Unscored(say("grades.expected_nothing"))
        return rows

    def wants_the_list(self, sample: Sample) -> bool:
        return self.pick.wants_the_list(sample.is_transcript)

    def grade(self, sample: Sample) -> Grade:
        wanted = self._expected_rows(sample.case)
        try:
            query = self.pick(sample.output)
            if not isinstance(query, str):
                raise Absent(say("grades.no_query", got=shown(query)))
            rows = self._rows(sample.case, _query_in(query))
        except _Refused as cause:
            return graded(False, say("grades.query", problem=cause.said))
        except Absent as absent:
            return graded(False, absent.said)
        if len(rows) > self.max_rows:
            return graded(False, say("grades.too_many_rows", count=len(wanted), limit=self.max_rows))
        if rows == wanted:
            return PASSED if rows else graded(True, say("grades.both_empty"))
        if len(rows) != len(wanted) or len(rows[0]) != len(wanted[0]):
            return graded(False, _difference(wanted, rows))
        ties = self._ties(sample.case, wanted)
        arrangements = [rows] if self.column_order else _with_columns_moved(rows, wanted)
        for arranged in arrangements:
            if arranged == wanted or (ties and fits_ties(arranged, ties)):
                return PASSED
            rows = arranged
        return graded(False, _difference(wanted, rows))

    def _ties(self, case: Case, wanted: list[Row]) -> list[Tie] | None:
        ordering = ordering_of(unfenced(case.expected))
        if ordering is None:
            return [Tie(len(wanted), Counter(wanted))]
        try:
            return ties_in(ordering, wanted, functools.partial(self._rows, case))
        except _Refused:
            return None


def _is_nothing(rows: list[Row]) -> bool:
    """A sum or a maximum over no rows is one row of nulls."""
    return not rows or (len(rows) == 1 and all(cell is None for cell in rows[0]))


def _with_columns_moved(rows: list[Row], wanted: list[Row]) -> Iterator[list[Row]]:
    """The rows as they are, then under each order of their columns that gives every column its expected values."""
    yield rows
    have, want = ([Counter(column) for column in zip(*table, strict=True)] for table in (rows, wanted))
    columns = list(zip(*rows, strict=True))
    # Of columns that are equal row by row, the first stands for all.
    firsts = [columns.index(column) for column in columns]
    choices = [sorted({firsts[place] for place, values in enumerate(have) if values == each}) for each in want]
    for order in itertools.islice(itertools.product(*choices), MAX_COLUMN_ORDERS):
        if sorted(order) == sorted(firsts):
            yield [tuple(row[place] for place in order) for row in rows]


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
                raise _Refused(say("grades.query_empty"))
            for row in cursor:
                # Adding the same floats in another order changes their last digits.
                rows.append(tuple(_rounded(cell) if type(cell) is float else cell for cell in row))
                size += sum(len(cell) for cell in row if isinstance(cell, str | bytes))
                if size > MAX_RESULT_BYTES:
                    raise _Refused(say("grades.query_too_big", megabytes=MAX_RESULT_BYTES // 10**6))
                if len(rows) > max_rows:
                    break
        except (sqlite3.Error, sqlite3.Warning, ValueError) as error:
            if denied:
                raise _Refused(say("grades.query_writes")) from None
            if time.monotonic() > deadline:
                raise _Refused(say("grades.query_too_slow", seconds=float(seconds))) from None
            raise _Refused(say("grades.query_failed", error=shown(str(error), 100))) from None
    return rows


def _rounded(value: float) -> float:
    # Twelve digits of a sum in the billions would drop its cents.
    return round(value, 2) if abs(value) >= 1e10 else float(f"{value:.12g}")


def _row(row: Row) -> str:
    return f"({brief(list(row), 50).removeprefix('[').removesuffix(']')})"


def _difference(wanted: list[Row], rows: list[Row]) -> Message:
    if wanted and rows and len(wanted[0]) != len(rows[0]):
        return say("grades.columns", count=len(wanted[0]), got=len(rows[0]), row=_row(rows[0]))
    missing, extra = Counter(wanted) - Counter(rows), Counter(rows) - Counter(wanted)
    if not missing and not extra:
        place = next(place for place, row in enumerate(wanted) if row != rows[place])
        return say("grades.wrong_order", number=place + 1, expected=_row(wanted[place]), got=_row(rows[place]))
    parts = [say("grades.rows", count=len(wanted), got=len(rows))] if len(wanted) != len(rows) else []
    if missing:
        parts.append(say("grades.missing_row", row=_row(next(iter(missing)))))
    if extra:
        parts.append(say("grades.extra_row", row=_row(next(iter(extra)))))
    return several(parts)

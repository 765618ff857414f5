"""A production log, read a row at a time, as cases that still lack their labels."""

from __future__ import annotations

import itertools
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from msgspec.structs import replace

from bancada.cases.columns import LOOSE, NEEDS_LABEL, PLAIN, SUGGESTION, Overrides, Roles, header_key, role_of
from bancada.cases.rows import Row, RowReader, attachments, is_blank
from bancada.cases.source import CaseFile, open_file, placed
from bancada.curation.exchanges import exchanges
from bancada.curation.file_masking import check_named
from bancada.curation.sources import Entry, Place, Source
from bancada.errors import InputError
from bancada.records.cases import Case

# The columns that may hold production's answer, likeliest first.
_ANSWERS = (SUGGESTION, "output", "outputs", "actual_output", "saida", "response", "reply", "completion", "prediction")
_FIRST_ROWS = 1000
_MAX_COLUMNS = 2000


class Log(Source):
    """A file of any case format, of logged requests, or of spans.

    Only a name that can mean nothing else, such as `expected`, or the user's word, makes a column the label. A log's
    `resposta` or `label` is what production said. Taken for the label, every mistake would pass for ever.

    Args:
        file: The log.
        folder: Where its path starts.
        by: The column that entries count under, if not their category.
        check_files: Whether a missing attachment is an error.
        drop: Columns that will be left out, and so take no role.
        like: Another file's roles, which apply here too where the log has those columns.
        variables: The columns that the system and the graders read.
    """

    def __init__(
        self,
        file: CaseFile,
        folder: Path,
        *,
        by: str | None = None,
        check_files: bool = True,
        drop: Collection[str] = (),
        like: Overrides | None = None,
        variables: Collection[str] = (),
    ) -> None:
        self.document = open_file(file, folder)
        self.document.is_log = True
        super().__init__(self.document.path)
        # Rows with no question in text.
        self.skipped = 0
        # The column that was taken for production's answer.
        self.answer_column: str | None = None
        self._by = by
        self._drop = {header_key(name) for name in drop}
        self._like = like or {}
        self._variables = variables
        self._locate = attachments(self.path.parent, folder, must_exist=check_files)
        self._headers: dict[str, None] = {}
        rows = self._rows()
        first = list(itertools.islice(rows, _FIRST_ROWS))
        # Where the first reading goes on, so that the file is not opened twice for it.
        self._unread: Iterator[tuple[Place, Row]] | None = itertools.chain(first, rows)
        self._first = [row for _, row in first if row]
        if not self._first and len(first) < _FIRST_ROWS:
            raise InputError(
                f"{self.name}: no rows with a question in text. Spans hold one only where the "
                "instrumentation is set to capture message content."
            )
        with placed(self.name):
            self._add_headers(itertools.chain(self.document.headers, *self._first))
            self._find_roles()
            if self._first:
                self.roles.require_input()

    def require_columns(self, names: Collection[str], flag: str) -> None:
        """Raise `InputError` for a name, given with this flag, that the first rows lack."""
        with placed(self.name):
            check_named([name for name in names if name != SUGGESTION], self._first, self.roles.headers, flag)

    def _rows(self) -> Iterator[tuple[Place, Row]]:
        as_it_is = any(role.startswith("input") for role in self.document.columns)
        for place, row in self.document.rows():
            calls = None if as_it_is else exchanges(row, self._variables)
            if calls is None:
                yield (place, 0), row
            else:
                yield from (((place, number), call) for number, call in enumerate(calls))

    def _add_headers(self, headers: Iterable[str]) -> None:
        self._headers |= dict.fromkeys(headers)
        if len(self._headers) > _MAX_COLUMNS:
            raise InputError(f"it has more than the limit of {_MAX_COLUMNS:,} columns. Export fewer.")

    def _find_roles(self) -> None:
        keys = set(map(header_key, self._headers))
        columns = {role: name for role, name in self._like.items() if name is None or header_key(name) in keys}
        columns |= self.document.columns
        stated = {header_key(name) for name in columns.values() if name}
        answers = [name for name in (*_ANSWERS, *LOOSE["expected"]) if name not in stated]
        # Under their own spelling, which the reader gives them.
        no_role = [header for header in self._headers if header_key(header) in (*answers, *self._drop)]
        self.roles = Roles(self._headers, columns, no_role, variables=self._variables, rows=self._first)
        self._reader = self._categories = RowReader(self.roles, self._locate)
        if self._by is not None:
            only_category = dict.fromkeys(PLAIN) | {"category": self._by}
            self._categories = RowReader(Roles(self._headers, only_category), self._locate)
        free = {header_key(header): header for header in no_role if header not in self.roles.uses}
        self.answer_column = next((free[name] for name in answers if name in free and name not in self._drop), None)

    def _learn_headers(self, row: Row) -> None:
        """Finding the roles takes a pass over all the headers, and most new ones can change no role."""
        new = [header for header in row if header not in self._headers]
        self._add_headers(new)
        named = (*self._like.values(), *self.document.columns.values(), self._by, *_ANSWERS)
        stems = {_stem(name) for name in named if name}
        if any(role_of(header) or _stem(header) in stems for header in new):
            self._find_roles()
        else:
            for header in new:
                self._reader.add_extra(header)

    def entries(self, only: Collection[Place] | None = None) -> Iterator[Entry]:
        rows, self._unread = self._unread or self._rows(), None
        skipped, known = 0, self._headers.keys()
        for place, row in rows:
            if only is not None and place not in only:
                continue
            try:
                if not row.keys() <= known:
                    self._learn_headers(row)
                values, extra = self._reader.parts(row)
                counted_by = values if self._by is None else self._categories.parts(row)[0]
            except InputError as error:
                raise InputError(f"{self.document.where(place[0])}: {error}") from None
            if values.get("file") or not is_blank(values.get("input")):
                yield Entry(place, Case(**values, extra=extra), counted_by.get("category"))
            else:
                skipped += 1
        if only is None:
            self.skipped = skipped

    def columns_of_parts(self) -> dict[str, str]:
        columns = {"category": self._by} if self._by else {}
        columns |= self.roles.sources()
        columns |= {f"extra.{self._kept_name(name)}": name for name in self._headers if self._kept_name(name) != name}
        return columns

    def for_keeping(self, case: Case) -> Case:
        extra = {self._kept_name(name): value for name, value in case.extra.items() if value is not None}
        extra.pop(NEEDS_LABEL, None)
        if case.expected in (None, ""):
            return replace(case, expected=None, extra={NEEDS_LABEL: True} | extra)
        return replace(case, extra=extra)

    def _kept_name(self, name: str) -> str:
        """Under its own name, a column such as `label` would take a role in the case file."""
        key = header_key(name)
        if key in self._drop or name in self._variables:
            return name
        if key == header_key(self.answer_column or SUGGESTION):
            return SUGGESTION
        # These are the input only in a file that has no other.
        if role_of(name) == "input" and key.partition(".")[0] not in (*PLAIN["input"], *LOOSE["input"]):
            return name
        return f"source_{name}" if role_of(name) else name

    def no_categories(self) -> InputError:
        columns = ", ".join(self.roles.headers[:20])
        return InputError(f"{self.name}: no category column among {columns}. Name it with --by COLUMN.")


def _stem(name: str) -> str:
    return header_key(name).partition(".")[0]

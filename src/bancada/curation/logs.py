"""A production log, read a row at a time, as cases that still lack their labels."""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from bancada.cases.columns import LOOSE, NEEDS_LABEL, PLAIN, SUGGESTION, Overrides, Roles, header_key
from bancada.cases.rows import Row, RowReader, attachments
from bancada.cases.source import CaseFile, open_file, placed
from bancada.curation.exchanges import MARKERS, exchanges
from bancada.curation.file_masking import check_named
from bancada.errors import InputError
from bancada.privacy.masking import Masker
from bancada.records.cases import Case

# The columns that may hold production's answer, likeliest first.
_ANSWERS = (SUGGESTION, "output", "actual_output", "saida", "response", "reply", "completion", "prediction")
_ROLE_NAMES = {name for table in (PLAIN, LOOSE) for names in table.values() for name in names}
_FIRST_ROWS = 1000
_MAX_COLUMNS = 2000

# A row's place, and the call's place within it: one line of spans holds many.
Place = tuple[int, int]


class Log:
    """Only a plain name such as `expected`, or the user's word, makes a column the label.

    A log's `resposta` or `label` is what production said. Taken for the label, every mistake would pass for ever.
    """

    def __init__(
        self,
        file: CaseFile,
        folder: Path,
        *,
        by: str | None = None,
        check_files: bool = True,
        must_have: Collection[str] = (),
        like: Overrides | None = None,
    ) -> None:
        """`like` holds another file's roles, which apply here too where the log has those columns."""
        self._must_have = must_have
        self._like = like or {}
        self.document = open_file(file, folder)
        self.document.is_log = True
        self.skipped = 0
        # The column that was taken for production's answer.
        self.answer_column: str | None = None
        self._by = by
        self._locate = attachments(self.document.path.parent, folder, must_exist=check_files)
        self._headers: dict[str, Any] = {}
        self.roles = Roles([])
        self._reader = self._strata = RowReader(self.roles, self._locate)

    def _rows(self) -> Iterator[tuple[Place, Row]]:
        raw = any(role.startswith("input") for role in self.document.columns)
        for place, row in self.document.rows():
            calls = None if raw or MARKERS.isdisjoint(row) else exchanges(row)
            if calls is None:
                yield (place, 0), row
            else:
                yield from (((place, number), call) for number, call in enumerate(calls))

    def _learn(self, headers: Row) -> None:
        self._headers |= dict.fromkeys(headers)
        if len(self._headers) > _MAX_COLUMNS:
            raise InputError(f"it has more than the limit of {_MAX_COLUMNS:,} columns. Export fewer.")
        keys = set(map(header_key, self._headers))
        columns = {role: name for role, name in self._like.items() if name is None or header_key(name) in keys}
        columns |= self.document.columns
        stated = {header_key(name) for name in columns.values() if name}
        loose = [name for name in LOOSE["expected"] if name not in stated]
        self.roles = Roles(self._headers, columns, loose)
        self._reader = RowReader(self.roles, self._locate)
        if self._by is not None:
            others = dict.fromkeys(role for role in PLAIN if role != "category")
            self._strata = RowReader(Roles(self._headers, others | {"category": self._by}), self._locate)
        free = {header_key(header): header for header in self._headers if header not in self.roles.uses}
        self.answer_column = next((free[name] for name in (*_ANSWERS, *loose) if name in free), None)

    def entries(self, only: Collection[Place] | None = None) -> Iterator[tuple[Place, Case, str | None]]:
        """Each row that has an input, unmasked, with the category that it counts under."""
        rows = self._rows()
        first = list(itertools.islice(rows, _FIRST_ROWS))
        if not any(row for _, row in first) and len(first) < _FIRST_ROWS:
            raise InputError(
                f"{self.document.name}: no rows with a question in text. Spans hold one only where the "
                "instrumentation is set to capture message content."
            )
        with placed(self.document.name):
            self._learn(dict.fromkeys(itertools.chain(self.document.headers, *(row for _, row in first))))
            if any(row for _, row in first):
                self.roles.require_input()
                check_named(self._must_have, [row for _, row in first], self.roles.headers, "--mask-column")
        skipped, known = 0, self._headers.keys()
        for place, row in itertools.chain(first, rows):
            if only is not None and place not in only:
                continue
            try:
                if not row.keys() <= known:
                    self._learn(row)
                values, extra = self._reader.parts(row)
                stratum = values.get("category") if self._by is None else self._strata.parts(row)[0].get("category")
            except InputError as error:
                raise InputError(f"{self.document.where(place[0])}: {error}") from None
            given = values.get("input")
            if values.get("file") or not (given is None or (type(given) is str and not given.strip())):
                yield place, Case(**values, extra=extra), stratum
            else:
                skipped += 1
        if only is None:
            self.skipped = skipped

    def sources(self) -> dict[str, str]:
        """The log's column for each part of a kept case that goes by another name."""
        sources = ({"category": self._by} if self._by else {}) | self.roles.sources()
        sources |= {f"extra.source_{name}": name for name in self._headers if _takes_role(name)}
        return sources | ({f"extra.{SUGGESTION}": self.answer_column} if self.answer_column else {})

    def for_keeping(self, case: Case) -> Case:
        """The entry as it goes into a case file, apart from masking."""
        answer = header_key(self.answer_column or SUGGESTION)
        extra: Row = {}
        for name, value in case.extra.items():
            key = header_key(name)
            if value is not None and key != NEEDS_LABEL:
                extra[SUGGESTION if key == answer else f"source_{name}" if _takes_role(name) else name] = value
        if case.expected in (None, ""):
            return replace(case, expected=None, extra={NEEDS_LABEL: True} | extra)
        return replace(case, extra=extra)


def _takes_role(name: str) -> bool:
    """Whether a column would take a role in a case file, under its own name."""
    return header_key(name).partition(".")[0] in _ROLE_NAMES


def parts_of(case: Case) -> Row:
    return {name: getattr(case, name) for name in ("id", "input", "expected", "category", "extra", "graders")}


def masked_cases(cases: list[Case], masker: Masker, taken_ids: Collection[str] = ()) -> list[Case]:
    """The cases masked together. An id that is not unique, such as a conversation's, becomes an extra column."""
    moved = masker.clear_of_reserved()
    parts = [moved(parts_of(case)) for case in cases]
    suspects = [masker.learn(part) for part in parts]
    masked = [
        replace(case, **(masker.learnt(part) if suspect else part))
        for case, part, suspect in zip(cases, parts, suspects, strict=True)
    ]
    uses = Counter(case.id for case in masked)
    return [
        replace(case, id="", extra=case.extra | {"source_id": case.id})
        if case.id and (uses[case.id] > 1 or case.id in taken_ids)
        else case
        for case in masked
    ]

"""A case's hash, which baselines store: never change how it is made. It also finds what an unchanged case once had."""

from __future__ import annotations

import functools
import hashlib
import itertools
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from bancada.analysis.matching import ASKED
from bancada.files import file_digest
from bancada.records.cases import Case
from bancada.values import digest, to_jsonable

# How many cases are tried, and how many columns may have come or gone, to find those that a baseline's hashes took in.
SAMPLE = 6
MOST_CHANGED = 2
MOST_COLUMNS = 40
MAX_TEXT_BYTES = 20_000_000

Columns = tuple[str, ...]


class CaseHasher:
    """Hashes the cases of one eval.

    Args:
        sent: The extra columns that the system reads.
        used: Those that the graders of every case read.
        in_state: For an eval with a `state`, all of them. A case's empty ones are then left out.
    """

    def __init__(self, sent: Iterable[str], used: Iterable[str], in_state: Iterable[str] | None = None) -> None:
        self._sent, self._used = tuple(sorted({*sent, *(in_state or ())})), tuple(sorted(used))
        self._asked = _asked if in_state is None else _asked_with_state
        self._file_digest = functools.cache(file_digest)
        self._file_digests = functools.cache(_with_either_line_ending)

    def hash(self, case: Case) -> str:
        asked = digest(self._asked(case, self._sent, self._file_digest(case.file) if case.file else None), ASKED)
        if type(case.expected) is str and not self._used:
            return asked + _of_label(case.expected)
        return asked + digest(_held_against(case, self._used), ASKED)

    def on_any_platform(self, case: Case) -> list[str]:
        """Its hash in a checkout with either line ending."""
        return self._hashes(case, [self._sent], [self._used])

    def earlier_hashes(self, cases: Sequence[Case], stored: Iterable[str]) -> Callable[[int], list[str]]:
        """For a case's position, what it may be stored under: also with a column that was read then and is not now."""

        @functools.cache
        def columns() -> tuple[list[Columns], list[Columns]]:
            halves = {half for each in stored for half in (each[:ASKED], each[ASKED:])}
            sample = cases[:: max(1, len(cases) // SAMPLE)]
            sent = _columns_then(self._sent, sample, halves, self._asked_halves)
            return sent, _columns_then(self._used, sample, halves, _held_halves)

        return lambda position: self._hashes(cases[position], *columns())

    def _hashes(self, case: Case, sent: Sequence[Columns], used: Sequence[Columns]) -> list[str]:
        asked = [half for names in sent for half in self._asked_halves(case, names)]
        held_against = [half for names in used for half in _held_halves(case, names)]
        return [first + second for first in asked for second in held_against]

    def _asked_halves(self, case: Case, columns: Columns) -> list[str]:
        files = [self._file_digest(case.file), *self._file_digests(case.file)] if case.file else [None]
        return [half for file in dict.fromkeys(files) for half in _halves(self._asked(case, columns, file))]


@functools.lru_cache(maxsize=1024)
def _of_label(label: str) -> str:
    """Most evals have a few labels, each on many cases."""
    return digest([to_jsonable(label)], ASKED)


def _asked(case: Case, columns: Columns, file: str | None) -> list[Any]:
    cells = [to_jsonable(case.extra.get(name)) for name in columns] if columns else ()
    return [to_jsonable(case.input), file, *cells]


def _asked_with_state(case: Case, columns: Columns, file: str | None) -> list[Any]:
    cells = [[name, to_jsonable(case.extra[name])] for name in columns if case.extra.get(name) is not None]
    return [to_jsonable(case.input), file, *cells]


def _held_against(case: Case, columns: Columns) -> list[Any]:
    return [to_jsonable(case.expected), *[to_jsonable(case.extra.get(name)) for name in columns]]


def _held_halves(case: Case, columns: Columns) -> list[str]:
    return _halves(_held_against(case, columns))


def _halves(values: list[Any]) -> list[str]:
    forms = (values, _with_ending(values, "\n"), _with_ending(values, "\r\n"))
    return [digest(form, ASKED) for number, form in enumerate(forms) if form not in forms[:number]]


def _with_ending(value: Any, ending: str) -> Any:
    if isinstance(value, str):
        return value.replace("\r\n", "\n").replace("\n", ending)
    if isinstance(value, list):
        return [_with_ending(item, ending) for item in value]
    if isinstance(value, dict):
        return {key: _with_ending(item, ending) for key, item in value.items()}
    return value


def _with_either_line_ending(file: Path) -> list[str]:
    """The file's digest as git would check it out on each platform. Git leaves alone a file that holds a NUL."""
    data = file.read_bytes() if file.stat().st_size <= MAX_TEXT_BYTES else b"\0"
    if b"\0" in data:
        return []
    unix = data.replace(b"\r\n", b"\n")
    return [hashlib.sha256(form).hexdigest() for form in (unix, unix.replace(b"\n", b"\r\n"))]


def _columns_then(
    today: Columns, sample: Sequence[Case], stored: Collection[str], halves: Callable[[Case, Columns], list[str]]
) -> list[Columns]:
    def fits(columns: Columns) -> int:
        return sum(any(half in stored for half in halves(case, columns)) for case in sample)

    if 2 * fits(today) > len(sample):
        return [today]
    others = sorted({name for case in sample for name in case.extra} - set(today))[:MOST_COLUMNS]
    return list(dict.fromkeys([today, max([today, *_near(today, others)], key=fits)]))


def _near(today: Columns, others: Sequence[str]) -> Iterator[Columns]:
    """With columns added or dropped, and never both: a copy of a column's old values must not hide its edit."""
    yield ()
    for count in range(1, MOST_CHANGED + 1):
        yield from itertools.combinations(today, max(0, len(today) - count))
        yield from (tuple(sorted((*today, *more))) for more in itertools.combinations(others, count))

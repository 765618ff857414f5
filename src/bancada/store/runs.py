"""Runs, their cases and their trials. Several processes may write and read one store at once."""

from __future__ import annotations

import contextlib
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import msgspec
from msgspec import Struct

from bancada.errors import InputError
from bancada.records.baselines import BaselineCase
from bancada.records.cases import Case, CaseKey, graders_as_data
from bancada.records.gate import Verdict
from bancada.records.runs import Run
from bancada.records.trials import CaseResult, Trial
from bancada.store.database import FILE_NAME, connect, explained, store_folder, transaction
from bancada.store.deleting import Deleter
from bancada.store.liveness import is_live, working_on
from bancada.store.packing import pack, unpack
from bancada.store.pairwise import PairwiseStore
from bancada.values import to_jsonable

# Rows per statement. SQLite gives up the GIL at every statement, and busy workers are slow to hand it back.
PAGE = 500

_encode = msgspec.json.Encoder(enc_hook=to_jsonable).encode
_case = msgspec.json.Decoder(Case, dec_hook=lambda kind, value: kind(value)).decode
_run = msgspec.json.Decoder(Run).decode


def case_bytes(case: Case) -> bytes:
    """A case as it is stored."""
    given, expected = to_jsonable(case.input), to_jsonable(case.expected)
    if given is not case.input or expected is not case.expected or case.extra:
        case = msgspec.structs.replace(case, input=given, expected=expected, extra=to_jsonable(case.extra))
    if case.graders:
        case = msgspec.structs.replace(case, graders=graders_as_data(case.graders))
    return _encode(case)


class StoredRun(Struct, frozen=True):
    """A run and how it ended. `seq` orders runs by their start."""

    seq: int
    case_set: int
    finished: bool
    seconds: float
    verdict: Verdict | None
    complete: bool
    # It showed a regression, or a suspect one.
    suspect: bool
    rate: float | None
    run: Run


class Store:
    """Without `create` it leaves the file's format as it is, and opens a folder that cannot be written."""

    def __init__(self, folder: Path | None = None, *, create: bool = False) -> None:
        self.folder = folder or store_folder()
        self._path = self.folder / FILE_NAME
        self._db = connect(self.folder, create=create)
        # By id, the runs that this store is working on: from `add_run` or `reopen`, until `finish`.
        self._claims: dict[str, contextlib.ExitStack] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._db.close()
        while self._claims:
            self._claims.popitem()[1].close()

    def _claim(self, run_id: str) -> None:
        # The id names a file, and that of a JSON report could be anything.
        if run_id not in self._claims and run_id.isalnum() and len(run_id) <= 64:
            claim = contextlib.ExitStack()
            claim.enter_context(working_on(self.folder, run_id))
            self._claims[run_id] = claim

    def _rows(self, sql: str, *values: Any) -> list[Any]:
        with explained(self._path):
            return self._db.execute(sql, values).fetchall()

    def add_run(self, run: Run, cases: Sequence[Case], keys: Sequence[CaseKey], texts: Mapping[str, str]) -> StoredRun:
        """Runs of the same cases share one copy of them. It is live before others can see it, so none prunes it."""
        self._claim(run.id)
        with explained(self._path), transaction(self._db):
            known = self._rows("SELECT seq FROM case_sets WHERE hash = ?", run.case_set)
            if known:
                [(case_set,)] = known
            else:
                [(case_set,)] = self._rows("INSERT INTO case_sets (hash) VALUES (?) RETURNING seq", run.case_set)
                rows = (
                    (case_set, position, key.id, key.hash, key.category, key.critical, case_bytes(case))
                    for position, (case, key) in enumerate(zip(cases, keys, strict=True))
                )
                self._db.executemany("INSERT INTO cases VALUES (?, ?, ?, ?, ?, ?, ?)", rows)
            self._db.executemany("INSERT OR IGNORE INTO texts VALUES (?, ?)", texts.items())
            self._rows(
                "INSERT INTO runs (id, eval, place, case_set, run) VALUES (?, ?, ?, ?, ?)",
                *(run.id, run.eval, run.place, case_set, _encode(run)),
            )
        return self.find(run.id)

    def put_trials(self, stored: StoredRun, trials: Sequence[Trial]) -> None:
        """Writing a trial again replaces it, so a batch may safely arrive twice."""
        for start in range(0, len(trials), PAGE):
            page = trials[start : start + PAGE]
            values: list[Any] = []
            for trial in page:
                calls = len(trial.calls) + len(trial.judge_calls) + len(trial.aside_calls)
                values += (stored.seq, trial.position, trial.phase, trial.number, trial.status, calls, pack(trial))
            self._rows(f"INSERT OR REPLACE INTO trials VALUES {','.join(['(?,?,?,?,?,?,?)'] * len(page))}", *values)

    def reopen(self, stored: StoredRun) -> None:
        """Until it finishes again, a resumed run is no baseline and no proof. Only one process may work on it."""
        self._claim(stored.run.id)
        self._rows("UPDATE runs SET finished = 0, complete = 0, verdict = NULL, rate = NULL WHERE seq = ?", stored.seq)

    def finish(self, stored: StoredRun, report: bytes) -> None:
        with explained(self._path), transaction(self._db):
            self._rows("INSERT OR REPLACE INTO reports VALUES (?, ?)", stored.seq, report)
            self._rows(
                "UPDATE runs SET finished = 1, seconds = ?, verdict = ?, complete = ?, suspect = ?, rate = ? "
                "WHERE seq = ?",
                *(stored.seconds, stored.verdict, stored.complete, stored.suspect, stored.rate, stored.seq),
            )
        if claim := self._claims.pop(stored.run.id, None):
            claim.close()

    def mark_approved(self, run_id: str, accepted: str | None) -> None:
        """Record that an approval's trials became the baseline, and the reason that was given for it."""
        stored = self.find(run_id)
        run = msgspec.structs.replace(stored.run, approved=True, accepted=to_jsonable(accepted))
        self._rows("UPDATE runs SET run = ? WHERE seq = ?", _encode(run), stored.seq)

    def _runs(self, where: str, *values: Any) -> list[StoredRun]:
        columns = "seq, case_set, finished, seconds, verdict, complete, suspect, rate, run"
        with explained(self._path):
            return [
                StoredRun(seq, cases, bool(finished), seconds, verdict, bool(complete), bool(suspect), rate, _run(run))
                for seq, cases, finished, seconds, verdict, complete, suspect, rate, run in self._rows(
                    f"SELECT {columns} FROM runs WHERE {where} ORDER BY seq DESC", *values
                )
            ]

    def runs(self, name: str | None = None, place: str | None = None) -> list[StoredRun]:
        """Newest first: all runs, or those of one eval."""
        return self._runs("eval = coalesce(?, eval) AND place = coalesce(?, place)", name, place)

    def find(self, name: str) -> StoredRun:
        """The run with this id or this start of an id, or the `latest`."""
        if name == "latest":
            found = self._runs("seq = (SELECT max(seq) FROM runs)")
        else:
            found = self._runs("substr(id, 1, ?) = ?", len(name), to_jsonable(name.lower())) if name else []
        if not found:
            raise InputError(f'There is no run "{name}". List them with: bancada runs')
        if len(found) > 1:
            raise InputError(f'"{name}" could be {", ".join(stored.run.id for stored in found[:5])}. Type more of it.')
        return found[0]

    def is_live(self, stored: StoredRun) -> bool:
        return not stored.finished and is_live(self.folder, stored.run.id)

    def under_way(self) -> dict[str, int]:
        """By id, the trials so far of each run that is still going."""
        live = filter(self.is_live, self._runs("NOT finished"))
        return {s.run.id: self._rows("SELECT count(*) FROM trials WHERE run = ?", s.seq)[0][0] for s in live}

    def totals(self) -> tuple[int, ...]:
        """Figures that change whenever a run starts, ends, is resumed or is deleted."""
        sql = "SELECT count(*), coalesce(max(seq), 0), coalesce(sum(finished * seq), 0) FROM runs"
        return tuple(self._rows(sql)[0])

    def report(self, stored: StoredRun, shape: type[Any]) -> Any:
        """A finished run's report, decoded as `shape`, which may hold only some of its fields."""
        with explained(self._path):
            rows = self._rows("SELECT body FROM reports WHERE run = ?", stored.seq)
            return msgspec.json.decode(rows[0][0] if rows else b"", type=shape)

    def text(self, file_hash: str) -> str | None:
        rows = self._rows("SELECT text FROM texts WHERE hash = ?", file_hash)
        return rows[0][0] if rows else None

    def keys(self, stored: StoredRun) -> list[CaseKey]:
        sql = "SELECT id, hash, category, critical FROM cases WHERE case_set = ? ORDER BY position"
        with explained(self._path):
            return [CaseKey(a, b, c, bool(d)) for a, b, c, d in self._db.execute(sql, (stored.case_set,))]

    def counts(self, stored: StoredRun) -> dict[str, BaselineCase]:
        """Each case's passes and scored first-look trials."""
        sql = """SELECT id, hash, count(*) FILTER (WHERE status = 'passed'), count(status)
            FROM cases LEFT JOIN trials
              ON run = ? AND trials.position = cases.position AND phase = 'first' AND status != 'unscored'
            WHERE case_set = ? GROUP BY cases.position"""
        with explained(self._path):
            return {row[0]: BaselineCase(*row) for row in self._db.execute(sql, (stored.seq, stored.case_set))}

    def trials(self, stored: StoredRun, *, with_calls: bool = False) -> Iterator[Trial]:
        """By position, a page at a time, so that the caller may write meanwhile."""
        sql = """SELECT position, phase, number, body FROM trials
            WHERE run = ? AND (position, phase, number) > (?, ?, ?) AND calls >= ?
            ORDER BY position, phase, number LIMIT 100"""
        after = (-1, "", -1)
        while rows := self._rows(sql, stored.seq, *after, int(with_calls)):
            with explained(self._path):
                page = [unpack(row[3]) for row in rows]
            yield from page
            after = rows[-1][:3]

    def results(self, stored: StoredRun, ids: Iterable[str] | None = None) -> Iterator[CaseResult]:
        """Every case with its trials, in the file's order; or only these cases, in this order."""
        if ids is None:
            for start in range(0, stored.run.cases, 50):
                yield from self._results(stored, start, start + 49)
            return
        wanted = list(ids)
        sql = "SELECT id, position FROM cases WHERE case_set = ? AND id IN (SELECT value FROM json_each(?))"
        positions = dict(self._rows(sql, stored.case_set, _encode(to_jsonable(wanted)).decode()))
        for position in (positions[name] for name in wanted if name in positions):
            yield from self._results(stored, position, position)

    def _results(self, stored: StoredRun, first: int, last: int) -> list[CaseResult]:
        span = "position BETWEEN ? AND ? ORDER BY position"
        with explained(self._path):
            sql = f"SELECT body, hash FROM cases WHERE case_set = ? AND {span}"
            cases = self._rows(sql, stored.case_set, first, last)
            results = [CaseResult(_case(body), [], [], case_hash) for body, case_hash in cases]
            for (body,) in self._rows(
                f"SELECT body FROM trials WHERE run = ? AND {span}, phase, number", stored.seq, first, last
            ):
                trial = unpack(body)
                result = results[trial.position - first]
                (result.trials if trial.phase == "first" else result.reruns).append(trial)
        return results

    def prune(self, keep: int, name: str | None = None, spare: Collection[str] = ()) -> list[StoredRun]:
        """Delete all but each eval's newest runs, and return those deleted. Runs under way stay.

        Args:
            keep: How many runs to keep of each eval.
            name: The one eval to prune, if not all.
            spare: The ids of more runs to keep.
        """
        newer: Counter[tuple[str, str]] = Counter()
        old = []
        for stored in self.runs(name):
            which = (stored.run.eval, stored.run.place)
            if newer[which] >= keep and stored.run.id not in spare and not self.is_live(stored):
                old.append(stored)
            newer[which] += 1
        self.delete(old)
        return old

    def delete(self, runs: Collection[StoredRun]) -> None:
        """Remove these runs and give their space back. It needs little free space, and other runs may go on."""
        with explained(self._path):
            Deleter(self._db).delete(stored.seq for stored in runs)
        with PairwiseStore(self.folder) as answers:
            answers.forget(stored.run.id for stored in runs)

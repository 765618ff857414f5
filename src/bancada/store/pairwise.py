"""A judge's answers in pairwise comparisons. They have a file of their own, since the runs may be JSON reports."""

from __future__ import annotations

import sqlite3
import threading
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Self

import msgspec

from bancada.errors import InputError
from bancada.files import display_path
from bancada.records.pairwise import Judged, Preference
from bancada.store.database import BUSY_SECONDS, FILE_NAME, connect, explained

FORMAT = 1
# It starts like the run store's, which git is told to ignore.
NAME = f"{FILE_NAME}-pairwise"

_SCHEMA = f"""
PRAGMA auto_vacuum = FULL;
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS answers (
    question TEXT PRIMARY KEY, earlier TEXT NOT NULL, later TEXT NOT NULL, winner TEXT NOT NULL, reason TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS comparisons (
    earlier TEXT NOT NULL, later TEXT NOT NULL, body BLOB NOT NULL, PRIMARY KEY (earlier, later));
PRAGMA user_version = {FORMAT};
COMMIT;
"""


class PairwiseStore:
    """Several threads may use one. Without `create` it makes no file, and is empty where there is none."""

    def __init__(self, folder: Path, *, create: bool = False) -> None:
        self._path = folder / NAME
        self._lock = threading.Lock()
        if create and not (folder / FILE_NAME).exists():
            connect(folder, create=True).close()
        with explained(self._path):
            place = self._path if create or self._path.exists() else ":memory:"
            self._db = sqlite3.connect(place, timeout=BUSY_SECONDS, isolation_level=None, check_same_thread=False)
            [(found,)] = self._db.execute("PRAGMA user_version")
            if found > FORMAT:
                raise InputError(f"{display_path(self._path)} is from a newer Bancada. Upgrade this one.")
            if not found:
                self._db.executescript(_SCHEMA)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._db.close()

    def _rows(self, sql: str, *values: Any) -> list[Any]:
        with self._lock, explained(self._path):
            return self._db.execute(sql, values).fetchall()

    def answer(self, question: str) -> Preference | None:
        rows = self._rows("SELECT winner, reason FROM answers WHERE question = ?", question)
        return Preference(*rows[0]) if rows else None

    def add_answer(self, question: str, before: str, after: str, answer: Preference) -> None:
        """`before` and `after` are the ids of the runs whose outputs its reason may quote."""
        sql = "INSERT OR REPLACE INTO answers VALUES (?, ?, ?, ?, ?)"
        self._rows(sql, question, before, after, answer.winner, answer.reason)

    def comparison(self, before: str, after: str) -> Judged | None:
        """The latest of these two runs, in this order."""
        rows = self._rows("SELECT body FROM comparisons WHERE earlier = ? AND later = ?", before, after)
        with explained(self._path):
            return msgspec.json.decode(rows[0][0], type=Judged) if rows else None

    def add_comparison(self, judged: Judged) -> None:
        sql = "INSERT OR REPLACE INTO comparisons VALUES (?, ?, ?)"
        self._rows(sql, judged.before, judged.after, msgspec.json.encode(judged))

    def forget(self, runs: Iterable[str]) -> None:
        """Delete all that is about the runs with these ids."""
        ids = "(SELECT value FROM json_each(?1))"
        listed = msgspec.json.encode(list(runs)).decode()
        for table in ("answers", "comparisons"):
            self._rows(f"DELETE FROM {table} WHERE earlier IN {ids} OR later IN {ids}", listed)

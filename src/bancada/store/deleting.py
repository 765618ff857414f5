"""Deleting runs and giving their space back, in steps so short that other processes go on writing meanwhile."""

from __future__ import annotations

import sqlite3
import time
from collections.abc import Iterable

from bancada.store.database import BUSY_SECONDS, transaction

ROWS_AT_A_TIME = 1000
# SQLite searches its list of free pages for each page that it gives back, so a long list takes quadratic time.
MOST_FREE_PAGES = 2000
# A waiting writer tries for the lock ten times a second, and could miss every shorter gap between two steps.
WORK_SECONDS, PAUSE_SECONDS = 0.5, 0.12


class Deleter:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self._paused = time.monotonic()

    def delete(self, runs: Iterable[int]) -> None:
        """Each run vanishes whole. What an interrupted call leaves of its rows, the next call removes."""
        for seq in runs:
            with transaction(self._db):
                self._db.execute("DELETE FROM runs WHERE seq = ?", (seq,))
                self._db.execute("DELETE FROM reports WHERE run = ?", (seq,))
            self._end_step()
        self._db.execute("DELETE FROM case_sets WHERE seq NOT IN (SELECT case_set FROM runs)")
        self._delete_orphans("trials", "run", "runs")
        self._delete_orphans("cases", "case_set", "case_sets")
        self._give_space_back()
        # This waits for readers, and keeps writers out while it does.
        self._db.execute("PRAGMA busy_timeout = 200")
        try:
            self._db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()
        finally:
            self._db.execute(f"PRAGMA busy_timeout = {BUSY_SECONDS * 1000}")

    def _delete_orphans(self, table: str, column: str, owners: str) -> None:
        """An owner's `seq` is never used again, so these rows cannot gain one."""
        orphans = f"SELECT DISTINCT {column} FROM {table} EXCEPT SELECT seq FROM {owners} ORDER BY 1 DESC"
        some = f"DELETE FROM {table} WHERE rowid IN (SELECT rowid FROM {table} WHERE {column} = ? LIMIT ?)"
        for (owner,) in self._db.execute(orphans).fetchall():
            deleted = ROWS_AT_A_TIME
            while deleted == ROWS_AT_A_TIME:
                deleted = self._db.execute(some, (owner, ROWS_AT_A_TIME)).rowcount
                self._end_step()

    def _give_space_back(self) -> None:
        self._db.executescript("PRAGMA incremental_vacuum")

    def _end_step(self) -> None:
        if self._db.execute("PRAGMA freelist_count").fetchone()[0] > MOST_FREE_PAGES:
            self._give_space_back()
        if time.monotonic() - self._paused > WORK_SECONDS:
            time.sleep(PAUSE_SECONDS)
            self._paused = time.monotonic()

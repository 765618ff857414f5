"""Whether a process is still working on a run. It holds a lock that the system frees however that process ends."""

from __future__ import annotations

import contextlib
import sqlite3
from collections.abc import Iterator
from pathlib import Path

from bancada.errors import InputError
from bancada.store.database import explained


def _lock(path: Path, wait: float) -> sqlite3.Connection | None:
    db = sqlite3.connect(path, timeout=wait, isolation_level=None, check_same_thread=False)
    try:
        db.execute("PRAGMA journal_mode = OFF")
        db.execute("BEGIN EXCLUSIVE")
    except sqlite3.OperationalError as error:
        db.close()
        if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY:
            raise
        return None
    return db


@contextlib.contextmanager
def working_on(folder: Path, run_id: str) -> Iterator[None]:
    path = folder / "live" / run_id
    with explained(path):
        path.parent.mkdir(exist_ok=True)
        held = _lock(path, wait=1)
    if held is None:
        raise InputError(f"Run {run_id} is still going in another process. Wait for it, or stop it first.")
    try:
        yield
    finally:
        held.close()
        path.unlink(missing_ok=True)


def is_live(folder: Path, run_id: str) -> bool:
    """It only reads, so it works in a folder that cannot be written."""
    path = folder / "live" / run_id
    try:
        with contextlib.closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True, timeout=0.02)) as db:
            db.execute("PRAGMA schema_version")
    except sqlite3.OperationalError as error:
        # Any other error is that the run has ended and removed the file.
        return error.sqlite_errorcode & 0xFF == sqlite3.SQLITE_BUSY
    return False

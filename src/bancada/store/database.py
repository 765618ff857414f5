"""The SQLite file behind the run store: where it is, its schema, and its faults in the user's words."""

from __future__ import annotations

import contextlib
import errno
import os
import sqlite3
import time
from collections.abc import Iterator
from pathlib import Path

import msgspec

from bancada.errors import InputError, StoreError
from bancada.files import display_path, project_root

FILE_NAME = "runs.sqlite"
BUSY_SECONDS = 60

# Append only: step n takes a store from format n to n + 1, and the format is the number of steps.
MIGRATIONS = [
    [
        """CREATE TABLE runs (
            seq INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL UNIQUE, eval TEXT NOT NULL, place TEXT NOT NULL,
            case_set INTEGER NOT NULL, finished INTEGER NOT NULL DEFAULT 0, seconds REAL NOT NULL DEFAULT 0,
            verdict TEXT, complete INTEGER NOT NULL DEFAULT 0, suspect INTEGER NOT NULL DEFAULT 0, rate REAL,
            run BLOB NOT NULL)""",
        "CREATE TABLE reports (run INTEGER PRIMARY KEY, body BLOB NOT NULL)",
        "CREATE TABLE case_sets (seq INTEGER PRIMARY KEY AUTOINCREMENT, hash TEXT NOT NULL UNIQUE)",
        """CREATE TABLE cases (
            case_set INTEGER NOT NULL, position INTEGER NOT NULL, id TEXT NOT NULL, hash TEXT NOT NULL,
            category TEXT, critical INTEGER NOT NULL, body BLOB NOT NULL, UNIQUE (case_set, position))""",
        """CREATE TABLE trials (
            run INTEGER NOT NULL, position INTEGER NOT NULL, phase TEXT NOT NULL, number INTEGER NOT NULL,
            status TEXT NOT NULL, calls INTEGER NOT NULL, body BLOB NOT NULL, UNIQUE (run, position, phase, number))""",
        "CREATE TABLE texts (hash TEXT PRIMARY KEY, text TEXT NOT NULL)",
    ],
    # A trial may be packed, as `packing` describes. The tables and the rows that are there stay as they are.
    [],
]
FORMAT = len(MIGRATIONS)
# From this format on, a store is read without being migrated.
READ_AS_IT_IS = 1


def store_folder() -> Path:
    named = os.environ.get("BANCADA_HOME")
    return Path(named).expanduser().resolve() if named else project_root(Path.cwd()) / ".bancada"


def connect(folder: Path, *, create: bool) -> sqlite3.Connection:
    """With `create`, a store to write to. Where there is none and none is to be made, an empty one in memory."""
    path = folder / FILE_NAME
    on_disk = create or path.exists()
    try:
        with explained(path):
            if create and folder.exists() and not os.access(folder, os.W_OK):
                raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
            if create and not path.exists():
                folder.mkdir(parents=True, exist_ok=True)
                _ignore_in_git(folder)
            if on_disk and not create and not os.access(folder, os.W_OK):
                db = _open_read_only(path)
            else:
                db = _open(path.absolute().as_uri() if on_disk else ":memory:")
            if _format(db, path) < (FORMAT if create else READ_AS_IT_IS):
                _migrate(db, path)
            # With a write-ahead log this survives a killed process; only a power cut can lose the last commits.
            db.execute("PRAGMA synchronous = NORMAL")
            return db
    except StoreError as error:
        raise InputError(str(error)) from None


def _open(uri: str) -> sqlite3.Connection:
    db = sqlite3.connect(uri, uri=True, timeout=BUSY_SECONDS, isolation_level=None, check_same_thread=False)
    try:
        db.execute("PRAGMA user_version")
    except sqlite3.OperationalError as error:
        db.close()
        if error.sqlite_errorcode != sqlite3.SQLITE_IOERR_SHMSIZE or os.name != "posix" or "?" in uri:
            raise
        # The disk has no room for the file that processes share. Alone, this one can still read.
        return _open(f"{uri}?vfs=unix-excl")
    return db


def _open_read_only(path: Path) -> sqlite3.Connection:
    """SQLite would make two files beside the store even to read it, unless a writer has them there already."""
    uri = f"{path.absolute().as_uri()}?mode=ro"
    if not Path(f"{path}-wal").exists():
        return _open(f"{uri}&immutable=1")
    if Path(f"{path}-shm").exists():
        return _open(uri)
    # The last commits are in the log, and its index was not copied. In this mode SQLite builds one in memory.
    no_locks = "unix-none" if os.name == "posix" else "win32-none"
    db = sqlite3.connect(f"{uri}&vfs={no_locks}", uri=True, isolation_level=None, check_same_thread=False)
    db.execute("PRAGMA locking_mode = EXCLUSIVE")
    return db


def _ignore_in_git(folder: Path) -> None:
    ignore = folder / ".gitignore"
    if not ignore.exists():
        # BANCADA_HOME may be a folder that also holds the user's own files.
        ours = all(entry.name.startswith((FILE_NAME, "live")) for entry in folder.iterdir())
        ignore.write_text("*\n" if ours else f"/{FILE_NAME}*\n/live/\n")


def _format(db: sqlite3.Connection, path: Path) -> int:
    found: int = db.execute("PRAGMA user_version").fetchone()[0]
    if found > FORMAT:
        raise InputError(
            f"{display_path(path)} has format {found}, from a newer Bancada; this one reads up to {FORMAT}. "
            "Upgrade Bancada, or set BANCADA_HOME to another folder. The file is untouched."
        )
    return found


def _migrate(db: sqlite3.Connection, path: Path) -> None:
    db.execute("PRAGMA auto_vacuum = INCREMENTAL")
    deadline = time.monotonic() + BUSY_SECONDS
    while True:
        try:
            db.execute("PRAGMA journal_mode = WAL")
            break
        except sqlite3.OperationalError as error:
            # SQLite does not wait here when two processes create the store together.
            if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.01)
    with transaction(db):
        for step in MIGRATIONS[_format(db, path) :]:
            for statement in step:
                db.execute(statement)
        db.execute(f"PRAGMA user_version = {FORMAT}")


@contextlib.contextmanager
def transaction(db: sqlite3.Connection) -> Iterator[None]:
    try:
        db.execute("BEGIN IMMEDIATE")
        yield
        db.execute("COMMIT")
    finally:
        if db.in_transaction:
            db.rollback()


@contextlib.contextmanager
def explained(path: Path) -> Iterator[None]:
    try:
        yield
    except (sqlite3.Error, OSError, msgspec.DecodeError, UnicodeDecodeError) as error:
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        if code == sqlite3.SQLITE_BUSY:
            problem = f"another process has held it for {BUSY_SECONDS} s. Try again once that one ends."
        elif code == sqlite3.SQLITE_READONLY or getattr(error, "errno", 0) in (errno.EROFS, errno.EACCES):
            problem = f"it is read-only ({error}). Make its folder writable, or set BANCADA_HOME to another folder."
        elif isinstance(error, OSError) or code in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_CANTOPEN):
            problem = (
                f"it cannot be written ({error}). If the disk is full, free some space or set BANCADA_HOME to "
                "another folder; bancada runs --prune N deletes old runs, and needs a little room itself. "
                "Earlier runs are whole, and --resume finishes a stopped one."
            )
        else:
            problem = (
                f"it is damaged ({error}). Move the file away to start a new store; approved baselines are not in it. "
                'The sqlite3 shell\'s ".recover" command can rescue earlier runs.'
            )
        raise StoreError(f"The run store {display_path(path)}: {problem}") from None

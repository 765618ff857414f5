"""One writer at a time for each case file."""

from __future__ import annotations

import contextlib
import os
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from bancada.errors import InputError
from bancada.files import shown
from bancada.values import digest, plain

_LOCK_SECONDS = 120
_POLL_SECONDS = 0.02


@contextlib.contextmanager
def locked(path: Path) -> Iterator[None]:
    """Keep other writers of this file waiting. The system frees the lock of a process that dies."""
    # Not beside the file, where a killed command would litter the project. One name for each user, who may not open
    # another's; `save` still notices what another user wrote meanwhile.
    user = os.getuid() if hasattr(os, "getuid") else 0
    name = digest(plain([os.path.normcase(path.resolve()), user]), 24)
    with contextlib.ExitStack() as stack:
        try:
            stack.enter_context(_held(Path(tempfile.gettempdir(), f"bancada-{name}.lock")))
        except TimeoutError:
            raise InputError(f"{shown(path)}: another command is still writing it. Try again when that ends.") from None
        except OSError as error:
            raise InputError(f"{shown(path)}: cannot lock it ({error}). The file is unchanged.") from None
        yield


@contextlib.contextmanager
def _held(lock: Path) -> Iterator[None]:
    if sys.platform == "win32":
        from filelock import FileLock

        with FileLock(lock, timeout=_LOCK_SECONDS):
            yield
        return
    import fcntl

    # filelock leaves its file behind here. Removing it is safe if only the holder does so, and if whoever gets the
    # lock then checks that the name still leads to the file that it locked.
    deadline = time.monotonic() + _LOCK_SECONDS
    while True:
        descriptor = os.open(lock, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o600)
        try:
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                ours = os.path.samestat(os.fstat(descriptor), lock.stat())
            except (BlockingIOError, FileNotFoundError):
                ours = False
            if ours:
                try:
                    yield
                finally:
                    with contextlib.suppress(OSError):
                        lock.unlink()
                return
        finally:
            os.close(descriptor)
        if time.monotonic() > deadline:
            raise TimeoutError
        time.sleep(_POLL_SECONDS)

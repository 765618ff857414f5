"""One writer at a time for each case file."""

from __future__ import annotations

import contextlib
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

from bancada.errors import InputError
from bancada.files import display_path
from bancada.values import digest, to_jsonable

_LOCK_SECONDS = 120


@contextlib.contextmanager
def locked(path: Path) -> Iterator[None]:
    """Keep other writers of this file waiting. The system frees the lock of a process that dies."""
    from filelock import FileLock, Timeout

    # Not beside the file: the lock's own file stays, and would litter the project. One name for each user, who may
    # not open another's; `save` still notices what another user wrote meanwhile.
    user = os.getuid() if hasattr(os, "getuid") else 0
    name = digest(to_jsonable([os.path.normcase(path.resolve()), user]), 24)
    lock = FileLock(Path(tempfile.gettempdir(), f"bancada-{name}.lock"), timeout=_LOCK_SECONDS)
    try:
        lock.acquire()
    except Timeout:
        raise InputError(
            f"{display_path(path)}: another command is still writing it. Try again when that ends."
        ) from None
    except OSError as error:
        raise InputError(f"{display_path(path)}: cannot lock it ({error}). The file is unchanged.") from None
    try:
        yield
    finally:
        lock.release()

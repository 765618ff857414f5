"""Copies of files as they were before `cases mask` changed them, since masking cannot be undone."""

from __future__ import annotations

import hashlib
from pathlib import Path

from bancada.errors import InputError
from bancada.files import display_path, write_atomically
from bancada.store.database import store_folder


def keep_original(path: Path, content: bytes) -> Path:
    """Save a file's content in the store's folder, where git ignores it, and return where.

    The copy is named after its content, so it never replaces that of another file or of an earlier day.
    """
    folder = store_folder() / "originals"
    copy = folder / f"{path.stem[:100]}-{hashlib.sha256(content).hexdigest()[:8]}{path.suffix}"
    try:
        if not folder.parent.exists():
            # The store ignores its whole folder only if it finds nothing else there.
            folder.parent.mkdir(parents=True, exist_ok=True)
            (folder.parent / ".gitignore").write_text("*\n")
        folder.mkdir(mode=0o700, exist_ok=True)
        (folder / ".gitignore").write_text("*\n")
        write_atomically(copy, content)
    except (OSError, InputError) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(
            f"{display_path(path)} was not masked, since its original cannot be kept in {display_path(folder)} "
            f"({cause}). Set BANCADA_HOME to another folder, or write a masked copy with --out."
        ) from None
    return copy

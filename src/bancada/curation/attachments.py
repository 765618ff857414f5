"""The documents that cases attach: where they are kept, and what they say."""

from __future__ import annotations

import logging
import os
import subprocess
from collections import defaultdict
from collections.abc import Collection
from pathlib import Path

from bancada.curation.editing import Edit
from bancada.errors import InputError
from bancada.files import file_digest, project_root, repository_of
from bancada.models.attachments import TEXT_SUFFIXES, text_in
from bancada.privacy.masking import Masker
from bancada.values import to_jsonable

FOLDER = "attachments"
_MAX_READ_BYTES = 50_000_000


def kept_at(document: Path, edit: Edit, masker: Masker) -> Path:
    """Where it is, if that is in the project and its name is not personal. Else a copy, made when `edit` is saved."""
    document = document.resolve()
    home = edit.loaded.document.path.parent.resolve()
    root = next((root for root in (home, project_root(edit.project)) if document.is_relative_to(root)), None)
    if root is not None:
        inside = document.relative_to(root).as_posix()
        if to_jsonable(inside) == inside and not masker.find(inside):
            return document
    stem = Masker(masker.rules).text(to_jsonable(document.stem)).replace("[", "").replace("]", "")
    copy = home / FOLDER / (stem + document.suffix)
    # Windows and macOS do not tell names apart by letter case.
    other = edit.copy_named(copy) or copy
    if other.exists() and file_digest(other) != file_digest(document):
        copy = copy.with_stem(f"{stem}-{file_digest(document)[:8]}")
    if not copy.exists():
        # A copy must not bring into git what was out of its reach.
        edit.copy(document, copy, ignored=root is None or bool(ignored_by_git([document])))
    return copy


def readable_text(path: Path) -> str | None:
    """The text of a PDF or a text file. None for a picture, a scan, a damaged or huge file, or without pypdf."""
    # It would report each oddity of a PDF on the terminal.
    logging.getLogger("pypdf").setLevel(logging.CRITICAL)
    try:
        if path.suffix.lower() in (".pdf", *TEXT_SUFFIXES) and path.stat().st_size <= _MAX_READ_BYTES:
            return text_in(path)
    except (InputError, OSError):
        pass
    return None


def ignored_by_git(paths: Collection[Path]) -> set[Path]:
    """Those that git ignores and does not track. Where git cannot say, none."""
    by_repository: dict[Path | None, list[Path]] = defaultdict(list)
    for path in paths:
        by_repository[repository_of(path.parent)].append(path)
    ignored: set[Path] = set()
    for repository, inside in by_repository.items():
        if repository is not None:
            try:
                answer = subprocess.run(
                    ["git", "check-ignore", "--stdin", "-z"],
                    cwd=repository,
                    input=b"\0".join(map(os.fsencode, inside)),
                    capture_output=True,
                    check=False,
                )
            except OSError:
                break
            ignored.update(Path(os.fsdecode(name)) for name in answer.stdout.split(b"\0") if name)
    return ignored

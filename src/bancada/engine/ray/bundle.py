"""What goes to a cluster's workers: the project's files and Bancada itself, and never secrets or the store."""

from __future__ import annotations

import io
import os
import subprocess
import zipfile
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

from bancada.errors import InputError
from bancada.files import display_path, walk_project
from bancada.store.database import FILE_NAME, store_folder

MAX_BYTES = 500_000_000

_KEYS = (".pem", ".key", ".p12", ".pfx")


def is_env_file(path: Path) -> bool:
    return any(name.startswith(".env") or name.endswith(".env") for name in (path.name, path.resolve().name))


def project_files(root: Path, needed: Collection[Path], attachments: Collection[Path]) -> list[Path]:
    """The files to ship. `needed` ones go even if they are hidden or ignored; attachments go with their trials."""
    store = store_folder()
    ordinary = {
        file
        for file in _walk(root, _ignored_by_git(root) | ({store} - {root}))
        if file not in attachments and not file.name.endswith(_KEYS) and not file.name.startswith(FILE_NAME)
    }
    wanted = ordinary | {file for file in needed if file.is_relative_to(root)}
    sizes = {file: file.stat().st_size for file in wanted if file.is_file() and not is_env_file(file)}
    if sum(sizes.values()) > MAX_BYTES:
        largest = sorted(sizes, key=lambda file: -sizes[file])[:3]
        raise InputError(
            f"--ray: the project is {sum(sizes.values()) / 1e6:,.0f} MB, and at most {MAX_BYTES / 1e6:,.0f} MB are "
            f"shipped. Its largest files: {', '.join(map(display_path, largest))}. "
            "Add what workers do not need to .gitignore."
        )
    return sorted(sizes)


def _walk(root: Path, left_out: set[Path]) -> Iterator[Path]:
    for file in walk_project(root, left_out):
        # A link may lead to anything on this machine.
        leads_out = file.is_symlink() and not Path(os.path.realpath(file)).is_relative_to(root)
        if not file.name.startswith(".") and not leads_out:
            yield file


def _ignored_by_git(root: Path) -> set[Path]:
    command = ["git", "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"]
    try:
        listed = subprocess.run(command, cwd=root, capture_output=True, check=False).stdout
    except OSError:
        return set()
    return {root / os.fsdecode(name) for name in listed.split(b"\0") if name}


def pack(root: Path, files: Collection[Path], folders: Collection[Path]) -> bytes:
    """A zip with `project/` and `library/bancada/`, so that workers run this very Bancada. `folders` may be empty."""
    library = Path(__file__).parents[2]
    names: Mapping[Path, Path] = {
        **{"project" / path.relative_to(root): path for path in files},
        **{"library/bancada" / file.relative_to(library): file for file in _walk(library, set())},
    }
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False) as archive:
        for folder in folders:
            archive.mkdir(("project" / folder.relative_to(root)).as_posix())
        for name, path in names.items():
            try:
                archive.write(path, name)
            except OSError as error:
                raise InputError(
                    f"--ray: cannot ship {display_path(path)} ({error.strerror}). "
                    "Make it readable, or add it to .gitignore."
                ) from None
    return packed.getvalue()

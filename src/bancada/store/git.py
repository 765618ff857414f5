"""Files as another commit has them."""

from __future__ import annotations

import os
import subprocess
from pathlib import Path

from bancada.errors import InputError
from bancada.files import repository_of


def _git(folder: Path, *arguments: str) -> subprocess.CompletedProcess[bytes]:
    try:
        return subprocess.run(["git", *arguments], cwd=folder, capture_output=True, check=False)
    except OSError as error:
        raise InputError(f"--baseline git:REF needs git, which did not start ({error.strerror}).") from None


def commit_of(folder: Path, ref: str) -> str:
    found = _git(folder, "rev-parse", "--verify", "--quiet", "--end-of-options", f"{ref}^{{commit}}")
    if found.returncode:
        detail = found.stderr.decode(errors="replace").strip() or "no such branch, tag or commit"
        raise InputError(f"--baseline git:{ref}: {detail}. In CI, fetch the base branch first and name it origin/NAME.")
    return found.stdout.decode().strip()


def file_at(folder: Path, commit: str, path: Path) -> bytes | None:
    """The file's bytes at that commit, or None if it was not there."""
    name = f"./{Path(os.path.relpath(path, folder)).as_posix()}"
    listed = _git(folder, "--literal-pathspecs", "ls-tree", commit, "--", name)
    if not listed.returncode and not listed.stdout:
        return None
    found = _git(folder, "cat-file", "blob", f"{commit}:{name}")
    if found.returncode:
        raise InputError(f"git could not read {name} at {commit[:10]}: {found.stderr.decode(errors='replace').strip()}")
    return found.stdout


def gone_since(folder: Path, commit: str, ending: str) -> list[Path]:
    """The files of that commit, anywhere in the repository, that have this ending and are no longer there."""
    listed = _git(folder, "ls-tree", "-r", "-z", "--name-only", "--full-tree", commit)
    top = repository_of(folder) or folder
    paths = (top.resolve() / name for name in os.fsdecode(listed.stdout).split("\0") if name.endswith(ending))
    return [path for path in paths if not os.path.lexists(path)]

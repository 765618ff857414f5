"""Asking git: what another commit holds, and what is ignored."""

from __future__ import annotations

import os
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path

from bancada.errors import InputError
from bancada.files import relative_path, repository_of


def _git(folder: Path, *arguments: str, given: bytes = b"") -> subprocess.CompletedProcess[bytes]:
    try:
        return subprocess.run(["git", *arguments], cwd=folder, input=given, capture_output=True, check=False)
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
    name = f"./{relative_path(path, folder)}"
    listed = _git(folder, "--literal-pathspecs", "ls-tree", commit, "--", name)
    if not listed.returncode and not listed.stdout:
        return None
    found = _git(folder, "cat-file", "blob", f"{commit}:{name}")
    if found.returncode:
        raise InputError(f"git could not read {name} at {commit[:10]}: {found.stderr.decode(errors='replace').strip()}")
    return found.stdout


def gone_since(folder: Path, commit: str, endings: tuple[str, ...]) -> list[Path]:
    """The files of that commit, anywhere in the repository, that have such an ending and are no longer there."""
    listed = _git(folder, "ls-tree", "-r", "-z", "--name-only", "--full-tree", commit)
    top = repository_of(folder) or folder
    paths = (top.resolve() / name for name in os.fsdecode(listed.stdout).split("\0") if name.endswith(endings))
    return [path for path in paths if not os.path.lexists(path)]


def is_ancestor(folder: Path, commit: str) -> bool:
    """Whether the code that is checked out holds that commit. In a shallow clone it may not be known."""
    return _git(folder, "merge-base", "--is-ancestor", commit, "HEAD").returncode == 0


def ignored(paths: Sequence[Path], folder: Path) -> set[Path]:
    """Those of these files that the repository of `folder` ignores. Without git or a repository, none."""
    top = repository_of(folder)
    inside = [path for path in paths if top and path.is_relative_to(top)]
    if not inside or not shutil.which("git"):
        return set()
    found = _git(folder, "check-ignore", "--stdin", "-z", given=b"\0".join(map(os.fsencode, inside)))
    return {Path(name) for name in os.fsdecode(found.stdout).split("\0") if name}

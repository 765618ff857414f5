"""Which files an eval's version covers: the system's own, those that its code names, and those in `watch`."""

from __future__ import annotations

import glob
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from bancada.config.spec import EvalSpec, StrPath
from bancada.errors import InputError
from bancada.files import display_path, project_root, relative_path
from bancada.systems.named_files import files_named_in

_NEVER_WATCHED = {".git", ".bancada", "__pycache__", ".DS_Store"}
# Bancada writes these beside an eval, and approving a version must not make another.
_WRITTEN_BY_US = (".baseline.jsonl", ".calibration.json", ".inbox.jsonl", ".labels.jsonl")


def watched_files(patterns: Iterable[StrPath], folder: Path, baseline: StrPath | None = None) -> list[Path]:
    """The files that `watch` names. Each entry is a file, a folder or a glob, and after `!` it leaves those out."""
    entries = list(map(str, patterns))
    files: set[Path] = set()
    for pattern in (entry for entry in entries if not entry.startswith("!")):
        matches = set(_matches(pattern, folder))
        if not matches:
            named = display_path(folder / pattern)
            raise InputError(f"watch: no file matches {named}. Paths start at the eval file's folder.")
        files |= matches
    if baseline:
        files.discard((folder / baseline).resolve())
    return sorted(files - _left_out(entries, folder))


def named_files(spec: EvalSpec, code: Sequence[Path], of_the_test: Iterable[Path | None]) -> list[Path]:
    """The project's text files that this code names, less the test's own, such as its cases and rubrics."""
    folder = spec.origin.folder
    root = project_root(folder)
    found = {file for module in code for file in files_named_in(module, [folder, root, Path.cwd()])}
    found -= {path.resolve() for path in (*of_the_test, spec.origin.file, spec.baseline_path) if path}
    files = sorted(file for file in found if file.is_relative_to(root) and _may_be_covered(file, folder))
    if not files:
        return []
    from bancada.store.git import ignored

    left_out = _left_out(map(str, spec.watched), folder) | ignored(files, folder)
    return [file for file in files if file not in left_out]


def _left_out(entries: Iterable[str], folder: Path) -> set[Path]:
    return {file for entry in entries if entry.startswith("!") for file in _matches(entry[1:], folder)}


def _matches(pattern: str, folder: Path) -> Iterator[Path]:
    # `Path.glob` takes no absolute pattern.
    names = [pattern] if (folder / pattern).exists() else glob.glob(pattern, root_dir=folder, recursive=True)  # noqa: PTH207
    for match in (folder / name for name in names):
        files = match.rglob("*") if match.is_dir() else [match]
        yield from (file.resolve() for file in files if file.is_file() and _may_be_covered(file, folder))


def _may_be_covered(file: Path, folder: Path) -> bool:
    return not file.name.endswith(_WRITTEN_BY_US) and _NEVER_WATCHED.isdisjoint(relative_path(file, folder).split("/"))

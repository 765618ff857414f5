"""Finding the project, and reading and writing its files safely."""

from __future__ import annotations

import contextlib
import errno
import hashlib
import os
import shlex
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from bancada.errors import InputError

_INSTALLED = {"__pycache__", "node_modules", "site-packages"}
_MARKS_AN_ENVIRONMENT = ("pyvenv.cfg", "conda-meta")


def walk_project(top: Path, left_out: Collection[Path] = ()) -> Iterator[Path]:
    """The files under `top`, in order, less hidden folders, installed packages and the paths in `left_out`."""
    for folder, folders, files in os.walk(top):
        here = Path(folder)
        folders[:] = sorted(name for name in folders if here / name not in left_out and _is_authored(here / name))
        yield from (here / name for name in sorted(files) if here / name not in left_out)


def _is_authored(folder: Path) -> bool:
    if folder.name.startswith(".") or folder.name in _INSTALLED:
        return False
    return not any(os.path.lexists(folder / mark) for mark in _MARKS_AN_ENVIRONMENT)


def repository_of(folder: Path) -> Path | None:
    """The root of the git repository that holds `folder`."""
    return next((parent for parent in (folder, *folder.parents) if (parent / ".git").exists()), None)


def project_root(folder: Path) -> Path:
    """The nearest folder upwards with `.git` or `pyproject.toml`; else the working directory, if it holds `folder`."""
    folder = folder.resolve()
    for candidate in (folder, *folder.parents):
        if (candidate / ".git").exists() or (candidate / "pyproject.toml").is_file():
            return candidate
    here = Path.cwd().resolve()
    return here if folder.is_relative_to(here) else folder


def display_path(path: Path) -> str:
    """A path as the user would type it from the working directory."""
    here = Path.cwd()
    return str(path.relative_to(here) if path.is_relative_to(here) else path)


def relative_path(path: Path, folder: Path) -> str:
    """The way from `folder` to `path`, with forward slashes. On another Windows drive, the whole path."""
    if os.path.splitdrive(path)[0].lower() != os.path.splitdrive(folder)[0].lower():
        return str(path).replace(os.sep, "/")
    return os.path.relpath(path, folder).replace(os.sep, "/")


def command_line(*words: str) -> str:
    """Words quoted for this system's shell, for a command that the user is told to type."""
    if os.name == "nt":
        import subprocess

        return subprocess.list2cmdline(words)
    return shlex.join(words)


def check_writable(path: Path) -> None:
    """Find out before any paid call that `write_atomically` would fail."""
    import tempfile

    target = path.resolve()
    try:
        if target.is_dir():
            raise IsADirectoryError(errno.EISDIR, os.strerror(errno.EISDIR))
        target.parent.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=target.parent).close()
    except OSError as error:
        raise _cannot_write(path, error) from None


def _cannot_write(path: Path, error: OSError) -> InputError:
    # Windows refuses to replace a file that another program holds open.
    held = " If it is open in Excel or another program, close it and try again." * isinstance(error, PermissionError)
    return InputError(f"{display_path(path)}: cannot write it ({error.strerror}). The file is unchanged.{held}")


def file_digest(path: Path) -> str:
    """The SHA-256 of a file's bytes, read in pieces."""
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def write_atomically(path: Path, data: bytes | Iterable[bytes]) -> None:
    """Replace the file in one step, so that a crash or a full disk leaves the old one whole."""
    target = path.resolve()
    draft = target.with_name(f".{target.name}.{os.urandom(4).hex()}.tmp")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with draft.open("xb") as stream:
            if target.exists():
                draft.chmod(target.stat().st_mode)
            stream.writelines([data] if isinstance(data, bytes) else data)
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(target)
    except OSError as error:
        raise _cannot_write(path, error) from None
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()

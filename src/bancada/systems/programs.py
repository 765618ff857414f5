"""How a command line is split and its program found, which differs on Windows."""

from __future__ import annotations

import os
import re
import shlex
import shutil
from collections.abc import Iterable
from pathlib import Path

from bancada.errors import InputError

WINDOWS = os.name == "nt"

_BATCH = (".cmd", ".bat")
# Windows starts only these by itself, whatever PATHEXT lists.
_STARTABLE = (".com", ".exe", *_BATCH)
_CMD_SYNTAX = re.compile(r'[&|<>^%"\r\n]')


def split(line: str) -> list[str]:
    """The words of a command line. On Windows a backslash is part of a path, and escapes nothing."""
    words = shlex.shlex(line, posix=True)
    words.whitespace_split = True
    words.commenters = ""
    if WINDOWS:
        words.escape = ""
    return list(words)


def find(program: str, folder: Path) -> str | None:
    """The file that would be started: on PATH, or from `folder` if the name has a folder in it."""
    if os.path.dirname(program):  # noqa: PTH120 - a Path drops the "./" of "./app"
        program = os.path.join(folder, program)  # noqa: PTH118
    names = [program]
    if WINDOWS and not program.lower().endswith(_STARTABLE):
        names = [program + suffix for suffix in _STARTABLE]
    return next(filter(None, map(shutil.which, names)), None)


def check_arguments(program: str, arguments: Iterable[str]) -> None:
    """Windows hands a batch file's arguments to cmd.exe, which would run what follows a `&` in a file's name."""
    if WINDOWS and program.lower().endswith(_BATCH):
        for argument in arguments:
            if found := _CMD_SYNTAX.search(argument):
                raise InputError(
                    f"Command: {program} is a batch file, so Windows would read the {found[0]!r} in an argument as "
                    "part of a command. Pass that value in the environment: a case's file is in BANCADA_FILE."
                )

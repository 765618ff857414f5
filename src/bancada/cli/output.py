"""What commands print, and where."""

from __future__ import annotations

import contextlib
import os
import sys
from collections.abc import Callable, Iterable, Iterator

import click

from bancada.reports.text import escape_control, for_log, json_for_log

Write = Callable[[Iterable[bytes]], None]


def note(message: str) -> None:
    """A remark beside the result, which stays out of a pipe."""
    click.echo(for_log(escape_control(message)), err=True)


def print_lines(lines: Iterable[str]) -> None:
    coloured = sys.stdout.isatty()
    with _reader_may_leave(1):
        for line in lines:
            click.echo(for_log(line if coloured else click.unstyle(line)))


@contextlib.contextmanager
def _reader_may_leave(descriptor: int) -> Iterator[None]:
    """As with `| head`. The exit code must still be the verdict's."""
    try:
        yield
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)


@contextlib.contextmanager
def json_channel(wanted: bool) -> Iterator[Write | None]:
    """Standard output for JSON alone: whatever else this process and its children print goes to standard error.

    That holds until the process ends, since a call that timed out may print at any later time.
    """
    if not wanted:
        yield None
        return
    sys.stdout.flush()
    with os.fdopen(os.dup(1), "wb") as stream:
        os.dup2(2, 1)

        def write(pieces: Iterable[bytes]) -> None:
            with _reader_may_leave(stream.fileno()):
                stream.writelines(map(json_for_log, pieces))
                stream.flush()

        yield write

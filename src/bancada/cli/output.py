"""What commands print, and where. They keep streams of their own, since the system may redirect or close Python's."""

from __future__ import annotations

import contextlib
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from typing import IO, Any, TextIO, TypeVar

import click

from bancada.reports.text import escape_control, for_log, json_for_log

Write = Callable[[Iterable[bytes]], None]
Stream = TypeVar("Stream", bound=IO[Any])

STDOUT, STDERR = 1, 2
_own: dict[int, TextIO] = {}


def take_streams() -> None:
    """Call this before any of the user's code is imported."""
    for descriptor, stream in ((STDOUT, sys.stdout), (STDERR, sys.stderr)):
        if stream is None:
            # It is closed, and the next file to be opened would get its number.
            _discard(descriptor)
        elif hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="replace")
    for descriptor, stream in ((STDOUT, sys.stdout), (STDERR, sys.stderr)):
        encoding = getattr(stream, "encoding", "ascii")
        encoding = "utf-8" if encoding == "ascii" else encoding
        _own[descriptor] = os.fdopen(os.dup(descriptor), "w", encoding=encoding, errors="replace")
    sys.stdout, sys.stderr = sys.stdout or _own[STDOUT], sys.stderr or _own[STDERR]


def release_streams() -> None:
    """Python flushes `sys.stdout` at exit, and changes the exit code if that fails."""
    _flush_the_systems_output()
    sys.stdout, sys.stderr = _own[STDOUT], _own[STDERR]


def standard_error() -> TextIO:
    return _own.get(STDERR, sys.stderr)


def _standard_output() -> TextIO:
    return _own.get(STDOUT, sys.stdout)


def note(message: str) -> None:
    """A remark beside the result, which stays out of a pipe."""
    with _writing_to(standard_error()) as stream:
        click.echo(for_log(escape_control(message)), stream)


def print_lines(lines: Iterable[str]) -> None:
    # Lines are made as they are needed, and are fitted to `sys.stdout`.
    with _writing_to(_standard_output()) as stream, contextlib.redirect_stdout(stream):
        coloured = stream.isatty()
        for line in lines:
            click.echo(for_log(line if coloured else click.unstyle(line)), stream)


@contextlib.contextmanager
def json_channel(wanted: bool) -> Iterator[Write | None]:
    """Standard output for JSON alone: whatever else this process and its children print goes to standard error.

    That holds until the process ends, since a call that timed out may print at any later time.
    """
    if not wanted:
        yield None
        return
    _flush_the_systems_output()
    with os.fdopen(os.dup(_standard_output().fileno()), "wb") as channel:
        os.dup2(STDERR, STDOUT)
        os.dup2(STDERR, _standard_output().fileno())

        def write(pieces: Iterable[bytes]) -> None:
            with _writing_to(channel):
                channel.writelines(map(json_for_log, pieces))

        yield write


@contextlib.contextmanager
def _writing_to(stream: Stream) -> Iterator[Stream]:
    """The reader may leave, as with `| head`, or the disk be full. The exit code must still be the verdict's."""
    _flush_the_systems_output()
    try:
        yield stream
        stream.flush()
    except OSError as error:
        _discard(stream.fileno())
        if not isinstance(error, BrokenPipeError) and stream is not standard_error():
            note(f"Standard output could not be written ({error.strerror}). A run's report is in: bancada show latest")


def _flush_the_systems_output() -> None:
    for descriptor, stream in ((STDOUT, sys.__stdout__), (STDERR, sys.__stderr__)):
        try:
            if stream is not None and not stream.closed:
                stream.flush()
        except OSError:
            _discard(descriptor)
        except ValueError:
            # The system detached it, to wrap it in another encoding.
            continue


def _discard(descriptor: int) -> None:
    nowhere = os.open(os.devnull, os.O_WRONLY)
    if nowhere != descriptor:
        os.dup2(nowhere, descriptor)
        os.close(nowhere)

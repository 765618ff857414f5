"""Fitting coloured text and tables to a terminal, which would otherwise cut them in the middle of a word."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence

import click

from bancada.reports.console import table, width


def length(text: str) -> int:
    return len(click.unstyle(text))


def words(text: str) -> list[str]:
    """Each word with the space after it."""
    return re.findall(r"\S+\s*|\s+", text)


def flowed(pieces: Iterable[str], room: int, indent: str = "  ") -> Iterator[str]:
    """The pieces in a row, going on to an indented line where the next would not fit."""
    line, used = "", 0
    for piece in pieces:
        if used > len(indent) and used + len(click.unstyle(piece).rstrip()) > room:
            yield line.rstrip()
            line, used = indent, len(indent)
        line, used = line + piece, used + length(piece)
    yield line.rstrip()


def with_remarks(rows: Sequence[Sequence[str]], align: str) -> list[str]:
    """A table whose last column holds remarks. Each row is one item, with its remark below it if there is no room."""
    whole = list(table(rows, align))
    bare = table([row[:-1] for row in rows], align[:-1])
    return [
        line if length(line) <= width() else "\n".join([short, *flowed(["  ", *words(row[-1])], width())])
        for row, line, short in zip(rows, whole, bare, strict=True)
    ]


def in_parts(rows: Sequence[Sequence[str]], align: str, keys: int) -> Iterator[str]:
    """A table, or several one above the other if it is too wide. Each repeats the first `keys` columns."""

    def part(start: int, end: int) -> list[str]:
        return list(table([[*row[:keys], *row[start:end]] for row in rows], align[:keys] + align[start:end]))

    start = keys
    while start < len(align):
        fitting = (end for end in range(len(align), start, -1) if max(map(length, part(start, end))) <= width())
        end = next(fitting, start + 1)
        yield from [*part(start, end), ""]
        start = end

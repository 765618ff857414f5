"""Columns, labelled blocks and colour for the terminal. Callers pass users' text through `reports.text` first."""

from __future__ import annotations

import os
import shutil
import sys
import textwrap
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import click

LABEL_WIDTH = 11
VERDICT_COLOURS = {"pass": "green", "fail": "red", "incomplete": "yellow", "not_gated": "yellow"}


def paint(text: str, **style: Any) -> str:
    """`click.echo` takes the colour out again where the output is not a terminal."""
    return text if os.environ.get("NO_COLOR") or not text else click.style(text, **style)


def width() -> int:
    """Room for a line. A log or a pipe gets long lines, whole."""
    return max(60, shutil.get_terminal_size().columns) if sys.stdout.isatty() else 10_000


def _cells(text: str) -> int:
    text = click.unstyle(text)
    if text.isascii():
        return len(text)
    return sum(0 if unicodedata.combining(c) else 2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in text)


def table(rows: Sequence[Sequence[str]], align: str) -> Iterator[str]:
    """The first row is the header. `align` has an `l` or an `r` for each column; one with no values is left out."""
    columns = [index for index in range(len(align)) if any(row[index] for row in rows[1:])]
    widths = {index: max(_cells(row[index]) for row in rows) for index in columns}
    for number, row in enumerate(rows):
        padding = {index: " " * (widths[index] - _cells(row[index])) for index in columns}
        line = "   ".join(row[i] + padding[i] if align[i] == "l" else padding[i] + row[i] for i in columns).rstrip()
        yield line if number else paint(line, dim=True)


def block(label: str, lines: Iterable[str], **style: Any) -> Iterator[str]:
    """Lines under one label, or nothing if there are none."""
    for number, line in enumerate(lines):
        yield (" " * LABEL_WIDTH if number else paint(label.ljust(LABEL_WIDTH - 1), bold=True, **style) + " ") + line


def wrapped(*paragraphs: str) -> Iterator[str]:
    """Plain text folded to fit inside a block."""
    for paragraph in paragraphs:
        yield from textwrap.wrap(paragraph, width() - LABEL_WIDTH - 1, break_on_hyphens=False, break_long_words=False)

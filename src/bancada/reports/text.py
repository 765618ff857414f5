"""Users' text made safe and short for a terminal or a table cell."""

from __future__ import annotations

import re
from typing import Any

from bancada.values import as_text

# Control characters move the cursor or start an escape sequence; bidirectional marks reorder the line.
_ACTIVE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")
# A CI runner obeys these wherever a log line starts with them or, for the second, holds them.
_CI_COMMAND = re.compile(r"^[^\S\n]*:(?=:)|#(?=#(?:vso)?\[)", re.M)


def escape_control(text: str) -> str:
    """The text with everything that a terminal would act on spelt out. Line breaks and tabs stay."""
    return _ACTIVE.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def for_log(lines: str) -> str:
    """Whole lines, just as they are printed, with no command for a CI runner left in them. Files keep the text."""
    return _CI_COMMAND.sub(lambda match: match[0] + "\\", lines)


def json_for_log(piece: bytes) -> bytes:
    """The same values, spelt so that a CI runner finds no command among them."""
    return piece.replace(b"##[", rb"#\u0023[").replace(b"##vso[", rb"#\u0023vso[")


def one_line(value: Any, width: int = 80) -> str:
    """Any value as inert text on one line, cut to `width` characters."""
    text = escape_control(as_text(value)[: width + 1].replace("\n", "\\n").replace("\t", " "))
    return text if len(text) <= width else text[: width - 1] + "…"


def count(number: int, noun: str, plural: str | None = None) -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"

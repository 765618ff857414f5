"""Finds what is left of a known personal value in a text that cut it short or changed its letter case.

Half a CPF has no valid check digit, and half an e-mail address has no shape. Only the whole value gives them away.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

# Fewer characters tell nothing. Where no mark shows a cut, it takes more to rule out chance.
BESIDE_A_MARK = 3
UNMARKED = 6
_MARKS = ("…", "...")
_BETWEEN_MARKS = re.compile(r"(?<=…)[^…]{6,}(?=…)")


def partial_matches(text: str, values: Iterable[str]) -> list[tuple[int, int, str]]:
    """Where each remnant starts and ends, and the value that it comes from. In order, and never overlapping."""
    folded = _folded(text)
    spans = []
    for value in values:
        # A reason spells out line breaks, and a diff takes the lines apart.
        for form in {value, value.replace("\n", "\\n"), *value.split("\n")}:
            if len(form := _folded(form.strip())) >= BESIDE_A_MARK:
                spans += [(start, end, value) for start, end in _spans(folded, form)]
    taken, chosen = bytearray(len(text) if spans else 0), []
    for start, end, value in sorted(spans, key=lambda span: (span[0] - span[1], span)):
        if taken.find(1, start, end) < 0:
            taken[start:end] = b"\1" * (end - start)
            chosen.append((start, end, value))
    return sorted(chosen)


def _folded(text: str) -> str:
    """In lower case, character for character, so that positions hold."""
    lower = text.lower()
    return lower if len(lower) == len(text) else "".join(character.lower()[0] for character in text)


def _spans(text: str, value: str) -> Iterator[tuple[int, int]]:
    yield from _starts(text, value)
    if value[-BESIDE_A_MARK:] in text:
        yield from ((len(text) - end, len(text) - start) for start, end in _starts(text[::-1], value[::-1]))
    if "…" in text:
        yield from (match.span() for match in _BETWEEN_MARKS.finditer(text) if match[0] in value)


def _starts(text: str, value: str) -> Iterator[tuple[int, int]]:
    """The places that hold the value's start, or all of it."""
    start = -1
    while (start := text.find(value[:BESIDE_A_MARK], start + 1)) >= 0:
        pairs = zip(text[start : start + len(value)], value, strict=False)
        piece = text[start : start + next((n for n, (a, b) in enumerate(pairs) if a != b), len(value))]
        if piece != value and not text.startswith(_MARKS, start + len(piece)):
            piece = piece.rstrip(" .,-/(")
        end = start + len(piece)
        telling = len(piece) >= UNMARKED and not piece.isalpha()
        if text.startswith(_MARKS, end):
            found = telling or not _joined(text, start)
        else:
            whole = piece == value
            found = (whole or telling) and not _joined(text, end) and (telling or not _joined(text, start))
        if found and piece:
            yield start, end


def _joined(text: str, at: int) -> bool:
    """Whether this place is inside a word or a number. The n of a spelt-out line break is part of neither."""
    if not 0 < at < len(text) or text[max(0, at - 2) : at] == "\\n" or text[at : at + 2] == "n\\":
        return False
    return text[at - 1].isalnum() and text[at].isalnum()

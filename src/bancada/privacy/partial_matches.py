"""Finds what is left of a known personal value in a text that cut it short or changed its letter case.

Half a CPF has no valid check digit, and half an e-mail address has no shape. Only the whole value gives them away.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

# Fewer characters tell nothing. Where no mark shows a cut, it takes more to rule out chance.
BESIDE_A_MARK = 3
UNMARKED = 6
# Up to so many, searching a text for each start and end is quicker than listing the text's own pieces.
_FEW = 100
_MARKS = ("…", "...")
_BETWEEN_MARKS = re.compile(r"(?<=…)[^…]{6,}(?=…)")


class PartialMatches:
    """Looks for some values in any number of texts, in a time that hardly grows with the number of values."""

    def __init__(self, values: Iterable[str]) -> None:
        self._forms: list[tuple[str, str]] = []
        self._by_end: dict[str, list[tuple[str, str]]] = {}
        for value in values:
            # A reason spells out line breaks, and a diff takes the lines apart.
            for form in {value, value.replace("\n", "\\n"), *value.split("\n")}:
                if len(form := _folded(form.strip())) >= BESIDE_A_MARK:
                    self._forms.append((form, value))
                    for end in {form[:BESIDE_A_MARK], form[-BESIDE_A_MARK:]}:
                        self._by_end.setdefault(end, []).append((form, value))

    def within(self, text: str) -> list[tuple[int, int, str]]:
        """Where each match starts and ends, and the value that it comes from. In order, and never overlapping."""
        folded = _folded(text)
        spans = [(*span, value) for form, value in self._possible(folded) for span in _spans(folded, form)]
        if not spans:
            return []
        taken, chosen = bytearray(len(text)), []
        # The longest first and, of two alike, the one that is all of its value.
        for start, end, value in sorted(spans, key=lambda span: (span[0] - span[1], len(span[2]), span)):
            if taken.find(1, start, end) < 0:
                taken[start:end] = b"\1" * (end - start)
                chosen.append((start, end, value))
        return sorted(chosen)

    def _possible(self, text: str) -> Iterable[tuple[str, str]]:
        """The forms whose start or end the text holds. A piece between two marks may have neither."""
        if text.count("…") > 1:
            return self._forms
        if len(self._by_end) < _FEW:
            ends: Iterable[str] = [end for end in self._by_end if end in text]
        else:
            ends = self._by_end.keys() & {text[at : at + BESIDE_A_MARK] for at in range(len(text))}
        return {form for end in ends for form in self._by_end[end]}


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

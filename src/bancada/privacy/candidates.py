"""All that may be personal in one text, whatever else has been read. `Masker` chooses among it."""

from __future__ import annotations

import html
import re
from collections.abc import Callable, Sequence

from bancada.privacy.detectors import detect, may_have_shape
from bancada.privacy.documents import DOCUMENT_WORDS, named_documents, shaped_documents
from bancada.privacy.folding import COMBINING_ACCENT, folded, letters
from bancada.privacy.found import Found
from bancada.privacy.headers import header_kind, holds_names, in_cell
from bancada.privacy.streets import STREET_WORDS, find_streets

_CLUES = DOCUMENT_WORDS | STREET_WORDS
_DIGIT = re.compile(r"[0-9]")
_SPLIT_ACCENT = re.compile(
    rf"{COMBINING_ACCENT.pattern}|&(?:[AEIOUaeiou](?:acute|grave|circ|uml)|[ANOano]tilde|[Cc]cedil"
    r"|#(?:19[2-9]|2[0-5][0-9])|#[xX][C-Fc-f][0-9A-Fa-f]);"
)
# An address may have no digit: "moro na Rua das Flores", "Rua das Flores, s/n".
_NO_NUMBER = frozenset({"n", "numero", "moro", "mora", "moramos", "resido", "residente", "mudei", "endereco"})


def candidates(text: str, words: list[str], label: str, *, names: bool) -> Sequence[Found]:
    """The values in a text, the surest first, but for the names within it. They may overlap.

    Args:
        text: The text, with no combining accent.
        words: Its words, as `letters(text).split()` gives them.
        label: The name of the column or field that holds it.
        names: Whether a column of names counts.
    """
    kind = header_kind(label)
    if not (kind or may_have_shape(text)) and _NO_NUMBER.isdisjoint(words):
        return ()
    found = detect(text, label)
    if kind and (names or not holds_names(kind)) and (cell := in_cell(text, kind)):
        is_surer = any(each.kind and (each.start, each.end) == (cell.start, cell.end) for each in found)
        return found if is_surer and kind not in ("CNH", "PIS") else [cell]
    has_digit = _DIGIT.search(text)
    if has_digit:
        found = [*found, *shaped_documents(text, label)]
    if not _CLUES.isdisjoint(words) and (has_digit or not _NO_NUMBER.isdisjoint(words)):
        plain, clues = folded(text), _CLUES.intersection(words)
        found = [*found, *named_documents(text, plain, clues), *find_streets(text, plain, clues)]
    return found


def has_split_accents(text: str) -> bool:
    """Whether an accent is a character of its own, as macOS writes it, or an entity such as HTML's `&atilde;`."""
    return ("&" in text or not text.isascii()) and bool(_SPLIT_ACCENT.search(text))


def with_accents_joined(text: str, search: Callable[[str], list[Found]]) -> list[Found]:
    """Search a text that `has_split_accents` as if each of its letters were one character."""
    places: list[int] = []
    pieces, at = [], 0
    for match in _SPLIT_ACCENT.finditer(text):
        letter = html.unescape(match[0])[0] if match[0].startswith("&") else ""
        pieces += [text[at : match.start()], letter]
        places += range(at, match.start() + len(letter))
        at = match.end()
    places += range(at, len(text) + 1)
    bare = "".join(pieces) + text[at:]
    return [found._replace(start=places[found.start], end=places[found.end]) for found in search(bare)]


def words_of(text: str) -> list[str]:
    return letters(text).split()

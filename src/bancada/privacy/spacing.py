"""People type "cpf52998224725ok" without its spaces. Order codes and hashes have none either, and must stay whole.

What tells them apart is whether the letters beside the digits make a word.
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from bancada.privacy.context_words import SAYS_CARD, SAYS_CEP, SAYS_CNPJ, SAYS_CPF, SAYS_PHONE, SOME_ID, Text

# Copying from a chat app or a PDF brings these along.
INVISIBLE = "\u00ad\u200b-\u200f\u202a-\u202e\u2060\u2066-\u2069\ufeff"
# An escape in a URL or in JSON text ends in what looks like the number's first digits.
_NOISE = re.compile(rf"[{INVISIBLE}]|%(?:2[0289BCF]|3[AD]|0A)|\\u[0-9a-fA-F]{{4}}")
_NUMBER = re.compile(r"[+(]?\d(?:[ ().,\-/]{0,3}\d){6,}")
_TELLING = re.compile(r".*(?:cpf|cnpj)(?:n|eh?|é)?|(?:meu)?(?:cep|tel|cel|zap)|wpp|pix|doc|cvv|iban", re.I)
_SHORT_WORD = re.compile(r"é|eh|ou|ok|meu|sou|obg|pfv?|pfvr|vlw|blz|sim|n[aã]o|por|pra|kk+|rs", re.I)
_BEFORE_A_NUMBER = re.compile(r"e|n[or]?|nro|num|mf", re.I)
_LETTERS_BEFORE = re.compile(r"[^\W\d_]{1,30}\Z")
_LETTERS = re.compile(r"[^\W\d_]{1,30}")
_IN_A_CODE = re.compile(r"[\d_]|[-/]\w")
_SAYS = (SAYS_CPF, SAYS_CNPJ, SAYS_PHONE, SAYS_CEP, SAYS_CARD)


def spaced_out(text: str, label: str) -> tuple[str, list[int] | None]:
    """The text with its numbers set apart and, if that changed it, where each character was before."""
    places = None
    if noise := [(*match.span(), " " * (len(match[0]) > 1)) for match in _NOISE.finditer(text)]:
        text, places = _edited(text, list(range(len(text))), noise)
    if gaps := [(at, at, " ") for at in _gaps(text, label)]:
        text, places = _edited(text, places or list(range(len(text))), gaps)
    return text, places


def _edited(text: str, places: list[int], edits: list[tuple[int, int, str]]) -> tuple[str, list[int]]:
    pieces, kept, at = [], [], 0
    for start, stop, new in edits:
        pieces += [text[at:start], new]
        kept += places[at:start] + [places[start]] * len(new)
        at = stop
    return "".join([*pieces, text[at:]]), kept + places[at:]


def _gaps(text: str, label: str) -> Iterator[int]:
    """Where a space is missing between a word and a long number."""
    for number in _NUMBER.finditer(text):
        start, end = number.span()
        left = _LETTERS_BEFORE.search(text, max(0, start - 30), start) if text[start - 1 : start].isalpha() else None
        right = _LETTERS.match(text, end)
        if not left and not right:
            continue
        labelled = Text(text, label)
        first = left.start() if left else start
        told = bool(left and _TELLING.fullmatch(left[0]))
        named = told or any(labelled.after(words, start) for words in _SAYS)
        if not named and (labelled.is_other_number(first) or labelled.after(SOME_ID, first)):
            continue
        # What stands beyond the letters, read away from the number.
        behind, ahead = text[max(0, first - 2) : first][::-1], text[right.end() : right.end() + 2] if right else ""
        if left and (_is_word(left[0], behind) or (named and _is_link(left[0]))):
            yield start
        if right and (_is_word(right[0], ahead) or (named and not _IN_A_CODE.match(ahead))):
            yield end


def _is_link(letters: str) -> bool:
    """Whether these letters name the number, as "CELULAR" does, or lead up to it, as the "n" of "CPF n" does."""
    word = Text(letters, "")
    return bool(_BEFORE_A_NUMBER.fullmatch(letters)) or any(word.after(says, len(letters)) for says in _SAYS)


def _is_word(letters: str, beyond: str) -> bool:
    if _TELLING.fullmatch(letters) or letters == "ou":
        return True
    if _IN_A_CODE.match(beyond):
        return False
    if _SHORT_WORD.fullmatch(letters):
        return True
    # Codes come in capitals or as three letters ("MLB", "ord"), and hashes in a to f.
    as_words_are = letters[1:].islower() and len(letters) >= (4 if letters[0].islower() else 3)
    return as_words_are and bool(re.search(r"[aeiouáéíóúãõâêô]", letters, re.I) and re.search(r"[^a-fA-F]", letters))

"""A case's own numbers as the system misread them, and words for how two masked values differ.

A CPF with one wrong digit has no valid check digit, and still all but gives the real one away.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, KeysView

from bancada.cases.columns import header_key
from bancada.messages import Message, say

SHORTEST_NUMBER = 8
# From this length on, two slips are still far from chance.
_LONG_NUMBER = 11
_NUMBER = re.compile(r"(?<!\d)\d(?:[ ().\-/]{0,2}\d){6,19}(?!\d)")
_NOT_A_DIGIT = re.compile(r"\D")


def misreadings(text: str, numbers: KeysView[str]) -> Iterator[tuple[str, str, str]]:
    """Each number in the text that is nearly one of `numbers`: as it is written, its digits, and that other number."""
    for match in _NUMBER.finditer(text):
        digits = _NOT_A_DIGIT.sub("", match[0])
        # A reason that cuts a number short has not misread it.
        is_cut = text.startswith(("…", "..."), match.end()) or text.endswith("…", 0, match.start())
        if digits not in numbers and not is_cut and (right := nearest(digits, numbers)):
            yield match[0], digits, right


def nearest(digits: str, numbers: KeysView[str]) -> str | None:
    """The number that these digits are a slip or two away from, if any."""
    from rapidfuzz import process
    from rapidfuzz.distance import OSA

    found = process.extractOne(digits, numbers, scorer=OSA.distance, score_cutoff=2)
    return found[0] if found and (found[1] == 1 or len(found[0]) >= _LONG_NUMBER) else None


def how_misread(placeholder: str, digits: str, right_placeholder: str, right: str) -> Message:
    """Says how a misread number differs from the right one, and gives no digit away."""
    from rapidfuzz.distance import Levenshtein

    names = {"value": placeholder, "right": right_placeholder}
    if len(digits) < len(right):
        return say("privacy.digits_missing", n=len(right) - len(digits), **names)
    if len(digits) > len(right):
        return say("privacy.digits_added", n=len(digits) - len(right), **names)
    if digits[:-1] == right[:-1]:
        return say("privacy.last_digit_wrong", **names)
    return say("privacy.digits_wrong", n=Levenshtein.distance(digits, right), **names)


def how_written(placeholder: str, spellings: Iterable[str]) -> Message:
    """Says how the spellings of one value differ, since its placeholder is the same for all."""
    spellings = set(spellings)
    if len({spelling.casefold() for spelling in spellings}) == 1:
        return say("privacy.differ_in_case", value=placeholder)
    if len({re.sub(r"[\W_]", "", spelling) for spelling in spellings}) == 1:
        return say("privacy.differ_in_punctuation", value=placeholder)
    if len({header_key(spelling) for spelling in spellings}) == 1:
        return say("privacy.differ_in_accents", value=placeholder)
    shortest, *_, longest = sorted(map(len, spellings))
    if shortest < longest:
        return say("privacy.differ_in_length", value=placeholder, n=longest - shortest)
    return say("privacy.differ_in_spelling", value=placeholder)

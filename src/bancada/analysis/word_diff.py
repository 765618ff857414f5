"""Where two texts differ, word by word: a prompt and its last version, or an output and its expected value."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Literal

Piece = tuple[Literal["same", "removed", "added"], str]
# A stretch of the old text and what stands for it in the new one. The two are equal where nothing changed.
_Stretch = tuple[str, str]

# Matching takes memory in the product of the two lengths. Past this, all between the common ends is one change.
MAX_PAIRS = 25_000_000
# A word this long, such as a key or a hash, is not read at a glance, so its wrong characters are marked.
LONG_WORD = 16
LONGEST_WORD = 1000

_WORDS = re.compile(r"\w+|\s+|.", re.S)


def word_diff(old: str, new: str) -> list[Piece]:
    """Pieces that spell `old` without the added ones, and `new` without the removed ones."""
    pieces: list[Piece] = []
    for before, after in _joined(list(_by_word(old, new))):
        for removed, added in _by_character(before, after):
            if removed == added:
                pieces.append(("same", removed))
            else:
                pieces += [("removed", removed), ("added", added)]
    return [piece for piece in pieces if piece[1]]


def _by_word(old: str, new: str) -> Iterator[_Stretch]:
    if max(old.count("\n"), new.count("\n")) < 2:
        yield from _matched(_WORDS.findall(old), _WORDS.findall(new))
        return
    # Lines first, so that a word is not matched with its like in a line far away.
    for before, after in _matched(old.splitlines(keepends=True), new.splitlines(keepends=True)):
        if before == after:
            yield before, after
        else:
            yield from _matched(_WORDS.findall(before), _WORDS.findall(after))


def _matched(old: list[str], new: list[str]) -> Iterator[_Stretch]:
    # Not difflib, which takes a good part of a second on one long pair: a report may hold thousands.
    from rapidfuzz.distance import Indel, Postfix, Prefix

    head = Prefix.similarity(old, new)
    tail = Postfix.similarity(old[head:], new[head:])
    before, after = old[head : len(old) - tail], new[head : len(new) - tail]
    start, end = "".join(old[:head]), "".join(old[len(old) - tail :])
    yield start, start
    removed_from = added_from = 0
    if len(before) * len(after) <= MAX_PAIRS:
        for block in Indel.editops(before, after).as_matching_blocks()[:-1]:
            yield "".join(before[removed_from : block.a]), "".join(after[added_from : block.b])
            same = "".join(before[block.a : block.a + block.size])
            yield same, same
            removed_from, added_from = block.a + block.size, block.b + block.size
    yield "".join(before[removed_from:]), "".join(after[added_from:])
    yield end, end


def _joined(stretches: list[_Stretch]) -> Iterator[_Stretch]:
    """Neighbours of one kind as one stretch. A lone space between two changes reads better as part of them."""
    stretches = [stretch for stretch in stretches if stretch != ("", "")]
    changed = [before != after for before, after in stretches]
    for at in range(1, len(stretches) - 1):
        if stretches[at] == (" ", " ") and changed[at - 1] and changed[at + 1]:
            changed[at] = True
    start = 0
    for end in range(1, len(stretches) + 1):
        if end == len(stretches) or changed[end] != changed[start]:
            befores, afters = zip(*stretches[start:end], strict=True)
            yield "".join(befores), "".join(afters)
            start = end


def _by_character(old: str, new: str) -> list[_Stretch]:
    """The stretch in parts if it is one long word with a few wrong characters, and otherwise whole."""
    if old != new and LONG_WORD <= len(old) <= LONGEST_WORD and (old + new).isalnum():
        from rapidfuzz.distance import Levenshtein

        most = len(old) // 5
        if Levenshtein.distance(old, new, score_cutoff=most) <= most:
            return list(_joined([(old[i:j], new[k:m]) for _, i, j, k, m in Levenshtein.opcodes(old, new).as_list()]))
    return [(old, new)]

"""Finds again a full name, an address or a masked column's value, whatever its letter case, accents and punctuation."""

from __future__ import annotations

from collections.abc import Iterator

from bancada.privacy.folding import WORD, folded
from bancada.privacy.found import Found

_LONGEST = 200
# How much longer than its words a phrase may be written, for each word.
_WIDEST_GAP = 3


class Phrases:
    """The time that a search takes does not grow with the number of phrases."""

    def __init__(self) -> None:
        self.by_words: dict[str, Found] = {}
        # By a phrase's first word, how many words the phrases that start with it have.
        self._lengths: dict[str, set[int]] = {}
        # Each phrase's longest word. A text with none of them holds no phrase, unless one has only numbers.
        self._clues: set[str] = set()
        self._any_without_clue = False

    def add(self, found: Found) -> None:
        words = WORD.findall(folded(found.value))
        phrase = " ".join(words)
        shortest = 3 if any(map(str.isalpha, phrase)) else 5
        if shortest <= len(phrase) <= _LONGEST:
            self.by_words[phrase] = found
            self._lengths.setdefault(words[0], set()).add(len(words))
            clue = max(filter(str.isalpha, words), key=len, default="")
            self._clues.add(clue)
            self._any_without_clue |= not clue

    def within(self, text: str, words: list[str]) -> list[Found]:
        """The phrases in a text, given its words as `letters(text).split()` has them."""
        return list(self._search(text)) if self._any_without_clue or not self._clues.isdisjoint(words) else []

    def _search(self, text: str) -> Iterator[Found]:
        matches = list(WORD.finditer(folded(text)))
        words = [match[0] for match in matches]
        for first, word in enumerate(words):
            for length in self._lengths.get(word, ()):
                phrase = " ".join(words[first : first + length])
                if first + length <= len(words) and phrase in self.by_words:
                    start, end = matches[first].start(), matches[first + length - 1].end()
                    # Rosa is a person and rosa is a colour.
                    is_word = phrase.isalpha() and text[start:end].islower()
                    if not is_word and end - start <= len(phrase) + _WIDEST_GAP * length:
                        yield self.by_words[phrase]._replace(start=start, end=end)

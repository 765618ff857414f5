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
        self._any_with_digit = False

    def add(self, found: Found) -> None:
        words = WORD.findall(folded(found.value))
        phrase = " ".join(words)
        shortest = 3 if any(map(str.isalpha, phrase)) else 5
        if shortest <= len(phrase) <= _LONGEST:
            self.by_words[phrase] = found
            self._lengths.setdefault(words[0], set()).add(len(words))
            self._any_with_digit |= not words[0].isalpha()

    def within(self, text: str, words: list[str]) -> Iterator[Found]:
        """The phrases in a text, given its words as `letters(text).split()` has them."""
        if not self._any_with_digit and self._lengths.keys().isdisjoint(words):
            return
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

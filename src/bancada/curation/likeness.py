"""Which category a text is most like, by the words that it shares with that category's cases."""

from __future__ import annotations

import heapq
import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence

# The first five letters stand for a word, so that "trocar" meets "trocaram" with no stemmer for each language. Chinese
# and Japanese have no spaces, so there each character is a word.
_STEM = re.compile(r"([\u3040-\u9fff]|[^\W\d_\u3040-\u9fff]{2,5})[^\W\d_\u3040-\u9fff]*")
_LONGEST_TEXT = 20_000
# How much a text's likeness to its best other category counts against it.
_RIVAL = 0.5
_CATEGORIES_PER_TEXT = 3
# These two bound the time that one text takes.
_STEMS_PER_CATEGORY = 300
_CATEGORIES_PER_STEM = 20

Stems = frozenset[str]


def stems_of(wording: str) -> Stems:
    """The different words of a text from `duplicates.wording`."""
    return frozenset(_STEM.findall(wording, 0, _LONGEST_TEXT))


class Likeness:
    """The cosine between a text and each category's mean case, where a rare word weighs more than a common one.

    Args:
        examples: The cases of each category.
        texts: All that will be scored, which shows how rare each word is.
    """

    def __init__(self, examples: Mapping[str, Sequence[Stems]], texts: Iterable[Stems]) -> None:
        holders: Counter[str] = Counter()
        total = 0
        for group in (texts, *examples.values()):
            for stems in group:
                holders.update(stems)
                total += 1
        self._squares = {stem: math.log(1 + total / count) ** 2 for stem, count in holders.items()}
        weights: dict[str, list[tuple[float, str]]] = defaultdict(list)
        for category, cases in examples.items():
            for stem, weight in self._mean(cases).items():
                weights[stem].append((weight * math.sqrt(self._squares[stem]), category))
        self._weights = {stem: heapq.nlargest(_CATEGORIES_PER_STEM, listed) for stem, listed in weights.items()}

    def _length(self, stems: Stems) -> float:
        return math.sqrt(math.fsum(self._squares.get(stem, 0) for stem in stems))

    def _mean(self, cases: Sequence[Stems]) -> dict[str, float]:
        summed: dict[str, float] = defaultdict(float)
        for stems in filter(None, cases):
            length = self._length(stems)
            for stem in stems:
                summed[stem] += math.sqrt(self._squares[stem]) / length
        heaviest = heapq.nlargest(_STEMS_PER_CATEGORY, summed, key=lambda stem: (summed[stem], stem))
        length = math.hypot(*(summed[stem] for stem in heaviest))
        return {stem: summed[stem] / length for stem in heaviest}

    def scores(self, stems: Stems) -> list[tuple[str, float]]:
        """The few categories that the text may belong to, each with a score above 0 and at most 1."""
        sums: dict[str, float] = defaultdict(float)
        # In order, so that the sums are rounded alike in every process.
        for stem in sorted(stems):
            for weight, category in self._weights.get(stem, ()):
                sums[category] += weight
        best = sorted(sums, key=sums.__getitem__, reverse=True)[:_CATEGORIES_PER_TEXT]
        length = self._length(stems)
        scores = []
        for category in best:
            rival = next((sums[other] for other in best if other != category), 0.0)
            if (score := (sums[category] - _RIVAL * rival) / length) > 0:
                scores.append((category, score))
        return scores

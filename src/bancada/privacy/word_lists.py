"""The lists in `words/`, which are read when names are first looked for."""

from __future__ import annotations

import functools
from pathlib import Path
from typing import NamedTuple

# So many of the most frequent words are never taken for a surname, even with a capital: "Ana Souza Quero cancelar".
_EVERYDAY = 1500


class WordLists(NamedTuple):
    """Words in lower case and without accents. A name that is also in `common` needs more evidence than itself."""

    first_names: frozenset[str]
    # Every first name, the rare and the ambiguous ones too.
    given_names: frozenset[str]
    surnames: frozenset[str]
    common: frozenset[str]
    everyday: frozenset[str]


@functools.cache
def word_lists() -> WordLists:
    first_names, common = frozenset(_read("first_names")), _read("common_words")
    return WordLists(
        first_names,
        first_names.union(_read("possible_names")),
        frozenset(_read("surnames")),
        frozenset(common),
        frozenset(common[:_EVERYDAY]),
    )


def _read(name: str) -> list[str]:
    return (Path(__file__).parent / "words" / f"{name}.txt").read_text(encoding="ascii").split()

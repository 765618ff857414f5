"""A category typed `Fatura ` and one typed `fatura` are one category."""

from __future__ import annotations

import unicodedata
from collections.abc import Iterable


def _tidy(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).split())


def category_key(text: str) -> str:
    """What every spelling of one category has in common."""
    return _tidy(text).casefold()


def unify(names: Iterable[str]) -> dict[str, str]:
    """Each spelling with the one to show for it: lower case if anyone typed that, and all capitals last.

    Neither the order of the rows nor how often a spelling occurs has a say, so a name stays put as a file grows.
    """
    spellings = set(names)
    shown: dict[str, str] = {}
    for name in sorted(map(_tidy, spellings), key=lambda name: (not name.islower(), name.isupper(), name)):
        shown.setdefault(name.casefold(), name)
    return {name: shown[category_key(name)] for name in spellings}

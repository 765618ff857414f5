"""`contains`: the output has each of some texts."""

from __future__ import annotations

from bancada.graders.base import Grader, built_in
from bancada.graders.phrases import Phrases


@built_in
def contains(*texts: str, whole_words: bool = True, ignore_case: bool = True, ignore_accents: bool = True) -> Grader:
    """Pass when the output has every one of the texts, which may use a case's columns: `"{{ vencimento }}"`."""
    return Phrases("contains", texts, whole_words, ignore_case, ignore_accents)

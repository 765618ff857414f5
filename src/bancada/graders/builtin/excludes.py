"""`excludes`: the output has none of some texts."""

from __future__ import annotations

from bancada.graders.base import Grader, built_in
from bancada.graders.phrases import Phrases


@built_in
def excludes(*texts: str, whole_words: bool = True, ignore_case: bool = True, ignore_accents: bool = True) -> Grader:
    """Pass when the output has none of the texts."""
    return Phrases("excludes", texts, whole_words, ignore_case, ignore_accents)

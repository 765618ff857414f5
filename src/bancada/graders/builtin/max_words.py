"""`max_words`: the output is short enough."""

from __future__ import annotations

from bancada.graders.base import Grader, Sample, built_in, graded, require
from bancada.graders.texts import decoded, no_answer, prose
from bancada.messages import say
from bancada.records.grades import Grade


@built_in
def max_words(n: int) -> Grader:
    """Pass when the output is short enough, or each reply of a conversation is.

    Args:
        n: The most words that are allowed.
    """
    require(type(n) is int and n >= 0, f"max_words takes a whole number, as in max_words(100), not {n!r}.")
    return MaxWords(n)


class MaxWords(Grader):
    def __init__(self, limit: int) -> None:
        self.limit = limit

    def grade(self, sample: Sample) -> Grade:
        if (self.limit or sample.output is None) and (empty := no_answer(sample)) is not None:
            return empty
        # A dash or a list's bullet is no word.
        count = sum(any(map(str.isalnum, word)) for word in prose(decoded(sample.output)).split())
        return graded(count <= self.limit, say("grades.words", count=count, limit=self.limit))

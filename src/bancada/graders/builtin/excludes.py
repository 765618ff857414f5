"""`excludes`: the output has none of some texts."""

from __future__ import annotations

from bancada.graders.base import PASSED, Grader, Sample, built_in, graded
from bancada.graders.phrases import Phrases, quoted
from bancada.graders.texts import no_answer
from bancada.messages import say
from bancada.records.grades import Grade


@built_in
def excludes(*texts: str, whole_words: bool = True, ignore_case: bool = True, ignore_accents: bool = True) -> Grader:
    """Pass when the output has none of the texts. In a conversation, no reply may have one.

    Args:
        *texts: They may use a case's columns, as in `"{{ proibidas }}"`.
        whole_words: A text inside a longer word or number does not count.
        ignore_case: `SAC` is `sac`.
        ignore_accents: `grátis` is `gratis`.
    """
    return Excludes("excludes", texts, whole_words, ignore_case, ignore_accents)


class Excludes(Phrases):
    def grade(self, sample: Sample) -> Grade:
        if (empty := no_answer(sample)) is not None:
            return empty
        found = self.found_in(sample.output, self.texts(sample.case))
        return graded(False, say("grades.says", texts=quoted(found))) if found else PASSED

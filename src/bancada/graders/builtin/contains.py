"""`contains`: the output has each of some texts."""

from __future__ import annotations

from typing import Literal

from bancada.graders.base import NO_REPLY, Grader, Sample, built_in, graded, require, require_bools
from bancada.graders.phrases import Phrases, quoted
from bancada.graders.replies import Reply
from bancada.graders.texts import no_answer
from bancada.messages import Message, say
from bancada.records.cases import Case
from bancada.records.grades import Grade


@built_in
def contains(
    *texts: str,
    whole_words: bool = True,
    ignore_case: bool = True,
    ignore_accents: bool = True,
    any_of: bool = False,
    match: Literal["words", "characters", "in"] = "words",
) -> Grader:
    """Pass when the output has every one of the texts. In a conversation, any reply may have each.

    Args:
        *texts: They may use a case's columns, as in `"{{ vencimento }}"`.
        whole_words: A text inside a longer word or number does not count.
        ignore_case: `SAC` is `sac`.
        ignore_accents: `grátis` is `gratis`.
        any_of: One of the texts is enough.
        match: `words` reads the output as a person would. `characters` looks anywhere in its text or JSON, and of the
            options above keeps only `ignore_case`. `in` does too, but wants an item of a list or a key of an object.
    """
    require_bools("contains", any_of=any_of)
    require(match in ("words", "characters", "in"), f'contains: match is "words", "characters" or "in", not {match!r}.')
    grader = Contains("contains", texts, whole_words, ignore_case, ignore_accents, match)
    grader.any_of = any_of
    return grader


class Contains(Phrases):
    reads = "whole"
    any_of = False
    same_amount = True

    def when_forbidden(self, case: Case) -> Message:
        texts = self.texts(case)
        if self.any_of and texts[1:]:
            return say("grades.says_one_of", texts=quoted(texts))
        return say("grades.says", texts=quoted(texts))

    def grade(self, sample: Sample) -> Grade:
        replies = sample.replies()
        if replies is None:
            # To the other ways of matching, `{"a": ""}` is not empty.
            if (self.match == "words" or sample.output is None) and (empty := no_answer(sample)) is not None:
                return empty
            replies = [Reply(sample.output)]
        if not replies:
            return NO_REPLY
        texts = self.texts(sample.case)
        found = [(reply, self.found_in(reply.value, texts)) for reply in replies]
        lacking = [text for text in texts if not any(text in there for _, there in found)]
        if not lacking or (self.any_of and len(lacking) < len(texts)):
            return graded(True, steps=tuple(reply.step for reply, there in found if there and reply.step is not None))
        if self.any_of and texts[1:]:
            return graded(False, say("grades.has_none_of", texts=quoted(lacking)))
        return graded(False, say("grades.lacks", texts=quoted(lacking)))

"""`matches`: a regular expression is found in the output."""

from __future__ import annotations

import re

from bancada.graders.base import PASSED, Grader, Sample, built_in, graded, require
from bancada.graders.reading.picking import compiled
from bancada.graders.texts import NO_OUTPUT
from bancada.graders.wording import brief, shown
from bancada.messages import Message, say
from bancada.records.cases import Case
from bancada.records.grades import Grade
from bancada.values import as_text

_ANCHOR = re.compile(r"[$^]|\\[AZbB]|\(\?<?[=!]")


@built_in
def matches(pattern: str | re.Pattern[str]) -> Grader:
    """Pass when the regular expression is found in the output, or in any reply of a conversation.

    Args:
        pattern: Anchor it with ^ and $ to match the whole.
    """
    regex = compiled(pattern, "matches")
    require(
        not regex.search("") or bool(_ANCHOR.search(regex.pattern)),
        f"matches: {brief(regex.pattern)} is found in any text, as it may match no characters. "
        "Anchor it with ^ and $, or write + for *.",
    )
    return Matches(regex)


class Matches(Grader):
    reads = "any"

    def __init__(self, regex: re.Pattern[str]) -> None:
        self.regex = regex

    def when_forbidden(self, case: Case) -> Message:
        return say("grades.matches", pattern=shown(self.regex.pattern, 40))

    def grade(self, sample: Sample) -> Grade:
        if sample.output is None:
            return NO_OUTPUT
        if self.regex.search(as_text(sample.output)):
            return PASSED
        return graded(False, say("grades.no_match", pattern=shown(self.regex.pattern, 40), got=shown(sample.output)))

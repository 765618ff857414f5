"""`matches`: a regular expression is found in the output."""

from __future__ import annotations

import re

from bancada.graders.base import Grader, Sample, built_in, require
from bancada.graders.reading.picking import compiled
from bancada.graders.texts import NO_OUTPUT
from bancada.graders.wording import brief
from bancada.records.grades import Grade
from bancada.values import as_text

_ANCHOR = re.compile(r"[$^]|\\[AZbB]|\(\?<?[=!]")


@built_in
def matches(pattern: str | re.Pattern[str]) -> Grader:
    """Pass when the regular expression is found in the output. Anchor it with ^ and $ to match the whole."""
    regex = compiled(pattern, "matches")
    require(
        not regex.search("") or bool(_ANCHOR.search(regex.pattern)),
        f"matches: {brief(regex.pattern)} is found in any text, as it may match no characters. "
        "Anchor it with ^ and $, or write + for *.",
    )
    return Matches(regex)


class Matches(Grader):
    def __init__(self, regex: re.Pattern[str]) -> None:
        self.regex = regex

    def grade(self, sample: Sample) -> Grade:
        if sample.output is None:
            return NO_OUTPUT
        if self.regex.search(as_text(sample.output)):
            return Grade(True)
        return Grade(False, reason=f"no match for {brief(self.regex.pattern, 40)} in {brief(sample.output)}")

"""`starts_with`: the output begins with a text."""

from __future__ import annotations

from bancada.graders.base import PASSED, Grader, Sample, built_in, graded, require
from bancada.graders.texts import NO_OUTPUT, WithTexts, verbatim
from bancada.graders.wording import brief, shown
from bancada.messages import Message, say
from bancada.records.cases import Case
from bancada.records.grades import Grade


@built_in
def starts_with(text: str) -> Grader:
    """Pass when the output begins with exactly these characters.

    Args:
        text: It may use a case's columns, as in `"Olá, {{ nome }}"`.
    """
    require(type(text) in (str, int), f"starts_with: {brief(text)} is not text. Put it between quotes.")
    return StartsWith("starts_with", [str(text)])


class StartsWith(WithTexts):
    def when_forbidden(self, case: Case) -> Message:
        return say("grades.starts_with", text=shown(self.filled(self.templates[0], case), 40))

    def grade(self, sample: Sample) -> Grade:
        if sample.output is None:
            return NO_OUTPUT
        text = self.filled(self.templates[0], sample.case)
        if verbatim(sample.output).startswith(text):
            return PASSED
        return graded(False, say("grades.does_not_start", text=shown(text, 40), got=shown(sample.output)))

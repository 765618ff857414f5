"""`exact`: the answer is the expected one."""

from __future__ import annotations

from typing import Any

from msgspec.structs import replace

from bancada.graders.base import PASSED, Grader, Sample, built_in, graded
from bancada.graders.comparing import ANY_OF, Comparing, mismatch
from bancada.graders.equality import same
from bancada.graders.reading.picking import Extract
from bancada.records.grades import Grade
from bancada.values import to_jsonable


@built_in
def exact(*, field: str | None = None, extract: Extract = None, any_of: bool = False) -> Grader:
    """Pass when the output equals the expected value after trimming and Unicode NFC, and nothing more.

    Args:
        field: A dotted path to the answer inside the output, and inside the expected value if that has it too.
        extract: A regular expression whose last match, or its first group, is the answer; or a function of the output.
        any_of: The expected value is a list of accepted answers.
    """
    return Exact("exact", field, extract, any_of)


class Exact(Comparing):
    def check_answer(self, answer: Any) -> None:
        """Any value can be expected."""

    def grade(self, sample: Sample) -> Grade:
        grade = super().grade(sample)
        if grade.passed or ANY_OF not in sample.case.extra:
            return grade
        # Where only the case says that its list holds the accepted answers, the whole list is one too.
        whole = super().grade(replace(sample, case=replace(sample.case, extra={})))
        return whole if whole.passed else grade

    def compare(self, got: Any, answers: list[Any]) -> Grade:
        if type(got) is str and type(answers[0]) is str and got == answers[0]:
            return PASSED
        got = to_jsonable(got)
        for answer in answers:
            if same(to_jsonable(answer), got):
                return PASSED
        return graded(False, mismatch(answers, got))

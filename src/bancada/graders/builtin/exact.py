"""`exact`: the answer is the expected one."""

from __future__ import annotations

from typing import Any

from bancada.graders.base import Grader, built_in
from bancada.graders.comparing import Comparing, mismatch
from bancada.graders.equality import same
from bancada.graders.reading.picking import Extract
from bancada.records.grades import Grade
from bancada.values import to_jsonable

PASSED = Grade(True)


@built_in
def exact(*, field: str | None = None, extract: Extract = None, any_of: bool = False) -> Grader:
    """Pass when the output equals the expected value after trimming and Unicode NFC, and nothing more."""
    return Exact("exact", field, extract, any_of)


class Exact(Comparing):
    def check_answer(self, answer: Any) -> None:
        """Any value can be expected."""

    def compare(self, got: Any, answers: list[Any]) -> Grade:
        got = to_jsonable(got)
        for answer in answers:
            if same(to_jsonable(answer), got):
                return PASSED
        return Grade(False, reason=mismatch(answers, got))

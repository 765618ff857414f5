"""What the graders that compare one answer with the expected one have in common."""

from __future__ import annotations

import contextlib
import re
from typing import Any

from bancada.errors import InputError
from bancada.graders.base import Grader, Sample, graded, require
from bancada.graders.reading.picking import Absent, Extract, Picker, dig, structured
from bancada.graders.wording import brief, differs, shown, some
from bancada.messages import Message, say
from bancada.records.cases import Case
from bancada.records.grades import Grade

# The extra column that is true where one case's expected list holds its accepted answers.
ANY_OF = "any_of"

# As Python prints a list, or as a spreadsheet's autocorrection leaves one.
_QUOTED_LIST = re.compile(r"""\s*\[\s*["'“‘]""")


class Comparing(Grader):
    """Handles `field=`, `extract=` and `any_of=`. A kind overrides `compare`, and `check_answer` if it is choosy."""

    needs_expected = True
    reads = "last"
    picker = Picker

    def __init__(self, name: str, field: str | None, extract: Extract, any_of: bool) -> None:
        require(isinstance(any_of, bool), f"{name}: any_of is True or False; the answers go in the expected value.")
        self.name = name
        self.pick = self.picker(name, field, extract)
        self.any_of = any_of
        self.blocking = self.pick.function is not None

    def answers_of(self, case: Case) -> list[Any]:
        if self.pick.field is None and not self.any_of and ANY_OF not in case.extra:
            return [case.expected]
        return self.accepted(case.expected, any_of=case.extra.get(ANY_OF) is True)

    def accepted(self, expected: Any, any_of: bool = False) -> list[Any]:
        """The answers that pass. Where the expected value has the grader's field too, that field holds them."""
        if self.pick.field is not None and not isinstance(data := structured(expected), str):
            with contextlib.suppress(Absent):
                expected = dig(data, self.pick.field)
        if (any_of or self.any_of) and isinstance(data := structured(expected), list | tuple | set | frozenset):
            return list(data) if isinstance(data, list | tuple) else sorted(data, key=str)
        return [expected]

    def check(self, case: Case) -> None:
        answers = self.answers_of(case)
        require(bool(answers), "the list of accepted answers is empty. Add one.")
        if self.any_of and len(answers) == 1 and isinstance(answers[0], str) and _QUOTED_LIST.match(answers[0]):
            raise InputError(f'{brief(answers[0])} is not a JSON list. Write it with plain double quotes: ["a", "b"].')
        for answer in answers:
            self.check_answer(answer)

    def check_answer(self, answer: Any) -> None:
        if isinstance(answer, list | tuple | set | frozenset):
            raise InputError(f"the expected value {brief(answer)} is a list. To accept any of them, add any_of=True.")
        if isinstance(answer, dict):
            raise InputError(
                f"the expected value {brief(answer)} has fields. Name one of them with field=, or use fields()."
            )

    def wants_the_list(self, sample: Sample) -> bool:
        expects_a_list = any(isinstance(structured(answer), list) for answer in self.answers_of(sample.case))
        if expects_a_list and self.pick.field is None and self.pick.pattern is None:
            # Unless the last reply is itself a list, as in JSON.
            return not any(isinstance(structured(reply.value), list) for reply in (sample.replies() or [])[-1:])
        return self.pick.wants_the_list(sample.is_transcript)

    def grade(self, sample: Sample) -> Grade:
        answers = self.answers_of(sample.case)
        try:
            return self.compare(self.pick(sample.output), answers)
        except Absent as absent:
            return self.without_answer(absent.said, answers)

    def compare(self, got: Any, answers: list[Any]) -> Grade:
        raise NotImplementedError

    def is_bare(self, got: Any) -> bool:
        """Whether this reads as one answer, right or wrong, so that no wrapping is to blame for its failure."""
        return False

    def without_answer(self, said: Message, answers: list[Any]) -> Grade:
        return graded(False, said)


def mismatch(answers: list[Any], got: Any) -> Message:
    if len(answers) == 1:
        return differs(answers[0], got)
    return say("grades.none_of", answers=some([shown(answer, 24) for answer in answers]), got=shown(got))

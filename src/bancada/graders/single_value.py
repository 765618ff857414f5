"""What `number` and `date` share: one value read from text, where a few spellings can be read two ways."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from bancada.errors import InputError, Unscored
from bancada.graders.comparing import Comparing, mismatch
from bancada.graders.reading.picking import Absent, structured
from bancada.graders.wording import brief, some
from bancada.records.grades import Grade
from bancada.values import to_jsonable

_DENIAL = re.compile(
    r"(?:\bn[ãa]o(?: (?:é|são|foi|foram|era|eram|será|serão|seria))?|\bnot|\b(?:is|are|was|were)n['’]t|≠)"
    r"(?: (?:de|em|dia|no dia|on))? [*_]{0,2}\Z",
    re.I,
)


def denial(text: str, start: int) -> str:
    """The words, such as "não é ", that deny the value at `start`."""
    match = _DENIAL.search(text, max(0, start - 24), start)
    return match[0] if match else ""


class Found(NamedTuple):
    """A value as written, and what it is under each of the two conventions. No readings: it is malformed."""

    text: str
    readings: dict[Any, Any]
    denial: str = ""


class Reading(Comparing):
    noun: str
    # The conventions still open: both, unless the user chose one.
    conventions: tuple[Any, ...]
    remedy: str

    def find(self, value: Any) -> Iterator[Found]:
        raise NotImplementedError

    def equal(self, expected: Any, got: Any) -> bool:
        return bool(expected == got)

    def read(self, value: Any) -> Found:
        # In {"desconto": 40, "total": null}, the only number is not the answer.
        if isinstance(data := to_jsonable(structured(value)), dict):
            if len(data) != 1:
                raise Absent(f"got {brief(data)}: pick its {self.noun} with field=")
            if isinstance(value, str):
                return self.read(*data.values())
        found = [item for _, item in zip(range(4), self.find(value), strict=False)]
        if not found:
            raise Absent(f"no {self.noun} in {brief(value)}")
        if len(found) > 1:
            texts = some([brief(item.text, 20) for item in found[:3]], joint="; ") + ("; …" if found[3:] else "")
            raise Absent(f"several {self.noun}s ({texts}): pick one with extract=")
        if not found[0].readings:
            raise Absent(f"{brief(found[0].text)} is not a valid {self.noun}")
        if found[0].denial:
            raise Absent(f"got a denial: {brief(found[0].denial + found[0].text)}")
        return found[0]

    def check_answer(self, answer: Any) -> None:
        super().check_answer(answer)
        try:
            self.read(answer)
        except Absent:
            raise InputError(
                f"the expected value {brief(answer)} is not one {self.noun}. Leave only the {self.noun} there."
            ) from None

    def is_bare(self, got: Any) -> bool:
        try:
            self.read(got)
        except Absent:
            return False
        return True

    def compare(self, got: Any, answers: list[Any]) -> Grade:
        found = self.read(got)
        wanted = [self.read(answer) for answer in answers]
        run_results = {
            any(self.equal(item.readings[way], found.readings[way]) for item in wanted) for way in self.conventions
        }
        if len(run_results) > 1:
            unclear = next(item for item in (found, *wanted) if len(set(item.readings.values())) > 1)
            raise Unscored(f"{unclear.text} can be read two ways, and the grade depends on which. {self.remedy}")
        return Grade(True) if run_results.pop() else Grade(False, reason=mismatch([w.text for w in wanted], found.text))

    def without_answer(self, reason: str, answers: list[Any]) -> Grade:
        return Grade(False, reason=f"expected {brief(answers[0], 24)}; {reason}")

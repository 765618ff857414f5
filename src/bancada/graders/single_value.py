"""What `number` and `date` share: one value read from text, where a few spellings can be read two ways."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from bancada.errors import InputError, Unscored
from bancada.graders.base import PASSED, graded
from bancada.graders.comparing import Comparing, mismatch
from bancada.graders.reading.picking import Absent, structured
from bancada.graders.wording import brief, shown
from bancada.messages import Message, say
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
    # As in `Qualified`.
    bound: str = ""
    units: frozenset[str] = frozenset()

    def agrees_with(self, expected: Found) -> bool:
        """A bound is not the amount, and where both state a unit it must be the same."""
        same_unit = not self.units or not expected.units or bool(self.units & expected.units)
        return same_unit and self.bound in ("", expected.bound)


class SingleValue(Comparing):
    # It starts the codes of its reasons, since Portuguese words them by gender.
    noun: str
    # The conventions still open: both, unless the user chose one.
    conventions: tuple[Any, ...]

    def find(self, value: Any) -> Iterator[Found]:
        raise NotImplementedError

    def equal(self, expected: Any, got: Any) -> bool:
        return bool(expected == got)

    def said(self, problem: str, **params: Any) -> Message:
        return say(f"grades.{self.noun}_{problem}", **params)

    def read(self, value: Any) -> Found:
        # In {"desconto": 40, "total": null}, the only number is not the answer.
        if isinstance(data := to_jsonable(structured(value)), dict):
            if len(data) != 1:
                raise Absent(self.said("in_fields", got=shown(data)))
            if isinstance(value, str):
                return self.read(*data.values())
        found = [item for _, item in zip(range(4), self.find(value), strict=False)]
        if not found:
            raise Absent(self.said("absent", got=shown(value)))
        if len(found) > 1:
            texts = "; ".join(brief(item.text, 20) for item in found[:3]) + ("; …" if found[3:] else "")
            raise Absent(self.said("several", found=texts))
        if not found[0].readings:
            raise Absent(self.said("invalid", got=shown(found[0].text)))
        if found[0].denial:
            raise Absent(say("grades.denial", got=shown(found[0].denial + found[0].text)))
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
        alike = [item for item in wanted if found.agrees_with(item)]
        results = {
            any(self.equal(item.readings[way], found.readings[way]) for item in alike) for way in self.conventions
        }
        if len(results) > 1:
            unclear = next(item for item in (found, *alike) if len(set(item.readings.values())) > 1)
            raise Unscored(self.said("ambiguous", text=unclear.text))
        return PASSED if results.pop() else graded(False, mismatch([item.text for item in wanted], found.text))

    def without_answer(self, said: Message, answers: list[Any]) -> Grade:
        return graded(False, say("grades.expected_but", expected=shown(answers[0], 24), problem=said))

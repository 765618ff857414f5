"""`equals`: the output is a given value, to the letter."""

from __future__ import annotations

from typing import Any

from bancada.graders.base import PASSED, Grader, Sample, built_in, graded, require_bools
from bancada.graders.reading.picking import Absent, strictly_parsed
from bancada.graders.texts import NO_OUTPUT, WithTexts, verbatim
from bancada.graders.wording import shown
from bancada.messages import Message, say
from bancada.records.cases import Case
from bancada.records.grades import Grade
from bancada.values import as_text, to_jsonable


@built_in
def equals(value: Any, *, typed: bool = False) -> Grader:
    """Pass when the output is this value. Unlike `exact`, it trims nothing and needs no expected value.

    Args:
        value: A text, which may use a case's columns, or JSON data.
        typed: Compare as Python does, so that the text `5` is not 5, and JSON text is not its data.
    """
    require_bools("equals", typed=typed)
    return Equals(to_jsonable(value), typed)


class Equals(WithTexts):
    reads = "last"

    def __init__(self, value: Any, typed: bool) -> None:
        super().__init__("equals", [value] if isinstance(value, str) and value.strip() else [])
        self.value = value
        self.typed = typed

    def _wanted(self, case: Case) -> Any:
        return self.filled(self.templates[0], case) if self.templates else self.value

    def check(self, case: Case) -> None:
        self._wanted(case)

    def wants_the_list(self, sample: Sample) -> bool:
        return isinstance(self.value, list)

    def when_forbidden(self, case: Case) -> Message:
        return say("grades.is_forbidden_value", value=shown(self._wanted(case)))

    def grade(self, sample: Sample) -> Grade:
        if sample.output is None and not self.typed:
            return NO_OUTPUT
        wanted, got = self._wanted(sample.case), to_jsonable(sample.output)
        if self._same(wanted, got):
            return PASSED
        if as_text(wanted).strip() == as_text(got).strip():
            wanted, got = repr(wanted), repr(got)
        return graded(False, say("grades.differs", expected=shown(wanted), got=shown(got)))

    def _same(self, wanted: Any, got: Any) -> bool:
        if self.typed:
            return bool(wanted == got)
        if not isinstance(wanted, dict | list):
            return verbatim(wanted) == verbatim(got)
        try:
            return _same_json(wanted, strictly_parsed(got) if isinstance(got, str) else got)
        except Absent:
            return False


def _same_json(wanted: Any, got: Any) -> bool:
    """To Python, True is 1."""
    if isinstance(wanted, dict) and isinstance(got, dict):
        return wanted.keys() == got.keys() and all(_same_json(item, got[key]) for key, item in wanted.items())
    if isinstance(wanted, list) and isinstance(got, list):
        return len(wanted) == len(got) and all(map(_same_json, wanted, got))
    return bool(wanted == got) and isinstance(wanted, bool) == isinstance(got, bool)

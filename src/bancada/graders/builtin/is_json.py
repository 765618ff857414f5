"""`is_json`: the whole output is JSON."""

from __future__ import annotations

from typing import Any

from bancada.graders.base import PASSED, Grader, Sample, built_in, graded, require
from bancada.graders.builtin.schema import problems_in, valid_schema
from bancada.graders.reading.picking import Absent, strictly_parsed
from bancada.graders.texts import NO_OUTPUT
from bancada.graders.wording import brief, several
from bancada.messages import Message, say
from bancada.records.cases import Case
from bancada.records.grades import Grade
from bancada.values import to_jsonable


@built_in
def is_json(schema: dict[str, Any] | None = None) -> Grader:
    """Pass when the output is JSON and nothing else. Unlike `schema`, it allows no code fence around it.

    Args:
        schema: A JSON Schema that it must also fit, read by the letter of the standard.
    """
    require(isinstance(schema, dict | None), f"is_json takes a JSON Schema as a mapping, not {brief(repr(schema))}.")
    return IsJson(valid_schema(to_jsonable(schema), "is_json's schema") if schema else None)


class IsJson(Grader):
    reads = "last"

    def __init__(self, schema: bytes | None) -> None:
        self.schema = schema

    def when_forbidden(self, case: Case) -> Message:
        return say("grades.fits_the_schema") if self.schema else say("grades.is_json")

    def grade(self, sample: Sample) -> Grade:
        if sample.output is None:
            return NO_OUTPUT
        try:
            data = strictly_parsed(sample.output) if isinstance(sample.output, str) else to_jsonable(sample.output)
        except Absent as absent:
            return graded(False, absent.said)
        problems = problems_in(data, self.schema) if self.schema else []
        return graded(False, several(problems)) if problems else PASSED

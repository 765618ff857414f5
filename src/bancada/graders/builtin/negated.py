"""`negated`: another grader must fail."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from msgspec.structs import replace

from bancada.graders.base import Grader, Sample, built_in, detailed, graded, reason_of, require_bools, score_of
from bancada.graders.function import as_part
from bancada.graders.texts import no_answer
from bancada.graders.wording import at
from bancada.graders.wrapper import Wrapper
from bancada.records.grades import Grade


@built_in
def negated(grader: Callable[..., Any], *, allow_empty: bool = False) -> Grader:
    """Pass when the grader fails. What it leaves unscored stays unscored.

    Args:
        grader: A built-in grader, a judge or a function.
        allow_empty: Let an empty output pass. An output of None never does.
    """
    require_bools("negated", allow_empty=allow_empty)
    return Negated(as_part(grader, "negated", judges=True), allow_empty)


class Negated(Wrapper):
    inverts = True

    def __init__(self, inner: Grader, allow_empty: bool) -> None:
        super().__init__(inner)
        self.name = f"not_{inner.name}"
        self.allow_empty = allow_empty

    def identity(self) -> Any:
        return ["negated", self.allow_empty, self.inner.identity()]

    def revised(self, grade: Grade, sample: Sample) -> Grade:
        replies = sample.replies()
        outputs = [sample.output] if replies is None else [reply.value for reply in replies]
        for output in outputs or [None]:
            empty = no_answer(replace(sample, output=output))
            if empty is not None and (output is None or not self.allow_empty):
                return empty
        inner = detailed(grade)
        if not grade.passed:
            return graded(True, score=1 - score_of(grade), saw_calls=inner.saw_calls)
        said = self.inner.when_forbidden(sample.case)
        if grade.reason:
            said = at(said, reason_of(grade))
        return graded(False, said, score=1 - score_of(grade), steps=inner.steps, saw_calls=inner.saw_calls)

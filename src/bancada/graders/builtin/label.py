"""`label`: the answer is the expected label."""

from __future__ import annotations

from typing import Any

from bancada.graders.base import Detailed, Grader, built_in, graded
from bancada.graders.comparing import Comparing, mismatch
from bancada.graders.equality import BOOLEANS, tidy
from bancada.graders.reading.picking import Extract
from bancada.graders.wording import brief
from bancada.messages import Message
from bancada.records.grades import Grade
from bancada.values import as_text

NO_LABEL = "(no label)"

_WRAPPERS = {'"': '"', "'": "'", "`": "`", "*": "*", "“": "”", "‘": "’", "«": "»", "„": "“"}


@built_in
def label(*, field: str | None = None, extract: Extract = None, any_of: bool = False) -> Grader:
    """Like `exact`, but also ignore letter case, wrapping quotes or asterisks, and a final full stop.

    Args:
        field: A dotted path to the answer inside the output, and inside the expected value if that has it too.
        extract: A regular expression whose last match, or its first group, is the answer; or a function of the output.
        any_of: The expected value is a list of accepted answers.
    """
    return Label("label", field, extract, any_of)


def as_label(value: Any) -> str:
    """A label as it is compared."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    text = tidy(as_text(value).casefold())
    stop_seen = False
    # Bounded, so that a runaway output of asterisks costs nothing.
    for _ in range(12):
        if len(text) > 2 and _WRAPPERS.get(text[0]) == text[-1]:
            text = text[1:-1].strip()
        elif len(text) > 1 and text[-1] == "." and not stop_seen:
            text, stop_seen = text[:-1].rstrip(), True
        else:
            break
    return text


class Label(Comparing):
    def compare(self, got: Any, answers: list[Any]) -> Grade:
        produced = NO_LABEL if got is None else as_label(got)
        accepted = [NO_LABEL if answer is None else as_label(answer) for answer in answers]
        if isinstance(got, bool):
            produced = next((answer for answer in accepted if BOOLEANS.get(answer) is got), produced)
        if produced in accepted:
            return Detailed(True, labels=(produced, produced))
        return graded(False, mismatch(answers, got), labels=(accepted[0], brief(produced or NO_LABEL, 80)))

    def without_answer(self, said: Message, answers: list[Any]) -> Grade:
        return graded(False, said, labels=(as_label(answers[0]), NO_LABEL))

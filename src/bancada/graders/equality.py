"""`exact` and `label`: the answer is the expected one."""

from __future__ import annotations

import re
import unicodedata
from typing import Any

from bancada.graders.base import Detailed, Grader, built_in, is_number
from bancada.graders.comparing import Comparing, mismatch
from bancada.graders.picking import Extract, structured
from bancada.graders.wording import brief
from bancada.records import Grade
from bancada.values import as_text, plain

PASSED = Grade(True)
NO_LABEL = "(no label)"

# A number as JSON writes it, unless it could be thousands as Portuguese writes them.
_PLAIN_NUMBER = re.compile(r"-?(?![1-9][0-9]{0,2}\.[0-9]{3}$)(?:0|[1-9][0-9]{0,14})(?:\.[0-9]+)?(?:[eE][+-]?[0-9]+)?")
# A spreadsheet in Portuguese saves its booleans to CSV in Portuguese.
_BOOLEANS = {"true": True, "verdadeiro": True, "false": False, "falso": False}
_WRAPPERS = {'"': '"', "'": "'", "`": "`", "*": "*", "“": "”", "‘": "’", "«": "»", "„": "“"}


@built_in
def exact(*, field: str | None = None, extract: Extract = None, any_of: bool = False) -> Grader:
    """Pass when the output equals the expected value after trimming and Unicode NFC, and nothing more."""
    return Exact("exact", field, extract, any_of)


@built_in
def label(*, field: str | None = None, extract: Extract = None, any_of: bool = False) -> Grader:
    """Like `exact`, but also ignore letter case, wrapping quotes or asterisks, and a final full stop."""
    return Label("label", field, extract, any_of)


def tidy(text: str) -> str:
    text = text.strip()
    return text if text.isascii() else unicodedata.normalize("NFC", text)


def same(expected: Any, got: Any, typed: bool = False) -> bool:
    """Whether two pieces of JSON data are equal. A spreadsheet cell is always text, so text may spell any value.

    With `typed`, only the expected text may: a tool that is given "false" does not get false.
    """
    if isinstance(expected, str) and isinstance(got, str):
        return expected == got or tidy(expected) == tidy(got)
    if isinstance(expected, str):
        if is_number(got) and _PLAIN_NUMBER.fullmatch(tidy(expected)):
            return bool(float(expected) == got)
        return _spells(expected, got)
    if isinstance(got, str):
        return not typed and _spells(got, expected)
    if isinstance(expected, dict) and isinstance(got, dict):
        return expected.keys() == got.keys() and all(same(item, got[key], typed) for key, item in expected.items())
    if isinstance(expected, list) and isinstance(got, list):
        return len(expected) == len(got) and all(same(*pair, typed) for pair in zip(expected, got, strict=True))
    return bool(expected == got) and isinstance(expected, bool) == isinstance(got, bool)


def _spells(text: str, value: Any) -> bool:
    if isinstance(value, dict | list):
        data = structured(text)
        return not isinstance(data, str) and same(value, plain(data))
    if isinstance(value, bool):
        return _BOOLEANS.get(tidy(text).lower()) is value
    if isinstance(value, float) and value.is_integer() and tidy(text) == str(int(value)):
        return True
    return value is not None and tidy(text) == as_text(value)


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


class Exact(Comparing):
    def check_answer(self, answer: Any) -> None:
        """Any value can be expected."""

    def compare(self, got: Any, answers: list[Any]) -> Grade:
        got = plain(got)
        for answer in answers:
            if same(plain(answer), got):
                return PASSED
        return Grade(False, reason=mismatch(answers, got))


class Label(Comparing):
    def compare(self, got: Any, answers: list[Any]) -> Grade:
        produced = NO_LABEL if got is None else as_label(got)
        accepted = [NO_LABEL if answer is None else as_label(answer) for answer in answers]
        if isinstance(got, bool):
            produced = next((answer for answer in accepted if _BOOLEANS.get(answer) is got), produced)
        if produced in accepted:
            return Detailed(True, labels=(produced, produced))
        return Detailed(False, reason=mismatch(answers, got), labels=(accepted[0], brief(produced or NO_LABEL, 80)))

    def without_answer(self, reason: str, answers: list[Any]) -> Grade:
        return Detailed(False, reason=reason, labels=(as_label(answers[0]), NO_LABEL))

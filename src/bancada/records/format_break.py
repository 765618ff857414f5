"""Failed cases that hold the right answer in a new wrapping."""

from __future__ import annotations

from msgspec import Struct


class FormatBreak(Struct, frozen=True):
    """`fix` holds the keyword arguments that repair `grader`; `line` and `yaml` spell the repaired grader."""

    cases: list[str]
    fix: dict[str, str]
    line: str
    yaml: str
    rate: float
    grader: str = ""
    # A judge has yet to see the repaired cases, so `rate` is the most that they could give.
    at_most: bool = False

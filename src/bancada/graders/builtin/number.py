"""`number`: the same amount, however it is written."""

from __future__ import annotations

import numbers
import re
from collections.abc import Iterator
from decimal import Context, Decimal, InvalidOperation
from typing import Any

from bancada.graders.base import Grader, built_in, require
from bancada.graders.reading.amounts import amounts
from bancada.graders.reading.picking import Absent, Extract, Picker, answer_group
from bancada.graders.reading.qualifiers import qualified
from bancada.graders.single_value import Found, SingleValue, denial
from bancada.graders.wording import shown
from bancada.values import to_jsonable

# The default context would round a difference to 28 digits.
_WIDE = Context(prec=2000)


@built_in
def number(
    decimal: str | None = None,
    tolerance: float | str | Decimal = 0,
    *,
    field: str | None = None,
    extract: Extract = None,
    any_of: bool = False,
) -> Grader:
    """Pass when the output's one amount is the expected one. A bound or another currency is not.

    Args:
        decimal: The decimal mark, "," or ".". It settles only the ambiguous forms, such as `1,000` and `1.000`.
        tolerance: How far apart the two may be. They are compared as decimals.
        field: A dotted path to the answer inside the output, and inside the expected value if that has it too.
        extract: A regular expression whose last match, or its first group, is the answer; or a function of the output.
        any_of: The expected value is a list of accepted answers.
    """
    require(decimal in (None, ".", ","), f'number: decimal is the decimal mark, "," or ".", not {decimal!r}.')
    try:
        margin = Decimal(str(tolerance).replace(",", "."))
    except InvalidOperation:
        margin = Decimal("NaN")
    require(margin.is_finite() and margin >= 0, f"number: tolerance is an amount such as 0.01, not {tolerance!r}.")
    grader = Number("number", field, extract, any_of)
    grader.conventions = (decimal,) if decimal else (".", ",")
    grader.margin = margin
    return grader


class _WholeAmount(Picker):
    def taken(self, match: re.Match[str]) -> str | None:
        r"""`Total: (\d+)` stops inside 40,99, and would pass it for 40.

        A bound or a unit beside the amount comes along too. What the pattern itself skips stays out.
        """
        group = answer_group(match)
        if group is None:
            return None
        start, end = match.span(group)
        offset = max(0, start - 60)
        around = match.string[offset : end + 60]
        for amount in amounts(around):
            if amount.readings and offset + amount.start < end and start < offset + amount.end:
                whole = qualified(amount, around)
                if start == match.start():
                    start = min(start, offset + whole.start)
                if end == match.end():
                    end = max(end, offset + whole.end)
        return match.string[start:end]


class Number(SingleValue):
    revision = 1
    picker = _WholeAmount
    noun = "number"
    margin: Decimal

    def find(self, value: Any) -> Iterator[Found]:
        if isinstance(value, Decimal | numbers.Real) and not isinstance(value, bool):
            exact = value if isinstance(value, Decimal | int) else str(float(value))
            readings = dict.fromkeys(".,", Decimal(exact)) if Decimal(exact).is_finite() else {}
            yield Found(str(exact), readings)
            return
        data = to_jsonable(value)
        if isinstance(data, dict | list):
            raise Absent(self.said("in_fields", got=shown(data)))
        if isinstance(data, str):
            # LaTeX's two ways to set digit groups apart.
            text = data.replace("{,}", ",").replace("\\,", " ")
            for amount in amounts(text):
                start, end, bound, units = qualified(amount, text)
                yield Found(text[start:end], amount.readings, denial(text, start), bound, units)

    def equal(self, expected: Decimal, got: Decimal) -> bool:
        return expected == got or (bool(self.margin) and _WIDE.subtract(expected, got).copy_abs() <= self.margin)

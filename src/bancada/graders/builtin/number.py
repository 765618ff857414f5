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
from bancada.graders.single_value import Found, Reading, denial
from bancada.graders.wording import brief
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
    """Pass when the output's one amount is within `tolerance` of the expected one, as decimals.

    `decimal` ("," or ".") settles only the ambiguous forms, such as `1,000` and `1.000`.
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
        r"""`Total: (\d+)` stops inside 40,99, and would pass it for 40. What the pattern itself skips stays out."""
        group = answer_group(match)
        if group is None:
            return None
        start, end = match.span(group)
        offset = max(0, start - 60)
        for amount in amounts(match.string[offset : end + 60]):
            first, last = offset + amount.start, offset + amount.end
            if amount.readings and first < end and start < last:
                start = min(start, first) if start == match.start() else start
                end = max(end, last) if end == match.end() else end
        return match.string[start:end]


class Number(Reading):
    picker = _WholeAmount
    noun = "number"
    remedy = 'Name the decimal mark: number(decimal=",") or number(decimal=".").'
    margin: Decimal

    def find(self, value: Any) -> Iterator[Found]:
        if isinstance(value, Decimal | numbers.Real) and not isinstance(value, bool):
            exact = value if isinstance(value, Decimal | int) else str(float(value))
            readings = dict.fromkeys(".,", Decimal(exact)) if Decimal(exact).is_finite() else {}
            yield Found(str(exact), readings)
            return
        data = to_jsonable(value)
        if isinstance(data, dict | list):
            raise Absent(f"got {brief(data)}: pick its number with field=")
        if isinstance(data, str):
            # LaTeX's two ways to set digit groups apart.
            text = data.replace("{,}", ",").replace("\\,", " ")
            yield from (Found(amount.text, amount.readings, denial(text, amount.start)) for amount in amounts(text))

    def equal(self, expected: Decimal, got: Decimal) -> bool:
        return expected == got or (bool(self.margin) and _WIDE.subtract(expected, got).copy_abs() <= self.margin)

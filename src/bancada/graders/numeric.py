"""`number`: the same amount, however it is written."""

from __future__ import annotations

import numbers
from collections.abc import Iterator
from decimal import Context, Decimal, InvalidOperation
from typing import Any

from bancada.graders.amounts import amounts
from bancada.graders.base import Grader, built_in, require
from bancada.graders.picking import Absent, Extract
from bancada.graders.reading import Found, Reading
from bancada.graders.wording import brief
from bancada.values import plain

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


class Number(Reading):
    noun = "number"
    remedy = 'Name the decimal mark: number(decimal=",") or number(decimal=".").'
    margin: Decimal

    def find(self, value: Any) -> Iterator[Found]:
        if isinstance(value, Decimal | numbers.Real) and not isinstance(value, bool):
            exact = value if isinstance(value, Decimal | int) else str(float(value))
            readings = dict.fromkeys(".,", Decimal(exact)) if Decimal(exact).is_finite() else {}
            yield Found(str(exact), readings)
            return
        data = plain(value)
        if isinstance(data, dict | list):
            raise Absent(f"got {brief(data)}: pick its number with field=")
        if isinstance(data, str):
            yield from (Found(amount.text, amount.readings) for amount in amounts(data))

    def equal(self, expected: Decimal, got: Decimal) -> bool:
        return expected == got or (bool(self.margin) and _WIDE.subtract(expected, got).copy_abs() <= self.margin)

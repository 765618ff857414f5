"""What a person types in place of a number or a date, as a number or a date."""

from __future__ import annotations

import datetime
import re
from dataclasses import dataclass
from decimal import Decimal

from bancada.errors import InputError
from bancada.messages import say

_CURRENCY = re.compile(r"\A(?:R\$|US\$|[$€£])\s*")
# By decimal mark. A leading zero makes it a code, such as a CEP.
_NUMBER = {
    ",": re.compile(r"-?(?:0|[1-9][0-9]{0,14}|[1-9][0-9]{0,2}(?:\.[0-9]{3}){1,4})(?:,[0-9]{1,15})?"),
    ".": re.compile(r"-?(?:0|[1-9][0-9]{0,14}|[1-9][0-9]{0,2}(?:,[0-9]{3}){1,4})(?:\.[0-9]{1,15})?"),
}
_DAY_AND_MONTH = re.compile(r"([0-9]{1,2})([/.-])([0-9]{1,2})\2([0-9]{4})")
ISO_DATE = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}")


@dataclass(frozen=True)
class Conventions:
    """How the eval's graders read the forms that could mean two things. With None, such a form is refused.

    Args:
        decimal: The decimal mark, "," or ".", as in `number(decimal=...)`.
        day_first: As in `date(day_first=...)`.
    """

    decimal: str | None = None
    day_first: bool | None = None

    def number(self, text: str) -> Decimal | None:
        """The number, or None if the text is not one."""
        digits = _CURRENCY.sub("", text.strip())
        readings = {}
        for mark, thousands in ((",", "."), (".", ",")):
            if _NUMBER[mark].fullmatch(digits):
                readings[mark] = Decimal(digits.replace(thousands, "").replace(mark, "."))
        if self.decimal in readings:
            return readings[self.decimal]
        if len(set(readings.values())) > 1:
            low, high = sorted(readings.values())
            raise InputError(say("cases.ambiguous_number", text=digits, whole=str(high), fraction=f"{low}0"))
        return next(iter(readings.values()), None)

    def date(self, text: str) -> str | None:
        """A date such as 25/03/2026 as 2026-03-25, or None if the text is not one."""
        match = _DAY_AND_MONTH.fullmatch(text.strip())
        if match is None:
            return None
        first, second, year = int(match[1]), int(match[3]), int(match[4])
        readings: dict[bool | None, str] = {}
        for day_first, (day, month) in ((True, (first, second)), (False, (second, first))):
            try:
                readings[day_first] = datetime.date(year, month, day).isoformat()
            except ValueError:
                continue
        if self.day_first in readings:
            return readings[self.day_first]
        if len(set(readings.values())) > 1:
            raise InputError(say("cases.ambiguous_date", text=match[0], one=readings[True], other=readings[False]))
        return next(iter(readings.values()), None)

"""`date`: the same day, however it is written."""

from __future__ import annotations

import datetime
import functools
import re
import unicodedata
from collections.abc import Iterator
from typing import Any

from bancada.graders.base import Grader, built_in, require
from bancada.graders.reading.picking import Extract
from bancada.graders.single_value import Found, SingleValue, denial
from bancada.values import as_text

_MONTH_NAMES = (
    "janeiro january jan",
    "fevereiro february fev feb",
    "março marco march mar",
    "abril april abr apr",
    "maio may mai",
    "junho june jun",
    "julho july jul",
    "agosto august ago aug",
    "setembro september sept set sep",
    "outubro october out oct",
    "novembro november nov",
    "dezembro december dez dec",
)
_MONTHS = {name: month for month, names in enumerate(_MONTH_NAMES, 1) for name in names.split()}

_NAMED = "|".join(_MONTHS)
_ORDINAL = r"[0-9]{1,2}(?:st|nd|rd|th|[º°])?"
_DAY_AND_MONTH = rf"[0-9]{{1,2}}/[0-9]{{1,2}}|{_ORDINAL}(?: de| of)? (?:{_NAMED})|(?:{_NAMED}) {_ORDINAL}"
_LINK = r"(?: (?:ao?|e|ou|até|to|or|and|through)(?: n?o)?(?: dia| the)? |–)"
# The first half of "24 ou 25/03/2026" or "de 20/03 a 25/03/2026", which is no whole date by itself.
_DAY_BEFORE = re.compile(rf"(?<![\w/.,:-])({_DAY_AND_MONTH}|{_ORDINAL}){_LINK}\Z", re.I)
# And the second half of "25/03/2026 ou 26/03".
_DAY_AFTER = re.compile(rf",?{_LINK}({_DAY_AND_MONTH}|(?<=dia ){_ORDINAL})(?![\w/])", re.I)
# Bold type, and the hyphens that models write so that a date stays on one line.
_AS_READ = str.maketrans({"*": None, "\u2010": "-", "\u2011": "-"})


@built_in
def date(
    day_first: bool | None = None, *, field: str | None = None, extract: Extract = None, any_of: bool = False
) -> Grader:
    """Pass when the output's one date is the expected day. A time of day is ignored.

    Args:
        day_first: Settles only the ambiguous forms, such as `03/04/2026`.
        field: A dotted path to the answer inside the output, and inside the expected value if that has it too.
        extract: A regular expression whose last match, or its first group, is the answer; or a function of the output.
        any_of: The expected value is a list of accepted answers.
    """
    require(day_first is None or isinstance(day_first, bool), f"date: day_first is True or False, not {day_first!r}.")
    grader = Date("date", field, extract, any_of)
    grader.conventions = (True, False) if day_first is None else (day_first,)
    return grader


@functools.cache
def _pattern() -> re.Pattern[str]:
    month, day = "|".join(_MONTHS), r"(?:st|nd|rd|th|[º°o])?"
    return re.compile(
        rf"""
        (?<![^\W_])(?<![0-9][/.-])(?:
            (?P<year>[0-9]{{4}})(?P<mark>[/.-])(?P<month>[0-9]{{1,2}})(?P=mark)(?P<day>[0-9]{{1,2}})
          | (?P<one>[0-9]{{1,2}})(?P<sep>[/.-])(?P<other>[0-9]{{1,2}})(?P=sep)(?P<last>[0-9]{{4}}|[0-9]{{2}})
          | (?P<day1>[0-9]{{1,2}}){day}(?:\s(?:de|of)\s|[\s/.-])?(?P<name1>{month})\.?
            (?:,?\s(?:de\s)?(?=[0-9]{{4}})|[/-]|(?=[0-9]{{4}}))(?P<year1>[0-9]{{4}}|[0-9]{{2}})
          | (?P<name2>{month})\.?\s(?P<day2>[0-9]{{1,2}}){day},?\s(?P<year2>[0-9]{{4}})
          | ^(?P<packed>(?:19|20)[0-9]{{6}})$
        )(?![0-9]|[/.][0-9])
        """,
        re.X | re.I,
    )


def _day(year: str, month: str | int, day: str) -> datetime.date | None:
    full = int(year) if len(year) == 4 else int(year) + (1900 if int(year) >= 69 else 2000)
    try:
        return datetime.date(full, int(month), int(day))
    except ValueError:
        return None


def _readings(match: re.Match[str]) -> dict[bool, datetime.date]:
    if match["one"]:
        day_first = _day(match["last"], match["other"], match["one"])
        month_first = _day(match["last"], match["one"], match["other"])
    elif match["year"]:
        day_first = month_first = _day(match["year"], match["month"], match["day"])
    elif packed := match["packed"]:
        day_first = month_first = _day(packed[:4], packed[4:6], packed[6:])
    else:
        month = _MONTHS.get((match["name1"] or match["name2"]).casefold(), 0)
        day_first = month_first = _day(match["year1"] or match["year2"], month, match["day1"] or match["day2"])
    either = day_first or month_first
    return {True: day_first or either, False: month_first or either} if either else {}


class Date(SingleValue):
    noun = "date"

    def find(self, value: Any) -> Iterator[Found]:
        text = unicodedata.normalize("NFC", " ".join(as_text(value).translate(_AS_READ).split()))
        end = 0
        for match in _pattern().finditer(text):
            if other := _DAY_BEFORE.search(text, max(end, match.start() - 30), match.start()):
                yield Found(other[1], {})
            yield Found(match[0], _readings(match), denial(text, match.start()))
            end = match.end()
        if end and (other := _DAY_AFTER.match(text, end)):
            yield Found(other[1], {})

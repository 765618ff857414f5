"""Amounts in text, as Brazilians and English speakers write them, read as decimals."""

from __future__ import annotations

import re
from collections.abc import Iterator
from decimal import Decimal
from typing import NamedTuple

CURRENCY = r"(?:(?:R|US|U|CA?|A[UR]?|MX|NZ|HK)?\\?\$|[€£¥₹]|(?:BRL|USD|EUR|GBP)(?![a-z]))"
_GAP = r"[ \u00a0\u202f\u2009]"
_MINUS = r"[-−–‐‑‒－]"
_EMPHASIS = r"[*_]{0,2}"
_SCALES = {
    "k": 3, "mil": 3, "thousand": 3,
    "milhão": 6, "milhao": 6, "milhões": 6, "milhoes": 6, "million": 6, "bi": 9,
    "bilhão": 9, "bilhao": 9, "bilhões": 9, "bilhoes": 9, "billion": 9,
    "trilhão": 12, "trilhao": 12, "trilhões": 12, "trilhoes": 12, "trillion": 12,
    "hundred": 2, "thousands": 3, "millions": 6, "billions": 9, "trillions": 12,
}  # fmt: skip
# Without a currency mark these may be miles, a quarter of the year or a size.
_MONEY_SCALES = {"mi": 6, "m": 6, "mm": 6, "mn": 6, "b": 9, "bn": 9, "tri": 12}
# With one of these, the digits are only a part of the value.
_REST = r"dúzias?|dozens?|e mei[oa]|and a half|(?:reais )?e [^\W\d]+(?: e [^\W\d]+)? centavos"

_AMOUNT = re.compile(
    rf"""
    (?<![^\W_º])(?!(?<=[0-9][.,])[0-9])                         # not inside a word or another number
    (?P<minus>(?:
        {_MINUS}|(?<=[:=]{_GAP}){_MINUS}{_GAP}                  # else "- 40" is a list's item or a dash
      | negative{_GAP}|(?:\A|(?<=[:é]\s)|(?<=\bis\s))(?:minus|menos){_GAP}      # but not "pelo menos 40"
    ){_EMPHASIS})?
    (?P<root>√|\\sqrt\{{)?
    (?:(?P<currency>{CURRENCY}){_EMPHASIS}:?{_GAP}{{0,8}}(?:(?P<minus_after>{_MINUS}){_GAP}?)?{_EMPHASIS})?
    (?P<digits>
        [1-9][0-9]{{0,2}}(?:(?:{_GAP}|['’])[0-9]{{3}})+(?![0-9])(?:[.,][0-9]+)?
      | [0-9]+(?:[.,][0-9]+)*
      | (?<!\.)[.,][0-9]+
    )
    (?:e(?P<exponent>[+-]?[0-9]{{1,3}})(?!\w))?
    (?P<minus_last>(?<=[.,][0-9][0-9])-(?!\S)                   # as bank statements write a debit
      | (?:{_GAP}(?:reais|graus))?{_GAP}negativos\b
    )?
    (?:(?:{_GAP}(?!k\b)|(?=k\b))(?P<scale>{"|".join(_SCALES)})\b(?!(?<=bi)-)
      | (?(currency)(?:{_GAP}(?!(?-i:m|b)\b))?(?P<money_scale>{"|".join(_MONEY_SCALES)})\b|(?!))
      | (?P<part>{_GAP}?(?:[¼-¾⅐-⅞π]|\\pi\b)|[¹²³⁰⁴-⁹]|{_GAP}(?:{_REST.replace(" ", _GAP)})\b)
    )?
    """,
    re.X | re.I,
)
_AMBIGUOUS = re.compile(r"[1-9][0-9]{0,2}[.,][0-9]{3}")
_WELL_FORMED = {
    ".": re.compile(r"(?:[0-9]*|[1-9][0-9]{0,2}(?:,[0-9]{3})+)(?:\.[0-9]+)?"),
    ",": re.compile(r"(?:[0-9]*|[1-9][0-9]{0,2}(?:\.[0-9]{3})+)(?:,[0-9]+)?"),
}


class Amount(NamedTuple):
    """`readings` has the value under each decimal mark. The two differ only for the likes of `1.000` and `1,000`.

    It is empty for digits that are no amount in either style, such as `1.2.3`, `1½` or `10³`.
    """

    text: str
    readings: dict[str, Decimal]
    start: int = 0
    end: int = 0
    has_currency: bool = False

    @property
    def is_ambiguous(self) -> bool:
        return len(set(self.readings.values())) > 1


def amounts(text: str) -> Iterator[Amount]:
    for match in _AMOUNT.finditer(text):
        negative = match["minus"] or match["minus_after"] or match["minus_last"]
        exponent = int(match["exponent"] or 0) + _SCALES.get((match["scale"] or "").lower(), 0)
        exponent += _MONEY_SCALES.get((match["money_scale"] or "").lower(), 0)
        readings = {
            mark: Decimal(f"{'-' if negative else ''}{digits}e{exponent}")
            for mark, digits in _readings(match["digits"], bool(match["exponent"])).items()
            if not match["part"] and not match["root"]
        }
        yield Amount(match[0], readings, match.start(), match.end(), bool(match["currency"]))


def _readings(digits: str, scientific: bool) -> dict[str, str]:
    bare = re.sub(r"[^0-9.,]", "", digits)
    if bare != digits or (scientific and _AMBIGUOUS.fullmatch(digits)):
        # The groups are set apart by spaces, or there are none, so the one mark is the decimal one.
        return dict.fromkeys(".,", bare.replace(",", "."))
    found = {
        mark: digits.replace(group, "").replace(mark, ".")
        for mark, group in (".,", ",.")
        if _WELL_FORMED[mark].fullmatch(digits)
    }
    return dict.fromkeys(".,", next(iter(found.values()))) if len(found) == 1 else found

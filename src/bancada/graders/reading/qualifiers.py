"""The words around an amount that change what it says: a bound, a currency or a percent sign."""

from __future__ import annotations

import re
from typing import NamedTuple

from bancada.graders.reading.amounts import CURRENCY, Amount

_BOUNDS_BEFORE = {
    "<=": "até|ate|no m[áa]ximo|um m[áa]ximo de|n[ãa]o mais (?:de|que|do que)|up to|at most|no(?:t)? more than"
    "|a maximum of|as (?:much|many|high) as|≤|<=|\\\\leq?",
    ">=": "(?:pelo|ao) menos|no m[íi]nimo|um m[íi]nimo de|a partir d[eo]s?|n[ãa]o menos (?:de|que|do que)|at least"
    "|no(?:t)? (?:less|fewer) than|a minimum of|starting (?:at|from)|as (?:little|few|low) as|≥|>=|\\\\geq?",
    ">": "(?:mais|maior(?:es)?) (?:de|que|do que)|acima d[eo]s?|superior(?:es)? a|passa(?:m|ou)? d[eo]s?|ultrapassam?"
    "|(?:more|greater|higher|larger) than|over|above|upwards of|in excess of|exceeds?|(?<![-=>\\w\"'/])>",
    "<": "(?:menos|menor(?:es)?) (?:de|que|do que)|abaixo d[eo]s?|inferior(?:es)? a|quase"
    "|(?:less|fewer|lower|smaller) than|under|below|almost|nearly|(?<!<)<",
}
_BOUNDS_AFTER = {
    ">=": r"ou mais|ou acima|no m[íi]nimo|pelo menos|para cima|or (?:more|above|over|higher|greater)|and up|at least",
    "<=": r"(?<!mais )ou menos|ou abaixo|no m[áa]ximo|para baixo|or (?:less|fewer|below|under|lower)|at most",
    ">": r"e pouc[oa]s?|e tant[oa]s",
}
_GAP = r"[\s*_]{0,4}"
_GROUPS_BEFORE = "|".join(f"({words})" for words in _BOUNDS_BEFORE.values())
_GROUPS_AFTER = "|".join(f"({words})" for words in _BOUNDS_AFTER.values())
_BEFORE = re.compile(rf"(?:\b|(?=\W))(?:{_GROUPS_BEFORE})(?:,| uns| umas)?{_GAP}\Z", re.I)
# "40 dias ou mais" has its unit in between.
_AFTER = re.compile(rf"\+(?!\s?[0-9])|{_GAP}(?:[^\W\d]+ ){{0,2}}?,?{_GAP}(?:{_GROUPS_AFTER})\b", re.I)

_DOLLARS = frozenset({"USD", "CAD", "AUD", "ARS", "MXN", "NZD", "HKD"})
# What each mark or word may stand for. Two agree when they may stand for the same.
_UNITS = {
    r"r\$|brl|rea(?:l|is)": frozenset({"BRL"}),
    r"us?\$|usd": frozenset({"USD"}),
    r"\$|d[óo]lar(?:es)?|dollars?": _DOLLARS,
    r"ca?\$|cad": frozenset({"CAD"}),
    r"au?\$|aud": frozenset({"AUD"}),
    r"ar\$|ars": frozenset({"ARS"}),
    r"mx\$|mxn": frozenset({"MXN"}),
    r"nz\$|nzd": frozenset({"NZD"}),
    r"hk\$|hkd": frozenset({"HKD"}),
    r"pesos?": frozenset({"ARS", "MXN"}),
    r"€|eur|euros?": frozenset({"EUR"}),
    r"£|gbp|libras?|pounds?": frozenset({"GBP"}),
    r"¥|jpy|cny|ienes?|yen": frozenset({"JPY"}),
    r"₹|inr|rupees?": frozenset({"INR"}),
    r"chf": frozenset({"CHF"}),
    r"centavos?|cents?": frozenset({"cents"}),
    r"[%％]|por ?cento|per ?cent|pct": frozenset({"%"}),
}
_UNIT_AFTER = re.compile(rf"{_GAP}(?:de )?\\?({'|'.join(_UNITS)})(?![^\W_])", re.I)
_CODE_BEFORE = re.compile(r"\b(CAD|AUD|ARS|MXN|NZD|HKD|JPY|CNY|INR|CHF) ?\Z")
_CURRENCY = re.compile(CURRENCY, re.I)


class Qualified(NamedTuple):
    """An amount with those words, which run from `start` to `end`."""

    start: int
    end: int
    # One of < <= > >=, or nothing for the amount itself.
    bound: str
    # Empty where it states none.
    units: frozenset[str]


def qualified(amount: Amount, text: str) -> Qualified:
    start, end, bound, marks = amount.start, amount.end, "", []
    if amount.has_currency and (currency := _CURRENCY.search(amount.text)):
        marks.append(currency[0].replace("\\", ""))
    if code := _CODE_BEFORE.search(text, max(0, start - 4), start):
        marks.append(code[1])
        start = code.start()
    # In LaTeX, the second sign of $40$ only closes the first.
    if text[end : end + 1] == "$" and marks == ["$"] and "\\" not in amount.text:
        marks = []
    elif unit := _UNIT_AFTER.match(text, end):
        marks.append(unit[1])
        end = unit.end()
    if before := _BEFORE.search(text, max(0, start - 30), start):
        start, bound = before.start(), list(_BOUNDS_BEFORE)[(before.lastindex or 1) - 1]
    elif after := _AFTER.match(text, end):
        end, bound = after.end(), list(_BOUNDS_AFTER)[(after.lastindex or 1) - 1]
    # Of "$40 USD", the narrower counts.
    return Qualified(start, end, bound, min(map(_units, marks), key=len, default=frozenset()))


def _units(mark: str) -> frozenset[str]:
    return next((units for spelling, units in _UNITS.items() if re.fullmatch(spelling, mark, re.I)), frozenset())

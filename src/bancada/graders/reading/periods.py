"""Periods of time and numbers of instalments, in Portuguese and English."""

from __future__ import annotations

import re
from collections.abc import Iterator
from decimal import Decimal

INSTALMENTS = "instalments"

_WORDS = {
    "minutes": "minutos?|minutes?|mins?",
    "hours": "horas?|hours?|hrs?|hs?",
    "days": "dias?|days?|(?<=[0-9])(?-i:d)",
    "weeks": "semanas?|weeks?",
    "months": "m[êe]s|meses|months?",
    "years": "anos?|years?",
    INSTALMENTS: "parcelas?|presta[çc](?:[õo]es|[ãa]o)|mensalidades|install?ments?|payments|vezes|x|×",
}
KINDS = tuple(_WORDS)
TIME = KINDS[:-1]
_GROUPS = "|".join(f"({words})" for words in _WORDS.values())
_ADJECTIVES = "business|working|calendar|full|more|extra|monthly|equal|interest-free|easy|suaves"
# Formal Portuguese repeats a number in words: "5 (cinco) dias", or "cinco (5) dias".
_REPEATED = r"(?: \([^()0-9]{1,60}\)|\))?"
_UNIT = re.compile(rf"{_REPEATED}[\s-]?(?:(?:{_ADJECTIVES}),? ){{0,3}}(?:{_GROUPS})(?!\w)", re.I)
_TIME_OF_DAY = re.compile(r"\b(?:às|as|das|at|à) \Z", re.I)
_PAID_IN = re.compile(r"\b(?:em|até|in|up to) \Z", re.I)
_PAID_OF = re.compile(r" (?:de |of |sem juros|com juros|no cartão)|\s?(?:R?\$|[0-9]+,[0-9]{2})", re.I)

# How many of a smaller unit each is. A month is 30 days in most policies.
_LENGTHS = {
    "minutes": [("minutes", 1)],
    "hours": [("minutes", 60)],
    "days": [("minutes", 1440)],
    "weeks": [("minutes", 7 * 1440)],
    "months": [("months", 1), ("minutes", 30 * 1440)],
    "years": [("months", 12), ("minutes", 365 * 1440)],
}

_SPELT = (
    "um uma one", "dois duas two", "três tres three", "quatro four", "cinco five", "seis six", "sete seven",
    "oito eight", "nove nine", "dez ten", "onze eleven", "doze twelve", "treze thirteen", "catorze quatorze fourteen",
    "quinze fifteen", "dezesseis sixteen", "dezessete seventeen", "dezoito eighteen", "dezenove nineteen",
)  # fmt: skip
_TENS = (
    "vinte twenty", "trinta thirty", "quarenta forty", "cinquenta fifty", "sessenta sixty", "setenta seventy",
    "oitenta eighty", "noventa ninety", "cem cento",
)  # fmt: skip
_VALUES = {word: value for value, words in enumerate(_SPELT, 1) for word in words.split()}
_VALUES |= {word: 10 * tens for tens, words in enumerate(_TENS, 2) for word in words.split()}
_NUMBER_WORD = f"(?:{'|'.join(_VALUES)})\\b"
_IN_WORDS = re.compile(rf"\b{_NUMBER_WORD}(?:(?: e |-){_NUMBER_WORD}){{0,2}}", re.I)


def unit_at(text: str, end: int) -> tuple[str, int] | None:
    """The kind of the unit that follows a number, and where it ends."""
    match = _UNIT.match(text, end)
    return (KINDS[(match.lastindex or 1) - 1], match.end()) if match else None


def kinds_named(words: set[str]) -> tuple[str, ...]:
    """The kind that a field's name has a word for, as `prazo_dias` has."""
    # In the singular they are parts of a date.
    plural = {word for word in words if word.endswith("s")} - {"mes", "vezes", "payments", "hs"}
    return tuple(kind for kind, spelt in _WORDS.items() if any(re.fullmatch(spelt, word) for word in plural))[:1]


def is_promise(kind: str, text: str, start: int, end: int) -> bool:
    """Whether the number and unit from `start` to `end` are no time of day, and no count such as "tentei 3 vezes"."""
    if kind == "hours":
        return not _TIME_OF_DAY.search(text, max(0, start - 4), start)
    if text[start:end].lower().endswith(("x", "×", "vezes")):
        return bool(_PAID_IN.search(text, max(0, start - 6), start) or _PAID_OF.match(text, end))
    return True


def lengths(kind: str, value: Decimal) -> set[tuple[str, Decimal]]:
    """The figure in units that compare, so that 48 hours are 2 days. Any other kind stays as it is."""
    return {(unit, value * size) for unit, size in _LENGTHS.get(kind, [(kind, 1)])}


def spelt_out(text: str) -> Iterator[tuple[str, Decimal, int, int]]:
    """The kind, value, start and end of each that is written in words, as in "vinte e quatro horas"."""
    for match in _IN_WORDS.finditer(text):
        unit = unit_at(text, match.end())
        values = [_VALUES.get(word, 0) for word in re.split(" e |-", match[0].lower())]
        if unit is None:
            continue
        # "entre dois e cinco dias" is two numbers.
        is_one_number = len(values) == 1 or values[0] >= 20 > values[-1] or values[0] == 100
        for value in [sum(values)] if is_one_number else values:
            yield unit[0], Decimal(value), match.start(), unit[1]

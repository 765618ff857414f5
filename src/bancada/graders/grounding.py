"""Rules that hold an output to its sources: `cites` and `no_invented_numbers`."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from typing import Any

from bancada.errors import InputError
from bancada.graders.amounts import CURRENCY, Amount, amounts
from bancada.graders.base import Grader, Sample, built_in, is_number, require
from bancada.graders.picking import compiled, structured
from bancada.graders.rules import NO_OUTPUT
from bancada.graders.texts import WithTexts, leaves, prose
from bancada.graders.wording import brief, some
from bancada.records import Case, Grade
from bancada.values import plain

_URL = re.compile(r"https?://[^\s<>\"'`\]]+")
_MARKS = re.compile(r"\[\^?([0-9]{1,6}(?:\s?[,;–-]\s?[0-9]{1,6})*)\]")

_PERCENT = re.compile(r"[*_]{0,2}\s?(?:[%％]|por ?cento\b|per ?cent\b)", re.I)
_MONEY = re.compile(
    rf"[*_]{{0,2}}\s?(?:de )?(?:(?:reais|real|d[óo]lar(?:es)?|dollars?|euros?)\b|{CURRENCY}(?!\s?[0-9]))",
    re.I,
)
_CENTS = re.compile(r"[0-9],[0-9]{2}$")
_OTHER_UNIT = re.compile(
    r"[/:-][0-9]|[^\W\d]|[º°]|\s(?:de \w+ de [0-9]|dias?|horas?|minutos?|semanas?|m[êe]s|meses|anos?|vezes|parcelas?|"
    r"days?|hours?|minutes?|weeks?|months?|years?|unidades?|itens|items|kg|g|km|m|cm|l|ml)\b",
    re.I,
)
_PART_OF_CODE = re.compile(r"(?:\w[/-]|[0-9]:|#|\b(?:n[º°]|pedido|protocolo|chamado|nf-?e?|order|ticket):?\s?)\Z", re.I)
_RANGE_START = re.compile(r"\b(?:de|entre|from|between) \Z", re.I)
_RANGE_END = re.compile(r"(?:([-–])| (?:a|e|até|to|and) )[0-9][0-9.,]{0,20}", re.I)


@built_in
def cites(pattern: str | re.Pattern[str] | None = None) -> Grader:
    """Pass when the output has a citation, `[n]` or a URL by default, and each one points into the context, if any."""
    return Cites(None if pattern is None else compiled(pattern, "cites"))


@built_in
def no_invented_numbers(allowed: Iterable[Any] = ()) -> Grader:
    """Pass when every price and percentage in the output is in the input, the context or `allowed`."""
    one = isinstance(allowed, str) or not isinstance(allowed, Iterable)
    return NoInventedNumbers([allowed] if one else list(allowed))


class Cites(Grader):
    def __init__(self, pattern: re.Pattern[str] | None) -> None:
        self.pattern = pattern

    def grade(self, sample: Sample) -> Grade:
        citations = list(dict.fromkeys(self._citations(prose(sample.output))))
        if not citations:
            return Grade(False, reason="no citation" + ("" if self.pattern else ", such as [1] or a URL"))
        context = [prose(text) for text in sample.texts_seen()]
        if not context and sample.context is None:
            return Grade(True, reason="there is no context to check the citations against")
        wrong = [mark for mark in citations if not _points_into(mark, context, numbered=sample.context is not None)]
        listed = some([f"[{mark}]" if mark.isdigit() else brief(mark) for mark in wrong])
        return Grade(not wrong, reason=f"cites {listed}, which the context does not have" if wrong else "")

    def _citations(self, text: str) -> Iterator[str]:
        if self.pattern is None:
            yield from (number for marks in _MARKS.findall(text) for number in re.findall("[0-9]+", marks))
            yield from _urls(text)
            return
        for match in self.pattern.finditer(text):
            if mark := next((group for group in match.groups() if group), match[0]).strip():
                yield mark


def _urls(text: str) -> list[str]:
    return [url.partition("#")[0].rstrip(".,;:!?)*_/") for url in _URL.findall(text)]


def _points_into(mark: str, context: list[str], numbered: bool) -> bool:
    if _URL.match(mark):
        return any(url in _urls(text) for url in _urls(mark) for text in context)
    if not (mark.isascii() and mark.isdigit() and len(mark) < 10):
        return any(re.search(rf"(?<!\w){re.escape(mark)}(?!\w)", text) for text in context)
    if numbered:
        # Texts that begin with their own marks keep those; others count from 1.
        own = [match[1] for text in context if (match := re.match(r"\s*\[([0-9]+)\]", text))]
        return mark in own if len(own) == len(context) else 1 <= int(mark) <= len(context)
    heading = rf"""\[{mark}\]|^\W*(?:\w+ )?{mark}[.):](?![0-9])|\b(?:id|index)["']?[=:] ?["']?{mark}\b"""
    return any(re.search(heading, text, re.M) for text in context)


class NoInventedNumbers(WithTexts):
    def __init__(self, allowed: Sequence[Any]) -> None:
        for item in allowed:
            require(
                is_number(item) or isinstance(item, str | Decimal),
                f'no_invented_numbers: allowed takes amounts such as "R$ 9,90", "5%" or 10, not {item!r}.',
            )
        super().__init__("no_invented_numbers", [item for item in allowed if isinstance(item, str)])
        self.constants = [float(item) for item in allowed if not isinstance(item, str)]
        for template in self.templates:
            if "{{" not in template.source and not any(amount.readings for amount in amounts(template.source)):
                raise InputError(f"no_invented_numbers: {template.name} in allowed holds no number.")

    def check(self, case: Case) -> None:
        self.texts(case)

    def grade(self, sample: Sample) -> Grade:
        if sample.output is None:
            return NO_OUTPUT
        text = prose(sample.output)
        claims = [(amount, kind) for amount in amounts(text) if (kind := _kind(amount, text))]
        if not claims:
            return Grade(True)
        sources = [sample.case.input, *sample.texts_seen(), *self.texts(sample.case), *self.constants]
        known = {pair for source in sources for leaf in leaves(plain(structured(source))) for pair in _stated(leaf)}
        invented = [
            amount.text + ("%" if kind == "percentage" else "")
            for amount, kind in claims
            if not any((kind, abs(value)) in known for value in amount.readings.values())
        ]
        listed = some([brief(claim, 24) for claim in dict.fromkeys(invented)], joint="; ")
        return Grade(not invented, reason=f"{listed} is not in the input, the context or allowed" if invented else "")


def _kind(amount: Amount, text: str) -> str | None:
    if amount.has_currency:
        return "price"
    end = amount.end
    # In "de 10 a 15%", the unit is the first number's too.
    if (other := _RANGE_END.match(text, end)) and (
        other[1] or _RANGE_START.search(text, max(0, amount.start - 9), amount.start)
    ):
        end = other.end()
    if _PERCENT.match(text, end):
        return "percentage"
    if _MONEY.match(text, end) or (_CENTS.search(amount.text) and not _OTHER_UNIT.match(text, amount.end)):
        return "price"
    return None


def _stated(leaf: Any) -> Iterator[tuple[str, Decimal]]:
    """What a source gives grounds for. "10 dias" or a date in the input is no ground for 10% off, nor for R$ 10."""
    if is_number(leaf):
        value = abs(Decimal(str(leaf)))
        yield from (("price", value), ("percentage", value))
        if value < 1:
            yield "percentage", value * 100
    if not isinstance(leaf, str):
        return
    for amount in amounts(leaf):
        if kind := _kind(amount, leaf):
            kinds = [kind]
        elif _OTHER_UNIT.match(leaf, amount.end) or _PART_OF_CODE.search(leaf, max(0, amount.start - 12), amount.start):
            kinds = []
        else:
            kinds = ["price"]
        if amount.text == leaf.strip() and not amount.has_currency:
            # A field that is only a number has its unit in its name.
            kinds = ["price", "percentage"]
        values = list(amount.readings.values())
        if amount.is_ambiguous and amount.has_currency:
            # No price has three decimals: R$ 1.000 is a thousand, and no ground for R$ 1,00.
            values = [max(values, key=abs)]
        yield from ((kind, abs(value)) for kind in kinds for value in values)

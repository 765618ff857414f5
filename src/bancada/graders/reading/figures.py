"""The prices, percentages, periods and instalments that a text claims, or gives grounds for."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from decimal import Decimal
from typing import Any

from bancada.graders.base import is_number
from bancada.graders.reading import periods
from bancada.graders.reading.amounts import CURRENCY, Amount, amounts
from bancada.graders.texts import as_seen, folded

# A kind, such as "price" or "minutes", and how much.
Figure = tuple[str, Decimal]

# Formal Portuguese repeats a number in words: "15 (quinze) por cento".
_IN_WORDS = r"(?: \([^()0-9]{1,60}\))?"
_PERCENT = re.compile(rf"{_IN_WORDS}\s?(?:[%％]|por ?cento\b|per ?cent\b|pct\b)", re.I)
_MONEY = re.compile(
    rf"{_IN_WORDS}\s?(?:de )?(?:(?:reais|real|d[óo]lar(?:es)?|dollars?|euros?)\b|{CURRENCY}(?!\s?[0-9]))",
    re.I,
)
_IN_CENTS = re.compile(r"\s?(?:centavos?|cents?)\b", re.I)
_COSTS = re.compile(
    r"\b(?:custam?|costs?|(?:preço|price)(?: é| is|:)?(?: de| of)?)(?: apenas| só| only| just)? \Z", re.I
)
_TIMES = re.compile(r"(?<=[0-9])x(?=[0-9]|R\$)", re.I)
_CENTS = re.compile(r"[0-9],[0-9]{2}$")
_OTHER_UNIT = re.compile(
    r"[/:-][0-9]|[^\W\d]|[º°]|\s(?:de \w+ de [0-9]|dias?|horas?|minutos?|semanas?|m[êe]s|meses|anos?|vezes|parcelas?|"
    r"days?|hours?|minutes?|weeks?|months?|years?|unidades?|itens|items|kg|g|km|m|cm|l|ml)\b",
    re.I,
)
_LIST_MARK = re.compile(r"^[ \t]*[0-9]{1,2}[.)](?= \S)", re.M)
_PART_OF_CODE = re.compile(
    r"(?:\w[/-]|[0-9]:|#|\b(?:n[º°]|n[úu]mero|number|pedido|protocolo|chamado|nf-?e?|order|ticket):?\s?)\Z", re.I
)
_LABEL = re.compile(r"([^\W\d]\w*)\W{0,2}[:=] ?\Z")
_RANGE_START = re.compile(r"\b(?:de|entre|from|between) \Z", re.I)
_RANGE_END = re.compile(r"(?:([-–]| ou | or )| (?:a|e|até|to|and) )[0-9][0-9.,]{0,20}", re.I)

# A field that is only a number has its unit in its name. The first of these that has a word of the name decides.
_EITHER = ("price", "percentage")
_ANY = (*_EITHER, *periods.KINDS)
_UNITS: dict[tuple[str, ...], set[str]] = {
    ("percentage",): {"percentual", "porcentagem", "percent", "percentage", "pct", "aliquota"},
    ("price",): {"preco", "price"},
    (): {"id", "numero", "number", "codigo", "code", "cep", "quantidade", "qtd", "quantity", "count", "idade", "age"},
    periods.TIME: {"prazo", "deadline", "duracao", "duration", "garantia", "warranty"},
    _EITHER: {"desconto", "discount", "multa", "juros", "taxa", "fee", "valor", "custo", "cost", "frete", "amount"},
}
# Alone, these number a thing; in "total_pedido" they do not.
_COUNTERS = {"pedido", "order", "protocolo", "chamado", "ticket", "itens", "items"}


def _named(data: Any, name: str = "") -> Iterator[tuple[str, Any]]:
    """Each value in JSON data, with the name of its field."""
    if isinstance(data, dict):
        for key, item in data.items():
            yield from _named(item, key)
    elif isinstance(data, list):
        for item in data:
            yield from _named(item, name)
    elif isinstance(data, str):
        yield name, _TIMES.sub("x ", as_seen(data))
    elif is_number(data):
        yield name, data


def _units(name: str) -> tuple[str, ...] | None:
    """None for a name that does not tell."""
    words = set(re.findall("[a-z]+", folded(re.sub("(?<=[a-z])(?=[A-Z])", " ", name), True, True)))
    if words and words <= _COUNTERS:
        return ()
    named = next((kinds for kinds, names in _UNITS.items() if words & names), None)
    # "valor_parcelas" is a price, and "numero_parcelas" or "prazo_dias" is not.
    if named and named != periods.TIME:
        return named
    return periods.kinds_named(words) or named


def _bare(leaf: Any) -> list[Decimal]:
    """The values of a field that holds a number and nothing else."""
    if not isinstance(leaf, str):
        return [abs(Decimal(str(leaf)))]
    first = next(amounts(leaf), None)
    return _values(first, leaf) if first and first.text == leaf.strip() and not first.has_currency else []


def _meanings(kinds: Sequence[str], values: list[Decimal]) -> set[Figure]:
    """What a bare number may stand for: a rate of 0.02 is 2%."""
    shares = {("percentage", value * 100) for value in values if value < 1 and "percentage" in kinds}
    return _figures(kinds, values) | shares


def _values(amount: Amount, text: str) -> list[Decimal]:
    values = [abs(value) for value in amount.readings.values()]
    if amount.is_ambiguous and amount.has_currency and amount.text.endswith("0"):
        # R$ 1.000 is a thousand and never R$ 1,00, though a litre of fuel may cost R$ 5,899.
        values = [max(values)]
    return [value / 100 for value in values] if _IN_CENTS.match(text, amount.end) else values


def _figures(kinds: Sequence[str], values: list[Decimal]) -> set[Figure]:
    return {figure for kind in kinds for value in values for figure in periods.lengths(kind, value)}


def claims_in(data: Any) -> Iterator[tuple[str, set[Figure]]]:
    """Each figure in JSON data as it is written, with the facts of which any one would bear it out."""
    for name, leaf in _named(data):
        if (kinds := _units(name)) and (values := _bare(leaf)):
            # "desconto": 0 offers nothing.
            if any(values):
                yield f"{name}: {leaf}", _meanings(kinds, values)
        elif isinstance(leaf, str):
            yield from _claims_in_text(leaf)


def _claims_in_text(text: str) -> Iterator[tuple[str, set[Figure]]]:
    for amount in amounts(text):
        kind, end = _kind(amount, text)
        if kind in periods.KINDS:
            if amount.readings and periods.is_promise(kind, text, amount.start, end):
                yield text[amount.start : end], _figures([kind], _values(amount, text))
        elif kind:
            yield amount.text + "%" * (kind == "percentage"), _figures([kind], _values(amount, text))
    for kind, value, start, end in periods.spelt_out(text):
        # "um minuto" and "one day" are figures of speech.
        if value > 1 and periods.is_promise(kind, text, start, end):
            yield text[start:end], _figures([kind], [value])


def _kind(amount: Amount, text: str) -> tuple[str | None, int]:
    """What the amount is, if that shows, and where the unit of a period ends."""
    end = amount.end
    if amount.has_currency:
        return "price", end
    # In "de 10 a 15%", the unit is the first number's too.
    other = _RANGE_END.match(text, end)
    if other and (other[1] or _RANGE_START.search(text, max(0, amount.start - 9), amount.start)):
        end = other.end()
    if _PERCENT.match(text, end):
        return "percentage", end
    if _MONEY.match(text, end) or _IN_CENTS.match(text, end):
        return "price", end
    if other and other[0].startswith((" a ", " to ")):
        end = other.end()
    if period := periods.unit_at(text, end):
        return period
    priced = _CENTS.search(amount.text) or _COSTS.search(text, max(0, amount.start - 24), amount.start)
    if priced and not _OTHER_UNIT.match(text, amount.end):
        return "price", end
    return None, end


def facts_in(data: Any) -> Iterator[Figure]:
    """What JSON data gives grounds for. "10 dias" or a date is no ground for 10% off, nor for R$ 10."""
    for name, leaf in _named(data):
        if values := _bare(leaf):
            units = _units(name)
            yield from _meanings(_ANY if units is None else units, values)
            continue
        text = _LIST_MARK.sub("", leaf)
        for amount in amounts(text):
            yield from _figures(_stated_kinds(amount, text), _values(amount, text))
        for kind, value, _, _ in periods.spelt_out(text):
            yield from _figures([kind], [value])


def _stated_kinds(amount: Amount, text: str) -> Sequence[str]:
    kind, _ = _kind(amount, text)
    if kind:
        return [kind]
    if _OTHER_UNIT.match(text, amount.end) or _PART_OF_CODE.search(text, max(0, amount.start - 12), amount.start):
        return []
    # As in "Prazo: 5", or in a record that a prompt quotes.
    label = _LABEL.search(text, max(0, amount.start - 40), amount.start)
    labelled = _units(label[1]) if label else None
    return labelled if labelled and labelled[0] in periods.KINDS else ["price"]

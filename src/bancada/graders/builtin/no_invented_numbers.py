"""`no_invented_numbers`: each price and percentage in an output has a source."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from typing import Any

from bancada.errors import InputError
from bancada.graders.base import Grader, Sample, built_in, is_number, require
from bancada.graders.context import texts_seen
from bancada.graders.reading.amounts import CURRENCY, Amount, amounts
from bancada.graders.reading.picking import structured
from bancada.graders.texts import WithTexts, as_seen, decoded, folded, no_answer
from bancada.graders.wording import brief, some
from bancada.records.cases import Case
from bancada.records.grades import Grade
from bancada.values import to_jsonable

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
_RANGE_START = re.compile(r"\b(?:de|entre|from|between) \Z", re.I)
_RANGE_END = re.compile(r"(?:([-–]| ou | or )| (?:a|e|até|to|and) )[0-9][0-9.,]{0,20}", re.I)

# A field that is only a number has its unit in its name. The first of these that has a word of the name decides.
_EITHER = ("price", "percentage")
_UNITS: dict[tuple[str, ...], set[str]] = {
    ("percentage",): {"percentual", "porcentagem", "percent", "percentage", "pct", "aliquota"},
    ("price",): {"preco", "price"},
    (): {"id", "numero", "number", "codigo", "code", "cep", "quantidade", "qtd", "quantity", "count", "idade", "age"}
    | {"dias", "days", "horas", "hours", "meses", "months", "prazo"},
    _EITHER: {"desconto", "discount", "multa", "juros", "taxa", "fee", "valor", "custo", "cost", "frete", "amount"},
}
# Alone, these number a thing; in "total_pedido" they do not.
_COUNTERS = {"pedido", "order", "protocolo", "chamado", "ticket", "parcelas", "itens", "items"}


@built_in
def no_invented_numbers(allowed: Iterable[Any] = ()) -> Grader:
    """Pass when every price and percentage in the output is in the input, the context or `allowed`."""
    one = isinstance(allowed, str) or not isinstance(allowed, Iterable)
    return NoInventedNumbers([allowed] if one else list(allowed))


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
        if (empty := no_answer(sample)) is not None:
            return empty
        claims = [claim for name, leaf in _named(to_jsonable(decoded(sample.output))) for claim in _claims(name, leaf)]
        if not claims:
            return Grade(True)
        sources = [sample.case.input, *_shown(sample), *self.texts(sample.case), *self.constants]
        known = {
            pair for source in sources for leaf in _named(to_jsonable(structured(source))) for pair in _stated(*leaf)
        }
        invented = [text for text, meanings in claims if known.isdisjoint(meanings)]
        listed = some([brief(claim, 24) for claim in dict.fromkeys(invented)], joint="; ")
        return Grade(not invented, reason=f"{listed} is not in the input, the context or allowed" if invented else "")


def _shown(sample: Sample) -> Iterator[str]:
    """The context, less a draft that one call wrote and a later one was asked to revise: it is no source for itself."""
    if sample.context is not None:
        yield from sample.context
        return
    drafts: list[str] = []
    for call in sample.calls:
        for text in texts_seen(Sample(sample.case, None, calls=[call])):
            for draft in drafts:
                text = text.replace(draft, "")
            yield text
        # A reply of a word or two, such as a label, may be in any source by chance.
        if call.text and len(call.text.split()) > 2:
            drafts.append(call.text.strip())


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
    return next((kinds for kinds, names in _UNITS.items() if words & names), None)


def _bare(leaf: Any) -> list[Decimal]:
    """The values of a field that holds a number and nothing else."""
    if not isinstance(leaf, str):
        return [abs(Decimal(str(leaf)))]
    first = next(amounts(leaf), None)
    return _values(first, leaf) if first and first.text == leaf.strip() and not first.has_currency else []


def _meanings(kinds: Sequence[str], values: list[Decimal]) -> set[tuple[str, Decimal]]:
    """What a bare number may stand for: a rate of 0.02 is 2%."""
    shares = {("percentage", value * 100) for value in values if value < 1 and "percentage" in kinds}
    return {(kind, value) for kind in kinds for value in values} | shares


def _values(amount: Amount, text: str) -> list[Decimal]:
    values = [abs(value) for value in amount.readings.values()]
    if amount.is_ambiguous and amount.has_currency and amount.text.endswith("0"):
        # R$ 1.000 is a thousand and never R$ 1,00, though a litre of fuel may cost R$ 5,899.
        values = [max(values)]
    return [value / 100 for value in values] if _IN_CENTS.match(text, amount.end) else values


def _claims(name: str, leaf: Any) -> Iterator[tuple[str, set[tuple[str, Decimal]]]]:
    """Each price or percentage as written, with the facts of which any one would bear it out."""
    if (kinds := _units(name)) and (values := _bare(leaf)):
        # "desconto": 0 offers nothing.
        if any(values):
            yield f"{name}: {leaf}", _meanings(kinds, values)
    elif isinstance(leaf, str):
        for amount in amounts(leaf):
            if kind := _kind(amount, leaf):
                text = amount.text + ("%" if kind == "percentage" else "")
                yield text, {(kind, value) for value in _values(amount, leaf)}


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
    if _MONEY.match(text, end) or _IN_CENTS.match(text, end):
        return "price"
    priced = _CENTS.search(amount.text) or _COSTS.search(text, max(0, amount.start - 24), amount.start)
    return "price" if priced and not _OTHER_UNIT.match(text, amount.end) else None


def _stated(name: str, leaf: Any) -> Iterator[tuple[str, Decimal]]:
    """What a source gives grounds for. "10 dias" or a date in the input is no ground for 10% off, nor for R$ 10."""
    if values := _bare(leaf):
        units = _units(name)
        yield from _meanings(_EITHER if units is None else units, values)
        return
    leaf = _LIST_MARK.sub("", leaf)
    for amount in amounts(leaf):
        if kind := _kind(amount, leaf):
            kinds = [kind]
        elif _OTHER_UNIT.match(leaf, amount.end) or _PART_OF_CODE.search(leaf, max(0, amount.start - 12), amount.start):
            kinds = []
        else:
            kinds = ["price"]
        yield from ((kind, value) for kind in kinds for value in _values(amount, leaf))

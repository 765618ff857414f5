"""What the words in front of a number, or the name of its column, say that it is."""

from __future__ import annotations

import functools
import re
from collections.abc import Iterator

from bancada.cases.columns import LOOSE, PLAIN, header_key


def _right_before(words: str) -> re.Pattern[str]:
    filler = r"""(?:[\s:=#º°ª."'_-]|(?<![a-z])(?:n|no|nr|nro|num|n[uú]mero|number|id|de|do|da|[eé]|is|o)(?![a-z]))"""
    return re.compile(rf"(?<![^\W_])(?:{words})s?{filler}{{0,12}}\Z", re.I)


def _near(words: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![^\W_])(?:{words})s?(?![^\W\d_])[^\d\n]{{0,24}}\Z", re.I)


def _of(words: str) -> re.Pattern[str]:
    """What makes the word after it an owner and not a number's name: "CPF na nota", "cep_pedido"."""
    link = r"(?: \w{1,12})?[ _-](?:d[aeo]|n[ao]|of|on|in|for)(?: (?:meu|minha|the|my))?"
    return re.compile(rf"(?<![^\W_])(?:{words})(?:{link})?[ _-]\Z", re.I)


_OTHER_NUMBER = _right_before(
    r"pedido|ped|order|protocolo|protocol|nota|nota fiscal|nf|nf-?e|nfs-?e|invoice|fatura|boleto|rastreio|rastreamento"
    r"|tracking|ticket|chamado|sku|ean|gtin|ncm|lote|imei|transa[cç][aã]o|transaction|total|valor|amount|saldo"
    r"|vers[aã]o|version|v|build|se[cç][aã]o|section|item|inc|incidente?|r\$|us\$|brl|usd|eur|timestamp"
    r"|compra|purchase|venda|or[cç]amento|contrato|cl[aá]usula|(?-i:OS)"
)
_ORDER_LIST = re.compile(r"\b(?:pedidos|orders|protocolos|notas):? (?:#?\d{4,}(?:, ?| e | and ))+#?\Z", re.I)
MONEY = re.compile(r"[$€£]\s*[-+]?\s*\Z")
SOME_ID = re.compile(
    r"(?:(?<![a-z])(?:id|uuid|guid|request|trace|session|sess[aã]o|ref)|(?-i:Id))[\W_]{0,5}\Z|/\Z", re.I
)
SAYS_CPF = _near("cpf")
SAYS_CNPJ = _near("cnpj")
SAYS_CEP = _near("cep|zip|postal|postcode")
SAYS_PHONE = _near(
    "tel|telefone|fone|cel|celular|whats|whatsapp|wpp|zap|fixo|contato|ligue|ligar|liga|liguem|phone|telephone|mobile"
    r"|ddd|cell|call|fax|wa\.me|meu n[uú]mero|my number|new number|novo n[uú]mero|n[uú]mero novo"
    r"|me chama|text me|reach me"
    r"|(?:troquei|mudei) (?:de|o) n[uú]mero"
)
SAYS_CARD = _near("cart[aã]o|card")
OF_TAX_ID = _of("cpf|cnpj")
OF_CEP = _of("cep")
OF_CARD = _of("cart[aã]o|card")
OF_PHONE = _of("tel|telefone|fone|cel|celular|whatsapp|phone|mobile")
# After a whole word, unlike "ped." or "NF.", a full stop ends the sentence.
_SENTENCE_END = re.compile(r"[^\W\d_]{4}\.\s")
_SAID = {*PLAIN["input"], *LOOSE["input"], "content", "output"}
_PROSE = {*LOOSE["input"], "descricao", "description", "assunto", "subject", "comentario", "comment", "relato", "corpo"}
_SENTENCE = re.compile(r"[^\W\d_]+\W+[^\W\d_]+\W+[^\W\d_]")
_DIGITS_TOGETHER = re.compile(r"\d(?:\D{0,5}\d)+")
# The most that stands before a value's digits is an alphanumeric CNPJ, and after them the end of an IBAN.
_BEFORE_DIGITS, _AFTER_DIGITS = 16, 40
_REACH = 48

# Where to look around some digits, and the most digits that stand together there.
_Run = tuple[int, int, int]


class Text:
    """A text and its `label`: the name of the column or field that holds it, which counts as a word in front."""

    def __init__(self, text: str, label: str) -> None:
        self.text = text
        self.label = _spaced(label)
        self._runs: list[_Run] | None = None

    def numbers(self, pattern: re.Pattern[str], least: int) -> list[re.Match[str]]:
        """The matches of a pattern for a number of at least so many digits. It is tried only where there is one."""
        if self._runs is None:
            runs = _DIGITS_TOGETHER.finditer(self.text)
            self._runs = [(max(0, run.start() - 3), run.end() + 2, sum(map(str.isdigit, run[0]))) for run in runs]
        matches: list[re.Match[str]] = []
        for start, stop, digits in self._runs:
            if digits >= least:
                matches += pattern.finditer(self.text, start, stop)
        return matches

    def codes(self, pattern: re.Pattern[str]) -> Iterator[re.Match[str]]:
        """The matches of a pattern for letters and digits, looked for only around digits."""
        spans: list[tuple[int, int]] = []
        for run in _DIGITS_TOGETHER.finditer(self.text):
            start, stop = max(0, run.start() - _BEFORE_DIGITS), run.end() + _AFTER_DIGITS
            spans.append((spans.pop()[0] if spans and start <= spans[-1][1] else start, stop))
        for start, stop in spans:
            yield from pattern.finditer(self.text, start, stop)

    @property
    def is_said(self) -> bool:
        """Whether the column holds what someone said, even if that was only a number."""
        key = header_key(self.label)
        return key in _SAID or not _PROSE.isdisjoint(key.split("_"))

    def _before(self, start: int, label: str) -> str:
        return f"{label} {self.text[:start]}" if start <= _REACH else self.text[start - _REACH : start]

    def after(self, words: re.Pattern[str], start: int) -> bool:
        return bool(_search(words, self._before(start, self.label)))

    def is_other_number(self, start: int, unless: re.Pattern[str] | None = None) -> bool:
        # A message under "texto do chamado", or a sentence under "ticket", does not start with the ticket's number.
        prose = start <= _REACH and (self.is_said or _SENTENCE.search(self.text, 0, 200))
        before = self._before(start, "" if prose else self.label)
        if named := _search(_OTHER_NUMBER, before):
            return not (_SENTENCE_END.search(named[0]) or (unless and unless.search(before, 0, named.start())))
        return bool(MONEY.search(before) or _ORDER_LIST.search(before))


# Several detectors ask the same about one number.
@functools.lru_cache(maxsize=64)
def _search(words: re.Pattern[str], before: str) -> re.Match[str] | None:
    return words.search(before)


@functools.lru_cache(maxsize=1024)
def _spaced(label: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])", " ", label)

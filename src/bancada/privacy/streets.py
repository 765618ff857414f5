"""Street addresses and foreign postcodes. A street with no number is a place, unless someone says that they live there.

The patterns read folded text: in lower case and without accents.
Few texts need them, so each is compiled when one does.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Set

from bancada.privacy.folding import folded_value
from bancada.privacy.found import Found

_BRAZILIAN = (
    "rua r avenida av alameda al travessa trav tv praca rodovia rod estrada estr largo viela beco servidao ladeira"
)
_ENGLISH = "street st avenue ave road rd boulevard blvd highway hwy parkway pkwy"
# Words for other things too, so they take capitals or a word that announces an address.
_ENGLISH_WORDS = "lane ln drive dr court ct way place pl terrace close crescent square circle"
_BLOCKS = "quadra qd sqn sqs shin shis qnm qnn qnl qi"
_POSTCODES = "zip zipcode postcode postal"
_BRAZILIAN_WORDS = frozenset(f"{_BRAZILIAN} {_BLOCKS}".split())
_FOREIGN_WORDS = frozenset(f"{_ENGLISH} {_ENGLISH_WORDS} {_POSTCODES} box".split())
_SAYS_ADDRESS_WORDS = frozenset({"endereco"})
STREET_WORDS = _BRAZILIAN_WORDS | _FOREIGN_WORDS | _SAYS_ADDRESS_WORDS


def _any_of(words: str) -> str:
    return "|".join(words.split())


# These are in no street's name: "estava na rua e paguei 50", "2 blocks down the street".
_NOT_IN_NAME = _any_of(
    "e em ha faz por para pra com sem que mas ou as os ao no na nos nas um uma desde ate esta estava foi tem nao ja so"
    " quando onde porque pois eu ele ela meu minha pedido cep dia toda inteira"
    " the a an of on in to at by for from and or"
    " is are was per each down across same my his her their this that minute minutes hour hours mile miles km feet"
    " foot meter meters day days blocks times more"
)
_NAME_WORD = rf"(?!(?:{_NOT_IN_NAME})\b)[a-z][a-z'’-]{{0,24}}\.?"
_UNIT = (
    r"(?![\d%/]|[.,:]\d| ?(?:dias?|horas?|h|min|minutos?|vezes|reais|anos?|meses|semanas?|graus|polegadas|por cento)\b)"
)
_NUMBER = (
    rf"(?:(?:n[o°.]{{0,2}}|num\.?|numero|km) ?)?(?:\d\.\d{{3}}|\d{{1,5}})(?:-?[a-z]\b)?{_UNIT}(?!-\d{{3}})"
    r"|s/n[o°]?\b|sem numero"
)
_PARTS = "apto apt ap apartamento bloco bl casa cs sala conjunto conj cj lote lt quadra qd torre andar unit suite flat"
_COMPLEMENT = (
    rf"(?:[ ,/-]{{1,3}}(?:(?:{_any_of(_PARTS)})\.? ?#?(?:\d{{1,5}}[a-z]?|(?<= )[a-z]\d?)\b"
    rf"|fundos|\d\d?[o°] andar)){{0,5}}"
)
_DISTRICT = rf"(?:[ ,-]{{1,3}}(?:bairro:?|jardim|jd\.?|vila)(?: {_NAME_WORD}(?<!\.)){{1,3}})?"
_STREET_NAME = (
    rf"(?:\d{{1,3}}o? de [a-z]{{4,9}}|\d{{1,3}}(?=,)|[a-z]{{2}}[- ]\d{{2,3}}|[a-z]\b"
    rf"|{_NAME_WORD}(?: {_NAME_WORD}){{0,6}}?)"
)
_STREET = (
    rf"(?<![\w.$/-])(?P<type>{_any_of(_BRAZILIAN)})(?:\.? |\.|: ){_STREET_NAME}"
    rf"(?:, ?| - | )(?:{_NUMBER}){_COMPLEMENT}{_DISTRICT}"
)
_BLOCK = rf"\b(?:{_any_of(_BLOCKS)})\.? ?\d{{1,4}}(?=[ ,-]{{1,3}}(?:{_any_of(_PARTS)})\b){_COMPLEMENT}"
_LIVES_AT = (
    rf"\b(?:moro|mora|moramos|resido|residente|mudei|endereco)\b[^\d\n.]{{0,20}}?\b((?:{_any_of(_BRAZILIAN)})\.?"
    rf"(?: {_NAME_WORD}(?<!\.)){{1,5}})"
)
# After the word itself, a street needs no "rua": "endereço: Brigadeiro Faria Lima, 1500".
_LABELLED = (
    rf"\bendereco(?: de entrega)?(?:: ?| e )({_NAME_WORD}(?: {_NAME_WORD}){{0,5}}?,? (?:{_NUMBER}){_COMPLEMENT})"
)
_FOREIGN = (
    rf"(?<![\w.,$£€/:-])\d{{1,5}}[a-z]?,? (?:(?:{_NAME_WORD}|\d{{1,3}}(?:st|nd|rd|th)) ){{1,3}}"
    rf"(?:{_any_of(_ENGLISH)}|(?P<word>{_any_of(_ENGLISH_WORDS)}))\b(?: [ns][ew]\b)?"
    rf"(?:\.(?=[ ,]+(?:apt|unit|suite)))?{_COMPLEMENT}"
    r"|\bp\.? ?o\.? box \d{1,6}"
)
_SAYS_ADDRESS = r"\b(?:address|live|lives|living|moved|ship|deliver|delivered|send)\b[^\d\n.]{0,24}\Z"
_ZIP = r"\b(?:zip(?: ?code)?|post(?:al)? ?code)(?: is|:)? ?(\d{5}(?:-\d{4})?|[a-z]{1,2}\d[a-z\d]? ?\d[a-z]{2})\b"
_POSTCODE = r"\b([A-Z]{1,2}\d[A-Z\d]? \d[A-Z]{2}|(?<=[ ,][A-Z]{2} )\d{5}(?:-\d{4})?)\b"
_AFTER_STREET = 60


def find_streets(text: str, plain: str, words: Set[str]) -> Iterator[Found]:
    """The addresses in a text. `plain` is the folded text, and `words` those of `STREET_WORDS` that it has."""
    if not _BRAZILIAN_WORDS.isdisjoint(words):
        for match in re.compile(_STREET).finditer(plain):
            # Without their full stop, these are a television and a letter.
            if match["type"] not in ("r", "al", "tv", "rod") or plain.startswith(".", match.end("type")):
                yield _address(match)
        yield from map(_address, re.compile(_BLOCK).finditer(plain))
        yield from (_address(match, 1) for match in re.compile(_LIVES_AT).finditer(plain))
    if not _SAYS_ADDRESS_WORDS.isdisjoint(words):
        yield from (_address(match, 1) for match in re.compile(_LABELLED).finditer(plain))
    if not _FOREIGN_WORDS.isdisjoint(words):
        yield from _foreign(text, plain)


def _foreign(text: str, plain: str) -> Iterator[Found]:
    for match in re.compile(_FOREIGN).finditer(plain):
        start, end = match.span()
        has_capital = match["word"] and text[match.start("word")].isupper()
        if not match["word"] or has_capital or re.compile(_SAYS_ADDRESS).search(plain, max(0, start - 40), start):
            yield _address(match)
            if postcode := re.compile(_POSTCODE).search(text, end, end + _AFTER_STREET):
                yield Found("POSTCODE", *postcode.span(), postcode[0].replace(" ", ""))
    for match in re.compile(_ZIP).finditer(plain):
        yield Found("POSTCODE", *match.span(1), match[1].replace(" ", "").upper())


def _address(match: re.Match[str], group: int = 0) -> Found:
    return Found("ADDRESS", *match.span(group), folded_value(match[group]))

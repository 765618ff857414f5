"""Id numbers, birth dates, plates and bank accounts. Most have no check digit, so a word has to say what they are.

The patterns read folded text: in lower case and without accents.
Few texts need them, so each is compiled when one does.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Set

from bancada.privacy.context_words import Text
from bancada.privacy.found import Found

# Words between a document's name and its number, unless they name something else that has one.
_SOME_WORDS = r"(?:(?!cpf|cnpj|cep|tel|r\$|venc|valid|emiti|expir)[^\d\0\n]){0,28}?\n?"
_LINK = r"(?:[\s:=#.°\"'*-]|(?<![a-z])(?:n|no|nr|nro|num|numero|number|e|eh|is|a|o)(?![a-z])){0,14}"
_NOT_AN_AMOUNT = r"(?![\d/]|[.,-]\d|%| ?(?:reais|mil|dollars|euros|pounds)\b)"
_DATE_SHAPE = re.compile(r"\d\d?([./-])\d\d?\1(?:\d\d){1,2}\Z|\d{4}-\d\d-\d\d\Z")


def compact(written: str) -> str:
    """A number without its punctuation."""
    return re.sub(r"[\W_]", "", written).upper()


def _after(words: str, number: str, between: str = _SOME_WORDS) -> str:
    return rf"(?<![a-z])(?:{words})(?![a-z]){between}(?<![\d$])({number}){_NOT_AN_AMOUNT}"


def _digits(least: int, most: int) -> str:
    return rf"\d(?:[. -]?\d){{{least - 1},{most - 1}}}"


_RG_NUMBER = (
    r"(?:(?<![a-z])(?:mg|m)[- ]?)?(?:\d{1,3}(?:[. ]\d{3}){2}|\d{3}\.\d{3}|\d{6,13})(?:-?(?:x|\d\d?)(?![a-z\d]))?"
)
_OTHER_IDS = (
    r"passaporte|passport|titulo de eleitor|titulo eleitoral|ctps|carteira de trabalho|cns|cartao (?:do )?sus|renavam"
    r"|rne|rnm|nif|oab|crm|driver'?s? licen[cs]e|driving licen[cs]e|national insurance|national id"
)
_AGENCY = r"\d{3,5}(?:-[\dx](?![a-z]))?"
_ACCOUNT = r"\d(?:\.?\d){3,16}[- ][\dx](?![a-z\d])|\d{5,17}|\d\d-\d\d-\d\d|\d{3,4}(?: \d{3,4}){1,3}"
_SAYS_AGENCY = "agencia|ag|agc|branch"
_SAYS_ACCOUNT = (
    r"conta(?: corrente| poupanca| salario| bancaria)?|cc|c/c|cp|poupanca|account|acct|acc|checking|savings|routing"
    r"|sort code|aba"
)
_ID_WORDS = (
    "passaporte passport eleitor eleitoral ctps carteira cns sus renavam rne rnm nif oab crm license licence national"
)
_AGENCY_WORDS = "agencia ag agc branch"
_BANK_WORDS = "conta cc c cp poupanca account acct acc checking savings routing sort aba"

# The kind, the words of which the text must have one, and the pattern, whose groups are the values.
_NAMED = [
    ("RG", "rg g identidade registro", _after(r"rg|r\.g|identidade|registro geral", _RG_NUMBER)),
    ("RG", "ssp sds detran ifp", (rf"(?<![\d.])({_RG_NUMBER})[ ,/-]{{1,3}}(?:ssp|sds|detran|ifp)\b")),
    ("CNH", "cnh habilitacao motorista", _after("cnh|habilitacao|carteira de motorista", _digits(9, 11))),
    ("PIS", "pis pasep nis nit", _after("pis|pasep|nis|nit", _digits(11, 11))),
    ("SSN", "ssn social", _after("ssn|social security", _digits(9, 9))),
    ("ID", _ID_WORDS, _after(_OTHER_IDS, rf"(?:(?<![a-z])[a-z]{{1,2}}-?)?{_digits(5, 15)}(?:-?[a-z](?![a-z]))?")),
    ("ACCOUNT", _AGENCY_WORDS, _after(_SAYS_AGENCY, _AGENCY, _LINK)),
    ("ACCOUNT", _BANK_WORDS, _after(_SAYS_ACCOUNT, _ACCOUNT, _LINK)),
    # With its check digit, an account may stand further off: "conta no Itaú 12345-6".
    ("ACCOUNT", _BANK_WORDS, _after(_SAYS_ACCOUNT, r"\d(?:\.?\d){3,12}-[\dx](?![a-z])")),
    (
        "ACCOUNT",
        _AGENCY_WORDS,
        (rf"\b(?:{_SAYS_AGENCY})(?: ?/ ?| e )?(?:conta|cc)?{_LINK}({_AGENCY})[ /,]{{1,3}}({_ACCOUNT})(?![\d/])"),
    ),
]
_NAMED_BY_WORDS = [(kind, frozenset(words.split()), pattern) for kind, words, pattern in _NAMED]

_SHAPES = (
    r"(?<![\w.-])(?:(?P<RG>\d\d?\.\d{3}\.\d{3}-[\dxX])|(?P<PIS>\d{3}\.\d{5}\.\d\d-\d)"
    r"|(?P<SSN>(?!000|666|9)\d{3}-\d\d-\d{4})|(?P<PLATE>[A-Z]{3}-?\d[A-Z]\d\d))(?![\w/]|[.-]\d)"
)
_SHAPE_CLUE = re.compile(r"\d(?:-[\dxX]|[A-Z]\d\d)")


def _named_numbers(text: Text, plain: str, words: Set[str]) -> Iterator[Found]:
    for kind, clues, pattern in _NAMED_BY_WORDS:
        for match in () if clues.isdisjoint(words) else re.finditer(pattern, plain):
            for group, written in enumerate(match.groups(), 1):
                is_date = _DATE_SHAPE.match(written) and "sort" not in match[0]
                if not is_date and not text.is_other_number(match.start(group)):
                    yield Found(kind, *match.span(group), compact(written))


_MONTH = r"(?:jan|fev|feb|mar|abr|apr|mai|may|jun|jul|ago|aug|set|sep|out|oct|nov|dez|dec)[a-z]{0,6}\.?"
_DATE = (
    r"(?<![\w./-])(?:[0-3]?\d([./ -])[0-3]?\d\1(?:19|20)?\d\d|(?:19|20)\d\d([/-])[01]\d\2[0-3]\d"
    rf"|[0-3]?\d(?:o|°|st|nd|rd|th)?(?: de | of |[ /-]){_MONTH}(?: de |,? |[/-])(?:19|20)?\d\d"
    rf"|{_MONTH} [0-3]?\d(?:st|nd|rd|th)?,? (?:19|20)\d\d|[0-3]\d[01]\d(?:19|20)\d\d)(?!\d|[./-]\d)"
)
_BIRTH_WORDS = frozenset(
    ["nascimento", "nasci", "nascido", "nascida", "nasceu", "nasc", "dn", "dob", "birth", "birthdate", "born"]
)
_BIRTHDAY_WORDS = frozenset({"aniversario", "niver", "birthday"})
_SAYS_BIRTH = (
    rf"(?<![a-z])(?:(?:{'|'.join(sorted(_BIRTH_WORDS))})(?![a-z])(?:(?!\. |compr|pedido|venc)[^\d\0\n]){{0,32}}\.? ?\n?"
    rf"|(?:{'|'.join(sorted(_BIRTHDAY_WORDS))})(?:{_LINK}(?:dia|em|on)? ?))\Z"
)
# In a text that speaks of a birth, a date this old is no order's or invoice's.
_OLD_YEAR = r"19\d\d|200\d|201[0-4]|[./-][3-9]\d\Z"


def _birth_dates(text: Text, plain: str, words: Set[str]) -> Iterator[Found]:
    for match in re.compile(_DATE).finditer(plain):
        start = match.start()
        if re.compile(_OLD_YEAR).search(match[0]) or re.compile(_SAYS_BIRTH).search(plain, max(0, start - 50), start):
            yield Found("BIRTH_DATE", *match.span(), compact(match[0]))


_VEHICLE_WORDS = frozenset(["placa", "placas", "plate", "carro", "veiculo", "moto", "caminhao", "car", "vehicle"])
_PLATE = r"(?<![\w-])(?!rtx|gtx|nfe|ped)[a-z]{3}[- ]?\d[a-z\d]\d\d(?![\w/]|[.,-]\d)"
_SAYS_PLATE = rf"\b(?:placas?|plate)(?: d[oa] (?:m(?:eu|inha) )?(?:carro|veiculo|moto|caminhao))?{_LINK}\Z"
_FOREIGN_PLATE = rf"\b(?:licen[cs]e|number) plate{_LINK}((?=[a-z -]{{0,5}}\d)[a-z\d]{{2,4}}[ -]?[a-z\d]{{3,4}})\b"


def _plates(text: Text, plain: str, words: Set[str]) -> Iterator[Found]:
    for match in re.compile(_PLATE).finditer(plain):
        start, written = match.start(), text.text[match.start() : match.end()]
        # "ano 2019" has a plate's shape too.
        is_shaped = " " not in written and (written.isupper() or written[-3].isalpha())
        if re.compile(_SAYS_PLATE).search(plain, max(0, start - 50), start) or (
            is_shaped and not text.is_other_number(start)
        ):
            yield Found("PLATE", *match.span(), compact(written))
    for match in re.compile(_FOREIGN_PLATE).finditer(plain):
        if not text.text[slice(*match.span(1))].islower() or " " not in match[1]:
            yield Found("PLATE", *match.span(1), compact(match[1]))


_SEARCHES: list[tuple[Set[str], Callable[[Text, str, Set[str]], Iterator[Found]]]] = [
    (_BIRTH_WORDS | _BIRTHDAY_WORDS, _birth_dates),
    (frozenset().union(*(clues for _, clues, _ in _NAMED_BY_WORDS)), _named_numbers),
    (_VEHICLE_WORDS, _plates),
]
# A text with none of these words holds only what `shaped_documents` finds.
DOCUMENT_WORDS = frozenset().union(*(words for words, _ in _SEARCHES))


def named_documents(text: str, plain: str, words: Set[str]) -> list[Found]:
    """The values that a word names. `plain` is the folded text, and `words` those of `DOCUMENT_WORDS` that it has."""
    labelled = Text(text, "")
    return [
        found for clues, search in _SEARCHES if not clues.isdisjoint(words) for found in search(labelled, plain, words)
    ]


def shaped_documents(text: str, label: str) -> list[Found]:
    """The values whose punctuation alone says what they are."""
    if not _SHAPE_CLUE.search(text):
        return []
    labelled = Text(text, label)
    return [
        Found(match.lastgroup or "", *match.span(), compact(match[0]))
        for match in re.compile(_SHAPES).finditer(text)
        if not labelled.is_other_number(match.start())
    ]

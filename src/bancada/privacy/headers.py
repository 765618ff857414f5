"""Columns and fields whose name says that they hold personal data, such as `nome` or `data_nascimento`.

A cell must also fit its kind, since `name` is as often a tool's or a product's, and `pis` a tax.
"""

from __future__ import annotations

import functools
import re

from bancada.privacy.documents import compact
from bancada.privacy.folding import folded_value, letters
from bancada.privacy.found import NAME, Found
from bancada.privacy.name_context import PARTICLES
from bancada.privacy.names import MOST_WORDS
from bancada.privacy.word_lists import word_lists

# Beside NAME, for a column that does hold people's names: one that may, and one that as often names things.
_MAYBE_NAME = "name?"
_ANY_NAME = "any name"
_ONLY_PEOPLE = frozenset(
    [
        "titular",
        "paciente",
        "patient",
        "aluno",
        "student",
        "funcionario",
        "colaborador",
        "employee",
        "passageiro",
        "passenger",
        "mae",
        "pai",
        "mother",
        "father",
        "conjuge",
        "beneficiario",
        "cardholder",
        "hospede",
        "guest",
        "segurado",
        "candidato",
    ]
)
_PEOPLE = _ONLY_PEOPLE.union(
    [
        "cliente",
        "customer",
        "solicitante",
        "requester",
        "atendente",
        "remetente",
        "destinatario",
        "comprador",
        "buyer",
        "responsavel",
        "autor",
        "author",
        "contato",
        "contact",
        "usuario",
        "vendedor",
        "motorista",
        "assignee",
        "pessoa",
        "person",
    ]
)
# Programs have these too.
_PEOPLE_OR_THINGS = frozenset(["agent", "user", "client", "owner", "sender", "recipient", "driver"])
_OWNERS = _PEOPLE | _PEOPLE_OR_THINGS
# These say whose a value is, or nothing: "numero_rg_cliente" is "rg".
_FILLERS = _OWNERS.union(
    [
        "de",
        "do",
        "da",
        "of",
        "s",
        "n",
        "no",
        "nr",
        "num",
        "numero",
        "number",
        "entrega",
        "cobranca",
        "residencial",
        "shipping",
        "billing",
        "delivery",
        "home",
    ]
)
# Without their fillers and spaces.
_HEADERS = {
    NAME: "nomecompleto nomesocial primeironome sobrenome fullname firstname lastname middlename givenname familyname"
    " surname",
    _MAYBE_NAME: "nome nomes nm",
    _ANY_NAME: "name names",
    "BIRTH_DATE": "nascimento datanascimento dtnascimento nasc datanasc dtnasc dn aniversario dataaniversario dob"
    " birthdate datebirth dateofbirth birthday",
    "ADDRESS": "endereco enderecocompleto logradouro rua street address streetaddress fulladdress addressline",
    "RG": "rg identidade",
    "CNH": "cnh",
    "PIS": "pis pispasep pasep nis nit",
    "SSN": "ssn socialsecurity",
    "ID": "passaporte passport tituloeleitor ctps cns cartaosus renavam driverslicense driverslicence",
    "PLATE": "placa placaveiculo placacarro plate licenseplate licenceplate",
    "ACCOUNT": "agencia conta contacorrente contabancaria contapoupanca account bankaccount routing sortcode",
}
_KINDS = {header: kind for kind, headers in _HEADERS.items() for header in headers.split()}
_ID_NUMBER = re.compile(r"(?!.*,\d\d?\Z)\D{0,6}(?:\d\D{0,3}){5,16}\D{0,12}")
_CELLS = {
    "BIRTH_DATE": re.compile(r"(?=(?:\D*\d){4}).{5,32}"),
    "ADDRESS": re.compile(r"(?s)(?!.*(?:@|://))(?=.*[^\W\d_]{2}).*\S\s+\S.*"),
    "PIS": re.compile(r"(?:\d[ .-]?){10,11}(?<!\.\d\d)"),
    "PLATE": re.compile(r"(?=.*\d)(?=.*[A-Za-z])[A-Za-z\d -]{5,9}"),
    "ACCOUNT": re.compile(r"(?!.*\.\d\d?\Z)\d[\d./ -]{1,22}[\dxX]"),
}
_NAME_CELL = re.compile(r"[^\W\d_](?:[^\W\d_]|[ .,'’\u0300-\u036f-])*")
_COMPANY = frozenset({"ltda", "eireli", "inc", "ltd", "llc"})
_LONGEST_CELL = 300
_NO_VALUE = frozenset(
    {"n a", "nao informado", "nao informada", "sem nome", "sem endereco", "not provided", "none", "null"}
)


@functools.lru_cache(maxsize=1024)
def header_kind(header: str) -> str | None:
    """What a column of this name holds, for `in_cell`."""
    words = letters(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", header[:100])).split()
    kind = _KINDS.get("".join(word for word in words if word not in _FILLERS))
    if kind in (_MAYBE_NAME, _ANY_NAME) and not _OWNERS.isdisjoint(words):
        if not _ONLY_PEOPLE.isdisjoint(words):
            return NAME
        return kind if _PEOPLE.isdisjoint(words) else _MAYBE_NAME
    if len(words) == 1 and words[0] in _OWNERS:
        return _MAYBE_NAME if words[0] in _PEOPLE else _ANY_NAME
    # By itself, `account` is as often an id in some system.
    return None if words == ["account"] else kind


def holds_names(kind: str | None) -> bool:
    return kind in (NAME, _MAYBE_NAME, _ANY_NAME)


def in_cell(text: str, kind: str) -> Found | None:
    """The whole cell, if it fits the kind that `header_kind` gave."""
    cell = text.strip()
    if len(cell) > _LONGEST_CELL:
        return None
    start = len(text) - len(text.lstrip())
    span = start, start + len(cell)
    words = folded_value(cell).split()
    if " ".join(words) in _NO_VALUE:
        return None
    if holds_names(kind):
        if len(cell) < 2 or not _NAME_CELL.fullmatch(cell):
            return None
        is_name = kind == NAME or _may_be_name(cell, words, needs_list=kind == _ANY_NAME)
        return Found(NAME, *span, " ".join(words)) if is_name else None
    if not _CELLS.get(kind, _ID_NUMBER).fullmatch(cell):
        return None
    return Found(kind, *span, " ".join(words) if kind == "ADDRESS" else compact(cell))


def _may_be_name(cell: str, words: list[str], *, needs_list: bool) -> bool:
    """Whether a cell reads as a person's name. With `needs_list`, words that no list has are not enough."""
    lists = word_lists()
    words = [word for word in words if len(word) > 1 and word not in PARTICLES]
    if not 0 < len(words) <= MOST_WORDS or not _COMPANY.isdisjoint(words):
        return False
    ordinary = [word for word in words if word in lists.common]
    others = [word for word in ordinary if word not in lists.given_names and word not in lists.surnames]
    if words[0] in lists.given_names:
        # One ordinary word may be a surname, but not in "Luz de teto".
        return len(others) <= (words[0] not in lists.common) and (len(ordinary) < len(words) or not cell.islower())
    if others or words[0] in ordinary:
        return False
    if len(words) > 1 and not lists.surnames.isdisjoint(words[1:]):
        return True
    # "websearch" and "getUser" are tools.
    return not needs_list and (len(words) > 1 or cell.istitle() or cell.isupper())

"""Masking what a person types for a case that is in a file already, so that its placeholders are the case's own."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from bancada.errors import InputError
from bancada.messages import tell
from bancada.privacy.found import NAME
from bancada.privacy.headers import header_kind, holds_names
from bancada.privacy.json_texts import texts_in, with_texts
from bancada.privacy.masking import PLACEHOLDER, Masker
from bancada.privacy.rules import MaskRules
from bancada.records.cases import Case
from bancada.values import to_jsonable


def masked_like_case(typed: Any, case: Case, masker: Masker, path: str = "expected") -> Any:
    """A typed label, masked so that the case can still pass.

    A personal value in it takes the placeholder of its kind that the case's input or columns have. It stays as it is if
    they hold it in the clear, or if the case has a document. If they have none of its kind, it gets a new placeholder.

    Args:
        typed: The label, as JSON data.
        case: The case as its file has it.
        masker: One that has `reserve`d the file's rows.
        path: The column or dotted field that the label goes to.

    Raises:
        InputError: It cannot be told which of the case's placeholders a value stands for.
    """
    if case.file is not None:
        return typed
    given = to_jsonable({"input": case.input, "extra": case.extra})
    masker.learn(given)
    masker.learn({path: typed})
    in_the_clear = {found.value for _, found in masker.findings(given)}
    values: dict[str, set[str]] = {}
    for _, found in masker.findings({path: typed}):
        if found.value not in in_the_clear:
            values.setdefault(_family(found.kind), set()).add(found.value)
    taken = set(_placeholders(typed))
    free = {name: kind for name, kind in _placeholders(given).items() if name not in taken}
    chosen = {}
    for family, of_family in values.items():
        possible = [name for name, kind in free.items() if _family(kind) == family]
        if len(possible) == len(of_family) == 1:
            chosen[of_family.pop()] = possible[0]
        elif possible:
            raise InputError(tell("privacy.several_in_case", placeholders=possible))

    def masked(text: str, path: str) -> str:
        for found in reversed(masker.find(text, path)):
            if found.value not in in_the_clear:
                text = text[: found.start] + (chosen.get(found.value) or masker.placeholder(found)) + text[found.end :]
        return text

    return with_texts(typed, masked, path)


def masker_of_cases(cases: Sequence[Case], rules: MaskRules) -> Masker:
    """A masker for what belongs to these cases, such as their outputs, that numbers values as the cases do.

    The cases' own placeholders stay as they are, and the values that they hold in the clear are numbered in the cases'
    order. So two cases that differ only in a CPF still differ, and each is masked alike every time.
    """
    masker = Masker(rules)
    masker.cases(cases)
    masker.counts.clear()
    return masker


def _placeholders(data: Any) -> dict[str, str]:
    return {match[0]: match[1] for _, text in texts_in(data) for match in PLACEHOLDER.finditer(text)}


def _family(kind: str) -> str:
    """A column's kind, such as CLIENTE, may stand for a name."""
    return NAME if holds_names(header_kind(kind.lower())) else kind

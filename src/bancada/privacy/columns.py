"""What a project's rules say about the column or field that holds a text: mask it whole, or leave it."""

from __future__ import annotations

import dataclasses
import functools
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from bancada.cases.columns import header_key
from bancada.privacy.found import NAME
from bancada.privacy.headers import header_kind, holds_names
from bancada.privacy.rules import MaskRules

# What is found by its shape or its header is found again the next time.
_BUILT_IN = frozenset(
    [
        "CPF",
        "CNPJ",
        "EMAIL",
        "PHONE",
        "CARD",
        "IBAN",
        "PIX",
        "CEP",
        "IP",
        "API_KEY",
        "PASSWORD",
        "NAME",
        "ADDRESS",
        "POSTCODE",
        "RG",
        "CNH",
        "PIS",
        "SSN",
        "ID",
        "BIRTH_DATE",
        "PLATE",
        "ACCOUNT",
    ]
)
# The dots of an abbreviation, as in "Dt. Nasc." or "R.G.", do not part a field from what holds it.
_BETWEEN_FIELDS = re.compile(r"\.(?=\S)(?![A-Za-z]\.\Z)(?!(?<=\b[A-Z]\.)[A-Z]\b)")


class Column(NamedTuple):
    # Its own name, which counts as a word before its values.
    label: str
    # The kind of its placeholders, if it is masked whole.
    kind: str | None
    is_kept: bool
    # It holds names that were masked before, so they are masked whatever `names` says.
    has_masked_names: bool


class ColumnRules:
    """Looks up dotted paths. A rule that names a field covers all that is inside it."""

    def __init__(self, rules: MaskRules) -> None:
        self._rules = rules
        self._masked = {header_key(name): kind_named(_label(name)) for name in rules.columns}
        self._kept = {header_key(name) for name in rules.keep}
        self._by_path: dict[str, Column] = {}
        self.kinds = {*self._masked.values(), *(kind for kind in rules.masked_before if kind != NAME)}

    def at(self, path: str) -> Column:
        column = self._by_path.get(path)
        if column is None:
            column = self._by_path[path] = self._column(self._sourced(path))
        return column

    def still_masked(self, whole_cells: Iterable[tuple[str, str]]) -> MaskRules:
        """The rules with the columns that a file shows to be masked, given its cells that are one placeholder.

        Args:
            whole_cells: The path of each such cell, and its placeholder's kind.
        """
        kinds = set(self._rules.masked_before)
        for path, kind in whole_cells:
            label = _label(path)
            if kind not in _BUILT_IN or kind == kind_named(label) or (kind == NAME and holds_names(header_kind(label))):
                kinds.add(kind)
        return dataclasses.replace(self._rules, masked_before=tuple(sorted(kinds)))

    def _column(self, path: str) -> Column:
        label, rules = _label(path), self._rules
        if not (path and (self._masked or self._kept or rules.masked_before)):
            return Column(label, None, False, False)
        names = list(_names_in(path))
        kind = next((self._masked[name] for name in names if name in self._masked), None)
        is_kept = kind is None and not self._kept.isdisjoint(names)
        if kind is None and not is_kept:
            # `name` may be a person's in one place and a tool's in another, so its cells are still looked at.
            own_kinds = [kind_named(part) for part in (label, *path.split("."))]
            kind = next((each for each in own_kinds if each in rules.masked_before and each != NAME), None)
        return Column(label, kind, is_kept, NAME in rules.masked_before)

    def _sourced(self, path: str) -> str:
        """A path that holds the column's name too, for the rules that name it. Its last part is the value's label."""
        for part, column in self._rules.sources.items():
            # An input is what someone said, even under a header such as "pedido".
            if path == part != "input":
                return f"{path}.{column}"
            if path == part or path.startswith(f"{part}."):
                return f"{column}{path[len(part) :]}.{path}"
        return path


@functools.lru_cache(maxsize=1024)
def kind_named(name: str) -> str:
    """The kind in the placeholders of a column or a pattern of this name."""
    kind = re.sub(r"[^A-Z0-9]+", "_", header_key(name).upper()).strip("_")[:40]
    return kind if kind[:1].isalpha() else f"DATA_{kind}".rstrip("_")


def _label(path: str) -> str:
    return _BETWEEN_FIELDS.split(path)[-1]


def _names_in(path: str) -> Iterator[str]:
    parts = path.split(".")
    for start in range(len(parts)):
        for stop in range(start + 1, len(parts) + 1):
            yield header_key(".".join(parts[start:stop]))

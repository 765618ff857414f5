"""Which column is the input, which the expected value, and so on."""

from __future__ import annotations

import functools
import re
import unicodedata
from collections.abc import Collection, Iterable, Mapping
from typing import Any, NamedTuple

from bancada.errors import InputError, did_you_mean

PLAIN = {
    "input": ("input", "inputs", "entrada"),
    "expected": (
        *("expected", "expected_output", "esperado", "gabarito", "target", "ideal"),
        # Beside one of these, the loose "resposta" or "answer" is what the system said.
        *("expected_answer", "resposta_esperada", "saida_esperada", "resultado_esperado"),
    ),
    "category": ("category", "categoria"),
    "id": ("id",),
    "critical": ("critical", "critico"),
    "file": ("file", "arquivo"),
    "graders": ("graders",),
}
LOOSE = {
    "input": ("question", "pergunta", "message", "mensagem", "text", "texto", "prompt"),
    "expected": ("answer", "resposta", "label", "rotulo"),
}
WITH_FIELDS = ("input", "expected")

# Columns that Bancada writes. A row with the first and no expected value stays outside the run.
NEEDS_LABEL = "needs_label"
SUGGESTION = "suggestion"
INCIDENT = "incident"
INCIDENT_DATE = "incident_date"
# The expected fields of this row that someone chose to keep as they are, separated by commas.
UNMASKED = "unmasked"

Overrides = Mapping[str, str | None]
# A row's cells by header.
Row = dict[str, Any]


@functools.lru_cache(maxsize=4096)
def header_key(header: str) -> str:
    """A header without what people type differently: letter case, accents, outer spaces, and `_` for a space."""
    letters = unicodedata.normalize("NFKD", header.casefold())
    bare = "".join(letter for letter in letters if unicodedata.category(letter) not in ("Mn", "Cf"))
    return re.sub(r"[\s_-]+", "_", bare.strip())


def check_overrides(columns: Overrides) -> None:
    for role, column in columns.items():
        name, dot, _ = str(role).partition(".")
        if name not in (WITH_FIELDS if dot else PLAIN):
            raise InputError(f'columns: "{role}" is not a role.{did_you_mean(name, PLAIN)}')
        if not isinstance(column, str | None):
            raise InputError(f'columns: give "{role}" the name of a column, or None, not {column!r}.')


def roles_named(cells: Iterable[str], columns: Overrides) -> set[str]:
    """The roles that these cells would take if they were the header row."""
    names = {name: role for table in (PLAIN, LOOSE) for role in table if role not in columns for name in table[role]}
    names |= {header_key(column): role.partition(".")[0] for role, column in columns.items() if column}
    found = set()
    for cell in cells:
        if len(cell) <= 500:
            key = header_key(cell.removesuffix(":json"))
            if role := names.get(key) or names.get(key.partition(".")[0]):
                found.add(role)
    return found


class Use(NamedTuple):
    """One use of a column: the value at `inside` in its cell fills `field` of the role, or all of it."""

    role: str
    field: tuple[str, ...] = ()
    inside: tuple[str, ...] = ()


class Roles:
    """The roles of one file's columns. Its errors name no place: the caller knows it."""

    def __init__(
        self, headers: Iterable[str], columns: Overrides | None = None, reserved: Collection[str] = ()
    ) -> None:
        self.headers = list(headers)
        self.reserved = {header_key(name): name for name in reserved}
        self.uses: dict[str, list[Use]] = {}
        # The header that holds each role or, for `expected.total`, its first part.
        self.names: dict[str, str] = {}
        self.loose: set[str] = set()
        self._columns = columns or {}
        for role, column in self._columns.items():
            if column:
                self._override(role, column)
        stated = {role.partition(".")[0] for role in self._columns}
        free = [h for h in self.headers if self.is_extra(h)]
        for role in PLAIN:
            if role not in stated:
                self._find(role, free)

    def shown(self) -> dict[str, str]:
        """Each role with the column or columns that took it."""
        found: dict[str, dict[str, str]] = {role: {} for role in PLAIN}
        for header, uses in self.uses.items():
            for use in uses:
                name = ".".join((header.strip(), *use.inside))
                found[use.role].setdefault(header_key(name), name)
        return {role: ", ".join(names.values()) for role, names in found.items() if names}

    def sources(self) -> dict[str, str]:
        """For each role that one column fills whole, that column."""
        uses = ((header, use) for header, uses in self.uses.items() for use in uses if not use.field)
        return {use.role: ".".join((header.strip(), *use.inside)) for header, use in uses}

    def is_extra(self, header: str) -> bool:
        """Whether the column has no role, and is not one that the system or a grader reserved."""
        return header not in self.uses and header_key(header) not in self.reserved

    def require_input(self) -> None:
        if not {"input", "file"} & self.shown().keys():
            seen = ", ".join(f'"{header[:40]}"' for header in self.headers[:20])
            raise InputError(
                f'no input column among {seen}. Name one "input" or "entrada", or choose it with '
                '--column input=NAME (in an eval: CaseFile(..., columns={"input": "NAME"})).'
            )

    def _override(self, target: str, column: str) -> None:
        role, *field = target.split(".")
        matches = self._matching(self.headers, role, header_key(column))
        for header, rest in matches:
            self.uses.setdefault(header, []).append(Use(role, (*field, *rest)))
        if matches:
            if not field:
                header, rest = matches[0]
                self.names[role] = header.rsplit(".", len(rest))[0]
            return
        outer, *inside = column.split(".")
        holders = [header for header in self.headers if inside and header_key(header) == header_key(outer)]
        if not holders:
            raise InputError(f'there is no column "{column}" for {target}.{did_you_mean(column, self.headers)}')
        for header in holders:
            self.uses.setdefault(header, []).append(Use(role, tuple(field), tuple(inside)))

    def _find(self, role: str, free: list[str]) -> None:
        for table in (PLAIN, LOOSE):
            found = [matches for name in table.get(role, ()) if (matches := self._matching(free, role, name))]
            if len(found) > 1:
                first, second = found[0][0][0].strip(), found[1][0][0].strip()
                raise InputError(
                    f'both "{first}" and "{second}" could be the {role} column. Rename one, or choose with '
                    f'--column {role}={first} (in an eval: CaseFile(..., columns={{"{role}": "{first}"}})).'
                )
            if found:
                for header, field in found[0]:
                    self.uses[header] = [Use(role, field)]
                    self.names.setdefault(role, header.partition(".")[0])
                if table is LOOSE:
                    self.loose.add(role)
                if role == "expected":
                    self._refuse_misspelt(free)
                return

    def _refuse_misspelt(self, free: list[str]) -> None:
        """As an extra column, `esperdo.data` would go unchecked, and `expeted` would lose to a loose name."""
        for header in free:
            outer, dot, _ = header.partition(".")
            if header not in self.uses and (dot or "expected" in self.loose):
                import difflib

                meant = difflib.get_close_matches(header_key(outer), ("expected", "esperado", "gabarito"), 1, 0.85)
                if meant and header_key(outer) != meant[0]:
                    taken = self.names["expected"].strip()
                    raise InputError(
                        f'"{header.strip()}" looks like a misspelt "{meant[0]}", and nothing would check it. Correct '
                        f"it or, if it is not one, add --column expected={taken} "
                        f'(in an eval: CaseFile(..., columns={{"expected": "{taken}"}})).'
                    )

    @staticmethod
    def _matching(headers: list[str], role: str, key: str) -> list[tuple[str, tuple[str, ...]]]:
        """The headers that are this name, or this name and a field."""
        found: list[tuple[str, tuple[str, ...]]] = []
        for header in headers:
            outer, *field = header.split(".")
            if header_key(header) == key:
                found.append((header, ()))
            elif role in WITH_FIELDS and field and all(field) and header_key(outer) == key:
                found.append((header, tuple(part.strip() for part in field)))
        return found

"""Which column is the input, which the expected value, and so on."""

from __future__ import annotations

import functools
import re
import unicodedata
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from bancada.cases import limits
from bancada.errors import InputError, did_you_mean
from bancada.values import as_text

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
# These can only mean the right answer, so they beat a loose name.
_TRUTH = (
    *("ground_truth", "ground_truths", "truth", "gold_answer", "golden_answer", "gold_label", "true_label"),
    *("correct_answer", "resposta_correta", "resposta_certa", "reference_answer", "reference_response"),
    *("reference_output", "expected_response", "expected_result", "expected_label", *PLAIN["expected"]),
)
# Either the right answer, or where it was taken from.
_REFERENCE = ("reference", "referencia")
# Other tools' and help desks' names, best first. They take a role that no name above has taken, and only their
# letters and digits count: `referenceResponse`, `critical?`.
LATER = {
    "input": (
        *("user_input", "user_message", "user_query", "query", "utterance", "instruction", "instrucao", "consulta"),
        *("descricao", "description"),
    ),
    "expected": (*_TRUTH, *_REFERENCE),
    "category": ("categories", "categorias"),
    "critical": (*PLAIN["critical"], "critica", "criticos", "criticas", "is_critical", "e_critico", "caso_critico"),
}
WITH_FIELDS = ("input", "expected")
# A list under one of these holds the accepted answers.
ACCEPTED_ANSWERS = ("ideal", "ground_truths")

# Columns that Bancada writes. A row with the first and no expected value stays outside the run.
NEEDS_LABEL = "needs_label"
SUGGESTION = "suggestion"
SUGGESTED_CATEGORY = "suggested_category"
INCIDENT = "incident"
INCIDENT_DATE = "incident_date"
# The expected fields of this row that someone chose to keep as they are, separated by commas.
UNMASKED = "unmasked"
# The row's expected list holds the accepted answers.
ANY_OF = "any_of"
# The row's input is empty on purpose.
EMPTY_INPUT = "empty_input"

_YES = {"true", "yes", "y", "sim", "s", "x", "1", "1.0", "verdadeiro", "v", "critical", "critico", "critica"}
_NO = {"false", "no", "n", "nao", "0", "0.0", "falso", "f", "", "_"}

Overrides = Mapping[str, str | None]
# A row's cells by header.
Row = dict[str, Any]


@functools.lru_cache(maxsize=4096)
def header_key(header: str) -> str:
    """A header without what people type differently: letter case, accents, outer spaces, and `_` for a space."""
    letters = unicodedata.normalize("NFKD", header.casefold())
    bare = "".join(letter for letter in letters if unicodedata.category(letter) not in ("Mn", "Cf"))
    return re.sub(r"[\s_-]+", "_", bare.strip())


@functools.lru_cache(maxsize=4096)
def _letters(header: str) -> str:
    # A leading underscore marks another tool's own column, such as promptfoo's checks under `__expected`.
    return re.sub(r"(?!\A_)[\W_]", "", header_key(header))


_ROLE_OF = {name: role for table in (PLAIN, LOOSE) for role, names in table.items() for name in names}
_LATER_ROLE_OF = {_letters(name): role for role, names in LATER.items() for name in names}


def role_of(header: str) -> str | None:
    """The role that a column could take by its own name."""
    outer = header.partition(".")[0]
    return _ROLE_OF.get(header_key(outer)) or _LATER_ROLE_OF.get(_letters(outer))


def yes_or_no(cell: Any) -> bool | None:
    """What a cell says, or None if it is neither."""
    if cell is None or isinstance(cell, bool):
        return bool(cell)
    word = header_key(as_text(cell)[:40]).rstrip(".")
    if word in _YES or word in _NO:
        return word in _YES
    return None


def checked_overrides(columns: Overrides) -> dict[str, str | None]:
    """The same choices under the roles' own names: `entrada=...` is `input=...`."""
    checked = {}
    for target, column in columns.items():
        name, dot, field = str(target).partition(".")
        role = _ROLE_OF.get(header_key(name))
        if role is None or (dot and role not in WITH_FIELDS):
            raise InputError(f'columns: "{target}" is not a role.{did_you_mean(name, PLAIN)}')
        if not isinstance(column, str | None):
            raise InputError(f'columns: give "{target}" the name of a column, or None, not {column!r}.')
        checked[role + dot + field] = column
    return checked


def roles_named(cells: Iterable[str], columns: Overrides, *, later: bool = False) -> set[str]:
    """The roles that these cells would take if they were the header row.

    Args:
        cells: The row.
        columns: The roles that the user chose.
        later: Whether the names in `LATER` count. A title such as "Descrição" must not beat a real header.
    """
    names = {name: role for name, role in _ROLE_OF.items() if role not in columns}
    names |= {header_key(column): role.partition(".")[0] for role, column in columns.items() if column}
    found = set()
    for cell in cells:
        if len(cell) > 500:
            continue
        header = cell.removesuffix(":json")
        key = header_key(header)
        role = names.get(key) or names.get(key.partition(".")[0])
        if role is None and later and role_of(header) not in columns:
            role = role_of(header)
        if role is not None:
            found.add(role)
    return found


class Use(NamedTuple):
    """One use of a column: the value at `inside` in its cell fills `field` of the role, or all of it."""

    role: str
    field: tuple[str, ...] = ()
    inside: tuple[str, ...] = ()


# The headers that share one name, each with the field that it adds to the name.
_Matches = list[tuple[str, tuple[str, ...]]]


class Roles:
    """The roles of one file's columns. Its errors name no place: the caller knows it.

    Args:
        headers: The columns.
        columns: The roles that the user chose.
        reserved: Columns that take no role.
        variables: Columns that a template reads.
        rows: Some or all of the rows. Their cells show whether `crítica` is a mark or a review.
    """

    def __init__(
        self,
        headers: Iterable[str],
        columns: Overrides | None = None,
        reserved: Collection[str] = (),
        *,
        variables: Collection[str] = (),
        rows: Sequence[Row] = (),
    ) -> None:
        self.headers = list(headers)
        self.reserved = {header_key(name): name for name in reserved}
        self.variables = variables
        self.uses: dict[str, list[Use]] = {}
        # The header that holds each role or, for `expected.total`, its first part.
        self.names: dict[str, str] = {}
        self.loose: set[str] = set()
        # The headers that took a role by a name in `LATER`.
        self.later: set[str] = set()
        self._columns = columns or {}
        for name in (*self.headers, *self._columns):
            if name.count(".") >= limits.DEPTH and role_of(name):
                raise InputError(f'in the column "{name[:40]}…", {limits.TOO_DEEP}')
        for role, column in self._columns.items():
            if column:
                self._override(role, column)
        stated = {role.partition(".")[0] for role in self._columns}
        unstated = [role for role in PLAIN if role not in stated]
        for role in unstated:
            self._find(role)
        if "input" in unstated:
            self._find_later_input()
        if "expected" in unstated:
            self._find_later_expected()
            self._refuse_misspelt_label()
        for role in ("category", "critical"):
            if role in unstated and role not in self.names:
                self._find_later_mark(role, rows)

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
        """Raise `InputError` unless some column is the input or the file."""
        if not {"input", "file"} & self.shown().keys():
            seen = ", ".join(f'"{header[:40]}"' for header in self.headers[:20])
            name = "vars.NAME" if "vars" in self.headers else "NAME"
            raise InputError(
                f'no input column among {seen}. Name one "input" or "entrada", or choose it with '
                f"{_choice('input', name)}."
            )

    def _free(self) -> list[str]:
        return [header for header in self.headers if self.is_extra(header)]

    def _override(self, target: str, column: str) -> None:
        role, *field = target.split(".")
        matches = _matching(self.headers, role, header_key(column))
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

    def _take(self, role: str, matches: _Matches) -> None:
        self.names[role] = matches[0][0].partition(".")[0]
        for header, field in matches:
            self.uses[header] = [Use(role, field)]

    def _find(self, role: str) -> None:
        free = self._free()
        for table in (PLAIN, LOOSE):
            found = [matches for name in table.get(role, ()) if (matches := _matching(free, role, name))]
            if len(found) > 1:
                raise _ambiguous(role, found[0][0][0], found[1][0][0])
            if found:
                self._take(role, found[0])
                if table is LOOSE:
                    self.loose.add(role)
                return

    def _later_matches(self, role: str, names: Iterable[str]) -> _Matches:
        """The free columns that have the first of these names that any has."""
        free = [header for header in self._free() if role_of(header) == role]
        for name in names:
            for header in free:
                outer = header.partition(".")[0]
                if _letters(outer) == _letters(name) and (matches := _matching(free, role, header_key(outer))):
                    return matches
        return []

    def _take_later(self, role: str, matches: _Matches) -> None:
        if matches:
            self._take(role, matches)
            self.later.update(header for header, _ in matches)

    def _find_later_input(self) -> None:
        # Beside an attachment, or promptfoo's `vars`, a description says what the test is for.
        if not {"input", "file"} & self.shown().keys() and "vars" not in self.headers:
            self._take_later("input", self._later_matches("input", LATER["input"]))

    def _find_later_expected(self) -> None:
        taken = self.names.get("expected")
        if taken is not None and "expected" not in self.loose:
            return
        truth, reference = self._later_matches("expected", _TRUTH), self._later_matches("expected", _REFERENCE)
        if taken is None:
            # LangSmith's examples.
            outputs = _matching(self._free(), "expected", "outputs") if "inputs" in self.names.values() else []
            matches = truth or reference or outputs
            # A column that a template reads has its use already, and the cases' hashes hold no expected value.
            if not self._is_variable(matches):
                self._take_later("expected", matches)
        elif truth:
            self.uses = {header: uses for header, uses in self.uses.items() if uses[0].role != "expected"}
            self.loose.remove("expected")
            self._take_later("expected", truth)
        elif reference and header_key(taken) in ("answer", "resposta") and not self._is_variable(reference):
            raise _ambiguous("expected", taken, reference[0][0])

    def _is_variable(self, matches: _Matches) -> bool:
        return any(header_key(header) == header_key(name) for header, _ in matches for name in self.variables)

    def _find_later_mark(self, role: str, rows: Sequence[Row]) -> None:
        matches = self._later_matches(role, LATER[role])
        if matches and _could_be(role, matches[0][0], rows):
            self._take_later(role, matches)
            return
        for header in self._free():
            meant = _misspelling_of(header, PLAIN[role])
            if meant and _could_be(role, header, rows):
                raise InputError(
                    f'"{header.strip()}" looks like a misspelt "{meant}", and would count for nothing. Correct it or, '
                    f"if it is not one, add {_choice(role, None)}."
                )

    def _refuse_misspelt_label(self) -> None:
        """As an extra column, `esperdo.data` would go unchecked, and `expeted` would lose to a loose name."""
        if "expected" not in self.names:
            return
        for header in self._free():
            outer, dot, _ = header.partition(".")
            if dot or "expected" in self.loose:
                import difflib

                meant = difflib.get_close_matches(header_key(outer), ("expected", "esperado", "gabarito"), 1, 0.85)
                if meant and header_key(outer) != meant[0]:
                    raise InputError(
                        f'"{header.strip()}" looks like a misspelt "{meant[0]}", and nothing would check it. Correct '
                        f"it or, if it is not one, add {_choice('expected', self.names['expected'].strip())}."
                    )


def _matching(headers: list[str], role: str, key: str) -> _Matches:
    """The headers that are this name, or this name and a field."""
    found: _Matches = []
    for header in headers:
        outer, *field = header.split(".")
        if header_key(header) == key:
            found.append((header, ()))
        elif role in WITH_FIELDS and field and all(field) and header_key(outer) == key:
            found.append((header, tuple(part.strip() for part in field)))
    return found


def _could_be(role: str, header: str, rows: Sequence[Row]) -> bool:
    """Whether the column's cells suit the role. Reviews are no marks, and lists of tags are no categories."""
    cells = [row[header] for row in rows if row.get(header) not in (None, "")]
    if role == "critical":
        return not cells or 2 * sum(yes_or_no(cell) is not None for cell in cells) >= len(cells)
    return not any(as_text(cell).startswith(("[", "{")) for cell in cells)


def _misspelling_of(header: str, names: Sequence[str]) -> str | None:
    """The name that is one slip of the keyboard away. `categoria2` is another column."""
    word = _letters(header)
    if not word.isalpha() or not any(word[:1] == name[0] or word[:3] == name[1:4] for name in names):
        return None
    from rapidfuzz.distance import OSA

    return next((name for name in names if OSA.distance(word, name) <= 1), None)


def _choice(role: str, column: str | None) -> str:
    """How to give a role its column, or none, on a command and in an eval."""
    in_python = "None" if column is None else f'"{column}"'
    return f'--column {role}={column or ""} (in an eval: CaseFile(..., columns={{"{role}": {in_python}}}))'


def _ambiguous(role: str, first: str, second: str) -> InputError:
    return InputError(
        f'both "{first.strip()}" and "{second.strip()}" could be the {role} column. Rename one, or choose with '
        f"{_choice(role, first.strip())}."
    )

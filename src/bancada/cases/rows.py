"""A row of a file as a case."""

from __future__ import annotations

import unicodedata
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from bancada.cases import limits
from bancada.cases.columns import (
    ACCEPTED_ANSWERS,
    ANY_OF,
    EMPTY_INPUT,
    NEEDS_LABEL,
    UNMASKED,
    Roles,
    Use,
    header_key,
    yes_or_no,
)
from bancada.cases.columns import Row as Row
from bancada.errors import InputError
from bancada.files import display_path, project_root
from bancada.records.cases import Case
from bancada.values import as_text


def is_yes(cell: Any, column: str) -> bool:
    """Whether a cell says yes. Anything but a yes or a no is an `InputError` that names the column."""
    answer = yes_or_no(cell)
    if answer is None:
        raise InputError(f'"{as_text(cell)[:40]}" under "{column}" is neither yes nor no. Write true, sim, or nothing.')
    return answer


def is_blank(value: Any) -> bool:
    """Whether a value is missing, or a text of nothing but spaces."""
    return value is None or (type(value) is str and not value.strip())


def attachments(folder: Path, project: Path, *, must_exist: bool = True) -> Callable[[str], Path]:
    """A function from a `file` cell to its path, which stays in the project or under the case file's folder."""
    folder = folder.resolve()
    root = project_root(project)
    remedy = 'If the column holds no attachments, free it with --column file= (in an eval: columns={"file": None}).'

    def locate(name: str) -> Path:
        try:
            path = _as_stored(folder, name.replace("\\", "/")).resolve()
            exists = path.is_file()
        except (OSError, ValueError, RuntimeError):
            raise InputError(f'"{name[:80]}" is not a file name. {remedy}') from None
        if not (path.is_relative_to(root) or path.is_relative_to(folder)):
            raise InputError(f'the file "{name}" is outside the project ({root}). Copy it in. {remedy}')
        if must_exist and not exists:
            raise InputError(f"the file {display_path(path)} does not exist. Paths start at the case file. {remedy}")
        return path

    return locate


def _as_stored(folder: Path, name: str) -> Path:
    """macOS may store "ç" as two characters and finds the file by either spelling. Other systems find only one."""
    if name.isascii() or (folder / name).exists():
        return folder / name
    path = folder
    for part in Path(name).parts:
        spellings = (path / unicodedata.normalize(form, part) for form in ("NFC", "NFD"))
        path = next((spelling for spelling in spellings if spelling.exists()), path / part)
    return path


class RowReader:
    """Makes cases of one file's rows. Its errors name no place: the caller knows it.

    Args:
        roles: The roles of the columns.
        locate: Gives the path for a `file` cell.
        later_as_extras: Whether a column that took its role by a later name stays an extra too, as graders may
            read it there.
    """

    def __init__(self, roles: Roles, locate: Callable[[str], Path], *, later_as_extras: bool = False) -> None:
        self._roles = roles
        self._locate = locate
        self._spelling = {header_key(name): name for name in (*roles.variables, NEEDS_LABEL, EMPTY_INPUT)}
        self._spelling |= roles.reserved
        self._whole: dict[str, str] = {}
        self._extras: dict[str, str] = {}
        self._lists_answers = header_key(roles.names.get("expected", "")) in ACCEPTED_ANSWERS
        for header in roles.headers:
            uses, key = roles.uses.get(header, []), header_key(header)
            stays = later_as_extras and header in roles.later and (uses[0].role != "input" or key in self._spelling)
            if not uses or stays or key in roles.reserved:
                self.add_extra(header)
            elif uses == [Use(uses[0].role)]:
                self._whole[header] = uses[0].role

    def add_extra(self, header: str) -> None:
        """Read this column as an extra from now on."""
        if header in self._roles.variables or header in self._roles.reserved.values():
            self._extras[header] = header
        else:
            self._extras[header] = self._spelling.get(header_key(header), header.strip())

    def parts(self, row: Row) -> tuple[dict[str, Any], dict[str, Any]]:
        """The row's value for each role that it fills, and its extras."""
        values: dict[str, Any] = {}
        extra: dict[str, Any] = {}
        whole = self._whole
        for header, cell in row.items():
            role = whole.get(header)
            if role is not None and role not in values:
                if cell is not None:
                    values[role] = cell
                continue
            if header in self._extras:
                extra[self._extras[header]] = cell
            for use in self._roles.uses.get(header, ()):
                _fill(values, use, cell, header)
        if "id" in values:
            values["id"] = _name(values["id"]) or ""
        if "category" in values:
            values["category"] = _name(values["category"])
        if "critical" in values:
            values["critical"] = is_yes(values["critical"], self._roles.names.get("critical", "critical"))
        if "graders" in values:
            values["graders"] = _spellings(values["graders"])
        if "file" in values:
            name = _name(values["file"])
            values["file"] = self._locate(name) if name else None
        if (
            NEEDS_LABEL in extra
            and is_yes(extra.pop(NEEDS_LABEL), NEEDS_LABEL)
            and values.get("expected") in (None, "")
        ):
            extra[NEEDS_LABEL] = True
        if EMPTY_INPUT in extra and is_yes(extra.pop(EMPTY_INPUT), EMPTY_INPUT):
            values.setdefault("input", "")
        if self._lists_answers and _is_list_of_answers(values.get("expected")):
            extra.setdefault(ANY_OF, True)
        if ANY_OF in extra and yes_or_no(extra[ANY_OF]):
            extra[ANY_OF] = True
        return values, extra

    def case(self, row: Row) -> Case:
        """The row's case, still without a derived id."""
        values, extra = self.parts(row)
        if "input" not in values and not values.get("file"):
            raise no_input(self._roles)
        return Case(**values, extra=extra)


def no_input(roles: Roles) -> InputError:
    """The error for a row whose input is empty."""
    column = roles.names.get("input") or roles.names.get("file", "input")
    return InputError(
        f'nothing under "{column.strip()}". Fill it in, or delete the row. To test an empty input, set '
        f'"{EMPTY_INPUT}" to true in this row.'
    )


def is_waiting(case: Case) -> bool:
    """Whether the case stays outside the run until someone labels it."""
    return NEEDS_LABEL in case.extra and case.expected in (None, "")


def kept_fields(row: Row) -> list[str]:
    """The columns and fields that `--keep` left unmasked in this row."""
    return [name.strip() for name in str(row.get(UNMASKED) or "").split(",") if name.strip()]


def nested(fields: Mapping[str, Any], flag: str) -> dict[str, Any]:
    """Values by dotted names, such as `emitente.cnpj`, as nested mappings. `flag` gave the names."""
    top: dict[str, Any] = {}
    for name, value in fields.items():
        *outer, last = name.split(".")
        if len(outer) >= limits.DEPTH - 1:
            raise InputError(f"{flag}: {limits.TOO_DEEP}")
        holder = top
        for step in outer:
            holder = holder.setdefault(step, {}) if isinstance(holder, dict) else holder
        if not isinstance(holder, dict) or last in holder:
            raise InputError(f"{flag} {name} clashes with another field. Keep one.")
        holder[last] = value
    return top


def _is_list_of_answers(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and not any(isinstance(item, dict | list) for item in value)


def _spellings(cell: Any) -> list[Any]:
    """The graders in a cell, which may be the text of their YAML, and may leave out the list around one."""
    if isinstance(cell, str):
        from bancada.cases.formats.yaml_tree import parse

        documents = [top.value for top in parse(cell, "the graders cell") if top.value is not None]
        cell = documents[0] if len(documents) == 1 else documents
    return cell if isinstance(cell, list) else [cell]


def _name(value: Any) -> str | None:
    if type(value) is float and value.is_integer():
        value = int(value)
    return (value if type(value) is str else as_text(value)).strip() or None


def _fill(values: dict[str, Any], use: Use, cell: Any, header: str) -> None:
    for step in use.inside:
        cell = cell.get(step) if isinstance(cell, dict) else None
    if cell is None and not use.field:
        return
    *outer, last = (use.role, *use.field)
    holder = values
    for step in outer:
        inner = holder.get(step, {})
        if not isinstance(inner, dict):
            break
        # A copy, so that the row stays as it was read.
        holder[step] = dict(inner)
        holder = holder[step]
    else:
        if last not in holder:
            holder[last] = cell
            return
    raise InputError(f'"{header}" and another column both give the {use.role} of this row. Keep one of them.')

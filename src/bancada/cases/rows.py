"""A row of a file as a case."""

from __future__ import annotations

from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any

from bancada.cases.columns import NEEDS_LABEL, UNMASKED, Roles, Use, header_key
from bancada.cases.columns import Row as Row
from bancada.errors import InputError
from bancada.files import display_path, project_root
from bancada.records.cases import Case
from bancada.values import as_text

_YES = {"true", "yes", "y", "sim", "s", "x", "1", "1.0", "verdadeiro", "v", "critical", "critico"}
_NO = {"false", "no", "n", "nao", "0", "0.0", "falso", "f", "", "_"}


def is_yes(value: Any, column: str) -> bool:
    if value is None or isinstance(value, bool):
        return bool(value)
    word = header_key(as_text(value)[:40]).rstrip(".")
    if word not in _YES and word not in _NO:
        raise InputError(
            f'"{as_text(value)[:40]}" under "{column}" is neither yes nor no. Write true, sim, or nothing.'
        )
    return word in _YES


def attachments(folder: Path, project: Path, *, must_exist: bool = True) -> Callable[[str], Path]:
    """A function from a `file` cell to its path, which stays in the project or under the case file's folder."""
    folder = folder.resolve()
    root = project_root(project)
    remedy = 'If the column holds no attachments, free it with --column file= (in an eval: columns={"file": None}).'

    def locate(name: str) -> Path:
        try:
            path = (folder / name.replace("\\", "/")).resolve()
            exists = path.is_file()
        except (OSError, ValueError, RuntimeError):
            raise InputError(f'"{name[:80]}" is not a file name. {remedy}') from None
        if not (path.is_relative_to(root) or path.is_relative_to(folder)):
            raise InputError(f'the file "{name}" is outside the project ({root}). Copy it in. {remedy}')
        if must_exist and not exists:
            raise InputError(f"the file {display_path(path)} does not exist. Paths start at the case file. {remedy}")
        return path

    return locate


class RowReader:
    """Makes cases of one file's rows. Its errors name no place: the caller knows it."""

    def __init__(self, roles: Roles, locate: Callable[[str], Path], variables: Collection[str] = ()) -> None:
        self._roles = roles
        self._locate = locate
        spelling = {header_key(name): name for name in (*variables, NEEDS_LABEL)} | roles.reserved
        self._whole: dict[str, str] = {}
        self._extras: dict[str, str] = {}
        for header in roles.headers:
            uses, key = roles.uses.get(header, []), header_key(header)
            if not uses or key in roles.reserved:
                exact = header in variables or header in roles.reserved.values()
                self._extras[header] = header if exact else spelling.get(key, header.strip())
            elif uses == [Use(uses[0].role)]:
                self._whole[header] = uses[0].role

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
            name = values["category"]
            values["category"] = name.strip() or None if type(name) is str else _name(name)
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
        return values, extra

    def case(self, row: Row) -> Case:
        values, extra = self.parts(row)
        if "input" not in values and not values.get("file"):
            column = self._roles.names.get("input") or self._roles.names.get("file", "input")
            raise InputError(f'nothing under "{column.strip()}". Fill it in, or delete the row.')
        return Case(**values, extra=extra)


def is_waiting(case: Case) -> bool:
    return NEEDS_LABEL in case.extra and case.expected in (None, "")


def kept_fields(row: Row) -> list[str]:
    """The expected fields that `cases add --keep` left unmasked in this row."""
    return [name.strip() for name in str(row.get(UNMASKED) or "").split(",") if name.strip()]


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

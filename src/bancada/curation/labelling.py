"""Labels given or corrected in a case file, and people's verdicts on outputs. For the commands and the web app.

Every function masks what it writes, takes the file's lock and saves in one step.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

from msgspec import Struct

from bancada.cases.categories import category_key
from bancada.cases.columns import NEEDS_LABEL, SUGGESTED_CATEGORY
from bancada.cases.rows import is_blank, is_waiting, kept_fields
from bancada.cases.source import CaseFile, Loaded
from bancada.curation.editing import ChangedMeanwhile, editing
from bancada.curation.typed_values import ISO_DATE, Conventions
from bancada.curation.undo import Undo
from bancada.errors import InputError
from bancada.messages import say
from bancada.privacy.masking import PLACEHOLDER, Masker
from bancada.privacy.typed import masked_like_case
from bancada.records.cases import Case
from bancada.values import as_text, digest, to_jsonable

# The way to a field of an expected value. The whole value is at ().
_Field = tuple[str, ...]
_ABSENT: Any = object()


class Shown(Struct, frozen=True):
    """A case as a page showed it. The page sends it back with its edit."""

    # A hash of the input and the attachment's name.
    asked: str
    expected: Any = None
    category: str | None = None

    @classmethod
    def of(cls, case: Case) -> Shown:
        """What to send to the page beside the case."""
        asked = digest(to_jsonable([case.input, case.file and case.file.name]))
        return cls(asked, to_jsonable(case.expected), case.category)


def set_expected(
    file: CaseFile,
    folder: Path,
    id: str,
    expected: Any,
    *,
    category: str | None = None,
    shown: Shown | None = None,
    conventions: Conventions | None = None,
    reserved: Collection[str] = (),
    variables: Collection[str] = (),
    undo: Undo | None = None,
) -> Case:
    """Label a waiting case, which so enters the run, or correct any case's label.

    Only the fields that differ from `shown` are masked and written. The others stay as the file has them now.

    Args:
        file: The case file.
        folder: The eval's folder.
        id: The case.
        expected: The whole value. A field may be the text that was typed, also where the file has a number or a date.
        category: Its category, or None to leave that.
        shown: The case as the person saw it. By default, as the file has it.
        conventions: How to read `1.500` and `03/04/2026` where the file has a number or a date.
        reserved: What `load_cases` is given for this eval, so that the same columns have the same roles.
        variables: Likewise.
        undo: Gets the step that takes this back.

    Returns:
        The case as saved.

    Raises:
        ChangedMeanwhile: The file has another input now, or another value for a field that the person changed too.
    """
    if is_blank(expected):
        raise InputError(say("cases.empty_label"))
    masker = Masker.for_project(folder)
    with editing(file, folder, reserved=reserved, variables=variables, undo=undo) as edit:
        loaded = edit.loaded
        position = _position(loaded, id, shown)
        case, where = loaded.cases[position], loaded.where(position)
        shown = shown or Shown.of(case)
        masker.reserve(loaded.rows)
        masker.name_sources(loaded.roles.sources())
        changes = _changes(shown.expected, to_jsonable(expected), ())
        for field, value in changes.items():
            if isinstance(value, str):
                value = _typed(value, field, loaded, position, conventions or Conventions())
            changes[field] = masked_label(value, case, masker, where, field)
        roles = {"expected": _merged(case.expected, shown.expected, changes, where)}
        if category and category_key(category) != category_key(shown.category or ""):
            if case.category not in (shown.category, category):
                raise ChangedMeanwhile(say("cases.category_changed", where=where, now=case.category))
            roles["category"] = masker.text(category)
        if is_blank(roles["expected"]) or roles["expected"] == {}:
            raise InputError(say("cases.empty_label"))
        edit.update(position, {NEEDS_LABEL: None, SUGGESTED_CATEGORY: None}, **roles)
    return edit.saved.cases[position]


def _changes(shown: Any, given: Any, field: _Field) -> dict[_Field, Any]:
    """The new value of each field that differs. A text that only spells the shown value is no change."""
    if isinstance(given, dict) and given and (isinstance(shown, dict) or shown is _ABSENT or is_blank(shown)):
        old = shown if isinstance(shown, dict) else {}
        changes: dict[_Field, Any] = {}
        for name in old | given:
            changes |= _changes(old.get(name, _ABSENT), given.get(name, _ABSENT), (*field, name))
        return changes
    same = given == shown and type(given) is type(shown)
    if same or (isinstance(given, str) and shown not in (None, _ABSENT) and given == as_text(shown)):
        return {}
    return {field: given}


def _at(value: Any, field: _Field) -> Any:
    for name in field:
        value = value.get(name, _ABSENT) if isinstance(value, dict) else _ABSENT
    return _ABSENT if not field and is_blank(value) else value


def _put(holder: Any, field: _Field, value: Any) -> Any:
    if not field:
        return value
    members = dict(holder) if isinstance(holder, dict) else {}
    members[field[0]] = _put(members.get(field[0]), field[1:], value)
    return {name: member for name, member in members.items() if member is not _ABSENT}


def _merged(now: Any, shown: Any, changes: Mapping[_Field, Any], where: str) -> Any:
    merged = now
    for field, value in changes.items():
        # Someone may also have put one value where the page showed fields.
        outer = (field[:size] for size in range(len(field)) if not isinstance(_at(now, field[:size]), dict))
        clashes = [each for each in outer if _at(now, each) not in (_ABSENT, _at(shown, each))]
        if _at(now, field) not in (_at(shown, field), value):
            clashes.append(field)
        if clashes:
            current = _at(now, clashes[0])
            text = "" if current is _ABSENT else as_text(current)[:200]
            name = ".".join(clashes[0]) or "expected"
            raise ChangedMeanwhile(say("cases.field_changed", where=where, field=name, now=text))
        merged = _put(merged, field, value)
    return merged


def _typed(text: str, field: _Field, loaded: Loaded, position: int, conventions: Conventions) -> Any:
    """The text in the type that this field has in the case or, where it is empty, in the last case that fills it."""
    values = (_at(case.expected, field) for case in (loaded.cases[position], *reversed(loaded.cases)))
    model = next((value for value in values if value is not _ABSENT and not is_blank(value)), None)
    headers = (h for h, uses in loaded.roles.uses.items() if any(use[:2] == ("expected", field) for use in uses))
    cell_type = loaded.document.cell_type(loaded.places[position], next(headers, ""))
    if cell_type == "number" or type(model) in (int, float):
        number = conventions.number(text)
        if number is None:
            return text
        if cell_type == "number":
            from bancada.cases.formats.workbook import cell_text

            return cell_text(float(number))
        return int(number) if type(model) is int and number == int(number) else float(number)
    if cell_type == "date" or (isinstance(model, str) and ISO_DATE.fullmatch(model)):
        return conventions.date(text) or text
    return text


def masked_label(value: Any, case: Case, masker: Masker, where: str, field: _Field = ()) -> Any:
    """An expected value, or one field of it, with the case's own placeholders: with any other it could never pass."""
    if value is _ABSENT or (*field, "expected")[0] in kept_fields(case.extra):
        return value
    own = {match[0]: match[1] for match in PLACEHOLDER.finditer(as_text([case.input, case.extra]))}
    for typed in PLACEHOLDER.finditer(as_text(value)):
        options = [placeholder for placeholder, kind in own.items() if kind == typed[1]]
        if options and typed[0] not in options and typed[0] not in as_text(case.expected):
            raise InputError(say("cases.which_placeholder", where=where, options=options))
    return masked_like_case(to_jsonable(value), case, masker, ".".join(("expected", *field)))


def dismiss_case(
    file: CaseFile,
    folder: Path,
    id: str,
    *,
    shown: Shown | None = None,
    reserved: Collection[str] = (),
    variables: Collection[str] = (),
    undo: Undo | None = None,
) -> None:
    """Take a waiting case out of the file. A labelled case is never removed. The arguments are `set_expected`'s."""
    with editing(file, folder, reserved=reserved, variables=variables, undo=undo) as edit:
        position = _position(edit.loaded, id, shown)
        if not is_waiting(edit.loaded.cases[position]):
            raise ChangedMeanwhile(say("cases.not_waiting", where=edit.loaded.where(position), id=id))
        edit.remove(position)


def append_label(
    path: Path,
    *,
    input: Any,
    output: Any,
    human: Literal["pass", "fail"],
    expected: Any = None,
    context: Sequence[str] | None = None,
    extra: Mapping[str, Any] | None = None,
    undo: Undo | None = None,
) -> Case:
    """Add a person's verdict on an output to a labels file of any format, creating it if need be.

    Args:
        path: The labels file.
        input: What the system was asked.
        output: What it answered.
        human: The verdict.
        expected: The case's expected value.
        context: The documents that the system retrieved.
        extra: The columns that the judge's rubric reads.
        undo: Gets the step that takes this back.
    """
    if human not in ("pass", "fail"):
        raise InputError(f'A verdict is "pass" or "fail", not {human!r}.')
    if input is None:
        raise InputError("A label needs an input: a labels file holds no attachments.")
    masker = Masker.for_project(path.parent)
    verdict = {
        "output": "" if output is None else output,
        "context": list(context) if context else None,
        "human": human,
    }
    reserved = [*(extra or ()), *verdict]
    with editing(CaseFile(path.name), path.parent, create=True, reserved=reserved, undo=undo) as edit:
        # Rows that label one output again are meant to be alike, and nothing refers to their ids.
        edit.keeps_ids = False
        # A row is judged by itself, and labelling the same output again must give the same row, so that the later
        # verdict replaces the earlier. Hence its placeholders count from 1, whatever the other rows hold.
        edit.append(masker.case(Case(input, expected, extra={**(extra or {}), **verdict})))
    return edit.saved.cases[-1]


def _position(loaded: Loaded, id: str, shown: Shown | None) -> int:
    for position, case in enumerate(loaded.cases):
        if case.id == id:
            if shown is not None and Shown.of(case).asked != shown.asked:
                raise ChangedMeanwhile(say("cases.input_changed", where=loaded.where(position)))
            return position
    raise ChangedMeanwhile(say("cases.no_such_case", file=loaded.document.name, id=id))

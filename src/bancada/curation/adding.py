"""One more case in a file: masked, and only if it is new."""

from __future__ import annotations

import dataclasses
import datetime
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from msgspec.structs import replace

from bancada.cases.categories import category_key
from bancada.cases.columns import INCIDENT, INCIDENT_DATE, NEEDS_LABEL, SUGGESTED_CATEGORY, UNMASKED
from bancada.cases.ids import derived_id
from bancada.cases.rows import is_waiting
from bancada.cases.source import CaseFile, Loaded
from bancada.curation.attachments import kept_at
from bancada.curation.column_flags import ColumnFlags
from bancada.curation.duplicates import input_key, label_key, nearest, same_key, wording
from bancada.curation.editing import Edit, editing
from bancada.curation.undo import Undo
from bancada.errors import InputError, did_you_mean
from bancada.privacy.masking import PLACEHOLDER, Masker, with_placeholders
from bancada.records.cases import Case
from bancada.values import as_text, to_jsonable


@dataclass
class Added:
    """`case` is the new one or, unless the outcome is "added", its duplicate that was there."""

    # "updated": the duplicate got the label that it lacked, or became critical.
    outcome: Literal["added", "duplicate", "updated"]
    case: Case
    where: str
    warnings: list[str] = field(default_factory=list)
    new_columns: list[str] = field(default_factory=list)
    ignored_copies: list[Path] = field(default_factory=list)


def add_case(
    file: CaseFile,
    folder: Path,
    case: Case,
    masker: Masker,
    *,
    incident: str | None = None,
    flags: ColumnFlags | None = None,
    already_masked: bool = False,
    reserved: Collection[str] = (),
    variables: Collection[str] = (),
    undo: Undo | None = None,
) -> Added:
    """Mask the case and append it. The same input with another label is an `InputError`.

    Args:
        file: The case file, which may be missing.
        folder: Where its path starts.
        case: The case, unmasked.
        masker: Masks it.
        incident: A reference, which makes the case critical.
        flags: The columns and fields to keep unmasked or to leave out.
        already_masked: Whether its placeholders come from another file, so that they are renumbered.
        reserved: What `load_cases` is given for this eval, so that the same columns have the same roles.
        variables: Likewise.
        undo: Gets the step that takes this back.
    """
    flags = flags or ColumnFlags()
    case = replace(case, **to_jsonable({"input": case.input, "expected": case.expected, "extra": case.extra}))
    with editing(file, folder, create=True, reserved=reserved, variables=variables, undo=undo) as edit:
        loaded = edit.loaded
        masker.reserve(loaded.rows)
        masker.name_sources(loaded.roles.sources())
        if already_masked:
            moved = masker.clear_of_reserved()
            case = replace(case, input=moved(case.input), expected=moved(case.expected), extra=moved(case.extra))
        case = flags.without_dropped(case, masker)
        compared = [name for name in case.extra if any(name in other.extra for other in loaded.cases)]
        if incident is not None:
            dated = {INCIDENT: incident, INCIDENT_DATE: datetime.date.today().isoformat()}
            case = replace(case, critical=True, extra=case.extra | dated)
        (case,) = masker.cases([flags.with_kept_marked(case, masker)])
        # The file may hold what was never masked, and its duplicate must be found all the same.
        comparable = Masker(dataclasses.replace(masker.rules, names_model=None)).cases(loaded.cases)
        key = input_key(case, compared)
        duplicates = [position for position, other in enumerate(comparable) if input_key(other, compared) == key]
        if duplicates:
            return _meet_duplicates(edit, case, duplicates, comparable)
        warnings = _warnings(case, loaded, comparable)
        case = _fitted(case, loaded)
        edit.append(replace(case, file=case.file and kept_at(case.file, edit, masker)))
    saved = edit.saved
    new_columns = []
    if saved.document.is_table and loaded.rows:
        new_columns = [name for name in saved.roles.headers if name not in loaded.roles.headers]
    return Added(
        "added", saved.cases[-1], saved.where(len(saved.cases) - 1), warnings, new_columns, edit.ignored_copies
    )


def _meet_duplicates(edit: Edit, case: Case, duplicates: list[int], comparable: list[Case]) -> Added:
    loaded = edit.loaded
    agreeing = [p for p in duplicates if case.expected is None or label_key(comparable[p]) == label_key(case)]
    labelled = [p for p in duplicates if comparable[p].expected not in (None, "")]
    position = (agreeing or labelled or duplicates)[0]
    other, where = loaded.cases[position], loaded.where(position)
    if labelled and not agreeing:
        theirs = as_text(comparable[position].expected)[:200]
        raise InputError(
            f'{where}: case {other.id} has the same input and expects "{theirs}", '
            f'not "{as_text(case.expected)[:200]}". If that label is wrong, correct it there. Nothing was added.'
        )
    roles: dict[str, Any] = {}
    extra: dict[str, Any] = {}
    if not agreeing:
        roles["expected"] = in_terms_of(other, case)
        extra = {NEEDS_LABEL: None, SUGGESTED_CATEGORY: None, UNMASKED: case.extra.get(UNMASKED)}
        if case.category and not other.category:
            roles["category"] = case.category
    if case.critical and not other.critical:
        roles["critical"] = True
        extra |= {name: case.extra[name] for name in (INCIDENT, INCIDENT_DATE) if name in case.extra}
    if not roles:
        return Added("duplicate", other, where)
    edit.update(position, extra, **roles)
    return Added("updated", replace(other, **roles), where)


def in_terms_of(other: Case, case: Case) -> Any:
    """The case's expected value with the placeholders that the other's input uses for the same things."""
    ours, theirs = ([match[0] for match in PLACEHOLDER.finditer(as_text(one.input))] for one in (case, other))
    names = dict(zip(ours, theirs, strict=False))
    return with_placeholders(case.expected, lambda match: names.get(match[0], match[0]))


def _warnings(case: Case, loaded: Loaded, comparable: list[Case]) -> list[str]:
    warnings = []
    texts = ["" if other.file else wording(other.input) for other in comparable]
    if case.file is None and (near := nearest(wording(case.input), texts)):
        other = comparable[near[0]]
        label = ""
        if same_key(other.expected) != same_key(case.expected):
            label = f", which expects {_brief(other.expected)}"
        warnings.append(
            f"It is a near-duplicate ({near[1]:.0%} alike) of case {other.id} ({loaded.where(near[0])}): "
            f"{_brief(other.input)}{label}."
        )
    categories = {category_key(other.category): other.category for other in loaded.cases if other.category}
    if case.category and loaded.cases and not categories:
        warnings.append(
            "It is the only case with a category. Where labels served as categories, they no longer do: "
            "give every case a category, or take this one's away."
        )
    elif case.category and categories and category_key(case.category) not in categories:
        hint = did_you_mean(case.category, categories.values()).replace("Choose from", "The others are")
        warnings.append(f'"{case.category}" is a new category.{hint}')
    elif not case.category and categories and not labels_are_categories(loaded):
        warnings.append("It has no category, and the others do. Give one with --category.")
    if case.expected is None and any(other.expected is not None for other in loaded.cases):
        warnings.append("It has no expected value, so it waits outside the run until someone gives it one.")
    return warnings


def _brief(value: Any) -> str:
    text = as_text(value)
    return f'"{text[:80]}{"…" * (len(text) > 80)}"'


def labels_are_categories(loaded: Loaded) -> bool:
    """Whether each labelled case has its label as its category."""
    labelled = [case for case in loaded.cases if case.expected is not None and not is_waiting(case)]
    return bool(labelled) and all(category_key(as_text(c.expected)) == category_key(c.category or "") for c in labelled)


def _fitted(case: Case, loaded: Loaded) -> Case:
    """The case as this file would have it."""
    roles = loaded.roles
    if case.category is None and isinstance(case.expected, str) and labels_are_categories(loaded):
        case = replace(case, category=case.expected)
    if case.category and roles.names.get("category", "") == roles.names.get("expected"):
        if case.expected is not None and category_key(case.category) != category_key(as_text(case.expected)):
            raise InputError(f"{loaded.document.name}: one column is both label and category, so drop --category.")
        case = replace(case, category=None)
    if case.category:
        spellings = {category_key(other.category): other.category for other in loaded.cases if other.category}
        case = replace(case, category=spellings.get(category_key(case.category), case.category))
    if case.expected is None and any(other.expected is not None for other in loaded.cases):
        case = replace(case, extra=case.extra | {NEEDS_LABEL: True})
    taken = {other.id for other in loaded.cases}
    if case.id in taken:
        raise InputError(f'{loaded.document.name} already has a case with the id "{case.id}". Choose another.')
    if not case.id and "id" in roles.names and case.file is None and derived_id(case.input) not in taken:
        case = replace(case, id=derived_id(case.input))
    return case

"""One more case in a file: masked, and only if it is new."""

from __future__ import annotations

import dataclasses
import datetime
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from msgspec.structs import replace

from bancada.cases.categories import category_key
from bancada.cases.columns import INCIDENT, INCIDENT_DATE, NEEDS_LABEL, UNMASKED
from bancada.cases.ids import derived_id
from bancada.cases.source import CaseFile, Loaded
from bancada.curation.duplicates import input_key, label_key, nearest, same_key, wording
from bancada.curation.editing import Edit, editing
from bancada.errors import InputError, did_you_mean
from bancada.files import file_digest, project_root, write_atomically
from bancada.privacy.masking import PLACEHOLDER, Masker, with_placeholders
from bancada.records.cases import Case
from bancada.values import as_text, to_jsonable

ATTACHMENTS = "attachments"


@dataclass
class Added:
    """`case` is the new one or, unless the outcome is "added", the twin that was there."""

    # "updated": the twin got the label that it lacked, or became critical.
    run_result: Literal["added", "duplicate", "updated"]
    case: Case
    where: str
    warnings: list[str] = field(default_factory=list)
    new_columns: list[str] = field(default_factory=list)


def add_case(
    file: CaseFile,
    folder: Path,
    case: Case,
    masker: Masker,
    *,
    incident: str | None = None,
    keep: Sequence[str] = (),
    already_masked: bool = False,
    reserved: Sequence[str] = (),
) -> Added:
    """Mask the case and append it. The same input with another label is an `InputError`.

    `keep` names the expected fields that stay as they are. With `already_masked`, the case's placeholders come from
    another file, so they are renumbered.
    """
    with editing(file, folder, create=True, reserved=reserved) as edit:
        loaded = edit.loaded
        masker.reserve(loaded.rows)
        masker.name_sources(loaded.roles.sources())
        if already_masked:
            moved = masker.clear_of_reserved()
            case = replace(case, input=moved(case.input), expected=moved(case.expected), extra=moved(case.extra))
        variables = [name for name in case.extra if any(name in other.extra for other in loaded.cases)]
        if incident is not None:
            dated = {INCIDENT: incident, INCIDENT_DATE: datetime.date.today().isoformat()}
            case = replace(case, critical=True, extra=case.extra | dated)
        case = _masked(case, masker, keep)
        # The file may hold what was never masked, and its twin must be found all the same.
        scratch = Masker(dataclasses.replace(masker.rules, names_model=None))
        comparable = [_comparable(other, scratch) for other in loaded.cases]
        key = input_key(case, variables)
        twins = [position for position, other in enumerate(comparable) if input_key(other, variables) == key]
        if twins:
            return _meet_twins(edit, case, twins, comparable)
        warnings = _warnings(case, loaded, comparable)
        case = _fitted(case, loaded)
        copy = None if case.file is None else _place_for(case.file, loaded.document.path, folder, masker)
        edit.append(replace(case, file=copy))
        if case.file is not None and copy is not None and not copy.exists():
            edit.result()
            write_atomically(copy, case.file.read_bytes())
    saved = edit.saved
    new_columns = [name for name in saved.roles.headers if loaded.rows and name not in loaded.roles.headers]
    if not saved.document.is_table:
        new_columns = []
    return Added("added", saved.cases[-1], saved.where(len(saved.cases) - 1), warnings, new_columns)


def masked_label(case: Case, masker: Masker, keep: Sequence[str] = ()) -> Any:
    """The case's expected value, masked. A document is not masked, so what is read from it cannot be either."""
    expected = to_jsonable(case.expected)
    whole = not isinstance(expected, dict)
    fields = {"expected": expected} if whole else expected
    for name in keep:
        if name not in fields:
            raise InputError(f"--keep {name}: there is no such expected field.{did_you_mean(name, fields)}")
    rest = {name: value for name, value in fields.items() if name not in keep}
    masker.learn(rest if whole else {"expected": rest})
    masked = masker.learnt(rest, "" if whole else "expected")
    if case.file is not None and (personal := [name for name in rest if masked.get(name) != rest[name]]):
        raise InputError(
            f"The expected {', '.join(personal)} holds personal data. The attached document is not masked, so a "
            f"masked value could never match what is read from it. Add {' '.join(f'--keep {n}' for n in personal)} "
            "to store it as it is, or leave that field out."
        )
    fields = {name: fields[name] if name in keep else masked[name] for name in fields} if keep else masked
    return fields["expected"] if whole else fields


def _masked(case: Case, masker: Masker, keep: Sequence[str]) -> Case:
    if keep and case.file is None:
        raise InputError("--keep is for a field that is read from an attached document. Add --file, or drop --keep.")
    masker.learn(to_jsonable({"expected": case.expected}))
    masked = masker.case(replace(case, expected=None, file=None, input="" if case.input is None else case.input))
    return replace(
        masked,
        input=None if case.input is None else masked.input,
        expected=masked_label(case, masker, keep),
        file=case.file,
        extra=masked.extra | ({UNMASKED: ", ".join(keep)} if keep else {}),
    )


def _comparable(case: Case, masker: Masker) -> Case:
    if case.file is not None:
        return replace(case, input=masker.value(case.input, "input"))
    return replace(case, **masker.value({"input": case.input, "expected": case.expected, "extra": case.extra}))


def _meet_twins(edit: Edit, case: Case, twins: list[int], comparable: list[Case]) -> Added:
    loaded = edit.loaded
    agreeing = [p for p in twins if case.expected is None or label_key(comparable[p]) == label_key(case)]
    labelled = [p for p in twins if comparable[p].expected not in (None, "")]
    position = (agreeing or labelled or twins)[0]
    twin, where = loaded.cases[position], loaded.where(position)
    if labelled and not agreeing:
        raise InputError(
            f'{where}: case {twin.id} has the same input and expects "{as_text(comparable[position].expected)[:200]}", '
            f'not "{as_text(case.expected)[:200]}". If that label is wrong, correct it there. Nothing was added.'
        )
    roles: dict[str, Any] = {}
    extra: dict[str, Any] = {}
    if not agreeing:
        roles["expected"] = _in_terms_of(twin, case)
        extra = {NEEDS_LABEL: None, UNMASKED: case.extra.get(UNMASKED)}
        if case.category and not twin.category:
            roles["category"] = case.category
    if case.critical and not twin.critical:
        roles["critical"] = True
        extra |= {name: case.extra[name] for name in (INCIDENT, INCIDENT_DATE) if name in case.extra}
    if not roles:
        return Added("duplicate", twin, where)
    edit.update(position, extra, **roles)
    return Added("updated", replace(twin, **roles), where)


def _in_terms_of(twin: Case, case: Case) -> Any:
    """The case's expected value with the placeholders that the twin's input uses for the same things."""
    ours, theirs = ([match[0] for match in PLACEHOLDER.finditer(as_text(one.input))] for one in (case, twin))
    names = dict(zip(ours, theirs, strict=False))
    return with_placeholders(case.expected, lambda match: names.get(match[0], match[0]))


def _warnings(case: Case, loaded: Loaded, comparable: list[Case]) -> list[str]:
    warnings = []
    texts = ["" if other.file else wording(other.input) for other in comparable]
    if case.file is None and (near := nearest(wording(case.input), texts)):
        other = comparable[near[0]]
        label = (
            "" if same_key(other.expected) == same_key(case.expected) else f", which expects {_brief(other.expected)}"
        )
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
    elif not case.category and categories and not _labels_are_categories(loaded):
        warnings.append("It has no category, and the others do. Give one with --category.")
    if case.expected is None and any(other.expected is not None for other in loaded.cases):
        warnings.append("It has no expected value, so it waits outside the run until someone gives it one.")
    return warnings


def _brief(value: Any) -> str:
    text = as_text(value)
    return f'"{text[:80]}{"…" * (len(text) > 80)}"'


def _labels_are_categories(loaded: Loaded) -> bool:
    labelled = [case for case in loaded.cases if case.expected is not None]
    return bool(labelled) and all(category_key(as_text(c.expected)) == category_key(c.category or "") for c in labelled)


def _fitted(case: Case, loaded: Loaded) -> Case:
    """The case as this file would have it."""
    roles = loaded.roles
    if case.category is None and isinstance(case.expected, str) and _labels_are_categories(loaded):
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


def _place_for(document: Path, case_file: Path, project: Path, masker: Masker) -> Path:
    """Where the attachment is kept: where it is, if that is in the project and its name is not personal."""
    home = case_file.parent.resolve()
    root = next((root for root in (home, project_root(project)) if document.is_relative_to(root)), None)
    if root is not None and not masker.find(document.relative_to(root).as_posix()):
        return document
    name = Path(Masker(masker.rules).text(document.stem).replace("[", "").replace("]", "") + document.suffix)
    copy = home / ATTACHMENTS / name
    if copy.exists() and file_digest(copy) != file_digest(document):
        copy = copy.with_stem(f"{name.stem}-{file_digest(document)[:8]}")
    return copy

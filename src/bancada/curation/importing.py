"""All of a log or a folder as cases, less those that are there already."""

from __future__ import annotations

from dataclasses import dataclass, field

from bancada.cases.columns import NEEDS_LABEL, SUGGESTION, UNMASKED
from bancada.cases.rows import is_waiting
from bancada.curation.adding import in_terms_of
from bancada.curation.column_flags import ColumnFlags
from bancada.curation.duplicates import label_key, same_key
from bancada.curation.editing import Edit
from bancada.curation.new_cases import NewCases
from bancada.curation.sources import Source
from bancada.privacy.masking import Masker
from bancada.records.cases import Case

# These differ from row to row, and are never what a system is asked.
_BOOKKEEPING = (NEEDS_LABEL, SUGGESTION, UNMASKED, "source_id", "model")


@dataclass
class Imported:
    """What an import did."""

    cases: list[Case] = field(default_factory=list)
    # Cases in the file that got the label that they waited for.
    labelled: int = 0
    duplicates: int = 0
    # Duplicates whose label differs from the one that was kept.
    conflicts: int = 0
    # The columns for which rows with one input and different labels were all kept.
    kept_apart_by: set[str] = field(default_factory=set)
    # The columns in which a duplicate differs from the case that was kept.
    left_out_despite: set[str] = field(default_factory=set)


@dataclass
class _Known:
    """A case that the file has or will have."""

    comparable: Case
    # The row from the source that will be added or, with `position`, gives its label.
    fresh: Case | None = None
    position: int | None = None


def import_cases(
    source: Source, edit: Edit, masker: Masker, flags: ColumnFlags, *, into_eval: bool = False
) -> Imported:
    """Append the source's new questions, masked. Importing the same source again adds nothing.

    Args:
        source: A log or a folder.
        edit: The case file. Its variables are the columns that make one input two questions.
        masker: Masks all that is written.
        flags: The columns and fields to keep unmasked or to leave out.
        into_eval: Whether those variables are known to be all that the system and the graders read.
    """
    source.refuse_as_target(edit.loaded.document.path)
    new = NewCases(edit, source, masker, flags)
    imported = Imported()
    # By input, then by label.
    known: dict[str, dict[str | None, _Known]] = {}
    for position, case in enumerate(edit.loaded.cases):
        comparable = new.comparable(case)
        known.setdefault(new.key(comparable), {}).setdefault(_label(comparable), _Known(comparable, None, position))
    seen_before: dict[str, Case] = {}
    for entry in source.entries():
        case = source.for_keeping(entry.case)
        comparable = new.comparable(case)
        key = new.key(comparable)
        if key not in known:
            known[key] = {_label(comparable): _Known(comparable, case)}
        else:
            seen_before.setdefault(key, case)
            _meet(known[key], _Known(comparable, case), imported, into_eval)
    chosen = [each for labels in known.values() for each in labels.values() if each.fresh is not None]
    if chosen:
        for case in seen_before.values():
            new.learn_from(case)
    masked = new.masked([each.fresh for each in chosen if each.fresh is not None])
    in_file = {(new.key(case), _label(case)) for case in edit.loaded.cases}
    inputs = {key for key, _ in in_file}
    fresh = []
    for each, case in zip(chosen, masked, strict=True):
        key, label = new.key(case), _label(case)
        if each.position is not None:
            _give_label(edit, each.position, case)
            imported.labelled += 1
        elif (key, label) in in_file or (label is None and key in inputs):
            # Without the names that other rows or the model gave away, more questions are the same.
            imported.duplicates += 1
        else:
            in_file.add((key, label))
            inputs.add(key)
            fresh.append(case)
    imported.cases = new.append(fresh)
    return imported


def _label(case: Case) -> str | None:
    return None if case.expected in (None, "") else label_key(case)


def _meet(labels: dict[str | None, _Known], row: _Known, imported: Imported, into_eval: bool) -> None:
    """Decide what becomes of a row whose input is known."""
    label = _label(row.comparable)
    other = labels.get(label) or next(iter(labels.values()))
    columns = set() if into_eval else _differing(other.comparable, row.comparable)
    is_new_label = label is not None and label not in labels
    lacks_label = _label(other.comparable) is None
    if lacks_label and other.position is None:
        if is_new_label or _answered(row.comparable) > _answered(other.comparable):
            del labels[None]
            labels[label] = row
    elif is_new_label and other.position is not None and is_waiting(other.comparable):
        del labels[None]
        labels[label] = _Known(row.comparable, row.fresh, other.position)
        return
    elif is_new_label and columns:
        labels[label] = row
        imported.kept_apart_by |= columns
        return
    elif is_new_label and not lacks_label:
        imported.conflicts += 1
    imported.duplicates += 1
    imported.left_out_despite |= columns


def _differing(one: Case, other: Case) -> set[str]:
    """The extra columns that both cases fill, with different values."""
    shared = (one.extra.keys() & other.extra.keys()).difference(_BOOKKEEPING)
    return {name for name in shared if same_key(one.extra[name]) != same_key(other.extra[name])}


def _answered(case: Case) -> int:
    """An agent logs one question several times, and only the last call has the answer in words."""
    return (SUGGESTION in case.extra) + isinstance(case.extra.get(SUGGESTION), str)


def _give_label(edit: Edit, position: int, labelled: Case) -> None:
    waiting = edit.loaded.cases[position]
    roles = {"expected": in_terms_of(waiting, labelled)}
    # A document's category comes from the companion too.
    if labelled.category and (waiting.category is None or waiting.file is not None):
        roles["category"] = labelled.category
    edit.update(position, {NEEDS_LABEL: None}, **roles)

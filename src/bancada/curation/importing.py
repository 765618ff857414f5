"""From a production log to cases that wait for their labels."""

from __future__ import annotations

import dataclasses
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from bancada.cases.columns import SUGGESTION
from bancada.cases.source import CaseFile
from bancada.curation.duplicates import input_key, label_key
from bancada.curation.editing import editing
from bancada.curation.logs import Log, masked_cases, parts_of
from bancada.errors import InputError
from bancada.privacy.masking import Masker
from bancada.records.cases import Case


@dataclass
class Imported:
    cases: list[Case]
    duplicates: int
    # Duplicates whose label differs from the one that was kept.
    conflicts: int


def import_cases(log: Log, out: CaseFile, folder: Path, masker: Masker) -> Imported:
    """Append the log's new questions to `out`, masked. Importing the same log again adds nothing."""
    refuse_same_file(log, folder / out.path)
    rules = dataclasses.replace(masker.rules, names_model=None)

    def comparable(case: Case) -> Case:
        # A masker for each: one for the whole log would remember every personal value in it.
        parts = parts_of(case) if rules.columns else {"input": case.input, "expected": case.expected}
        return replace(case, **Masker(rules).value(parts))

    fresh: dict[str, tuple[Case, Case]] = {}
    duplicates = conflicts = 0
    roles = None
    for _, entry, _ in log.entries():
        if roles is not log.roles:
            roles = log.roles
            masker.name_sources(log.sources())
            rules = dataclasses.replace(rules, sources=masker.rules.sources)
        case = log.for_keeping(entry)
        twin = comparable(case)
        first, first_twin = fresh.setdefault(key := input_key(twin), (case, twin))
        if first is not case:
            duplicates += 1
            conflicts += _conflict(first_twin, twin)
            if first.expected is None and (case.expected is not None or _answered(case) > _answered(first)):
                fresh[key] = case, twin
    with editing(out, folder, create=True) as edit:
        known = {input_key(twin): twin for twin in map(comparable, edit.loaded.cases)}
        conflicts += sum(_conflict(known[key], twin) for key, (_, twin) in fresh.items() if key in known)
        masker.reserve(edit.loaded.rows)
        new = [case for key, (case, _) in fresh.items() if key not in known]
        # A row that was imported before may be the only one to show that a value in a new row is personal.
        for key, (case, _) in fresh.items():
            if new and key in known:
                masker.learn(parts_of(case))
        cases = masked_cases(new, masker, {case.id for case in edit.loaded.cases})
        # Without the names that other rows or the model gave away, more questions are the same.
        cases = [case for case in cases if known.setdefault(input_key(case), case) is case]
        for case in cases:
            edit.append(case)
    return Imported(cases, duplicates + len(fresh) - len(cases), conflicts)


def refuse_same_file(log: Log, out: Path) -> None:
    if out.exists() and out.samefile(log.document.path):
        raise InputError(f"{log.document.name} is both the source and --out. Give --out another name.")


def _answered(case: Case) -> int:
    """An agent logs one question several times, and only the last call has the answer in words."""
    return (SUGGESTION in case.extra) + isinstance(case.extra.get(SUGGESTION), str)


def _conflict(one: Case, other: Case) -> bool:
    return one.expected is not None and other.expected is not None and label_key(one) != label_key(other)

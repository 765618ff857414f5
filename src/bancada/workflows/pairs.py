"""Which outputs of two runs can be put side by side before a judge."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence

from bancada.analysis.matching import ASKED
from bancada.engine.trial import regradable
from bancada.messages import Message, say
from bancada.privacy.masking import PLACEHOLDER
from bancada.records.cases import Case, CaseKey
from bancada.records.trials import CaseResult, Trial
from bancada.store.runs import Store
from bancada.values import as_text
from bancada.workflows.travelling import FoundRun

Side = tuple[FoundRun, CaseResult]


def paired_results(before: FoundRun, after: FoundRun) -> Iterator[tuple[CaseResult, CaseResult]]:
    """The cases in which both runs were asked the same, whatever their ids and labels are."""
    with Store(before.folder) as first, Store(after.folder) as second:
        old_keys, new_keys = first.keys(before.stored), second.keys(after.stored)
        by_hash = _by_what_was_asked(old_keys, new_keys)
        # A prompt that names one more column changes every hash, so the rest are tried by id.
        free = {key.id for key in old_keys} - set(by_hash.values())
        earlier = {key.id: by_hash.get(key.id, key.id) for key in new_keys if key.id in by_hash or key.id in free}
        olds, news = first.results(before.stored, earlier.values()), second.results(after.stored, earlier)
        for old, new in zip(olds, news, strict=True):
            if new.case.id in by_hash or _ask_the_same(old.case, new.case):
                yield old, new


def _by_what_was_asked(old_keys: Sequence[CaseKey], new_keys: Sequence[CaseKey]) -> dict[str, str]:
    """The earlier id by the later. Among copies of a case, each pairs with its namesake first."""
    left = {key.id: key.hash[:ASKED] for key in old_keys}
    found = {key.id: key.id for key in new_keys if left.get(key.id) == key.hash[:ASKED]}
    by_hash: dict[str, list[str]] = defaultdict(list)
    for name, asked in reversed(left.items()):
        if name not in found:
            by_hash[asked].append(name)
    for key in new_keys:
        if key.id not in found and by_hash[key.hash[:ASKED]]:
            found[key.id] = by_hash[key.hash[:ASKED]].pop()
    return found


def _ask_the_same(old: Case, new: Case) -> bool:
    """A document may have changed under its name. A column "output" holds what a recorded system said."""
    columns = (old.extra.keys() & new.extra.keys()) - {"output"}
    same_columns = all(old.extra[name] == new.extra[name] for name in columns)
    return old.file is None and new.file is None and old.input == new.input and same_columns


def compared_trial(result: CaseResult) -> list[Trial]:
    """The first trial with a whole output, whatever its grades, or none. The sign test needs one pair per case."""
    return [trial for trial in result.trials if regradable(trial)][:1]


def why_not_comparable(before: Side, after: Side) -> Message | None:
    for found, result in (before, after):
        if not compared_trial(result):
            return say("pairwise.no_output", run=found.stored.run.id)
    # The case file may have placeholders of its own, which a run that was never masked shows.
    own = {mark for found, result in (before, after) if not found.masked for mark in _placeholders(result)}
    for found, result in (before, after):
        if found.masked and _placeholders(result) - own:
            return say("pairwise.masked", file=str(found.file))
    return None


def _placeholders(result: CaseResult) -> set[str]:
    [trial] = compared_trial(result)
    steps = [step for step in trial.steps if step.kind != "model"]
    text = as_text([result.case.input, result.case.expected, trial.output, trial.context, steps])
    return {match[0] for match in PLACEHOLDER.finditer(text)}

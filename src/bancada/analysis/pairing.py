"""A run's cases beside a `matched` baseline's. Only a case that is unchanged, and scored on both sides, is compared."""

from __future__ import annotations

from collections.abc import Sequence

from msgspec import Struct, structs

from bancada.analysis.tally import Tally
from bancada.records.baselines import Baseline, BaselineCase
from bancada.records.cases import CaseKey
from bancada.stats.paired import Counts


class Pairing(Struct):
    # First-look counts by position.
    counts: dict[int, Counts]
    added: list[str]
    removed: list[str]
    edited: list[str]


def earlier(baseline: Baseline, case: CaseKey) -> BaselineCase | None:
    """What the baseline holds for this very case."""
    for side in (baseline.cases, baseline.fallback):
        old = side.get(case.id)
        if old is not None and old.hash == case.hash:
            return old
    return None


def pair(baseline: Baseline, cases: Sequence[CaseKey], tally: Tally) -> Pairing:
    pairing = Pairing({}, [], sorted(baseline.cases.keys() - {case.id for case in cases}), [])
    for position, case in enumerate(cases):
        listed = baseline.cases.get(case.id)
        if listed is None:
            pairing.added.append(case.id)
        elif listed.hash != case.hash:
            pairing.edited.append(case.id)
        old = earlier(baseline, case)
        if old is not None and old.trials and tally.scored[position]:
            pairing.counts[position] = Counts(old.passed, old.trials, tally.passed[position], tally.scored[position])
    return pairing


def narrowed(baseline: Baseline, cases: Sequence[CaseKey]) -> Baseline:
    """The baseline for a filtered run, so that the cases left out do not look removed."""
    kept = {case.id: baseline.cases[case.id] for case in cases if case.id in baseline.cases}
    return structs.replace(baseline, cases=kept)

"""Matching a run's cases with a baseline's. Only a case that is unchanged, and scored on both sides, is compared."""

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


def is_stale(baseline: Baseline, cases: Sequence[CaseKey]) -> bool:
    """Whether under half of an approved baseline's cases are among these, unchanged."""
    hashes = {case.id: case.hash for case in cases}

    def outdated(side: dict[str, BaselineCase]) -> bool:
        return 2 * sum(hashes.get(old.id) == old.hash for old in side.values()) < len(side)

    return baseline.approved and outdated(baseline.cases) and (not baseline.fallback or outdated(baseline.fallback))


def narrowed(baseline: Baseline, cases: Sequence[CaseKey]) -> Baseline:
    """The baseline for a filtered run, so that the cases left out do not look removed."""
    kept = {case.id: baseline.cases[case.id] for case in cases if case.id in baseline.cases}
    return structs.replace(baseline, cases=kept)


def with_acceptances(base: Baseline, own: Baseline) -> Baseline:
    """Another branch's baseline, lowered only where this branch's file records a regression as accepted."""
    new = tuple(acceptance for acceptance in own.accepted if acceptance not in base.accepted)
    lowered = {
        name: own.cases[name]
        for acceptance in new
        for name in acceptance.cases
        if name in own.cases and name in base.cases and own.cases[name].hash == base.cases[name].hash
    }
    return structs.replace(base, cases=base.cases | lowered, accepted=new, fallback=own.cases)

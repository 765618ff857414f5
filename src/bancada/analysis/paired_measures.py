"""Measures beside a baseline's: the counts that a baseline keeps, and those of each case then and now."""

from __future__ import annotations

import functools
from collections.abc import Mapping, Sequence

from bancada.analysis.measures import PASS
from bancada.analysis.pairing import Pairing, earlier
from bancada.analysis.tally import Tally
from bancada.records.baselines import Baseline, BaselineCase
from bancada.records.cases import CaseKey
from bancada.stats.paired import Counts

# First-look counts by position.
Rows = Mapping[int, Counts]


def baseline_counts(cases: Sequence[CaseKey], tally: Tally) -> dict[str, BaselineCase]:
    """By id, each case's first-look counts as a baseline holds them. Cases with equal `measures` share one mapping."""
    measured: list[list[tuple[str, tuple[int, int]]]] = [[] for _ in cases]
    for measure, found in sorted(tally.measures.items()):
        entries: dict[tuple[int, int], tuple[str, tuple[int, int]]] = {}
        for position, counts in found.counts.items():
            measured[position].append(entries.setdefault(counts, (measure, counts)))
    shared = functools.cache(lambda entries: dict(entries))
    return {
        case.id: BaselineCase(
            case.id,
            case.hash,
            tally.passed[position],
            tally.scored[position],
            measures=shared(tuple(measured[position])),
            called=0 < tally.scored[position] == tally.called[position],
        )
        for position, case in enumerate(cases)
    }


def pair_measures(baseline: Baseline, cases: Sequence[CaseKey], tally: Tally, pairing: Pairing) -> dict[str, Rows]:
    """By measure, the cases on which it was scored on both sides."""
    before = {position: old.measures for position in pairing.counts if (old := earlier(baseline, cases[position]))}
    shared = functools.cache(lambda then, now: Counts(*then, *now))
    paired: dict[str, Rows] = {PASS: pairing.counts}
    for measure, found in tally.measures.items():
        rows = {}
        for position, now in found.counts.items():
            then = before[position].get(measure) if position in before else None
            if then and then[1]:
                rows[position] = shared(then, now)
        paired[measure] = rows
    return paired


def pooled(rows: Rows, tally: Tally, measure: str) -> Rows:
    """The rows with the cases' re-runs added to their first look."""
    both = dict(rows)
    for position in tally.rerun_cases():
        if position in rows:
            row, reruns = rows[position], tally.reruns("confirm", position, measure)
            both[position] = row._replace(now=row.now + reruns.passed, now_trials=row.now_trials + reruns.scored)
    return both


def moved_by_half(change: float) -> bool:
    return change >= 0.5 - 1e-9


def fallen(rows: Rows) -> list[int]:
    """The cases whose rate fell by a half or more, in the file's order."""
    return sorted(position for position, row in rows.items() if row.now < row.now_trials and moved_by_half(-row.change))

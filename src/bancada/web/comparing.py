"""Two runs side by side, changed cases first."""

from __future__ import annotations

from bancada.analysis.report import Comparison
from bancada.engine.history import compare_runs, read_outcome
from bancada.records import CaseResult
from bancada.reports.page_data import Data, brief_case, run_data
from bancada.store.runs import Store
from bancada.web.asking import Ask
from bancada.web.history import summary

# How a case can differ between the runs, in the order that they are listed.
CHANGES = ("broken", "fixed", "moved", "edited", "added", "removed", "reworded", "same")


def side_by_side(store: Store, ask: Ask) -> Data:
    before, after = store.find(ask.before), store.find(ask.run)
    outcome = compare_runs(store, before, after)
    comparison = outcome.report.comparison
    assert comparison is not None
    named = _named_changes(comparison)
    earlier = {result.case.id: (brief_case(result), _said(result)) for result in store.results(before)}
    pairs: list[Data] = []
    for result in store.results(after):
        old, said = earlier.pop(result.case.id, (None, None))
        new = brief_case(result)
        moved = old is not None and (old["state"] != new["state"] or _rate(old) != _rate(new))
        change = named.get(result.case.id) or ("moved" if moved else "same" if said == _said(result) else "reworded")
        pairs.append({"change": change, "before": old, "after": new})
    # The cases that a filtered run left out were not removed.
    pairs += [{"change": "removed", "before": earlier[name][0], "after": None} for name in comparison.removed]
    offered = {s.seq: s for side in (before, after) for s in store.runs(side.run.eval, side.run.place)}
    return run_data(outcome) | {
        "before": summary(store, before),
        "after": summary(store, after),
        # Its own verdict may rest on re-runs and an approved baseline, which this comparison does not have.
        "own": run_data(read_outcome(store, after)) if after.verdict in ("fail", "incomplete") else None,
        "runs": [summary(store, offered[seq]) for seq in sorted(offered, reverse=True)],
        "pairs": sorted(pairs, key=lambda pair: CHANGES.index(pair["change"])),
    }


def _named_changes(comparison: Comparison) -> dict[str, str]:
    return {name: change for change in ("added", "edited", "fixed", "broken") for name in getattr(comparison, change)}


def _rate(case: Data) -> float | None:
    return case["passed"] / case["scored"] if case["scored"] else None


def _said(result: CaseResult) -> int:
    """Stands for the case's outputs, in any order and however often each came."""
    return hash(frozenset(repr(trial.output) for trial in result.trials))

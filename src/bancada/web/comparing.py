"""Two runs side by side. The verdict and the first cases are one answer, and every case is another, which is slower."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from bancada.records.trials import CaseResult
from bancada.reports.page_data import Data, brief_case, run_data
from bancada.reports.pairwise import pairwise_data
from bancada.store.runs import Store, StoredRun
from bancada.web.request import ApiRequest
from bancada.web.summaries import summary
from bancada.workflows.history import compare_runs, read_result
from bancada.workflows.pairwise import with_stored_pairwise

# The rows on one page of the table.
FIRST_CASES = 25


def side_by_side(store: Store, asked: ApiRequest) -> Data:
    """The comparison, and the first cases that broke or were fixed."""
    before, after = store.find(asked.before), store.find(asked.run)
    run_result = with_stored_pairwise(compare_runs(store, before, after), store.folder)
    comparison = run_result.report.comparison
    assert comparison is not None
    first = [*comparison.broken, *comparison.fixed][:FIRST_CASES]
    evals = {(side.run.eval, side.run.place) for side in (before, after)}
    offered = sorted((stored for each in evals for stored in store.runs(*each)), key=lambda stored: -stored.seq)
    later = summary(store, after)
    return {
        **run_data(run_result),
        **pairwise_data(run_result),
        "before": summary(store, before),
        "after": later,
        # Its own verdict may rest on re-runs and an approved baseline, which this comparison does not have.
        "own": run_data(read_result(store, after)) if later["state"] in ("fail", "incomplete") else None,
        "runs": [summary(store, stored) for stored in offered],
        "first": list(_pairs(store, before, after, first)),
    }


def every_pair(store: Store, asked: ApiRequest) -> Data:
    """Every case of either run."""
    return {"pairs": list(_pairs(store, store.find(asked.before), store.find(asked.run)))}


def _pairs(store: Store, before: StoredRun, after: StoredRun, ids: Sequence[str] | None = None) -> Iterator[Data]:
    """`change` is what shows in the two results. The comparison says which cases broke, were edited and so on."""
    earlier = {result.case.id: (brief_case(result), _said(result)) for result in store.results(before, ids)}
    for result in store.results(after, ids):
        old, said = earlier.pop(result.case.id, (None, None))
        new = brief_case(result)
        yield {"change": _change(old, new, said == _said(result)), "before": old, "after": new}
    # The cases that a filtered run left out were not removed.
    if not after.run.filtered:
        yield from ({"change": "removed", "before": old, "after": None} for old, _ in earlier.values())


def _change(old: Data | None, new: Data, same_outputs: bool) -> str:
    if old is None:
        return "added"
    if "pending" in (old["state"], new["state"]):
        return "pending"
    if old["state"] != new["state"] or _rate(old) != _rate(new):
        return "moved"
    return "same" if same_outputs else "reworded"


def _rate(case: Data) -> float | None:
    return case["passed"] / case["scored"] if case["scored"] else None


def _said(result: CaseResult) -> int:
    """Stands for the case's outputs, in any order and however often each came."""
    return hash(frozenset(repr(trial.output) for trial in result.trials))

"""`show` and `compare`, on runs of the store or of JSON reports."""

from __future__ import annotations

from bancada.analysis.result import RunResult
from bancada.errors import InputError
from bancada.store.runs import Store
from bancada.workflows.history import compare_runs, read_result
from bancada.workflows.travelling import FoundRun, find_runs, of_eval


def open_result(found: FoundRun) -> RunResult:
    with Store(found.folder) as store:
        return read_result(store, found.stored)


def pairs_of(before: str, after: str) -> list[tuple[FoundRun, FoundRun]]:
    """A report may hold several evals. Those that both sides have are compared."""
    firsts, seconds = find_runs(before), find_runs(after)
    if len(firsts) == len(seconds) == 1:
        return [(firsts[0], seconds[0])]
    names = {found.stored.run.eval for found in firsts}
    pairs = [(of_eval(firsts, found.stored.run.eval), found) for found in seconds if found.stored.run.eval in names]
    if not pairs:
        raise InputError(f"{before} and {after} have no eval in common.")
    return pairs


def compare(before: FoundRun, after: FoundRun) -> RunResult:
    with Store(before.folder) as first, Store(after.folder) as second:
        result = compare_runs(second, before.stored, after.stored, first)
    result.report.warnings.extend([*before.warnings, *after.warnings])
    return result

"""`run`: try evals on their systems as they stand, or on several models side by side."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager

from msgspec import structs

from bancada.analysis.report import Notice, Report
from bancada.analysis.result import RunResult
from bancada.config.plan import Plan
from bancada.config.selection import check_columns
from bancada.messages import say
from bancada.store.runs import Store, StoredRun
from bancada.workflows.options import RunOptions
from bancada.workflows.prepared import PreparedRun, new_run, prepare_run, start_run
from bancada.workflows.resume import batch_to_resume, prepare_resume


def run_eval(plan: Plan, options: RunOptions | None = None) -> RunResult:
    [prepared] = prepare_runs([plan], options or RunOptions())
    return start_run(prepared)


def prepare_runs(plans: Sequence[Plan], options: RunOptions, *, resume: bool = False) -> list[PreparedRun]:
    """A run for each plan that has a selected case. All are checked before any starts."""
    check_columns("--by", options.by, plans)
    if options.selection:
        options.selection.check(plans)
        plans = [plan for plan in plans if options.selection.positions(plan)]
    resumed: list[StoredRun | None] = [None] * len(plans)
    if resume:
        resumed, options = batch_to_resume(plans, options, "run")
    prepared = []
    for plan, stored in zip(plans, resumed, strict=True):
        if stored:
            prepared.append(prepare_resume(plan, options, stored))
        elif options.selection.positions(plan):
            prepared.append(prepare_run(plan, options, new_run(plan, options, "run")))
    return prepared


def run_in_turn(
    runs: Sequence[PreparedRun], watching: Callable[[PreparedRun], AbstractContextManager[None]]
) -> Iterator[RunResult]:
    """Start each run inside `watching`. Where an eval comes again on another model, its first run is the baseline."""
    first_runs: dict[tuple[str, str], str] = {}
    for prepared in runs:
        run = prepared.run
        first = first_runs.setdefault((run.eval, run.place), run.id)
        if first != run.id:
            options = structs.replace(prepared.options, baseline=first)
            prepared = prepare_run(prepared.plan, options, run, prepared.resumed)
        before = _finished_report(prepared.resumed)
        with watching(prepared):
            result = start_run(prepared)
        if before and not before.unscored and before.usage.trials == result.report.usage.trials:
            said = say("running.nothing_ran", run=run.id, started=run.started)
            result.report.warnings.insert(0, Notice.of("nothing_ran", said))
        yield result


def _finished_report(stored: StoredRun | None) -> Report | None:
    if stored is None or not stored.finished:
        return None
    with Store() as store:
        report: Report = store.report(stored, Report)
    return None if any(reason.code == "unscored" for reason in report.reasons) else report

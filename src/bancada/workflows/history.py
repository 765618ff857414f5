"""Stored runs read back: as reports, as baselines, and beside each other."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from msgspec import Struct

from bancada.analysis.gate import GateInput, GateResult
from bancada.analysis.pairing import narrowed
from bancada.analysis.report import Notice, Report, Spending
from bancada.analysis.result import RunResult
from bancada.analysis.summary import summarise_run
from bancada.analysis.tally import Tally
from bancada.errors import InputError
from bancada.records.baselines import Baseline
from bancada.records.runs import Run
from bancada.records.trials import CaseResult
from bancada.store.runs import Store, StoredRun


class _Sent(Struct):
    observed: dict[str, str]
    usage: Spending


def result_of(folder: Path, stored: StoredRun, report: Report) -> RunResult:
    def results(ids: Iterable[str] | None) -> Iterator[CaseResult]:
        with Store(folder) as store:
            yield from store.results(stored, ids)

    return RunResult(report, stored.run, results)


def read_result(store: Store, stored: StoredRun) -> RunResult:
    """A run that has not finished is reported as far as it got, and is never a pass."""
    if stored.finished:
        return result_of(store.folder, stored, store.report(stored, Report))
    return result_of(store.folder, stored, _report_again(store, stored, None))


def compare_runs(store: Store, before: StoredRun, after: StoredRun) -> RunResult:
    """The report of `after` with `before` as its baseline. Nothing is called, so there are no new re-runs."""
    report = _report_again(store, after, as_baseline(store, before))
    if before.run.eval != after.run.eval and not (report.comparison and report.comparison.paired):
        raise InputError(
            f'Run {before.run.id} is of "{before.run.eval}" and run {after.run.id} of "{after.run.eval}", and they '
            "have no case in common. List one eval's runs with: bancada runs NAME"
        )
    return result_of(store.folder, after, report)


def as_baseline(store: Store, stored: StoredRun) -> Baseline:
    sent: _Sent | None = store.report(stored, _Sent) if stored.finished else None
    return Baseline(
        name=stored.run.id,
        approved=False,
        version=stored.run.version,
        graders=stored.run.graders,
        cases=store.counts(stored),
        observed=sent.observed if sent else {},
        cost=sent.usage.cost_per_trial if sent else None,
        seconds=sent.usage.median_seconds if sent else None,
    )


def last_good_run(runs: Sequence[StoredRun]) -> StoredRun | None:
    """Of one eval's runs, newest first, the one to compare with when no baseline is approved."""
    complete = [stored for stored in runs if stored.complete]
    # Were a regression ever the baseline, running again would be enough to pass.
    sound = [stored for stored in standing(complete) if not stored.suspect]
    return next(iter([stored for stored in sound if stored.verdict == "pass"] or sound or complete), None)


def standing(runs: Sequence[StoredRun]) -> list[StoredRun]:
    """Less those that only took a softer look at a version that had got worse: no re-runs, or another baseline."""
    doubts: dict[tuple[str, str], list[Run]] = {}
    for stored in runs:
        if stored.suspect:
            doubts.setdefault((stored.run.version.id, stored.run.case_set), []).append(stored.run)

    def softer(run: Run, doubt: Run) -> bool:
        fewer_reruns = run.confirm < doubt.confirm or run.fresh < doubt.fresh
        return run.graders == doubt.graders and (fewer_reruns or run.baseline not in (None, doubt.baseline))

    return [
        stored
        for stored in runs
        if stored.suspect
        or not any(softer(stored.run, doubt) for doubt in doubts.get((stored.run.version.id, stored.run.case_set), ()))
    ]


def prune(store: Store, keep: int, name: str | None = None) -> list[StoredRun]:
    """Delete all but each eval's newest runs. The run that the next is compared with stays, as do those under way."""
    if keep < 0:
        raise InputError("--prune takes the number of runs to keep of each eval: 0 or more.")
    by_eval: dict[tuple[str, str], list[StoredRun]] = {}
    for stored in store.runs(name):
        by_eval.setdefault((stored.run.eval, stored.run.place), []).append(stored)
    old = []
    for runs in by_eval.values():
        needed = last_good_run(runs)
        old += [stored for stored in runs[keep:] if stored is not needed and not store.is_live(stored)]
    store.delete(old)
    return old


def _report_again(store: Store, stored: StoredRun, baseline: Baseline | None) -> Report:
    keys = store.keys(stored)
    tally = Tally(len(keys))
    for trial in store.trials(stored):
        tally.add(trial)
        if trial.calls or trial.judge_calls:
            tally.calls.add(trial)
    own: Report | None = store.report(stored, Report) if stored.finished else None
    if own is None:
        state = "is still going" if store.is_live(stored) else "was interrupted. Finish it with --resume"
        stopped: Notice | None = Notice("unscored", f"This run {state}.")
    else:
        stopped = next((reason for reason in own.reasons if reason.code == "budget"), None)
    if baseline and stored.run.filtered:
        baseline = narrowed(baseline, keys)
    evidence = GateInput(
        run=stored.run,
        cases=keys,
        tally=tally,
        baseline=baseline,
        stopped=stopped,
        judges=own.judges if own else [],
        confirm=False,
    )
    report = summarise_run(GateResult(evidence), store.text, seconds=own.seconds if own else None)
    report.warnings[:0] = [warning for warning in own.warnings if warning.code == "format_break"] if own else []
    return report

"""Stored runs read back: as reports, as baselines, and beside each other."""

from __future__ import annotations

import functools
from collections.abc import Iterable, Iterator
from pathlib import Path

from msgspec import Struct, structs

from bancada.analysis.contract import Terms, as_notice, weakenings
from bancada.analysis.gate import GateInput, GateResult
from bancada.analysis.matching import matched
from bancada.analysis.paired_measures import baseline_counts
from bancada.analysis.pairing import narrowed
from bancada.analysis.report import Notice, Report, Spending
from bancada.analysis.result import RunResult
from bancada.analysis.summary import summarise_run
from bancada.analysis.tally import Tally
from bancada.errors import InputError
from bancada.messages import say
from bancada.records.baselines import Baseline
from bancada.records.trials import CaseResult
from bancada.store.runs import Store, StoredRun


class _Sent(Struct):
    observed: dict[str, str]
    usage: Spending


def result_of(folder: Path, stored: StoredRun, report: Report, earlier: tuple[Path, StoredRun] | None) -> RunResult:
    """`earlier` is the run behind its baseline, with the folder of that run's store."""
    result = RunResult(report, stored.run, functools.partial(_results, folder, stored))
    if earlier is None:
        return result
    return structs.replace(result, earlier_run=earlier[1].run.id, earlier=functools.partial(_results, *earlier))


def _results(folder: Path, stored: StoredRun, ids: Iterable[str] | None) -> Iterator[CaseResult]:
    with Store(folder) as store:
        yield from store.results(stored, ids)


def finished_result(store: Store, stored: StoredRun, report: Report) -> RunResult:
    try:
        earlier = (store.folder, store.find(stored.run.compared_with or ""))
    except InputError:
        # It was pruned, or made on another machine.
        earlier = None
    return result_of(store.folder, stored, report, earlier)


def read_result(store: Store, stored: StoredRun) -> RunResult:
    """A run that has not finished is reported as far as it got, and is never a pass."""
    report = store.report(stored, Report) if stored.finished else _report_again(store, stored, None)
    return finished_result(store, stored, report)


def compare_runs(store: Store, before: StoredRun, after: StoredRun, before_in: Store | None = None) -> RunResult:
    """The report of `after` with `before` as its baseline. Nothing is called, so there are no new re-runs.

    `before_in` is the store that holds `before`, if that is another.
    """
    before_in = before_in or store
    report = _report_again(store, after, as_baseline(before_in, before))
    if before.run.eval != after.run.eval and not (report.comparison and report.comparison.paired):
        raise InputError(
            f'Run {before.run.id} is of "{before.run.eval}" and run {after.run.id} of "{after.run.eval}", and they '
            "have no case in common. List one eval's runs with: bancada runs NAME"
        )
    return result_of(store.folder, after, report, (before_in.folder, before))


def as_baseline(store: Store, stored: StoredRun) -> Baseline:
    run, keys = stored.run, store.keys(stored)
    tally = Tally(len(keys))
    for trial in store.trials(stored):
        if trial.phase == "first":
            tally.add(trial)
    cases = baseline_counts(keys, tally)
    terms = Terms.of_run(run, keys)
    for position, key in enumerate(keys):
        if key.critical or run.gate.floor_for(key.category):
            cases[key.id] = terms.guarded(position, cases[key.id])
    sent: _Sent | None = store.report(stored, _Sent) if stored.finished else None
    return Baseline(
        name=run.id,
        approved=False,
        version=run.version,
        graders=run.graders,
        cases=cases,
        observed=sent.observed if sent else {},
        cost=sent.usage.cost_per_trial if sent else None,
        seconds=sent.usage.median_seconds if sent else None,
        gate=run.gate,
        benchmark=run.benchmark,
        run=run.id,
    )


def _report_again(store: Store, stored: StoredRun, baseline: Baseline | None) -> Report:
    run, keys = stored.run, store.keys(stored)
    tally = Tally(len(keys))
    for trial in store.trials(stored):
        tally.add(trial)
        if trial.calls or trial.judge_calls or trial.aside_calls:
            tally.calls.add(trial)
    own: Report | None = store.report(stored, Report) if stored.finished else None
    if own is None:
        said = say("baseline.still_going" if store.is_live(stored) else "baseline.interrupted")
        stopped: Notice | None = Notice.of("unscored", said)
    else:
        stopped = next((reason for reason in own.reasons if reason.code == "budget"), None)
    warnings = []
    if baseline:
        baseline = matched(baseline, keys, run.graders)
        if run.filtered:
            baseline = narrowed(baseline, keys)
        elif weaker := weakenings(baseline, Terms.of_run(run, keys)):
            warnings.append(as_notice(weaker, "contract.since_run", baseline=baseline.name))
    gate_input = GateInput(
        run=run,
        cases=keys,
        tally=tally,
        baseline=baseline,
        stopped=stopped,
        judges=own.judges if own else [],
        confirm=False,
        warnings=warnings,
    )
    cases = (result.case for result in store.results(stored))
    report = summarise_run(GateResult(gate_input), store.text, seconds=own.seconds if own else None, cases=cases)
    report.warnings[:0] = [warning for warning in own.warnings if warning.code == "format_break"] if own else []
    return report

"""Recording the baseline from fresh trials of every case. It cannot be used to hide a regression."""

from __future__ import annotations

import datetime
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from msgspec import structs

from bancada.analysis.calls import as_hash
from bancada.analysis.floors import under
from bancada.analysis.pairing import earlier
from bancada.analysis.report import Notice, Report
from bancada.analysis.result import RunResult
from bancada.config.plan import Plan
from bancada.errors import InputError
from bancada.records.baselines import Acceptance, Baseline
from bancada.records.cases import Case
from bancada.store.baseline import write_baseline
from bancada.store.runs import Store, StoredRun
from bancada.values import to_jsonable
from bancada.workflows.baselines import approved_baseline
from bancada.workflows.history import as_baseline
from bancada.workflows.options import RunOptions
from bancada.workflows.prepared import PreparedRun, new_run, prepare_run, start_run
from bancada.workflows.resume import batch_to_resume, differences, prepare_resume

APPROVAL_TRIALS = 5
# A shorter text, such as "user" or "pt-BR", is in a prompt by chance.
SHORTEST_CASE_TEXT = 8


class Refusal(NamedTuple):
    exit_code: int
    message: str


class Approval(NamedTuple):
    result: RunResult
    # What needed `--accept`, whether or not it was given.
    problems: list[Notice]
    refusal: Refusal | None


def prepare_approvals(
    plans: Sequence[Plan], options: RunOptions, *, accept: str | None = None, resume: bool = False
) -> list[PreparedRun]:
    resumed: list[StoredRun | None] = [None] * len(plans)
    if resume:
        resumed, options = batch_to_resume(plans, options, "approve")
    return [prepare_approval(plan, options, old, accept=accept) for plan, old in zip(plans, resumed, strict=True)]


def prepare_approval(
    plan: Plan, options: RunOptions | None = None, resumed: StoredRun | None = None, *, accept: str | None = None
) -> PreparedRun:
    if accept is not None and not accept.strip():
        raise InputError('--accept takes the reason, which reports will show: --accept "the new policy is right".')
    options = options or RunOptions()
    if resumed:
        return prepare_resume(plan, options, resumed)
    options = structs.replace(options, repeats=options.repeats or APPROVAL_TRIALS)
    prepared = prepare_run(plan, options, new_run(plan, options, "approve"))
    run = prepared.run
    if run.fresh and not run.confirm and run.repeats < APPROVAL_TRIALS:
        raise InputError(
            f"{run.eval}: with no re-runs, fewer than {APPROVAL_TRIALS} trials of each case could miss a "
            "regression and approve it. Leave out --repeats."
        )
    # The trials that showed the regression are the ones to accept: new ones could happen to hide it.
    refused = _refused_before(prepared) if accept else None
    return prepare_resume(plan, options, refused) if refused else prepared


def _refused_before(prepared: PreparedRun) -> StoredRun | None:
    run = prepared.run
    with Store() as store:
        last = next((stored for stored in store.runs(run.eval, run.place) if stored.run.kind == "approve"), None)
        if last is None or not last.complete or differences(last.run, run):
            return None
        report: Report = store.report(last, Report)
    return last if _needing_acceptance(prepared, report) else None


def _needing_acceptance(prepared: PreparedRun, report: Report) -> list[Notice]:
    """What would lower the bar for later runs. Floors may be missed, since a baseline records how things are."""
    plan, old = prepared.plan, prepared.chosen.baseline
    # Once it is recorded as failing, a critical case that used to pass would block nothing.
    guarded = {
        key.id
        for key in plan.keys
        if key.critical and old and old.approved and (was := earlier(old, key))
        if not under(was.passed / was.trials, plan.gate.critical)
    }
    return [
        reason
        for reason in report.reasons
        if reason.code in ("regression", "crashes")
        or (reason.code == "critical_case" and guarded.intersection(reason.cases or ()))
    ]


def approve(prepared: PreparedRun, accept: str | None = None) -> Approval:
    """Make the trials, and write the baseline unless they are incomplete or need an acceptance that was not given."""
    plan, result = prepared.plan, start_run(prepared)
    report = result.report
    if not report.complete:
        why = " ".join(reason.message for reason in report.reasons if reason.code in ("unscored", "budget"))
        message = f"Not approved: the run is incomplete. {why} Finish it: bancada approve --resume"
        return Approval(result, [], Refusal(3, message))
    problems = _needing_acceptance(prepared, report)
    if problems and not accept:
        how = 'If that is intended: bancada approve --accept "REASON", which reuses these trials.'
        said = " ".join(problem.message for problem in problems)
        return Approval(result, problems, Refusal(1, f"Not approved: {said} {how}"))
    with Store() as store:
        new = as_baseline(store, store.find(report.run))
    old = approved_baseline(plan)
    accepted = old.accepted if old else ()
    if problems and accept:
        accepted += (_acceptance(accept, prepared.chosen.baseline, new),)
    new = structs.replace(new, accepted=accepted, observed=_without_case_text(new.observed, plan.cases))
    write_baseline(plan.baseline_path, plan.eval.name, new)
    return Approval(result, problems, None)


def _acceptance(reason: str, baseline: Baseline | None, new: Baseline) -> Acceptance:
    before = baseline.cases if baseline else {}
    lowered = [
        name
        for name, case in sorted(new.cases.items())
        if (old := before.get(name)) and old.hash == case.hash and case.passed * old.trials < old.passed * case.trials
    ]
    return Acceptance(to_jsonable(reason).strip(), datetime.date.today().isoformat(), new.version.id, tuple(lowered))


def _without_case_text(observed: Mapping[str, str], cases: Sequence[Case]) -> dict[str, str]:
    """A prompt that every case sent may still hold their words, as when they are all about one customer."""
    shared = set(_texts_in(to_jsonable(cases[0].input))) if observed else set()
    for case in cases:
        if not shared:
            break
        shared.intersection_update(_texts_in(to_jsonable(case.input)))
    return {
        name: as_hash(text) if name != "model" and any(words in text for words in shared) else text
        for name, text in observed.items()
    }


def _texts_in(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts_in(item)
    elif isinstance(value, str) and len(value.strip()) >= SHORTEST_CASE_TEXT:
        yield value.strip()

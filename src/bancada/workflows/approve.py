"""Recording the baseline from fresh trials. It cannot be used to hide a regression, or an edit that checks less."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from msgspec import Struct, structs

from bancada.analysis.evidence import NOT_COMPLETE
from bancada.analysis.report import Notice, Report
from bancada.analysis.result import RunResult
from bancada.config.plan import Plan
from bancada.errors import InputError
from bancada.files import check_writable
from bancada.messages import Message, say
from bancada.records.baselines import Baseline
from bancada.store.baseline import write_baseline
from bancada.store.runs import Store, StoredRun
from bancada.workflows.acceptance import acceptance, gone_silent, needing_acceptance
from bancada.workflows.approval_record import with_unchanged, without_personal_ids
from bancada.workflows.baselines import Chosen, approved_sides, choose_baseline
from bancada.workflows.changed import Changed, stored_outputs, what_changed
from bancada.workflows.history import as_baseline
from bancada.workflows.options import RunOptions
from bancada.workflows.prepared import PreparedRun, new_run, prepare_run, start_run
from bancada.workflows.resume import batch_to_resume, differences, prepare_resume

APPROVAL_TRIALS = 5


class PreparedApproval(Struct, frozen=True):
    plan: Plan
    chosen: Chosen
    # The eval's own file: none, one, or both sides of a merge.
    sides: list[Baseline]
    # None where no case needs a trial.
    run: PreparedRun | None
    # Under `--changed`, unless every case has to be run.
    changed: Changed | None
    accept: str | None


class Refusal(NamedTuple):
    exit_code: int
    message: Message


class Approval(NamedTuple):
    result: RunResult | None
    # What needed `--accept`, whether or not it was given.
    problems: list[Notice]
    refusal: Refusal | None


def prepare_approvals(
    plans: Sequence[Plan],
    options: RunOptions,
    *,
    accept: str | None = None,
    resume: bool = False,
    changed: bool = False,
) -> list[PreparedApproval]:
    resumed: list[StoredRun | None] = [None] * len(plans)
    if resume:
        resumed, batched = batch_to_resume(plans, options, "approve")
        options = structs.replace(options, batch=batched.batch)
        changed = changed or any(stored and stored.run.filtered for stored in resumed)
    return [
        prepare_approval(plan, options, stored, accept=accept, changed=changed)
        for plan, stored in zip(plans, resumed, strict=True)
    ]


def prepare_approval(
    plan: Plan,
    options: RunOptions | None = None,
    resumed: StoredRun | None = None,
    *,
    accept: str | None = None,
    changed: bool = False,
) -> PreparedApproval:
    options = _checked(plan, options or RunOptions(), resumed, accept)
    check_writable(plan.baseline_path)
    sides = approved_sides(plan)
    changes = what_changed(plan, sides) if changed else None
    if changes and not changes.positions:
        with Store() as store:
            chosen = choose_baseline(plan, store, options.baseline, approving=True)
        return PreparedApproval(plan, chosen, sides, None, changes, accept)
    if changes:
        # The system is the approved one, so re-runs could find nothing.
        options = structs.replace(options, selection=changes.selection(plan), confirm=False)
    prepared = None if resumed else prepare_run(plan, options, new_run(plan, options, "approve"))
    if prepared and accept:
        # The trials that showed the regression are the ones to accept: new ones could happen to hide it.
        resumed = _refused_before(prepared)
    if resumed:
        prepared = prepare_resume(plan, options, resumed)
    elif prepared and changes:
        prepared = structs.replace(prepared, head_start=stored_outputs(prepared, changes))
    assert prepared is not None
    prepared = structs.replace(prepared, accepting=accept is not None)
    return PreparedApproval(plan, prepared.chosen, sides, prepared, changes, accept)


def _checked(plan: Plan, options: RunOptions, resumed: StoredRun | None, accept: str | None) -> RunOptions:
    if accept is not None and not accept.strip():
        raise InputError('--accept takes the reason, which reports will show: --accept "the new policy is right".')
    if options.baseline is not None and not options.baseline.startswith("git:"):
        raise InputError("An approval is held to the approved file, or to another branch's: --baseline git:REF.")
    usual = resumed.run.repeats if resumed else max(APPROVAL_TRIALS, plan.eval.repeats)
    repeats = options.repeats or usual
    if plan.system.fresh and repeats < APPROVAL_TRIALS:
        raise InputError(
            f"{plan.eval.name}: with fewer than {APPROVAL_TRIALS} trials of each case, a baseline cannot show that "
            "a case broke. Leave out --repeats and --resume."
        )
    return structs.replace(options, repeats=repeats)


def _refused_before(prepared: PreparedRun) -> StoredRun | None:
    run = prepared.run
    with Store() as store:
        last = next((stored for stored in store.runs(run.eval, run.place) if stored.run.kind == "approve"), None)
        if last is None or not last.finished or differences(last.run, run) or last.run.baseline != run.baseline:
            return None
        report: Report = store.report(last, Report)
        counts = as_baseline(store, last)
        silent = [] if run.filtered else gone_silent(prepared.plan, store, counts)
    if any(reason.code in NOT_COMPLETE for reason in report.reasons):
        return None
    return last if silent or needing_acceptance(prepared.plan, prepared.chosen, report, counts) else None


def approve(job: PreparedApproval) -> Approval:
    """Make the trials, and write the baseline unless they are incomplete or need an acceptance that was not given."""
    plan, result, counts = job.plan, None, None
    problems: list[Notice] = []
    if job.run:
        result = start_run(job.run)
        if why := [each.said or each.message for each in result.report.reasons if each.code in NOT_COMPLETE]:
            return Approval(result, [], Refusal(3, say("approve.incomplete", why=why)))
        with Store() as store:
            counts = as_baseline(store, store.find(result.run.id))
            if not result.run.filtered:
                problems += gone_silent(plan, store, counts)
    problems += needing_acceptance(plan, job.chosen, result.report if result else None, counts)
    if problems and not job.accept:
        said = [problem.said or problem.message for problem in problems]
        code = "approve.needs_reason" if result else "approve.needs_reason_no_trials"
        return Approval(result, problems, Refusal(1, say(code, problems=said)))
    new = with_unchanged(plan, counts, job.changed)
    accepted = [each for side in job.sides for each in side.accepted]
    if problems and job.accept:
        accepted.append(acceptance(job.accept, job.chosen, new, problems))
    new = without_personal_ids(plan, structs.replace(new, accepted=tuple(dict.fromkeys(accepted))))
    write_baseline(plan.baseline_path, plan.eval.name, new, header_like=plan.baseline_path if job.changed else None)
    if result:
        with Store(create=True) as store:
            store.mark_approved(result.run.id, job.accept if problems else None)
    return Approval(result, problems, None)

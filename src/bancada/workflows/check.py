"""Whether the eval, as it stands, has a pass. It makes no call."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from msgspec import Struct

from bancada.analysis.baseline_proof import unmet_by_baseline
from bancada.analysis.branches import approved_elsewhere
from bancada.analysis.contract import as_notice, weakenings
from bancada.analysis.diffs import diff_versions
from bancada.analysis.pairing import earlier
from bancada.analysis.report import FORMAT, Change, Notice
from bancada.analysis.wording import some_of
from bancada.config.plan import Plan
from bancada.files import display_path
from bancada.messages import Message, say
from bancada.records.baselines import Baseline
from bancada.records.gate import Verdict
from bancada.reports.text import one_line
from bancada.store.runs import Store
from bancada.workflows.baselines import approved_baseline
from bancada.workflows.calibrations import calibrations_of
from bancada.workflows.commands import command_for, to_accept
from bancada.workflows.options import RunOptions
from bancada.workflows.prepared import new_run
from bancada.workflows.proof import Attempt, latest_attempt, of_this_version, regression_since
from bancada.workflows.standing import last_good_run


class Check(Struct, kw_only=True):
    format: int = FORMAT
    eval: str
    version: str
    verdict: Verdict
    reasons: list[Notice]
    warnings: list[Notice]
    # What shows that it passed or, with `evaluated`, that it was run; and the same for other languages.
    proof: str | None
    said: Message | None
    covers: list[str]
    version_diff: str
    changes: list[Change]
    # A benchmark never sets the exit code.
    benchmark: bool
    # False where the pass had no floor and no baseline to meet.
    gated: bool


class _Finding(Struct):
    """It has a proof, or says what is lacking."""

    proof: Message | None = None
    lack: Message | None = None
    gated: bool = True


def check(plan: Plan, reported: Sequence[Attempt] = (), *, evaluated: bool = False) -> Check:
    """With `evaluated`, it asks only whether this version was ever run or approved."""
    version, approved = plan.version, approved_baseline(plan)
    with Store() as store:
        found = (_ever_run if evaluated else _passed)(plan, store, reported, approved)
        last = approved or getattr(last_good_run(store.runs(plan.eval.name, plan.place)), "run", None)
        before = last.version if last and not found.proof else version
        diff = diff_versions(before, version, {}, lambda h: plan.texts.get(h) or store.text(h))
    failures: list[Notice] = []
    lacking: list[Notice] = []
    warnings: list[Notice] = []
    if found.lack and not version.opaque:
        failures.append(Notice.of("not_evaluated", found.lack))
    # A question that was only tried must not keep anyone from committing.
    (warnings if evaluated else failures).extend(_inbox(plan))
    weaker = weakenings(approved, plan.terms) if approved else []
    if weaker:
        notice = as_notice(weaker, "contract.unapproved", command=to_accept(plan))
        (warnings if evaluated else lacking).append(notice)
    if version.opaque:
        lacking.append(Notice.of("opaque_system", say("check.opaque")))
    verdict: Verdict = "pass"
    if failures or lacking:
        verdict = "fail" if failures else "incomplete"
    proof = None if version.opaque else found.proof
    return Check(
        eval=plan.eval.name,
        version=version.id,
        verdict=verdict,
        reasons=[*failures, *lacking],
        warnings=warnings,
        proof=str(proof) if proof else None,
        said=proof,
        gated=found.gated,
        covers=[*version.parts, *version.files],
        version_diff=diff.unified,
        changes=diff.changes,
        benchmark=plan.eval.benchmark and all(each.key != "benchmark" for each in weaker),
    )


def _ever_run(plan: Plan, store: Store, reported: Sequence[Attempt], approved: Baseline | None) -> _Finding:
    name, version = plan.eval.name, plan.version.id
    runs = [each.run for each in reported if (each.eval, each.version, each.complete) == (name, version, True)]
    runs += [stored.run.id for stored in of_this_version(plan, store.runs(name, plan.place))]
    if runs:
        return _Finding(proof=say("check.run", run=runs[0]))
    if approved and approved.version.id == version:
        return _Finding(proof=say("check.baseline"))
    return _Finding(lack=say("check.never_run", version=version[:6], command=command_for(plan, "run")))


def _passed(plan: Plan, store: Store, reported: Sequence[Attempt], approved: Baseline | None) -> _Finding:
    version, command = plan.version.id, command_for(plan, "run")
    if latest := latest_attempt(plan, store, reported, approved):
        where = say("check.reported_run" if latest in reported else "check.run", run=latest.run)
        if latest.verdict == "pass":
            return _Finding(proof=where, gated=latest.gated)
        reasons = list(dict.fromkeys(reason.code for reason in latest.reasons))
        return _Finding(lack=say("check.did_not_pass", where=where, reasons=reasons, command=command))
    if approved and approved.version.id == version:
        if run := regression_since(plan, store, approved):
            where = say("check.run", run=run)
            return _Finding(lack=say("check.did_not_pass", where=where, reasons=["regression"], command=command))
        if shortfall := next(_shortfalls(plan, approved), None):
            then = "" if command in str(shortfall) else say("check.then", command=command)
            return _Finding(lack=say("check.approval_falls_short", why=shortfall, then=then))
        return _Finding(proof=say("check.baseline"))
    found = _ever_run(plan, store, reported, None)
    return _Finding(lack=say("check.other_terms", where=found.proof, command=command)) if found.proof else found


def _shortfalls(plan: Plan, approved: Baseline) -> Iterator[Message | str]:
    """Why the approval alone does not show a pass."""
    known = {grader.digest for grader in approved.graders}
    if new := [grader.text for grader in plan.graders if grader.digest not in known and not grader.of_cases]:
        yield say("check.new_graders", graders=new)
    if plan.gate.calibrated_judge and (own := _users_graders(plan)):
        yield say("check.may_call_a_judge", graders=own)
    if elsewhere := sorted(approved_elsewhere(approved) & {key.id for key in plan.keys}):
        yield say("check.merged_cases", n=len(elsewhere), cases=some_of(elsewhere))
    for position, key in enumerate(plan.keys):
        old = earlier(approved, key)
        if old and not {*old.guards, *known}.issuperset(plan.terms.guards(position)):
            yield say("check.new_case", case=key.id)
            return
    unmet = unmet_by_baseline(new_run(plan, RunOptions(), "run"), plan.keys, approved, calibrations_of(plan))
    yield from (notice.said or notice.message for notice in unmet)


def _users_graders(plan: Plan) -> list[str]:
    """Those that may run the user's code. A baseline does not record the judges that such code calls."""
    judges = {info.name for info in plan.graders if info.judge}
    graders = plan.suite.graders.items()
    return [name for name, grader in graders if (grader.blocking or grader.is_async) and name not in judges]


def _inbox(plan: Plan) -> Iterator[Notice]:
    from bancada.curation.inbox import waiting

    inbox = plan.beside("inbox.jsonl")
    if questions := waiting(inbox, plan.cases):
        first = one_line(questions[0].input, 60)
        yield Notice.of("inbox", say("check.inbox", n=len(questions), file=display_path(inbox), first=first))

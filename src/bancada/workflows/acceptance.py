"""What an approval needs `--accept REASON` for, and the record of what that reason excuses."""

from __future__ import annotations

import datetime
from collections.abc import Iterator, Sequence

from bancada.analysis.branches import lowered_key
from bancada.analysis.contract import as_notice
from bancada.analysis.floors import under
from bancada.analysis.pairing import earlier
from bancada.analysis.report import Notice, Report
from bancada.analysis.wording import some_of
from bancada.config.plan import Plan
from bancada.messages import say
from bancada.records.baselines import Acceptance, Baseline, BaselineCase
from bancada.records.cases import CaseKey
from bancada.store.runs import Store
from bancada.values import to_jsonable
from bancada.workflows.baselines import Chosen
from bancada.workflows.commands import command_for

Counts = tuple[int, int]


def needing_acceptance(plan: Plan, chosen: Chosen, report: Report | None, counts: Baseline | None) -> list[Notice]:
    """What would lower the bar for later runs. Floors may be missed, since a baseline records how things are."""
    problems = [as_notice(chosen.unapproved, "contract.weaker")] if chosen.unapproved else []
    old = chosen.baseline
    if report is None or counts is None:
        return problems
    # Once it is recorded as failing, a critical case that used to pass would block nothing.
    guarded = {
        key.id
        for key in plan.keys
        if key.critical and old and old.approved and (was := earlier(old, key))
        if not under(was.passed / was.trials, plan.gate.critical)
    }
    for reason in report.reasons:
        lost_critical = reason.code == "critical_case" and guarded.intersection(reason.cases or ())
        if reason.code in ("regression", "suspect", "crashes") or lost_critical:
            problems.append(reason)
    if old and plan.gate.regressions:
        named = {name for each in problems if each.code in ("regression", "suspect") for name in each.cases or ()}
        if broken := [name for name, before, now in _paired(old, counts) if name not in named and _broke(before, now)]:
            said = say("approve.broke", n=len(broken), cases=some_of(broken))
            problems.append(Notice.of("regression", said, cases=broken))
        if _cost_rose(plan.gate.cost_rise, old, counts):
            problems += [reason for reason in report.reasons if reason.code == "cost"]
    return problems


def gone_silent(plan: Plan, store: Store, counts: Baseline) -> list[Notice]:
    """An approval with no model call, of a version that has just made some: an earlier attempt warmed its cache.

    Such a baseline could never notice that the cache answers. It needs no reason once a run has said that the calls
    are gone, since approving is how that is settled.
    """
    if "model" in counts.observed or not plan.system.observed:
        return []
    for stored in store.runs(plan.eval.name, plan.place):
        run = stored.run
        if run.approved:
            break
        if not stored.finished or run.version.id != counts.version.id:
            continue
        report: Report = store.report(stored, Report)
        if "model" in report.observed:
            said = say("approve.gone_silent", run=run.id, command=command_for(plan, "approve"))
            return [Notice.of("no_model_calls", said)]
        if run.kind == "run" and any(reason.code == "no_model_calls" for reason in report.reasons):
            break
    return []


def _cost_rose(limit: float | None, old: Baseline, new: Baseline) -> bool:
    return limit is not None and old.cost is not None and (new.cost or 0) > old.cost * (1 + limit)


def _paired(old: Baseline, new: Baseline) -> Iterator[tuple[str, BaselineCase, BaselineCase]]:
    for name, now in new.cases.items():
        if before := earlier(old, CaseKey(name, now.hash)):
            yield name, before, now


def _measures(before: BaselineCase, now: BaselineCase) -> Iterator[tuple[Counts, Counts]]:
    yield (before.passed, before.trials), (now.passed, now.trials)
    yield from ((counts, now.measures[name]) for name, counts in before.measures.items() if name in now.measures)


def _broke(before: BaselineCase, now: BaselineCase) -> bool:
    """A measure that always passed fails every trial. That may fall short of proof, and is not recorded unseen."""
    return any(0 < was[0] == was[1] and is_now[0] == 0 < is_now[1] for was, is_now in _measures(before, now))


def _fell(before: BaselineCase, now: BaselineCase) -> bool:
    return any(is_now[0] * was[1] < was[0] * is_now[1] for was, is_now in _measures(before, now))


def acceptance(reason: str, chosen: Chosen, new: Baseline, problems: Sequence[Notice]) -> Acceptance:
    """It lists what it excuses, so that under `--baseline git:REF` it excuses nothing else."""
    covers = [each.key for each in chosen.unapproved]
    cases = [each.case for each in chosen.unapproved if each.how]
    if chosen.baseline and any(problem.code != "unapproved_change" for problem in problems):
        lowered = {name: now for name, before, now in _paired(chosen.baseline, new) if _fell(before, now)}
        covers += map(lowered_key, lowered.values())
        cases += lowered
    if any(problem.code == "cost" for problem in problems):
        covers.append("cost")
    today = datetime.date.today().isoformat()
    names, keys = tuple(sorted(set(cases))), tuple(sorted(set(covers)))
    return Acceptance(to_jsonable(reason).strip(), today, new.version.id, names, keys)

"""What shows how an eval stands: its latest run under today's terms, here or in a report, or else its approval."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from msgspec import Struct

from bancada.analysis.contract import Terms
from bancada.config.plan import Plan
from bancada.records.baselines import Baseline
from bancada.records.gate import Verdict
from bancada.records.runs import Run
from bancada.store.runs import Store, StoredRun
from bancada.values import to_jsonable
from bancada.workflows.report_files import read_reports
from bancada.workflows.standing import standing

# What a run lacks only until somebody accepts the edit.
_SETTLED_BY_APPROVAL = {"unapproved_change", "stale_baseline", "no_model_calls"}


class _Reason(Struct):
    code: str
    cases: list[str] | None = None


class _Moved(Struct):
    reruns: tuple[int, int] | None


class _Comparison(Struct):
    baseline: str
    broken: list[str]
    moved: dict[str, _Moved]


class _Floor(Struct):
    floor: float | None = None


class _Grade(Struct):
    grader: str


class _Trial(Struct):
    grades: list[_Grade]


class _Case(Struct):
    id: str
    critical: bool
    expected: Any
    trials: list[_Trial]


class Attempt(Struct, kw_only=True):
    """What `check` reads of a run's report."""

    eval: str
    run: str
    version: str
    verdict: Verdict
    complete: bool
    kind: str
    started: str
    reasons: list[_Reason]
    comparison: _Comparison | None
    overall: _Floor
    categories: dict[str, _Floor]
    gated: bool = True
    settings: Run | None = None
    # Only a report file has these.
    cases: list[_Case] | None = None


def read_attempts(paths: Sequence[Path]) -> list[Attempt]:
    return [attempt for path in paths for attempt in read_reports(path, Attempt)]


def of_this_version(plan: Plan, runs: Sequence[StoredRun]) -> list[StoredRun]:
    return [
        stored
        for stored in runs
        if stored.complete and stored.run.version.id == plan.version.id
        # A run of --cases and --system may have this eval's name, and never has its gate.
        if stored.run.eval_file or not plan.eval.origin.file
    ]


def latest_attempt(plan: Plan, store: Store, reported: Sequence[Attempt], approved: Baseline | None) -> Attempt | None:
    """The latest complete run of the eval as it stands, unless an approval has since settled what that lacked."""
    terms = plan.terms.hash(plan.version.id)
    attempts = [each for each in reported if _is_of(each, plan, terms) and _counts(each, plan, approved)]
    # Grading old outputs again must not outweigh what the system last did.
    stored = sorted(_stored_attempts(plan, store, terms, approved), key=lambda each: each.kind == "regrade")
    attempts += stored[:1]
    latest = max(
        attempts, key=lambda each: (each.kind != "regrade", each.started, each.verdict != "pass"), default=None
    )
    if latest is None or latest.verdict == "pass" or approved is None:
        return latest
    accepted = latest.run == approved.run
    return None if accepted or {reason.code for reason in latest.reasons} <= _SETTLED_BY_APPROVAL else latest


def regression_since(plan: Plan, store: Store, approved: Baseline) -> str | None:
    """The approved version's latest run, if cases that are still there broke in it, whatever its gate was."""
    runs = of_this_version(plan, standing(store.runs(plan.eval.name, plan.place)))
    latest = next((stored for stored in runs if stored.run.kind != "regrade"), None)
    if latest is None or latest.run.approved or latest.run.compared_with != approved.run:
        return None
    # What failed on a grader that the approval lacks says nothing against the approval.
    if not {grader.digest for grader in latest.run.graders} <= {grader.digest for grader in approved.graders}:
        return None
    attempt: Attempt = store.report(latest, Attempt)
    broken = {name for reason in attempt.reasons if reason.code == "regression" for name in reason.cases or ()}
    hashes = {key.hash for key in store.keys(latest) if key.id in broken}
    return latest.run.id if any(key.hash in hashes for key in plan.keys) else None


def _stored_attempts(plan: Plan, store: Store, terms: str, approved: Baseline | None) -> Iterator[Attempt]:
    """Newest first, as far as the first that called the system."""
    for stored in of_this_version(plan, standing(store.runs(plan.eval.name, plan.place))):
        run = stored.run
        if (run.terms or Terms.of_run(run, store.keys(stored)).hash(run.version.id)) != terms:
            continue
        attempt: Attempt = store.report(stored, Attempt)
        attempt.settings = run
        if _counts(attempt, plan, approved):
            yield attempt
            if attempt.kind != "regrade":
                return


def _is_of(attempt: Attempt, plan: Plan, terms: str) -> bool:
    if (attempt.eval, attempt.version, attempt.complete) != (plan.eval.name, plan.version.id, True):
        return False
    if attempt.settings and attempt.settings.terms:
        return attempt.settings.terms == terms and bool(attempt.settings.eval_file or not plan.eval.origin.file)
    return _reads_like(attempt, plan)


def _reads_like(attempt: Attempt, plan: Plan) -> bool:
    """A report of the first release records no terms. It is held to the cases, graders and floors that it shows."""
    cases = {case.id: case for case in attempt.cases or ()}
    graders = {grade.grader for case in cases.values() for trial in case.trials for grade in trial.grades}
    floors = {name: rate.floor for name, rate in attempt.categories.items()}
    return (
        cases.keys() == {case.id for case in plan.cases}
        and all(cases[case.id].critical == case.critical for case in plan.cases)
        and all(cases[case.id].expected == to_jsonable(case.expected) for case in plan.cases)
        and graders == {grader.name for grader in plan.suite.info}
        and attempt.overall.floor == plan.gate.overall
        and floors == {name: plan.gate.floor_for(name) for name in floors}
    )


def _counts(attempt: Attempt, plan: Plan, approved: Baseline | None) -> bool:
    """A pass counts only from as hard a look as the eval usually takes."""
    comparison, run, spec = attempt.comparison, attempt.settings, plan.eval
    against = comparison.baseline if comparison else ""
    if approved and against != "approved" and not against.startswith("git:") and attempt.run != approved.run:
        return False
    if attempt.verdict != "pass":
        return True
    if run is not None:
        return run.confirm >= spec.confirm and (run.repeats >= spec.repeats or not plan.system.fresh)
    not_rerun = comparison is not None and any(comparison.moved[name].reruns is None for name in comparison.broken)
    return not (not_rerun and spec.confirm and plan.system.fresh)

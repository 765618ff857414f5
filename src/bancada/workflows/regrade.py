"""Grading a stored run's outputs with today's graders and labels, without calling the system."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence

from msgspec import Struct, structs

from bancada.analysis.matching import ASKED
from bancada.analysis.result import RunResult
from bancada.config.plan import Plan
from bancada.config.selection import Selection
from bancada.engine.execution import first_look_trials
from bancada.errors import InputError
from bancada.graders.suite import GraderSuite
from bancada.messages import say
from bancada.records.cases import CaseKey
from bancada.records.runs import Run
from bancada.records.trials import SIMULATED_USER, Trial
from bancada.store.runs import Store
from bancada.workflows.history import read_result
from bancada.workflows.options import RunOptions
from bancada.workflows.prepared import PreparedRun, new_run, prepare_run, start_run
from bancada.workflows.travelling import FoundRun, find_runs, of_eval


class PreparedRegrade(Struct, frozen=True):
    """The result is a new run of the old version. The old run, `source`, stays as it was."""

    prepared: PreparedRun
    source: FoundRun
    # The old run lacked trials, which may have been re-runs that it still owed.
    cut_short: bool


def prepare_regrade(plan: Plan, options: RunOptions, run: str | None = None) -> PreparedRegrade:
    """`run` names the run whose outputs to grade, or a JSON report. The default is the eval's latest run."""
    source = _latest(plan) if run is None else _named(plan, run)
    with Store(source.folder) as store:
        reasons = read_result(store, source.stored).report.reasons
    old = source.stored.run
    options = structs.replace(options, selection=Selection.of_run(old))
    if not options.selection.positions(plan):
        raise InputError(f"None of the cases that run {old.id} was filtered to is still there. Run it again.")
    regraded = structs.replace(
        new_run(plan, options, "regrade"),
        version=old.version,
        repeats=old.repeats,
        confirm=old.confirm,
        fresh=False,
        observed=old.observed,
        model=old.model,
        regraded=old.id,
        by=old.by,
    )
    cut_short = any(reason.code in ("unscored", "budget") for reason in reasons)
    return PreparedRegrade(prepare_run(plan, options, regraded), source, cut_short)


def regrade(job: PreparedRegrade) -> RunResult:
    return start_run(job.prepared, _trials(job), owes_reruns=job.cut_short)


def _trials(job: PreparedRegrade) -> Iterator[Trial]:
    keys, source = job.prepared.keys, job.source.stored
    unchanged = unchanged_graders(source.run, job.prepared.plan.suite)
    made: set[tuple[int, int]] = set()
    with Store(job.source.folder) as store:
        old_keys = store.keys(source)
        same_user = _user_of(source.run) == _user_of(job.prepared.run)
        now = _positions_now(old_keys, keys) if same_user else {}
        for trial in store.trials(source):
            old = old_keys[trial.position]
            position = now.get(trial.position)
            if position is None:
                continue
            if trial.phase == "first":
                made.add((position, trial.number))
            # They see the expected value, so their grades go when that changes.
            standing = unchanged if old.hash == keys[position].hash else {}
            kept = tuple(structs.replace(g, grader=standing[g.grader]) for g in trial.grades if g.grader in standing)
            trial = structs.replace(trial, position=position, grades=kept, judge_calls=())
            if trial.truncated:
                trial = structs.replace(trial, status="unscored", error="Only the start of this output was stored.")
            yield trial
    error = "No stored output: the case is new, its input changed, or the run stopped early. Use bancada run."
    if not same_user:
        error = "No stored output: its conversation was held with another simulated user. Use bancada run."
    for position, key in enumerate(keys):
        for number in range(first_look_trials(source.run, key) if job.cut_short else 1):
            if (position, number) not in made:
                yield Trial(position, "first", number, "unscored", answered=False, error=error)


def unchanged_graders(old: Run, suite: GraderSuite) -> dict[str, str]:
    """Today's name by the old one, for the graders whose grades are kept: judges, and those that need the state."""
    names: dict[str, list[str]] = defaultdict(list)
    for grader in suite.info:
        if grader.judge or grader.name in suite.stateful:
            names[grader.digest].append(grader.name)
    return {
        grader.name: grader.name if grader.name in names[grader.digest] else names[grader.digest][0]
        for grader in old.graders
        if grader.digest in names
    }


def _user_of(run: Run) -> list[str]:
    return [part.digest for part in run.graders if part.name == SIMULATED_USER]


def _positions_now(old: Sequence[CaseKey], new: Sequence[CaseKey]) -> dict[int, int]:
    """Today's position by the old one, for the cases that ask the system the same. Namesakes pair first."""
    by_id = {(key.id, key.hash[:ASKED]): position for position, key in enumerate(new)}
    paired = {was: by_id[name] for was, key in enumerate(old) if (name := (key.id, key.hash[:ASKED])) in by_id}
    taken = set(paired.values())
    free: dict[str, list[int]] = defaultdict(list)
    for position in reversed(range(len(new))):
        if position not in taken:
            free[new[position].hash[:ASKED]].append(position)
    for was, key in enumerate(old):
        if was not in paired and (same := free.get(key.hash[:ASKED])):
            paired[was] = same.pop()
    return paired


def _named(plan: Plan, name: str) -> FoundRun:
    runs = find_runs(name)
    run = runs[0].stored.run
    if runs[0].file is None and run.eval != plan.eval.name:
        raise InputError(f'Run {run.id} is of "{run.eval}", not of "{plan.eval.name}". Name one eval file.')
    found = of_eval(runs, plan.eval.name)
    if found.masked:
        raise InputError(say("engine.regrade_masked", file=name))
    if found.file and not found.stored.run.terms:
        raise InputError(say("engine.regrade_old_report", file=name))
    return found


def _latest(plan: Plan) -> FoundRun:
    with Store() as store:
        for stored in store.runs(plan.eval.name, plan.place):
            if stored.finished and not stored.run.model:
                return FoundRun(store.folder, stored)
    raise InputError(f"{plan.eval.name} has no stored outputs to grade. Use bancada run first.")

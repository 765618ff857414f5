"""Grading a stored run's outputs with today's graders and labels, without calling the system."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from msgspec import Struct, structs

from bancada.analysis.result import RunResult
from bancada.config.plan import ASKED, Plan
from bancada.config.selection import Selection
from bancada.engine.execution import first_look_trials
from bancada.errors import InputError
from bancada.graders.suite import GraderSuite
from bancada.records.runs import Run
from bancada.records.trials import SIMULATED_USER, Trial
from bancada.store.runs import Store, StoredRun
from bancada.workflows.history import read_result
from bancada.workflows.options import RunOptions
from bancada.workflows.prepared import PreparedRun, new_run, prepare_run, start_run


class PreparedRegrade(Struct, frozen=True):
    """The result is a new run of the old version. The old run, `source`, stays as it was."""

    prepared: PreparedRun
    source: StoredRun
    # The old run lacked trials, which may have been re-runs that it still owed.
    cut_short: bool


def prepare_regrade(plan: Plan, options: RunOptions, run: str | None = None) -> PreparedRegrade:
    """`run` names the run whose outputs to grade. The default is the eval's latest."""
    with Store() as store:
        source = _source(store, plan, run)
        reasons = read_result(store, source).report.reasons
    old = source.run
    options = structs.replace(options, selection=Selection.of_run(old))
    if not options.selection.positions(plan):
        raise InputError(f"None of the cases that run {old.id} was filtered to is still there. Run it again.")
    regraded = structs.replace(
        new_run(plan, options, "regrade"),
        version=old.version,
        # The stored conversations were held with the user of that time.
        graders=(*plan.suite.info, *(part for part in old.graders if part.name == SIMULATED_USER)),
        repeats=old.repeats,
        confirm=old.confirm,
        fresh=False,
        observed=old.observed,
        model=old.model,
        regraded=old.id,
    )
    cut_short = any(reason.code in ("unscored", "budget") for reason in reasons)
    return PreparedRegrade(prepare_run(plan, options, regraded), source, cut_short)


def regrade(job: PreparedRegrade) -> RunResult:
    return start_run(job.prepared, _trials(job), owes_reruns=job.cut_short)


def _trials(job: PreparedRegrade) -> Iterator[Trial]:
    keys, source = job.prepared.keys, job.source
    now = {(key.id, key.hash[:ASKED]): position for position, key in enumerate(keys)}
    unchanged = _unchanged_graders(source.run, job.prepared.plan.suite)
    made: set[tuple[int, int]] = set()
    with Store() as store:
        old_keys = store.keys(source)
        for trial in store.trials(source):
            old = old_keys[trial.position]
            position = now.get((old.id, old.hash[:ASKED]))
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
    for position, key in enumerate(keys):
        for number in range(first_look_trials(source.run, key) if job.cut_short else 1):
            if (position, number) not in made:
                yield Trial(position, "first", number, "unscored", answered=False, error=error)


def _unchanged_graders(old: Run, suite: GraderSuite) -> dict[str, str]:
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


def _source(store: Store, plan: Plan, run: str | None) -> StoredRun:
    if run is not None:
        stored = store.find(run)
        if stored.run.eval != plan.eval.name:
            raise InputError(
                f'Run {stored.run.id} is of "{stored.run.eval}", not of "{plan.eval.name}". Name one eval file.'
            )
        return stored
    for stored in store.runs(plan.eval.name, plan.place):
        if stored.finished and not stored.run.model:
            return stored
    raise InputError(f"{plan.eval.name} has no stored outputs to grade. Use bancada run first.")

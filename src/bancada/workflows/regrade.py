"""Grading a stored run's outputs with today's graders and labels, without calling the system."""

from __future__ import annotations

from collections.abc import Iterator

from msgspec import structs

from bancada.analysis.result import RunResult
from bancada.config.plan import ASKED, Plan
from bancada.engine.execution import first_look_trials
from bancada.errors import InputError
from bancada.records.trials import Trial
from bancada.store.runs import Store, StoredRun
from bancada.workflows.history import read_result
from bancada.workflows.run import Launch, RunOptions


class Regrade:
    """The result is a new run of the old version. The old run stays as it was."""

    def __init__(self, plan: Plan, options: RunOptions, run: str | None = None) -> None:
        with Store() as store:
            self.source = _source(store, plan, run)
            incomplete_reasons = read_result(store, self.source).report.reasons
        self._cut_short = any(gap.code in ("unscored", "budget") for gap in incomplete_reasons)
        old = self.source.run
        self.launch = Launch(
            plan, structs.replace(options, kind="regrade", categories=old.only_categories, cases=old.only_cases)
        )
        if not self.launch.cases:
            raise InputError(f"None of the cases that run {old.id} was filtered to is still there. Run it again.")
        self.launch.run = structs.replace(
            self.launch.run,
            version=old.version,
            repeats=old.repeats,
            confirm=old.confirm,
            fresh=False,
            observed=old.observed,
            model=old.model,
            regraded=old.id,
        )

    def go(self) -> RunResult:
        return self.launch.go(replay=self._trials(), owes_reruns=self._cut_short)

    def _trials(self) -> Iterator[Trial]:
        keys = self.launch.keys
        now = {(key.id, key.hash[:ASKED]): position for position, key in enumerate(keys)}
        digests = {grader.digest: grader.name for grader in self.launch.run.graders if grader.judge}
        # By their old name, the judges whose rubric and model are still the same.
        judges = {grader.name: digests[grader.digest] for grader in self.source.run.graders if grader.digest in digests}
        made: set[tuple[int, int]] = set()
        with Store() as store:
            old_keys = store.keys(self.source)
            for trial in store.trials(self.source):
                old = old_keys[trial.position]
                position = now.get((old.id, old.hash[:ASKED]))
                if position is None:
                    continue
                if trial.phase == "first":
                    made.add((position, trial.number))
                # A judge sees the expected value, so its verdict goes when that changes.
                standing = judges if old.hash == keys[position].hash else {}
                kept = tuple(
                    structs.replace(g, grader=standing[g.grader]) for g in trial.grades if g.grader in standing
                )
                trial = structs.replace(trial, position=position, grades=kept, judge_calls=())
                if trial.truncated:
                    trial = structs.replace(trial, status="unscored", error="Only the start of this output was stored.")
                yield trial
        error = "No stored output: the case is new, its input changed, or the run stopped early. Use bancada run."
        for position, key in enumerate(keys):
            for number in range(first_look_trials(self.source.run, key) if self._cut_short else 1):
                if (position, number) not in made:
                    yield Trial(position, "first", number, "unscored", answered=False, error=error)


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

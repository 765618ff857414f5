"""Measuring an eval's judges against people's labels."""

from __future__ import annotations

import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from msgspec import structs

from bancada.analysis.calibration import Labelled, Measurement, digest_inside, measure
from bancada.config.plan import Plan
from bancada.engine.execution import Progress
from bancada.engine.job import Job
from bancada.engine.runner import Collector
from bancada.engine.trial import TrialMaker
from bancada.engine.workers import Workers
from bancada.errors import BancadaError, InputError, did_you_mean
from bancada.files import display_path
from bancada.graders.base import Grader, Scale
from bancada.graders.judging.base import judge_in
from bancada.graders.suite import GraderSuite
from bancada.messages import Message, say
from bancada.models.prices import cost_of
from bancada.records.cases import Case
from bancada.records.grades import GradeRecord, GraderInfo
from bancada.records.trials import Trial
from bancada.store.calibration import Calibration, read_calibrations, save_calibrations
from bancada.store.labels import labels_path
from bancada.values import digest, to_jsonable
from bancada.workflows.calibrations import measured_as
from bancada.workflows.labels import Label, read_labels


class JudgeHalted(BancadaError):
    """The judge could not be reached, so there is no measurement."""

    exit_code = 3


def judges_of(plan: Plan) -> list[str]:
    """The names of the graders that are judges. Whether a function calls one shows only when it runs."""
    return [info.name for info in plan.suite.info if info.judge]


def default_labels(plan: Plan, judge: str) -> Path:
    """The file that the app writes this judge's labels to."""
    own = [info.name for info in plan.suite.info if info.judge and not info.of_cases]
    return labels_path(plan.folder, plan.eval.name, judge, own if judge in own else {*judges_of(plan), judge})


class Calibrator:
    """Building it checks everything and calls nothing. `go` asks the judge, and no other grader.

    Args:
        plan: The eval.
        labels: The labels file, if it is not the judge's usual one.
        judge: The name of a judge, or of a function that calls one. It may be left out where there is one judge.
        columns: The headers of the labels file, by role.
    """

    def __init__(
        self,
        plan: Plan,
        labels: Path | None = None,
        judge: str | None = None,
        columns: Mapping[str, str | None] | None = None,
    ) -> None:
        self.plan = plan
        self.info = _chosen(plan, judge)
        self.path = plan.beside("calibration.json")
        read_calibrations(self.path)
        self.file = file = labels or default_labels(plan, self.info.name)
        # The eval's own file is from when it had one judge. Whoever names a judge says that it was that one.
        self.borrowed = labels is None and not file.exists()
        if self.borrowed:
            self.file = file = plan.beside("labels.jsonl")
        if labels is None and not file.exists():
            raise InputError(no_labels(plan, self.info.name))
        graders = [graders[self.info.name] for graders in map(plan.suite.graders_for, plan.cases) if self._in(graders)]
        self._judge = judge_in(graders[0])
        variables = {name for grader in graders for name in grader.variables}
        # A function may read any column of its case.
        if not self.info.judge:
            variables |= {name for case in plan.cases for name in case.extra} - {"output"}
        self.labels = read_labels(file, plan.folder, columns or {}, variables, _scale_of(graders))
        grader_for = self._own_grader() if self.info.of_cases else lambda _: graders[0]
        cases = [structs.replace(row.case, graders=[grader_for(row)]) for row in self.labels.rows]
        self._suite = GraderSuite.of_cases_alone(cases, plan.folder, lambda place: self.labels.rows[place].where)
        self._jobs = [Job(place, "first", 0, cases[place], row.produced) for place, row in enumerate(self.labels.rows)]

    def _in(self, graders: Mapping[str, Grader]) -> bool:
        return self.info.name in graders

    def _own_grader(self) -> Callable[[Label], Grader]:
        """Finds the judge of a row: in its `graders` cell, or else in the case with its id or its input."""
        suite, name = self.plan.suite, self.info.name
        cases = [case for case in self.plan.cases if self._in(suite.graders_for(case))]
        by_id = {case.id: case for case in cases}
        by_input: dict[str, list[Case]] = {}
        for case in cases:
            by_input.setdefault(digest(to_jsonable(case.input), 32), []).append(case)

        def grader_for(row: Label) -> Grader:
            alike = by_input.get(digest(to_jsonable(row.case.input), 32), [])
            case = by_id.get(row.id) or (alike[0] if len(alike) == 1 else None)
            try:
                graders = suite.graders_for(row.case if row.case.graders or case is None else case)
            except InputError as error:
                raise InputError(f"{row.where}: {error}") from None
            if name not in graders:
                raise InputError(say("calibrate.no_rubric_for_row", where=row.where, name=name))
            return graders[name]

        return grader_for

    @property
    def calls(self) -> int:
        """A function is taken to call one model once."""
        return sum(self._suite.judge_calls_for(job.case) or 1 for job in self._jobs)

    @property
    def mismatch(self) -> Message | None:
        """How the judge's task here differs from its task in a run, which the measurement would then not describe."""
        if self._judge and not self._judge.shows_expected:
            return None
        in_labels = any(job.case.expected is not None for job in self._jobs)
        in_cases = any(
            case.expected is not None for case in self.plan.cases if self._in(self.plan.suite.graders_for(case))
        )
        if in_labels == in_cases:
            return None
        return say("calibrate.expected_in_labels" if in_labels else "calibrate.expected_in_cases")

    def calibrate(
        self, concurrency: int | None = None, timeout: float | None = None, progress: Progress = lambda *_: None
    ) -> Measurement:
        """Measure, and save the result beside the eval unless too many of the judge's replies were unusable."""
        spec = self.plan.eval
        sink = Collector(lambda done: progress(None, done, len(self._jobs)))
        workers = Workers(TrialMaker(None, self._suite), concurrency or spec.concurrency, timeout or spec.timeout)
        with self.plan.active(), workers:
            workers.run(self._jobs, sink)
        if sink.halted:
            raise JudgeHalted(say("calibrate.halted", cause=sink.halted))
        rows = [self._labelled(trial) for trial in sorted(sink.trials, key=lambda trial: trial.position)]
        digests = [measured_as(self.plan, self.info)]
        if not self.info.judge:
            # The outputs that the function settled by itself say nothing about its judge.
            rows = [row for row in rows if row.grade.judges or row.grade.status == "unscored"]
            digests = sorted({digest_inside(self.info.digest, inner) for row in rows for inner in row.grade.judges})
            if not rows:
                raise InputError(say("calibrate.called_no_judge", name=self.info.name))
        result = structs.replace(measure(spec.name, self.info.name, rows), usage=_usage(sink.trials))
        if result.status != "incomplete":
            today = time.strftime("%Y-%m-%d", time.gmtime())
            saved = [
                Calibration(digest=each, judge=self.info.text, measured=today, **result.counts) for each in digests
            ]
            save_calibrations(self.path, saved)
        return result

    def _labelled(self, trial: Trial) -> Labelled:
        row = self.labels.rows[trial.position]
        grade = trial.grades[0] if trial.grades else GradeRecord(self.info.name, "unscored", reason=trial.error or "")
        return Labelled(row.id, row.where, to_jsonable(row.case.input), row.produced.output, row.human, grade)


def no_labels(plan: Plan, judge: str) -> Message:
    """That this judge's usual file does not exist, and how to get labels."""
    file, shared = default_labels(plan, judge), plan.beside("labels.jsonl")
    if shared.exists():
        return say("calibrate.labels_unclaimed", name=judge, file=display_path(file), shared=display_path(shared))
    if judge in judges_of(plan):
        return say("calibrate.no_labels", file=display_path(file))
    return say("calibrate.no_labels_outside_app", name=judge, file=display_path(file))


def _chosen(plan: Plan, name: str | None) -> GraderInfo:
    judges, suite = judges_of(plan), plan.suite
    if name is None and len(judges) > 1:
        raise InputError(say("calibrate.several_judges", eval=plan.eval.name, names=judges))
    functions = [
        info.name for info in suite.info if not info.judge and (info.of_cases or suite.graders[info.name].blocking)
    ]
    name = name or next(iter(judges), "")
    if name not in (*judges, *functions):
        raise InputError(f'{plan.eval.name} has no judge "{name}".{did_you_mean(name, judges or functions)}')
    if name in suite.stateful:
        raise InputError(say("calibrate.needs_state", name=name))
    return next(info for info in suite.info if info.name == name)


def _scale_of(graders: list[Grader]) -> Scale | None:
    """People's scores can be read where every output is held to one scale, the right way up."""
    scales = {grader.scale for grader in graders}
    return scales.pop() if len(scales) == 1 else None


def _usage(trials: list[Trial]) -> dict[str, Any]:
    costs = [cost_of(call) for trial in trials for call in trial.judge_calls if call.error is None]
    calls = sum(len(trial.judge_calls) for trial in trials)
    return {"judge_calls": calls, "cost": None if None in costs else sum(cost or 0 for cost in costs)}

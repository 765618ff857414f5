"""Takes a run from its first trial to its report. Resuming and regrading are the same steps, with a head start."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Iterable, Mapping, Sequence

import msgspec
from msgspec import Struct, structs

from bancada.analysis.calibration import JudgeSummary, summarise
from bancada.analysis.gate import GateInput, GateResult
from bancada.analysis.report import Notice, Report
from bancada.analysis.summary import summarise_run
from bancada.analysis.tally import Tally
from bancada.engine.budget import Budget, priced
from bancada.engine.recorder import Recorder, Slot
from bancada.engine.trial import Job, regradable
from bancada.engine.workers import Runner
from bancada.graders.format_break import diagnose
from bancada.graders.suite import GraderSuite
from bancada.records.baselines import Baseline
from bancada.records.cases import Case, CaseKey
from bancada.records.runs import Run
from bancada.records.trials import Phase, Trial
from bancada.store.calibration import Calibration
from bancada.store.liveness import working_on
from bancada.store.runs import PAGE, Store, StoredRun

CRITICAL_TRIALS = 5

# Called often with the phase, the trials finished in it and their total. It may raise to stop the run.
Progress = Callable[[Phase, int, int], None]


def first_look_trials(run: Run, case: CaseKey) -> int:
    return max(run.repeats, CRITICAL_TRIALS) if case.critical and run.fresh else run.repeats


class Assignment(Struct, kw_only=True):
    """A run's cases, where to try them, and what to hold the results against."""

    cases: Sequence[Case]
    keys: Sequence[CaseKey]
    suite: GraderSuite
    runner: Runner
    baseline: Baseline | None = None
    # A file's text by its hash, for those that the store does not hold.
    texts: Mapping[str, str] = {}
    calibrations: Mapping[str, Calibration] = {}
    budget: Budget | None = None
    progress: Progress | None = None
    # For a regrade: every trial of the earlier run, already in this run's positions.
    replay: Iterable[Trial] | None = None
    owes_reruns: bool = False


class Execution:
    def __init__(self, store: Store, stored: StoredRun, assignment: Assignment) -> None:
        self.store, self.stored, self.run, self.assignment = store, stored, stored.run, assignment
        self.tally = Tally(len(assignment.cases))
        for grader in self.run.graders:
            if grader.judge:
                self.tally.watch_judge(grader.name)
        self.recorder = Recorder(store, stored, self.tally, assignment.budget, self._show_progress)
        self._made: set[Slot] = set()
        self._ungraded: dict[Slot, Trial] = {}
        self._batch: tuple[Phase, int, int] = ("first", 0, 0)

    def finish(self) -> Report:
        """Make whatever trials the run still lacks, store its report and return it."""
        started = time.monotonic()
        with working_on(self.store.folder, self.run.id):
            self.store.reopen(self.stored)
            self._take_stock()
            try:
                with self.assignment.runner:
                    self._make_trials()
            finally:
                self.recorder.flush()
            self._price_calls()
            gate_result = self._rule()
            failures = sum(self.tally.scored) > sum(self.tally.passed) + sum(self.tally.crashed)
            found = diagnose(self.assignment.suite, lambda: self.store.results(self.stored)) if failures else None
            seconds = round(self.stored.seconds + time.monotonic() - started, 3)
            report = summarise_run(gate_result, self._text, seconds=seconds, format_break=found)
            ended = structs.replace(
                self.stored,
                seconds=seconds,
                verdict=report.verdict,
                complete=report.complete,
                suspect=any(notice.code in ("suspect", "regression") for notice in (*report.reasons, *report.warnings)),
                rate=report.overall.rate,
            )
            self.store.finish(ended, msgspec.json.encode(report))
        return report

    def _text(self, file_hash: str) -> str | None:
        return self.assignment.texts.get(file_hash) or self.store.text(file_hash)

    def _take_stock(self) -> None:
        """Keep the scored trials of an earlier attempt, and the outputs that only lack a judge's verdict."""
        judges = {grader.name for grader in self.run.graders if grader.judge}
        for trial in self.store.trials(self.stored):
            slot = (trial.position, trial.phase, trial.number)
            if trial.status != "unscored":
                self.tally.add(trial)
                self._made.add(slot)
            elif regradable(trial) and all(g.status != "unscored" or g.grader in judges for g in trial.grades):
                self._ungraded[slot] = trial

    def _make_trials(self) -> None:
        if self.assignment.replay is not None:
            return self._replay(self.assignment.replay)
        counts = [first_look_trials(self.run, key) for key in self.assignment.keys]
        # Round by round: repeats of a case are then apart in time, and a stopped run has covered the most cases.
        self._make((p, "first", number) for number in range(max(counts)) for p, n in enumerate(counts) if number < n)
        while self.recorder.stopped is None and self._may_need_reruns() and (wanted := self._rule().wanted):
            slots = {(p, phase, n) for p, phase, trials in wanted for n in range(trials)} - self._made
            if not slots:
                break
            self._make(sorted(slots, key=lambda slot: slot[::-1]))
            self._made.update(slots)

    def _may_need_reruns(self) -> bool:
        return self.run.confirm and self.run.fresh and self.tally.passed != self.tally.scored

    def _make(self, slots: Iterable[Slot]) -> None:
        cases = self.assignment.cases
        self._run([Job(*slot, cases[slot[0]], self._ungraded.get(slot)) for slot in slots if slot not in self._made])

    def _replay(self, trials: Iterable[Trial]) -> None:
        jobs = []
        for trial in trials:
            if regradable(trial):
                jobs.append(
                    Job(trial.position, trial.phase, trial.number, self.assignment.cases[trial.position], trial)
                )
            else:
                self.recorder.add(trial)
        self._run(jobs)

    def _run(self, jobs: list[Job]) -> None:
        if not jobs:
            return
        recorder, budget = self.recorder, self.assignment.budget
        recorder.flush()
        before = self.tally.trials
        self._batch = (jobs[0].phase, before, len(jobs))
        if budget is None:
            self.assignment.runner.run(jobs, recorder)
        else:
            recorder.replayed = {(job.position, job.phase, job.number) for job in jobs if job.kept}
            # One trial goes first, to learn whether the cost can be known before many are under way.
            self.assignment.runner.run(jobs[:1], recorder)
            self.assignment.runner.run(jobs[1:], recorder)
        recorder.tick()
        if budget and budget.exhausted and self.tally.trials - before < len(jobs):
            recorder.stopped = recorder.stopped or Notice("budget", budget.exhausted)

    def _show_progress(self) -> None:
        phase, before, total = self._batch
        if self.assignment.progress:
            self.assignment.progress(phase, self.tally.trials - before, total)

    def _price_calls(self) -> None:
        """After the last reply, since loading the prices takes as long as a small run."""
        changed: list[Trial] = []
        for trial in self.store.trials(self.stored, with_calls=True):
            with_prices = priced(trial)
            self.tally.calls.add(with_prices)
            if with_prices != trial:
                changed.append(with_prices)
            if len(changed) >= PAGE:
                self.store.put_trials(self.stored, changed)
                changed.clear()
        self.store.put_trials(self.stored, changed)

    def _rule(self) -> GateResult:
        return GateResult(
            GateInput(
                run=self.run,
                cases=self.assignment.keys,
                tally=self.tally,
                baseline=self.assignment.baseline,
                stopped=self.recorder.stopped,
                owes_reruns=self.assignment.owes_reruns,
                judges=self._judges(),
                in_ci=os.environ.get("CI", "").lower() not in ("", "0", "false"),
            )
        )

    def _judges(self) -> list[JudgeSummary]:
        summaries = []
        for grader in self.run.graders:
            if grader.judge:
                rates = [passed / graded for graded, passed in self.tally.judged[grader.name].values()]
                rate = sum(rates) / len(rates) if rates else None
                summaries.append(summarise(grader, self.assignment.calibrations.get(grader.digest), rate, len(rates)))
        return summaries

"""Takes a run from its first trial to its report. Resuming and regrading are the same steps, with a head start."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable, Mapping, Sequence

import msgspec
from msgspec import Struct, structs

from bancada.analysis.gate import GateResult
from bancada.analysis.gate_input import GateInput
from bancada.analysis.regression import Wanted
from bancada.analysis.report import Notice, Report
from bancada.analysis.summary import summarise_run
from bancada.analysis.tally import Tally
from bancada.analysis.wording import command
from bancada.engine.budget import Budget, priced
from bancada.engine.job import Job, Produced, Slot, slot_of
from bancada.engine.notices import TrialNotices, going_on
from bancada.engine.recorder import Recorder
from bancada.engine.runner import Runner
from bancada.engine.trial import regradable
from bancada.graders.suite import GraderSuite
from bancada.messages import Message, say
from bancada.models.mending import none_succeeded
from bancada.records.baselines import Baseline
from bancada.records.cases import Case, CaseKey
from bancada.records.format_break import FormatBreak
from bancada.records.runs import Run
from bancada.records.trials import CaseResult, Trial
from bancada.store.calibration import Calibration
from bancada.store.runs import PAGE, Store, StoredRun

CRITICAL_TRIALS = 5

# Called often with what is being re-run and why (None in the first look), the trials finished in this batch and their
# total. It may raise to stop the run.
Progress = Callable[[Message | None, int, int], None]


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
    in_ci: bool = False
    # What is known before any trial: reasons why the run cannot pass, and warnings.
    incomplete: Sequence[Notice] = ()
    warnings: Sequence[Notice] = ()
    # Asked once, after the last trial, for warnings about what the run itself did.
    closing_warnings: Callable[[], Iterable[Notice]] | None = None


class Execution:
    def __init__(self, store: Store, stored: StoredRun, assignment: Assignment) -> None:
        self.store, self.stored, self.run, self.assignment = store, stored, stored.run, assignment
        self.tally = Tally(len(assignment.cases))
        self.notices = TrialNotices(stored.run, assignment.keys, assignment.baseline)
        self.recorder = Recorder(store, stored, assignment.budget, self._count, self._show_progress)
        self._made: set[Slot] = set()
        self._ungraded: dict[Slot, Produced] = {}
        self._cost_is_known = False
        # The batch under way: why it is made, how many trials there were before it, and its size.
        self._batch: tuple[Message | None, int, int] = (None, 0, 0)

    def finish(self) -> Report:
        """Make whatever trials the run still lacks, store its report and return it."""
        started = time.monotonic()
        self.store.reopen(self.stored)
        self._read_earlier_attempt()
        try:
            with self.assignment.runner:
                self._make_trials()
        finally:
            self.recorder.flush()
        self._price_calls()
        report = self._report(started)
        ended = structs.replace(
            self.stored,
            seconds=report.seconds or 0.0,
            verdict=report.verdict,
            complete=report.complete,
            suspect=any(said.code in ("suspect", "regression") for said in (*report.reasons, *report.warnings)),
            rate=report.overall.rate,
        )
        self.store.finish(ended, msgspec.json.encode(report))
        return report

    def _report(self, started: float) -> Report:
        assignment = self.assignment
        closing = assignment.closing_warnings() if assignment.closing_warnings else ()
        gate_result = self._apply_gate([*self.notices.warnings(), *closing])
        format_break = self._format_break()
        seconds = round(self.stored.seconds + time.monotonic() - started, 3)
        return summarise_run(
            gate_result, self._text, seconds=seconds, format_break=format_break, cases=assignment.cases
        )

    def _format_break(self) -> FormatBreak | None:
        tally, keys = self.tally, self.assignment.keys
        failed = [p for p, scored in enumerate(tally.scored) if scored > tally.passed[p] + tally.crashed[p]]
        if not failed:
            return None
        from bancada.graders.format_break import SAMPLE, diagnose

        some: list[CaseResult] = []
        if len(keys) > 10 * SAMPLE:
            spread = {*failed[:: 1 + len(failed) // SAMPLE], *range(0, len(keys), len(keys) // SAMPLE)}
            some = list(self.store.results(self.stored, [keys[position].id for position in sorted(spread)]))
        return diagnose(self.assignment.suite, lambda: self.store.results(self.stored), some)

    def _text(self, file_hash: str) -> str | None:
        return self.assignment.texts.get(file_hash) or self.store.text(file_hash)

    def _count(self, trial: Trial) -> None:
        self.tally.add(trial)
        self.notices.add(trial)

    def _read_earlier_attempt(self) -> None:
        """Keep its scored trials, and the outputs that only lack their grades or a judge's verdict."""
        for trial in self.store.trials(self.stored):
            self.recorder.rejections.learn_from(trial)
            if trial.status != "unscored":
                self._count(trial)
                self._made.add(slot_of(trial))
            elif self._only_lacks_grades(trial):
                self._ungraded[slot_of(trial)] = Produced.of_stored(trial)

    def _only_lacks_grades(self, trial: Trial) -> bool:
        if not regradable(trial) or none_succeeded(trial.calls):
            return False
        if not trial.grades:
            # The state went with the trial.
            return not self.assignment.suite.stateful
        judges = {grader.name for grader in self.run.graders if grader.judge}
        return all(grade.status != "unscored" or grade.grader in judges for grade in trial.grades)

    def _make_trials(self) -> None:
        if self.assignment.replay is not None:
            self._replay(self.assignment.replay)
        else:
            self._first_look()
        self.recorder.settle_rejections()
        if self.assignment.replay is None:
            while self._rerun():
                pass

    def _first_look(self) -> None:
        counts = [first_look_trials(self.run, key) for key in self.assignment.keys]
        # Round by round: repeats of a case are then apart in time, and a stopped run has covered the most cases.
        self._make(
            (position, "first", number)
            for number in range(max(counts))
            for position, count in enumerate(counts)
            if number < count
        )

    def _rerun(self) -> bool:
        """Make the next batch of re-runs that the gate asks for, if there is one."""
        if self.recorder.stopped or not self.run.confirm or not self.run.fresh:
            return False
        if self.tally.passed == self.tally.scored:
            return False
        wanted = self._apply_gate().wanted
        slots = {(each.position, each.phase, number) for each in wanted for number in range(each.trials)} - self._made
        if not slots:
            return False
        self._make(sorted(slots, key=lambda slot: slot[::-1]), _why(wanted, slots))
        self._made.update(slots)
        return True

    def _make(self, slots: Iterable[Slot], why: Message | None = None) -> None:
        cases, made, ungraded = self.assignment.cases, self._made, self._ungraded
        jobs = [Job(*slot, cases[slot[0]], ungraded.pop(slot, None)) for slot in slots if slot not in made]
        self._run(jobs, why)

    def _replay(self, trials: Iterable[Trial]) -> None:
        jobs = []
        for trial in trials:
            if regradable(trial):
                jobs.append(Job(*slot_of(trial), self.assignment.cases[trial.position], Produced.of_stored(trial)))
            else:
                self.recorder.add(trial)
        self._run(jobs, None)

    def _run(self, jobs: list[Job], why: Message | None) -> None:
        if not jobs:
            return
        recorder, runner, budget = self.recorder, self.assignment.runner, self.assignment.budget
        recorder.flush()
        self._batch = (why, self.tally.trials, len(jobs))
        not_started = []
        if budget is not None:
            recorder.replayed = {slot_of(job) for job in jobs if job.kept}
            if not self._cost_is_known:
                # One trial goes first, to learn whether the cost can be known before many are under way.
                not_started, jobs = runner.run(jobs[:1], recorder), jobs[1:]
                self._cost_is_known = True
        not_started += runner.run(jobs, recorder)
        if not_started and recorder.closes_on_rejections and recorder.rejections.all_alike:
            not_started = self._try_past_rejections(not_started)
        recorder.tick()
        if not_started and budget and not budget.has_room:
            recorder.stop("budget", budget.explain(going_on(self.run)))

    def _try_past_rejections(self, jobs: list[Job]) -> list[Job]:
        """A file may begin with cases that are meant to be rejected, so two from further on decide whether to stop."""
        recorder, runner, rejections = self.recorder, self.assignment.runner, self.recorder.rejections
        recorder.closes_on_rejections = False
        sample = [jobs.pop()]
        if jobs:
            sample.append(jobs.pop(len(jobs) // 2))
        jobs += runner.run(sample, recorder)
        if not rejections.all_alike:
            return runner.run(jobs, recorder)
        again = command(self.run, self.run.kind)
        recorder.stop("unscored", say("engine.all_rejected", n=len(rejections), cause=rejections.cause, command=again))
        return jobs

    def _show_progress(self) -> None:
        why, before, total = self._batch
        if self.assignment.progress:
            self.assignment.progress(why, self.tally.trials + len(self.recorder.rejections) - before, total)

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

    def _apply_gate(self, more_warnings: Sequence[Notice] = ()) -> GateResult:
        assignment = self.assignment
        return GateResult(
            GateInput(
                run=self.run,
                cases=assignment.keys,
                tally=self.tally,
                baseline=assignment.baseline,
                stopped=self.recorder.stopped,
                owes_reruns=assignment.owes_reruns,
                calibrations=assignment.calibrations,
                in_ci=assignment.in_ci,
                incomplete=[*self.notices.incomplete(), *assignment.incomplete],
                warnings=[*assignment.warnings, *more_warnings],
            )
        )


def _why(wanted: Sequence[Wanted], slots: set[Slot]) -> Message:
    positions = {position for position, _, _ in slots}
    reasons: list[Message] = []
    for each in wanted:
        if len(reasons) < 2 and each.position in positions and each.why and each.why not in reasons:
            reasons.append(each.why)
    if reasons:
        return say("engine.rerunning_why", n=len(positions), why=reasons)
    return say("engine.rerunning", n=len(positions))

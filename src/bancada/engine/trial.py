"""One trial: produce an output, grade it, and give the trial one of the four statuses."""

from __future__ import annotations

import random
from collections.abc import Awaitable, Callable
from typing import Any

from msgspec import structs

from bancada.engine.job import Produced, RunningTrial
from bancada.engine.produce import produce, produced_so_far
from bancada.engine.state import OpenState
from bancada.engine.storable import Storable, as_live, is_plain_data, long_secrets, scrubbed, storable_error
from bancada.errors import Crashed, Halt, Unscored
from bancada.graders.base import Sample
from bancada.graders.suite import GraderSuite
from bancada.messages import say
from bancada.models.mending import unmended_fault
from bancada.models.trial_context import MAX_STEPS, TOO_MANY_STEPS
from bancada.privacy.secrets import HIDDEN, redact
from bancada.records.grades import GradeRecord
from bancada.records.trials import Status, Trial
from bancada.systems.base import System
from bancada.threads import Caller
from bancada.user_code import describe

MAX_STORED_CHARACTERS = 1_000_000
NOT_GRADED = "The run stopped before this output was graded. Finish it with --resume."

# Is given an output as soon as there is one, in an unscored trial, so that a run that stops does not lose it.
Keep = Callable[[Trial], None]


class TrialMaker:
    """Nothing that a system, a state or a grader does, `sys.exit` included, gets past its own trial.

    Args:
        system: What produces the outputs. With none, every job must bring its own.
        suite: What grades them. With none, every trial that has an output passes.
        retries: Further attempts after a provider's fault.
        state: The eval's `state`.
    """

    def __init__(
        self,
        system: System | None,
        suite: GraderSuite | None,
        retries: int = 0,
        state: Callable[..., Any] | None = None,
    ) -> None:
        self.system = system
        self.suite = suite
        self.state = state
        # Built-in systems retry their own faults, and two layers would multiply.
        self.retries = retries if system and system.observed else 0
        self._secrets = long_secrets()

    @property
    def is_async(self) -> bool:
        """Whether its trials are tasks on an event loop. Otherwise each has a thread."""
        return self.system is not None and self.system.is_async

    @property
    def uses_loop(self) -> bool:
        return bool(self.system and self.system.uses_loop) or bool(self.suite and self.suite.is_async)

    async def aclose(self) -> None:
        for part in (self.system, self.suite):
            if part is not None:
                await part.aclose()

    async def make(self, running: RunningTrial, caller: Caller, keep: Keep) -> Trial:
        """It raises only once the trial has been given up."""
        attempt = 0
        while True:
            if self.state is None or running.job.kept:
                trial = await self._produce_and_grade(running, caller, keep)
            else:
                trial = await self._within_state(self.state, running, caller, keep)
            if not running.retry or attempt >= self.retries or running.abandoned:
                running.over = True
                return scrubbed(trial, self._secrets)
            attempt += 1
            with running.waiting():
                await caller.sleep(_pause(attempt))
            running.start_again()

    def timed_out(self, running: RunningTrial) -> Trial:
        """The record of a trial that has been given up."""
        return scrubbed(self._timed_out(running), self._secrets)

    def _timed_out(self, running: RunningTrial) -> Trial:
        advice = f"after {running.timeout:g} s. Raise timeout if that is normal."
        if running.finished:
            return structs.replace(running.finished, teardown_error=f"Timed out {advice}")
        if running.ungraded:
            return _ended(running, running.ungraded, "unscored", f"Grading timed out {advice}")
        trial = self._unanswered(running)
        if _took_too_many_steps(running, trial):
            return _ended(running, trial, "crashed", TOO_MANY_STEPS)
        what = f"{running.part} timed out" if running.part else "Timed out"
        return _ended(running, trial, "unscored", f"{what} {advice}")

    async def _within_state(self, make: Callable[..., Any], running: RunningTrial, caller: Caller, keep: Keep) -> Trial:
        running.open_state = state = OpenState(make, running)
        try:
            try:
                with running.part_of_the_test("Setting up the state"):
                    running.state = await state.enter(running.job.case, caller)
            except BaseException as error:
                if running.abandoned:
                    raise
                message = f"The state could not be set up: {describe(error)}"
                return _ended(running, self._unanswered(running), "unscored", message)
            if running.abandoned:
                raise Unscored("The trial was given up.")
            # Graders may then use it on the thread that entered it.
            inside = caller.on_one_thread() if state.is_sync else caller
            running.finished = trial = scrubbed(await self._produce_and_grade(running, inside, keep), self._secrets)
            running.clock.restart_timeout()
        finally:
            await state.leave(caller)
        return structs.replace(
            trial, aside_calls=tuple(running.aside_calls), teardown_error=state.error and storable_error(state.error)
        )

    async def _produce_and_grade(self, running: RunningTrial, caller: Caller, keep: Keep) -> Trial:
        produced = running.job.kept
        if produced is None:
            assert self.system is not None
            try:
                produced = await produce(self.system, running, caller)
            except BaseException as error:
                if running.abandoned:
                    raise
                return self._raised(running, error)
        if running.abandoned:
            raise Unscored("The trial was given up.")
        storable = Storable(self._secrets, MAX_STORED_CHARACTERS)
        trial = _record(running, produced, storable, answered=True)
        if _took_too_many_steps(running, trial):
            return _ended(running, trial, "crashed", TOO_MANY_STEPS)
        if (trial.calls or trial.aside_calls) and (fault := _swallowed_fault(running, trial)):
            return _ended(running, trial, "unscored", fault)
        if self.suite is None:
            return _ended(running, trial, "passed", None)
        running.ungraded = trial
        running.start_grading()
        if not running.job.kept and _worth_keeping(self.suite, produced, trial):
            keep(scrubbed(trial, self._secrets))
        try:
            grades = await _grade(self.suite, running, produced, caller)
        except BaseException as error:
            if running.abandoned:
                raise
            _note_halt(running, error)
            message = str(error) if isinstance(error, Unscored) else f"Grading failed: {describe(error)}"
            return _ended(running, trial, "unscored", message)
        if storable.leaked:
            # A reason or a label quotes the output, perhaps cut or in lower case, where no search would find the key.
            grades = tuple(structs.replace(grade, reason=HIDDEN, said=None, labels=None) for grade in grades)
        if trial.calls and self.system and not self.system.observed:
            from bancada.models.thinking import no_answer

            # A reply whose whole cap went to thinking is empty, which breaks no rule.
            for why in filter(None, map(no_answer, trial.calls)):
                return _ended(running, trial, "failed", why, grades, 0.0)
        return _graded(running, trial, grades)

    def _unanswered(self, running: RunningTrial) -> Trial:
        storable = Storable(self._secrets, MAX_STORED_CHARACTERS)
        return _record(running, produced_so_far(running), storable, answered=False)

    def _raised(self, running: RunningTrial, error: BaseException) -> Trial:
        trial = self._unanswered(running)
        if _took_too_many_steps(running, trial):
            # An SDK passes the refusal to send another request off as a network fault.
            return _ended(running, trial, "crashed", TOO_MANY_STEPS)
        if isinstance(error, Unscored | Crashed):
            _note_halt(running, error)
            return _ended(running, trial, "crashed" if isinstance(error, Crashed) else "unscored", str(error))
        from bancada.models.faults import classify_exception

        message = describe(error)
        if fault := classify_exception(error):
            _note_fault(running, fault, message)
            return _ended(running, trial, "unscored", message)
        if swallowed := _swallowed_fault(running, trial):
            return _ended(running, trial, "unscored", f"{swallowed} Then: {message}")
        return _ended(running, trial, "crashed", message)


def _grade(
    suite: GraderSuite, running: RunningTrial, produced: Produced, caller: Caller
) -> Awaitable[tuple[GradeRecord, ...]]:
    """The second half of a trial. It raises only `Unscored`, of which `Halt` is a kind."""
    replayed = running.job.kept is not None
    sample = Sample(
        running.job.case,
        as_live(produced.output) if replayed else produced.output,
        produced.context,
        produced.calls,
        produced.seconds,
        steps=produced.steps,
        state=running.state,
        conversation=produced.ended is not None,
        tools_shown=produced.tools_shown,
    )
    kept = produced.grades
    if replayed and suite.stateful:
        said = say("grades.state_is_gone")
        lost = {name: GradeRecord(name, "unscored", reason=str(said), said=said) for name in suite.stateful}
        kept = lost | dict(kept)
    return suite.agrade(sample, kept, caller)


def _worth_keeping(suite: GraderSuite, produced: Produced, trial: Trial) -> bool:
    """Whether grading may take a while, and would give the same grades to the stored output as to the live one."""
    if suite.blocking:
        return not trial.truncated and is_plain_data(produced.output)
    return suite.is_async


def _record(running: RunningTrial, produced: Produced, storable: Storable, *, answered: bool) -> Trial:
    """The trial as it is stored until it has a status of its own."""
    job = running.job
    output = storable.value(produced.output) if answered else None
    context = produced.context and storable.context(produced.context)
    steps = produced.steps and storable.steps(produced.steps[: MAX_STEPS + 1])
    return Trial(
        job.position,
        job.phase,
        job.number,
        "unscored",
        output=output,
        answered=answered,
        truncated=answered and storable.truncated,
        error=NOT_GRADED,
        seconds=produced.seconds and round(produced.seconds, 6),
        context=context,
        calls=produced.calls,
        aside_calls=produced.aside_calls,
        steps=steps,
        ended=produced.ended,
        tools_shown=produced.tools_shown,
    )


def _graded(running: RunningTrial, trial: Trial, grades: tuple[GradeRecord, ...]) -> Trial:
    if len(grades) == 1 and grades[0].status in ("passed", "failed"):
        return _ended(running, trial, grades[0].status, None, grades, grades[0].score)
    statuses = [grade.status for grade in grades]
    if "unscored" in statuses and "failed" not in statuses:
        grade = grades[statuses.index("unscored")]
        return _ended(running, trial, "unscored", f"{grade.grader}: {grade.reason}", grades)
    scores = [grade.score for grade in grades if grade.score is not None]
    score = sum(scores) / len(scores) if scores else None
    return _ended(running, trial, "failed" if "failed" in statuses else "passed", None, grades, score)


def _ended(
    running: RunningTrial,
    trial: Trial,
    status: Status,
    error: str | None,
    grades: tuple[GradeRecord, ...] = (),
    score: float | None = None,
) -> Trial:
    return structs.replace(
        trial,
        status=status,
        error=error and storable_error(error),
        score=0.0 if status == "crashed" else score,
        grades=grades,
        judge_calls=tuple(running.judge_calls),
    )


def _took_too_many_steps(running: RunningTrial, trial: Trial) -> bool:
    return len(trial.steps) > MAX_STEPS or running.too_many_steps


def _swallowed_fault(running: RunningTrial, trial: Trial) -> str | None:
    """A function may catch a provider's error and answer with a default, which says nothing about the prompt."""
    # Earlier attempts' calls come first among the test's, and their faults have been dealt with.
    earlier = len(trial.aside_calls) if running.job.kept else running.earlier_calls
    call = unmended_fault(trial.calls) or unmended_fault(trial.aside_calls[earlier:])
    if call is None:
        return None
    message = f"A call to {call.model} failed, and no later call took its place: {call.error}"
    if not running.job.kept:
        _note_fault(running, call.fault, message)
    return message


def _note_fault(running: RunningTrial, fault: str | None, message: str) -> None:
    if fault == "fatal":
        running.halt = redact(message)
    else:
        running.retry = True


def _note_halt(running: RunningTrial, error: BaseException) -> None:
    if isinstance(error, Halt):
        running.halt = redact(str(error))


def regradable(trial: Trial) -> bool:
    """Whether the trial holds the system's whole output, and that output was not a fault's doing."""
    if not trial.answered or trial.truncated or trial.status == "crashed":
        return False
    if trial.status != "unscored":
        return True
    # Once a trial has been graded, a fault among the test's calls can only be that of an earlier attempt.
    return not unmended_fault(trial.calls) and bool(trial.grades or not unmended_fault(trial.aside_calls))


def _pause(attempt: int) -> float:
    return min(8.0, 0.25 * 2.0**attempt) * random.SystemRandom().uniform(0.5, 1)

"""One trial: call the system, grade what came out, and give it one of the four statuses."""

from __future__ import annotations

import random
import time
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from bancada.errors import Crashed, Halt, Unscored
from bancada.graders.base import Sample
from bancada.graders.suite import GraderSuite
from bancada.models.faults import classify_exception
from bancada.models.trial_context import Clock, TrialContext
from bancada.privacy.secrets import HIDDEN, environment_secrets, redact
from bancada.records.cases import Case
from bancada.records.grades import GradeRecord
from bancada.records.trials import Output, Phase, Status, Trial
from bancada.systems.base import System
from bancada.threads import in_thread, shared_loop
from bancada.user_code import describe
from bancada.values import as_text, to_jsonable

if TYPE_CHECKING:
    import asyncio

MAX_STORED_CHARACTERS = 1_000_000


class Job(NamedTuple):
    """A trial to make. With `kept`, an earlier trial's output is graded again and the system is not called."""

    position: int
    phase: Phase
    number: int
    case: Case
    kept: Trial | None = None


class RunningTrial(TrialContext):
    """A trial under way."""

    __slots__ = ("cancel", "halt", "job", "retry", "sample")

    def __init__(self, job: Job, timeout: float) -> None:
        super().__init__(timeout)
        self.job = job
        self.sample: Sample | None = None
        # Stops the coroutine that the trial is waiting on, if any.
        self.cancel: Callable[[], object] | None = None
        # Set once it ends: why the whole run should stop, and whether another attempt could go better.
        self.halt: str | None = None
        self.retry = False


class _Replayed(dict[str, Any]):
    """A stored object. Graders written for the live one read its fields as attributes."""

    def __getattr__(self, name: str) -> Any:
        try:
            return self[name]
        except KeyError:
            raise AttributeError(name) from None


def _replayed(value: Any) -> Any:
    if isinstance(value, dict):
        return _Replayed({name: _replayed(item) for name, item in value.items()})
    return [_replayed(item) for item in value] if isinstance(value, list) else value


class TrialMaker:
    """Nothing that a system or a grader does, `sys.exit` included, gets past its own trial."""

    def __init__(self, system: System, suite: GraderSuite, retries: int = 0, state: Any = None) -> None:
        self.system = system
        self.suite = suite
        # Built-in systems retry their own faults, and two layers would multiply.
        self.is_function = system.observed
        self.retries = retries if self.is_function else 0
        self._judges = {grader.name for grader in suite.info if grader.judge}
        self._secrets = [secret for secret in environment_secrets() if len(secret) >= 16]

    def make(self, flight: RunningTrial, loop: asyncio.AbstractEventLoop | None) -> Trial:
        attempt = 0
        while True:
            try:
                job = flight.job
                sample = self._sample(flight, None if job.kept else self.system.call(job.case))
                grades = self._grade_on(loop, flight, sample) if self.suite.is_async else self.suite.grade(sample)
                trial = self._graded(flight, grades)
            except BaseException as error:
                trial = self._raised(flight, error)
            if not flight.retry or attempt >= self.retries:
                return trial
            attempt += 1
            with flight.waiting():
                time.sleep(_pause(attempt))
            flight.clock, flight.grading, flight.sample = Clock(), False, None

    async def amake(self, flight: RunningTrial) -> Trial:
        import asyncio

        attempt = 0
        while True:
            try:
                job = flight.job
                sample = self._sample(flight, None if job.kept else await self.system.acall(job.case))
                trial = self._graded(flight, await self._agrade(flight, sample))
            except BaseException as error:
                if flight.abandoned:
                    raise
                trial = self._raised(flight, error)
            if not flight.retry or attempt >= self.retries:
                return trial
            attempt += 1
            with flight.waiting():
                await asyncio.sleep(_pause(attempt))
            flight.clock, flight.grading, flight.sample = Clock(), False, None

    def timed_out(self, flight: RunningTrial) -> Trial:
        what = "Grading timed out" if flight.sample else "Timed out"
        return self._trial(flight, "unscored", f"{what} after {flight.timeout:g} s. Raise timeout if that is normal.")

    def _sample(self, flight: RunningTrial, output: Any) -> Sample:
        if flight.abandoned:
            raise Unscored("abandoned")
        kept, context = flight.job.kept, None
        # How long a recorded output takes to look up says nothing about the system.
        seconds = flight.clock.of_the_system() if self.system.fresh else None
        if kept:
            flight.calls[:] = kept.calls
            flight.sample = Sample(flight.job.case, _replayed(kept.output), kept.context, kept.calls, kept.seconds)
        else:
            if isinstance(output, Output):
                texts = [output.context] if isinstance(output.context, str) else output.context or ()
                output, context = output.value, [as_text(text) for text in texts]
            flight.sample = Sample(flight.job.case, output, context, tuple(flight.calls), seconds)
        flight.start_grading()
        return flight.sample

    def _grade_on(
        self, loop: asyncio.AbstractEventLoop | None, flight: RunningTrial, sample: Sample
    ) -> tuple[GradeRecord, ...]:
        import asyncio

        future = asyncio.run_coroutine_threadsafe(self._agrade(flight, sample), loop or shared_loop())
        flight.cancel = future.cancel
        return future.result()

    async def _agrade(self, flight: RunningTrial, sample: Sample) -> tuple[GradeRecord, ...]:
        if self.suite.is_async:
            return await self.suite.agrade(sample, self._verdicts_to_keep(flight.job.kept))
        return await in_thread(lambda: self.suite.grade(sample)) if self.suite.blocking else self.suite.grade(sample)

    def _verdicts_to_keep(self, kept: Trial | None) -> Mapping[str, GradeRecord]:
        grades = kept.grades if kept else ()
        return {g.grader: g for g in grades if g.grader in self._judges and g.status in ("passed", "failed")}

    def _graded(self, flight: RunningTrial, grades: tuple[GradeRecord, ...]) -> Trial:
        statuses = [grade.status for grade in grades]
        status: Status = "failed" if "failed" in statuses else "unscored" if "unscored" in statuses else "passed"
        flight.retry = False
        if status != "passed" and flight.calls and (fault := self._swallowed_fault(flight)):
            return self._trial(flight, "unscored", fault, grades)
        if status == "unscored":
            grade = grades[statuses.index("unscored")]
            return self._trial(flight, status, f"{grade.grader}: {grade.reason}", grades)
        scores = [grade.score for grade in grades if grade.score is not None]
        return self._trial(flight, status, None, grades, sum(scores) / len(scores) if scores else None)

    def _swallowed_fault(self, flight: RunningTrial) -> str | None:
        """A function may catch a provider's error and answer with a default, which says nothing about the prompt."""
        last = flight.calls[-1] if flight.calls and self.is_function else None
        if last is None or last.fault not in ("provider", "fatal"):
            return None
        message = f"The last model call failed: {last.error}"
        flight.halt, flight.retry = (message, False) if last.fault == "fatal" else (None, True)
        return message

    def _raised(self, flight: RunningTrial, error: BaseException) -> Trial:
        flight.retry = False
        if isinstance(error, Unscored | Crashed):
            flight.halt = redact(str(error)) if isinstance(error, Halt) else None
            return self._trial(flight, "crashed" if isinstance(error, Crashed) else "unscored", str(error))
        message = describe(error)
        if flight.sample is not None:
            return self._trial(flight, "unscored", f"Grading failed: {message}")
        fault = classify_exception(error)
        if fault:
            flight.halt, flight.retry = (redact(message), False) if fault == "fatal" else (None, True)
        elif swallowed := self._swallowed_fault(flight):
            return self._trial(flight, "unscored", f"{swallowed} Then: {message}")
        return self._trial(flight, "unscored" if fault else "crashed", message)

    def _trial(
        self,
        flight: RunningTrial,
        status: Status,
        error: str | None,
        grades: tuple[GradeRecord, ...] = (),
        score: float | None = None,
    ) -> Trial:
        job, sample = flight.job, flight.sample
        output, truncated, leaked = self._storable(sample.output) if sample else (None, False, False)
        if leaked:
            # A reason or a label quotes the output, perhaps cut or in lower case, where no search would find the key.
            grades = tuple(GradeRecord(g.grader, g.status, g.score, HIDDEN, fields=g.fields) for g in grades)
        context = sample.context if sample else None
        if context:
            context = [self._without_secrets(text) for text in context]
        if context and sum(map(len, context)) > MAX_STORED_CHARACTERS:
            context, truncated = [text[: MAX_STORED_CHARACTERS // len(context)] for text in context], True
        return Trial(
            job.position,
            job.phase,
            job.number,
            status,
            output=output,
            answered=sample is not None,
            truncated=truncated,
            error=error and to_jsonable(redact(error[:10_000])[:2000]),
            score=0.0 if status == "crashed" else score,
            seconds=round(flight.clock.of_the_system(), 6)
            if sample is None
            else sample.seconds and round(sample.seconds, 6),
            grades=grades,
            context=context,
            calls=tuple(flight.calls),
            judge_calls=tuple(flight.judge_calls),
        )

    def _storable(self, value: Any) -> tuple[Any, bool, bool]:
        """The output as it is stored, whether that is only its start, and whether it held a secret."""
        try:
            output = to_jsonable(value)
        except (Exception, SystemExit) as error:
            return f"(a {type(value).__name__} that cannot be stored: {describe(error)})", True, False
        text = output if type(output) is str else as_text(output)
        safe = self._without_secrets(text) if self._secrets else text
        leaked, truncated = safe != text, len(safe) > MAX_STORED_CHARACTERS
        return safe[:MAX_STORED_CHARACTERS] if leaked or truncated else output, truncated, leaked

    def _without_secrets(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, HIDDEN)
        return text


def regradable(trial: Trial) -> bool:
    """Whether the trial holds the system's whole output, and that output was not a provider fault's doing."""
    faulted = trial.status == "unscored" and bool(trial.calls) and trial.calls[-1].fault in ("provider", "fatal")
    return trial.answered and not trial.truncated and not faulted


def _pause(attempt: int) -> float:
    return min(8.0, 0.25 * 2.0**attempt) * random.SystemRandom().uniform(0.5, 1)

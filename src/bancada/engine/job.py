"""A trial before it is a record: the job to do, what the system produced, and the trial under way."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from msgspec import Struct

from bancada.models.trial_context import TrialContext
from bancada.records.calls import Call
from bancada.records.cases import Case
from bancada.records.grades import GradeRecord
from bancada.records.steps import Step
from bancada.records.trials import Ended, Phase, Trial

if TYPE_CHECKING:
    from bancada.engine.state import OpenState

# A trial's place in its run: the case's position, the phase, and its number in that phase.
Slot = tuple[int, Phase, int]


class Produced(Struct, frozen=True):
    """What a system gave for one case, and what it did on the way."""

    output: Any = None
    context: list[str] | None = None
    calls: tuple[Call, ...] = ()
    aside_calls: tuple[Call, ...] = ()
    steps: tuple[Step, ...] = ()
    seconds: float | None = None
    ended: Ended | None = None
    tools_shown: bool = False
    # By grader, the grades that this output already has and that still stand.
    grades: Mapping[str, GradeRecord] = {}

    @classmethod
    def of_stored(cls, trial: Trial) -> Produced:
        return cls(
            output=trial.output,
            context=trial.context,
            calls=trial.calls,
            aside_calls=trial.aside_calls,
            steps=trial.steps,
            seconds=trial.seconds,
            ended=trial.ended,
            tools_shown=trial.tools_shown,
            grades={grade.grader: grade for grade in trial.grades if grade.status in ("passed", "failed")},
        )


class Job(NamedTuple):
    """A trial to make. With `kept`, that output is graded and the system is not called."""

    position: int
    phase: Phase
    number: int
    case: Case
    kept: Produced | None = None


def slot_of(item: Job | Trial) -> Slot:
    return item.position, item.phase, item.number


class RunningTrial(TrialContext):
    """A trial under way. Its worker writes it, and whoever keeps the time reads it."""

    __slots__ = ("cancel", "finished", "halt", "job", "open_state", "retry", "ungraded")

    def __init__(self, job: Job, timeout: float) -> None:
        super().__init__(timeout)
        self.job = job
        # Stops the coroutine that the trial is waiting on, if any.
        self.cancel: Callable[[], object] | None = None
        self.open_state: OpenState | None = None
        # Its record once the system has answered, and once only its state remains to be left.
        self.ungraded: Trial | None = None
        self.finished: Trial | None = None
        # Set once it ends: why the whole run should stop, and whether another attempt could go better.
        self.halt: str | None = None
        self.retry = False

    def start_again(self) -> None:
        super().start_again()
        self.open_state = self.ungraded = self.finished = None
        self.retry = False

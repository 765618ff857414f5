"""A trial: one case run once."""

from __future__ import annotations

from typing import Any, Literal

from msgspec import Struct

from bancada.records.calls import Call
from bancada.records.cases import Case
from bancada.records.grades import GradeRecord
from bancada.records.steps import Step

Status = Literal["passed", "failed", "crashed", "unscored"]

# Only "first" trials enter a rate. The others are fresh re-runs that settle one question each.
Phase = Literal["first", "confirm", "floor", "critical"]


class Output(Struct, frozen=True):
    """What a function may return to show graders the texts that it retrieved."""

    value: Any
    context: list[str] = []


class Trial(Struct, frozen=True, omit_defaults=True):
    """One case run once. `position` is the case's place in the run; `number` counts within case and phase."""

    position: int
    phase: Phase
    number: int
    status: Status
    output: Any = None
    # False when the system gave no output to grade, which an output of None is not.
    answered: bool = True
    # The output was graded whole, but only its start is stored.
    truncated: bool = False
    error: str | None = None
    score: float | None = None
    seconds: float | None = None
    grades: tuple[GradeRecord, ...] = ()
    context: list[str] | None = None
    calls: tuple[Call, ...] = ()
    judge_calls: tuple[Call, ...] = ()
    # Calls that belong to the test, such as a simulated user's.
    aside_calls: tuple[Call, ...] = ()
    steps: tuple[Step, ...] = ()
    # Why a conversation stopped.
    ended: Literal["script", "user", "max_turns"] | None = None

    @property
    def cut_off(self) -> bool:
        return bool(self.calls) and self.calls[-1].stop == "cut_off"


class CaseResult(Struct, frozen=True):
    """A case with its first-look trials and its re-runs."""

    case: Case
    trials: list[Trial]
    reruns: list[Trial] = []

    @property
    def rate(self) -> float | None:
        scored = [trial.status == "passed" for trial in self.trials if trial.status != "unscored"]
        return sum(scored) / len(scored) if scored else None

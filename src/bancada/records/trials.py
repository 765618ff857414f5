"""A trial: one case run once."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, Literal

from msgspec import Struct

from bancada.records.calls import Call
from bancada.records.cases import Case
from bancada.records.grades import GradeRecord
from bancada.records.marks import Safe
from bancada.records.steps import Step

Status = Literal["passed", "failed", "crashed", "unscored"]

# Only "first" trials enter a rate. The others are fresh re-runs that settle one question each.
Phase = Literal["first", "confirm", "floor", "critical"]

# Why a conversation stopped: its script was over, its user left, or it reached its cap.
Ended = Literal["script", "user", "max_turns"]

# The name under which a conversation's user stands among a run's graders. It gives no grades.
SIMULATED_USER = "simulated user"


class Output(Struct, frozen=True):
    """What a system may return to show graders more than its answer.

    Args:
        value: The output itself.
        context: The texts that it retrieved, best first: a list, or a mapping from each document's id to its text.
        tool_calls: The tools that it called, each as `{"name": ..., "arguments": ..., "result": ...}`. An empty list
            says that it called none.
    """

    value: Any
    context: Sequence[Any] | Mapping[Any, Any] | None = None
    tool_calls: Sequence[Any] | None = None


class Turn(Struct, frozen=True):
    """One call of the system: a turn of a conversation, or the whole of any other trial. It is not stored."""

    # The user's message. None outside a conversation.
    user: str | None = None
    # What the system returned, a plain value being wrapped. None if it raised or ran out of time.
    output: Output | None = None
    # How many calls and spans the trial had when the turn began.
    first_call: int = 0
    first_span: int = 0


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
    ended: Ended | None = None
    # The system itself said which tools it called, if only that it called none: by spans, or with `tool_calls`.
    tools_shown: bool = False
    # Why the eval's `state` could not be left. The grades stand.
    teardown_error: str | None = None

    @property
    def cut_off(self) -> bool:
        return bool(self.calls) and self.calls[-1].stop == "cut_off"


class CaseResult(Struct, frozen=True):
    """A case with its first-look trials and its re-runs."""

    case: Case
    trials: list[Trial]
    reruns: list[Trial] = []
    # That of its `CaseKey`.
    hash: Safe = ""

    @property
    def rate(self) -> float | None:
        scored = [trial.status == "passed" for trial in self.trials if trial.status != "unscored"]
        return sum(scored) / len(scored) if scored else None

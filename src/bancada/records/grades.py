"""A grade: what a grader made of an output."""

from __future__ import annotations

from typing import Literal

from msgspec import Struct

from bancada.messages import Message
from bancada.records.marks import Safe

GradeStatus = Literal["passed", "failed", "skipped", "unscored"]


class Grade(Struct, frozen=True):
    """A grader's answer. `score` runs from 0 to 1 and defaults to 1 for a pass and 0 for a failure."""

    passed: bool
    score: float | None = None
    reason: str = ""

    def __bool__(self) -> bool:
        return bool(self.passed)


class GradeRecord(Struct, frozen=True, omit_defaults=True):
    """What one grader made of one trial, as it is stored."""

    grader: str
    status: GradeStatus
    score: float | None = None
    reason: str = ""
    # From `label`: the expected and the produced label as compared, for the confusion summary.
    labels: tuple[str, str] | None = None
    # From `fields`: whether each field was right.
    fields: dict[str, bool] | None = None
    # What `reason` says, for other languages. Only built-in graders have it.
    said: Message | None = None
    # The places, among the trial's steps, of those that the grader objects to.
    steps: tuple[int, ...] = ()
    # For a grader that needs calls or tool calls: whether this trial showed them, if only that there were none.
    saw_calls: bool | None = None
    # The digests of the judges that a user's own grader called.
    judges: tuple[Safe, ...] = ()
    # Of a partial grader whose grade a regrade may keep: what it was for this case, as in `GraderSuite.guards`.
    guard: Safe | None = None


class GraderInfo(Struct, frozen=True, omit_defaults=True):
    """A grader as runs and baselines remember it. `digest` changes whenever its grades could."""

    name: str
    digest: Safe
    text: str
    judge: bool = False
    # It applies only to some cases. The trials of the others have no grade by its name.
    partial: bool = False
    # It stands for all that cases bring under this name. Their own digests are in the cases' guards.
    of_cases: bool = False
    # Rises when a release corrects a built-in grader, which keeps its digest.
    revision: int = 0
    # Of a user's grader: a hash of what it uses as `module.helper()`, which `digest` leaves out.
    reach: Safe = ""

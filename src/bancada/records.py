"""The vocabulary. A run tries each case on one version of a system; each try is a trial, and graders grade it."""

from __future__ import annotations

from pathlib import Path
from typing import Any, Literal

from msgspec import Struct

from bancada.errors import InputError

Status = Literal["passed", "failed", "crashed", "unscored"]
GradeStatus = Literal["passed", "failed", "skipped", "unscored"]
Verdict = Literal["pass", "fail", "incomplete"]
Stop = Literal["complete", "cut_off", "refused", "tool", "unusable"]
# Only "first" trials enter a rate. The others are fresh re-runs that settle one question each.
Phase = Literal["first", "confirm", "floor", "critical"]


class _CaseOptions(Struct, frozen=True, kw_only=True, omit_defaults=True):
    id: str = ""
    category: str | None = None
    critical: bool = False
    file: Path | None = None
    extra: dict[str, Any] = {}


class Case(_CaseOptions, frozen=True, omit_defaults=True):
    """One input and what should come out. `expected` is None where the case has no label."""

    input: Any = None
    expected: Any = None

    def __post_init__(self) -> None:
        if self.input is None and self.file is None:
            raise InputError("A case needs an input or a file.")


class Output(Struct, frozen=True):
    """What a function may return to show graders the texts that it retrieved."""

    value: Any
    context: list[str] = []


class Usage(Struct, frozen=True, omit_defaults=True):
    """Token counts, None where unknown. `input_tokens` includes the cached ones."""

    input_tokens: int | None = None
    output_tokens: int | None = None
    cache_read_tokens: int | None = None
    cache_write_tokens: int | None = None


class ToolCall(Struct, frozen=True):
    """A tool that the model asked for. `arguments` stays text when it was not JSON."""

    name: str
    arguments: Any


class Call(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """One request to a model and its reply. It never holds headers, keys or a file's bytes."""

    provider: str
    model: str
    answered_by: str | None = None
    instructions: str | None = None
    messages: list[dict[str, Any]] = []
    tools: list[Any] = []
    params: dict[str, Any] = {}
    text: str | None = None
    tool_calls: list[ToolCall] = []
    stop: Stop | None = None
    stop_reason: str | None = None
    usage: Usage = Usage()
    seconds: float | None = None
    cost: float | None = None
    error: str | None = None
    # Set with `error`: "request" is the caller's own mistake, "provider" may pass, "fatal" will repeat.
    fault: Literal["request", "provider", "fatal"] | None = None


class Grade(Struct, frozen=True):
    """A grader's answer. `score` runs from 0 to 1 and defaults to 1 for a pass and 0 for a failure."""

    passed: bool
    score: float | None = None
    reason: str = ""


class Graded(Struct, frozen=True, omit_defaults=True):
    """What one grader made of one trial, as it is stored."""

    grader: str
    status: GradeStatus
    score: float | None = None
    reason: str = ""
    # From `label`: the expected and the produced label as compared, for the confusion summary.
    labels: tuple[str, str] | None = None
    # From `fields`: whether each field was right.
    fields: dict[str, bool] | None = None


class GraderInfo(Struct, frozen=True, omit_defaults=True):
    """A grader as runs and baselines remember it. `digest` changes whenever its grades could."""

    name: str
    digest: str
    text: str
    judge: bool = False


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
    grades: tuple[Graded, ...] = ()
    context: list[str] | None = None
    calls: tuple[Call, ...] = ()
    judge_calls: tuple[Call, ...] = ()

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


class Version(Struct, frozen=True, omit_defaults=True):
    """A system's definition: named texts (model, instructions, ...) and the hashes of its files."""

    id: str
    parts: dict[str, str] = {}
    files: dict[str, str] = {}
    # Nothing in the definition would change with the system's behaviour.
    opaque: bool = False

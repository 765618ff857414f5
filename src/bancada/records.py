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

    def __bool__(self) -> bool:
        return bool(self.passed)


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


class Gate(Struct, frozen=True, forbid_unknown_fields=True):
    """What a run must meet to pass. Floors and rates run from 0 to 1."""

    overall: float | None = None
    each_category: float | None = None
    categories: dict[str, float] | None = None
    score: float | None = None
    min_cases: int | None = None
    critical: float = 0.8
    max_crash_rate: float = 0.0
    max_unscored_rate: float = 0.05
    regressions: bool = True
    calibrated_judge: bool = False

    def __post_init__(self) -> None:
        if not isinstance(self.categories, dict | None):
            raise InputError('Gate: categories maps names to floors, such as {"desconto": 0.9}.')
        floors = {name: getattr(self, name) for name in ("overall", "each_category", "score")}
        rates = {name: floor for name, floor in floors.items() if floor is not None}
        rates |= {name: getattr(self, name) for name in ("critical", "max_crash_rate", "max_unscored_rate")}
        rates |= {f"categories[{name!r}]": floor for name, floor in (self.categories or {}).items()}
        for name, rate in rates.items():
            if isinstance(rate, bool) or not isinstance(rate, int | float) or not 0 <= rate <= 1:
                raise InputError(f"Gate: {name} is {rate!r}. Give a number from 0 to 1, such as 0.9 for 90%.")
        if self.min_cases is not None and (type(self.min_cases) is not int or self.min_cases < 0):
            raise InputError(f"Gate: min_cases is {self.min_cases!r}. Give a whole number of cases.")
        for name in ("regressions", "calibrated_judge"):
            if not isinstance(getattr(self, name), bool):
                raise InputError(f"Gate: {name} is {getattr(self, name)!r}. Give True or False.")

    def floor_for(self, category: str | None) -> float | None:
        return (self.categories or {}).get(category or "", self.each_category)


class CaseKey(Struct, frozen=True, gc=False):
    """What rates and comparisons need of a case. Two runs pair a case when its id and hash are the same."""

    id: str
    hash: str
    category: str | None = None
    critical: bool = False


class Run(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """One eval's cases tried on one version, and the settings that its report is worked out with."""

    id: str
    eval: str
    # The eval's folder within the project, which tells apart two evals of one name.
    place: str
    kind: Literal["run", "approve", "regrade"]
    started: str
    # Shared by the runs of one command, which `--resume` finishes together.
    batch: str
    version: Version
    graders: tuple[GraderInfo, ...]
    gate: Gate
    # A hash of all that is stored about the cases, and how many there are.
    case_set: str
    cases: int
    repeats: int = 1
    confirm: bool = True
    # False when outputs are replayed, not asked for: recorded ones, or a regrade.
    fresh: bool = True
    # The system is the user's function, whose model calls are observed.
    observed: bool = False
    only_categories: tuple[str, ...] = ()
    only_cases: tuple[str, ...] = ()
    model: str | None = None
    baseline: str | None = None
    benchmark: bool = False
    columns: dict[str, str] = {}
    # Paths from the project's root, where there is such a file.
    eval_file: str | None = None
    cases_file: str | None = None
    regraded: str | None = None

    @property
    def filtered(self) -> bool:
        return bool(self.only_categories or self.only_cases)


class Acceptance(Struct, frozen=True):
    """A regression that the team approved knowingly, and the cases whose rate it lowered."""

    reason: str
    date: str
    version: str
    cases: tuple[str, ...]


class BaselineCase(Struct, frozen=True, gc=False):
    id: str
    hash: str
    passed: int
    trials: int


class Baseline(Struct, frozen=True, kw_only=True):
    """What a run is compared with: an approved file, or an earlier run."""

    # "approved", or the earlier run's id, or what `--baseline` named.
    name: str
    approved: bool
    version: Version
    graders: tuple[GraderInfo, ...]
    cases: dict[str, BaselineCase]
    observed: dict[str, str] = {}
    # Of a first-look trial: the mean cost and the median time.
    cost: float | None = None
    seconds: float | None = None
    accepted: tuple[Acceptance, ...] = ()
    # This branch's own approved cases, for those that another branch's file cannot pair.
    fallback: dict[str, BaselineCase] = {}
    # Under half of the approved cases are still there unchanged.
    stale: bool = False

"""What analysis concludes about a run. With the cases added, this is the `--json` object, field for field."""

from __future__ import annotations

from typing import Any, Literal

from msgspec import UNSET, Struct, UnsetType

from bancada.analysis.calibration import JudgeSummary
from bancada.messages import Message
from bancada.records.baselines import Acceptance
from bancada.records.gate import Verdict
from bancada.records.marks import CaseId, Category, Safe

FORMAT = 1
# The name under which cases without a category are reported, when others have one.
NO_CATEGORY = "(no category)"
EXIT_CODES: dict[Verdict, int] = {"pass": 0, "fail": 1, "incomplete": 3}

ComparisonStatus = Literal["regression", "suspect", "noise", "better", "unchanged"]


class Rate(Struct, frozen=True, kw_only=True):
    """`cases` and `scored` count cases; `trials`, `crashed` and `unscored` count first-look trials."""

    cases: int
    scored: int
    trials: int
    crashed: int
    unscored: int
    rate: float | None
    interval: tuple[float, float] | None
    score: float | None
    # The sum of the cases' pass rates: a whole number with one trial each.
    passed: float
    floor: float | None = None
    # Over the paired cases: their rate in the baseline, and how it moved.
    before: float | None = None
    delta: float | None = None
    pass_all: dict[str, float] | UnsetType = UNSET
    pass_any: dict[str, float] | UnsetType = UNSET
    # The cases, with copies counted once; and those that wait for a label, which are outside the run.
    distinct: int | None = None
    waiting: int = 0


class Notice(Struct, frozen=True, omit_defaults=True):
    """A reason for the verdict, or a warning."""

    code: Safe
    message: str
    category: Category | None = None
    cases: list[CaseId] | None = None
    needs: int | None = None
    fix: dict[str, str] | None = None
    # For a format break: the grader to paste, and the overall rate that it would give.
    line: str | None = None
    rate: float | None = None
    # What `message` says, for other languages. A notice that an earlier release stored has none.
    said: Message | None = None
    # The grader or the field that it is about.
    grader: str | None = None
    field: str | None = None
    # The code of the notice that this one merely follows from. Show that one, and fold this.
    follows: Safe | None = None

    @classmethod
    def of(cls, code: str, said: Message, **details: Any) -> Notice:
        return cls(code, str(said), said=said, **details)


class Change(Struct, frozen=True):
    """One changed part or file of the version, word by word. No pieces means that its text is not known."""

    name: str
    pieces: list[tuple[Literal["same", "removed", "added"], str]]
    how: Literal["changed", "added", "removed"] = "changed"


class Moved(Struct, frozen=True):
    """A broken or fixed case's evidence, each as (passes, trials)."""

    before: tuple[int, int]
    now: tuple[int, int]
    reruns: tuple[int, int] | None
    # Where the trial's pass did not move: the grader or the field that did, and that the counts are of.
    grader: str | None = None
    field: str | None = None


class Finding(Struct, frozen=True):
    """A regression test that reached significance. It is of the trial's pass unless it names a grader or a field."""

    scope: Literal["overall", "category", "case"]
    name: str
    # Adjusted for the other tests.
    p: float
    grader: str | None = None
    field: str | None = None


class Comparison(Struct, frozen=True, kw_only=True):
    status: ComparisonStatus
    message: str
    # "approved", an earlier run's id, or what `--baseline` named; and its version.
    baseline: Safe
    version: Safe
    paired: int
    delta: float | None
    interval: tuple[float, float] | None
    # About the largest drop, spread over all cases, that this eval could have missed.
    detectable: float | None
    version_diff: str
    changes: list[Change]
    broken: list[CaseId]
    fixed: list[CaseId]
    added: list[CaseId]
    removed: list[CaseId]
    edited: list[CaseId]
    moved: dict[CaseId, Moved]
    findings: list[Finding]
    accepted: list[Acceptance]
    # The baseline's `cost_per_trial` and `median_seconds`.
    cost_per_trial: float | None
    median_seconds: float | None
    # What `message` says, for other languages.
    said: Message | None = None
    # Some cases were in doubt, and their re-runs were not made or not scored.
    lacks_reruns: bool = False


class Spending(Struct, frozen=True, kw_only=True):
    """Re-runs included, except in the per-trial figures. What is unknown is None; judges are counted apart."""

    trials: int
    model_calls: int | None
    judge_calls: int
    input_tokens: int | None
    output_tokens: int | None
    cost: float | None
    judge_cost: float | None
    cost_per_trial: float | None
    median_seconds: float | None
    p95_seconds: float | None
    # Calls that belong to the test, such as a simulated user's.
    aside_calls: int = 0
    aside_cost: float | None = None
    # Of a first-look trial. None where no trial had a user's turn, or a tool call.
    median_turns: float | None = None
    median_tool_calls: float | None = None


class GraderRate(Struct, frozen=True, kw_only=True):
    """One grader over the first-look trials. `cases` are those that it applies to, `scored` those that it graded."""

    cases: int
    scored: int
    # The sum of the cases' pass rates: a whole number with one trial each.
    passed: float
    rate: float | None
    interval: tuple[float, float] | None
    score: float | None
    floor: float | None = None
    # Over the paired cases: their rate in the baseline, and how it moved.
    before: float | None = None
    delta: float | None = None


class FieldRate(Struct, frozen=True):
    """One field of `fields`. `passed` and `trials` count trials; the rest is as in `GraderRate`."""

    passed: int
    trials: int
    rate: float
    cases: int = 0
    scored: int = 0
    interval: tuple[float, float] | None = None
    score: float | None = None
    floor: float | None = None
    before: float | None = None
    delta: float | None = None


class Report(Struct, frozen=True, kw_only=True):
    format: int = FORMAT
    eval: Safe
    run: Safe
    version: Safe
    verdict: Verdict
    reasons: list[Notice]
    warnings: list[Notice]
    overall: Rate
    # Worst first. Empty when no case has a category.
    categories: dict[Category, Rate]
    comparison: Comparison | None
    usage: Spending
    kind: Safe
    started: Safe
    seconds: float | None
    # Every case was run and scored, with no filter and no `--model`: it can be a baseline or a proof.
    complete: bool
    model: Safe | None
    benchmark: bool
    columns: dict[str, str]
    # What the system's function was seen to send: model, system prompt, tools and parameters.
    observed: dict[str, str]
    # Case ids. `failed` and `unscored` hold cases with such a first-look trial, worst category first.
    failed: list[CaseId]
    unscored: list[CaseId]
    flaky: list[CaseId]
    always_failing: list[CaseId]
    # Expected label, then produced label, then trials.
    confusion: dict[str, dict[str, int]]
    fields: dict[str, FieldRate]
    judges: list[JudgeSummary]
    # In the eval's order.
    graders: dict[str, GraderRate] = {}
    # From `--by`: column, then value, worst first. They never gate.
    slices: dict[str, dict[Category, Rate]] = {}
    # False when there was no floor, no limit and nothing to compare with. A pass is then shown as NOT GATED.
    gated: bool = True

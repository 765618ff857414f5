"""What a judge's measurement says: about the judge itself, and about a run that it graded."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Literal

from msgspec import Struct

from bancada.messages import Message
from bancada.records.grades import GradeRecord, GraderInfo
from bancada.stats.judge import Confusion, Trust, corrected_rate, labels_needed, trust
from bancada.store.calibration import Calibration
from bancada.values import digest

__all__ = [
    "Disagreement", "JudgeSummary", "Labelled", "Measurement", "digest_inside", "labels_needed", "measure", "summarise",
]  # fmt: skip


def digest_inside(function: str, judge: str) -> str:
    """What a judge is measured under as part of a user's function, which may add to its verdict or invert it."""
    return digest(["inside", function, judge])


class JudgeSummary(Struct, frozen=True):
    """A judge in one run. `rate` and `corrected` are among the `reached` cases, those that passed the other graders."""

    grader: str
    status: Literal["uncalibrated", "too_few_labels", "not_trusted", "trusted"]
    reached: int
    rate: float | None
    corrected: float | None = None
    interval: tuple[float, float] | None = None
    sensitivity: float | None = None
    specificity: float | None = None


def summarise(info: GraderInfo, calibration: Calibration | None, rate: float | None, reached: int) -> JudgeSummary:
    if calibration is None or calibration.digest != info.digest:
        return JudgeSummary(info.name, "uncalibrated", reached, rate)
    counts = calibration.counts
    correction = None if rate is None else corrected_rate(counts, rate, reached)
    corrected, interval = correction or (None, None)
    return JudgeSummary(
        info.name, trust(counts), reached, rate, corrected, interval, counts.sensitivity, counts.specificity
    )


class Labelled(Struct, frozen=True):
    """One output with a person's verdict and the judge's grade."""

    id: str
    where: str
    input: Any
    output: Any
    human: bool
    grade: GradeRecord


class Disagreement(Struct, frozen=True):
    id: str
    where: str
    input: Any
    output: Any
    human: Literal["pass", "fail"]
    judge: Literal["pass", "fail"] | None
    reason: str
    # What `reason` says, for other languages.
    said: Message | None = None


class Measurement(Struct, frozen=True, kw_only=True):
    """What `calibrate --json` prints. `labels` counts those that the judge gave a verdict on."""

    format: int = 1
    eval: str
    grader: str
    labels: int
    agreement: float | None
    kappa: float | None
    sensitivity: float | None
    specificity: float | None
    sensitivity_interval: tuple[float, float] | None
    specificity_interval: tuple[float, float] | None
    status: Trust | Literal["incomplete"]
    counts: dict[str, int]
    needs: dict[str, int]
    disagreements: list[Disagreement]
    unscored: list[Disagreement]
    usage: dict[str, Any] = {}


# The outputs that a judge cannot answer on may be the very ones that it would get wrong.
MAX_UNSCORED = 0.05


def measure(eval_name: str, grader: str, labelled: Sequence[Labelled]) -> Measurement:
    pairs = [(item.human, item.grade.status) for item in labelled]
    counts = Confusion(*(pairs.count((human, status)) for human in (True, False) for status in ("passed", "failed")))
    unscored = [item for item in labelled if item.grade.status == "unscored"]
    # A bad output that the judge lets through is the costlier mistake, so those come first.
    wrong = [
        item
        for mistake in ((False, "passed"), (True, "failed"))
        for item, pair in zip(labelled, pairs, strict=True)
        if pair == mistake
    ]
    return Measurement(
        eval=eval_name,
        grader=grader,
        labels=counts.labels,
        agreement=counts.agreement,
        kappa=counts.kappa,
        sensitivity=counts.sensitivity,
        specificity=counts.specificity,
        sensitivity_interval=counts.sensitivity_interval,
        specificity_interval=counts.specificity_interval,
        status="incomplete" if len(unscored) > MAX_UNSCORED * len(labelled) else trust(counts),
        counts=counts._asdict(),
        needs=dict(zip(("pass", "fail"), labels_needed(counts.passes, counts.fails), strict=True)),
        disagreements=[_listed(item) for item in wrong],
        unscored=[_listed(item) for item in unscored],
    )


def _listed(item: Labelled) -> Disagreement:
    verdicts: dict[str, Literal["pass", "fail"]] = {"passed": "pass", "failed": "fail"}
    human: Literal["pass", "fail"] = "pass" if item.human else "fail"
    judge = verdicts.get(item.grade.status)
    return Disagreement(item.id, item.where, item.input, item.output, human, judge, item.grade.reason, item.grade.said)

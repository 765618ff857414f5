"""Whether to switch models. The team's own evals decide; a benchmark is only shown."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from msgspec import Struct

from bancada.analysis.evidence import NOT_COMPLETE
from bancada.analysis.report import Comparison, Report
from bancada.analysis.wording import sentences
from bancada.messages import Message, say
from bancada.stats.rates import cases_to_rule_out

# A switch is advised only when the interval of the change rules out a drop of this size.
TOLERATED_DROP = 0.05

_DOUBTS = (*NOT_COMPLETE, "model_not_applied")


class Advice(Struct, frozen=True):
    model: str
    switch: bool
    message: str
    # What `message` says, for other languages.
    said: Message | None = None


def advise(reports: Sequence[Report], *, filtered: bool = False) -> list[Advice]:
    """For each model after the first. Its runs must have been compared with the first model's."""
    first, *others = dict.fromkeys(report.model or "" for report in reports)
    return [_advice(first, model, reports, filtered) for model in others]


def _advice(first: str, model: str, reports: Sequence[Report], filtered: bool) -> Advice:
    why_not = _why_not(first, model, reports, filtered)
    if why_not:
        said = say("gate.keep_model", model=first, why=why_not)
        return Advice(model, False, str(said), said)
    own = [report for report in reports if report.model == model and not report.benchmark]
    said = say("gate.switch_model", model=model, changes=_changes(own), points=round(TOLERATED_DROP * 100))
    return Advice(model, True, str(said), said)


def _why_not(first: str, model: str, reports: Sequence[Report], filtered: bool) -> Message | None:
    own = [report for report in reports if report.model == model and not report.benchmark]
    if not own:
        return say("gate.only_benchmarks")
    doubtful = [
        report.eval
        for report in reports
        if report.model in (first, model) and not report.benchmark
        if any(notice.code in _DOUBTS for notice in (*report.reasons, *report.warnings))
    ]
    if doubtful:
        return say("gate.no_full_result", evals=list(dict.fromkeys(doubtful)))
    gains = [report for report in reports if report.model == model and report.benchmark and _delta(report) > 1e-9]
    despite = say("gate.despite_benchmark", changes=_changes(gains)) if gains else None
    if lower := [report for report in own if _delta(report) < -1e-9]:
        return sentences(say("gate.model_is_lower", model=model, changes=_changes(lower)), despite)
    failing = [r.eval for r in own if r.verdict != "pass" or r.comparison is None or not r.comparison.paired]
    if failing:
        return sentences(say("gate.model_fails_gate", model=model, evals=failing), despite)
    if filtered:
        return say("gate.model_on_some_cases", model=model)
    unsure = [said for report in own if report.comparison and (said := _too_few(report.eval, report.comparison))]
    if unsure:
        return sentences(say("gate.model_unproved", model=model), *unsure)
    # A system that ignores the choice is compared with itself, and is never lower.
    unseen = [report.eval for report in own if _may_ignore_the_model(report)]
    return say("gate.make_sure_of_model", model=model, evals=unseen) if unseen else None


def _may_ignore_the_model(report: Report) -> bool:
    return any(notice.code == "model_unverified" for notice in report.warnings)


def _too_few(name: str, comparison: Comparison) -> Message | None:
    if comparison.delta is None or comparison.interval is None or comparison.interval[0] >= -TOLERATED_DROP:
        return None
    return say(
        "gate.cases_to_rule_out",
        eval=name,
        cases=comparison.paired,
        drop=round(-comparison.interval[0] * 100, 1),
        points=round(TOLERATED_DROP * 100),
        needs=cases_to_rule_out(TOLERATED_DROP, comparison.paired, comparison.delta, comparison.interval),
    )


def _delta(report: Report) -> float:
    return (report.comparison.delta or 0.0) if report.comparison else 0.0


def _changes(reports: Iterable[Report]) -> list[Message]:
    return [say("gate.change_in", eval=report.eval, points=points(_delta(report))) for report in reports]


def points(change: float) -> str:
    """A change of rate in points, with its sign. A small one is not rounded away."""
    if abs(change) < 1e-9:
        return "0"
    return f"{change * 100:+.0f}" if abs(change) >= 0.0095 else f"{change * 100:+.1g}"

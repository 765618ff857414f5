"""Whether to switch models. The team's own evals decide; a benchmark is only shown."""

from __future__ import annotations

from collections.abc import Sequence

from msgspec import Struct

from bancada.analysis.report import Report


class Advice(Struct, frozen=True):
    model: str
    switch: bool
    message: str


def advise(reports: Sequence[Report], *, filtered: bool = False) -> list[Advice]:
    """For each model after the first. Its runs must have been compared with the first model's."""
    first, *others = dict.fromkeys(report.model or "" for report in reports)
    return [_advice(first, model, reports, filtered) for model in others]


def _advice(first: str, model: str, reports: Sequence[Report], filtered: bool) -> Advice:
    changes = [(r, r.comparison.delta if r.comparison else None) for r in reports if r.model == model]
    own = [(report, delta) for report, delta in changes if not report.benchmark]
    gains = [f"{r.eval} {points(delta)}" for r, delta in changes if r.benchmark and delta is not None and delta > 0]
    despite = f" A benchmark's gain ({', '.join(gains)}) does not make up for that." if gains else ""
    doubtful = [
        report.eval
        for report in reports
        if report.model in (first, model) and not report.benchmark
        if any(n.code in _DOUBTS for n in (*report.reasons, *report.warnings))
    ]
    lower = [f"{report.eval} {points(delta)}" for report, delta in own if delta is not None and delta < -1e-9]
    failing = [report.eval for report, delta in own if report.verdict != "pass" or delta is None]
    if not own:
        why = "only benchmarks ran, and they do not show how it does on your own cases."
    elif doubtful:
        why = f"{', '.join(dict.fromkeys(doubtful))} did not give a full result on both models."
    elif lower:
        why = f"{model} is lower on your own evals ({', '.join(lower)}).{despite}"
    elif failing:
        why = f"{model} does not pass the gate of {', '.join(failing)}.{despite}"
    elif filtered:
        why = f"{model} is no lower on the cases that ran, but the others were left out."
    else:
        moves = ", ".join(f"{report.eval} {points(delta or 0)}" for report, delta in own)
        unseen = [report.eval for report, _ in own if any(w.code == "model_unverified" for w in report.warnings)]
        check = f" First make sure that {', '.join(unseen)} really used it: no model call was seen." if unseen else ""
        return Advice(model, True, f"You can switch to {model}: it is no lower on your own evals ({moves}).{check}")
    return Advice(model, False, f"Keep {first}: {why}")


_DOUBTS = ("unscored", "budget", "model_not_applied")


def points(change: float) -> str:
    """A change of rate in points, with its sign. A small one is not rounded away."""
    if abs(change) < 1e-9:
        return "0"
    return f"{change * 100:+.0f}" if abs(change) >= 0.0095 else f"{change * 100:+.1g}"

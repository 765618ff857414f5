"""Warnings: what does not change the verdict but changes how far to trust it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from bancada.analysis.comparison import listed
from bancada.analysis.gate import GateResult
from bancada.analysis.rates import percent
from bancada.analysis.report import NO_CATEGORY, Comparison, Notice
from bancada.records.baselines import Baseline
from bancada.records.format_break import FormatBreak
from bancada.stats.rates import cases_needed

SMALL_EVAL = 50


def about_outputs(gate_result: GateResult, format_break: FormatBreak | None) -> Iterator[Notice]:
    evidence = gate_result.evidence
    if format_break:
        line = format_break.yaml if (evidence.run.eval_file or "").endswith((".yaml", ".yml")) else format_break.line
        message = (
            f"The format changed: {len(format_break.cases):,} of the failed cases hold the right answer in a new "
            f"wrapping, so the model did not get worse on them. Grading with {line} would give "
            f"{'up to ' * format_break.at_most}{percent(format_break.rate)}. "
            "If the new format is intended, paste that in and run bancada regrade."
        )
        yield Notice(
            "format_break", message, cases=format_break.cases, fix=format_break.fix, line=line, rate=format_break.rate
        )
    if evidence.tally.cut_off:
        names = [evidence.cases[position].id for position in sorted(evidence.tally.cut_off)]
        message = f"The token cap cut off the output of {listed(names, 3)}. It was graded as it came; raise max_tokens."
        yield Notice("cut_off", message, cases=names)


def about_baseline(
    gate_result: GateResult, baseline: Baseline, comparison: Comparison, observed: Mapping[str, object]
) -> Iterator[Notice]:
    run, cases = gate_result.evidence.run, gate_result.evidence.cases
    if comparison.status == "suspect":
        yield Notice(
            "suspect", comparison.message, cases=[cases[position].id for position in gate_result.regression.suspects]
        )
    if sorted(grader.digest for grader in baseline.graders) != sorted(grader.digest for grader in run.graders):
        before, now = (", ".join(grader.text for grader in side) for side in (baseline.graders, run.graders))
        change = f"was {before}; now {now}" if before != now else f"inside {now}"
        yield Notice("graders_changed", f"The graders changed ({change}), which alone can move the rate.")
    for how, names in (("removed", comparison.removed), ("edited", comparison.edited)):
        failing = [name for name in names if baseline.cases[name].passed < baseline.cases[name].trials]
        if failing:
            message = f"Cases that were failing have been {how}, which alone can raise the rate: {listed(failing)}."
            yield Notice(f"{how}_failing", message, cases=failing)
    if baseline.approved and run.gate.regressions and run.kind != "approve":
        yield from _unprotected(gate_result, baseline)
    if observed and baseline.version.id == run.version.id:
        message = (
            f"The system's {' and '.join(observed)} changed while its version did not. "
            "Add the file that this comes from to watch=[...], or set version=."
        )
        yield Notice("unwatched_change", message)


def _unprotected(gate_result: GateResult, baseline: Baseline) -> Iterator[Notice]:
    """A case can only be seen to break if the baseline records it as passing."""
    tally = gate_result.evidence.tally
    passing, failing = [], []
    for position, case in enumerate(gate_result.evidence.cases):
        sides = (baseline.cases.get(case.id), baseline.fallback.get(case.id))
        recorded = [old for old in sides if old and old.hash == case.hash]
        if not tally.scored[position] or any(old.passed for old in recorded):
            continue
        if tally.passed[position] == tally.scored[position]:
            passing.append(case.id)
        elif not recorded:
            failing.append(case.id)
    if failing:
        message = (
            f"New or edited cases fail, and the baseline cannot tell whether they used to pass: {listed(failing)}."
        )
        yield Notice("unpaired_failing", message, cases=failing)
    if passing:
        message = (
            f"The baseline does not protect cases that are new, edited or fixed since it was approved: "
            f"{listed(passing)}. To see them break, run bancada approve."
        )
        yield Notice("unprotected", message, cases=passing)


def about_size(gate_result: GateResult) -> Iterator[Notice]:
    run, cases = gate_result.evidence.run, gate_result.overall.cases
    if run.only_cases:
        return
    if list(gate_result.rates) != [NO_CATEGORY]:
        for name, rate in gate_result.rates.items():
            if rate.cases < (needs := cases_needed(rate.floor)):
                message = f"{name} is thin: it has {rate.cases} of the {needs} cases that it needs."
                yield Notice("thin_category", message, name, needs=needs)
    if cases < SMALL_EVAL and not run.filtered:
        message = f"With {cases} of the {SMALL_EVAL} cases that a first eval needs, one case moves the rate a lot."
        yield Notice("small_eval", message, needs=SMALL_EVAL)

"""Puts the ruling, the comparison and the warnings together as a report."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable

from msgspec import structs

from bancada.analysis.comparison import compare
from bancada.analysis.diffs import comparable, diff_versions
from bancada.analysis.gate import GateResult
from bancada.analysis.report import NO_CATEGORY, FieldRate, Rate, Report, Spending
from bancada.analysis.tally import Tally
from bancada.analysis.warnings import about_baseline, about_outputs, about_size
from bancada.records.format_break import FormatBreak
from bancada.records.runs import Run


def summarise_run(
    gate_result: GateResult,
    text_of: Callable[[str], str | None],
    *,
    seconds: float | None = None,
    format_break: FormatBreak | None = None,
) -> Report:
    evidence, pairing = gate_result.evidence, gate_result.pairing
    run, cases, tally, baseline = evidence.run, evidence.cases, evidence.tally, evidence.baseline
    observed = tally.calls.observed() if run.observed else {}
    warnings = [*about_outputs(gate_result, format_break), *gate_result.warnings]
    comparison = None
    if baseline:
        same_cases = not (run.filtered or pairing.added or pairing.removed) and len(pairing.counts) == len(cases)
        changed = comparable(baseline.observed, observed, same_cases=same_cases)
        diff = diff_versions(baseline.version, run.version, changed, text_of)
        comparison = compare(cases, tally, baseline, pairing, gate_result.regression, diff)
        warnings += about_baseline(gate_result, baseline, comparison, changed)
    in_order = [position for name in gate_result.rates for position in gate_result.groups[name]]
    failed = [position for position in in_order if tally.passed[position] < tally.scored[position]]
    flaky, always_failing = _steadiness(gate_result, failed)
    categories = {
        name: _with_change(gate_result, rate, gate_result.groups[name]) for name, rate in gate_result.rates.items()
    }
    confusion: dict[str, dict[str, int]] = {}
    for (expected, produced), trials in sorted(tally.confusion.items()):
        confusion.setdefault(expected, {})[produced] = trials
    fields = {
        name: FieldRate(tally.field_passes[name], n, tally.field_passes[name] / n)
        for name, n in tally.field_trials.items()
    }
    return Report(
        eval=run.eval,
        run=run.id,
        version=run.version.id,
        verdict=gate_result.verdict,
        reasons=[*gate_result.failures, *gate_result.incomplete_reasons],
        warnings=[*warnings, *about_size(gate_result)],
        overall=_with_change(gate_result, gate_result.overall, range(len(cases))),
        categories={} if list(categories) == [NO_CATEGORY] else categories,
        comparison=comparison,
        usage=spending(run, tally),
        kind=run.kind,
        started=run.started,
        seconds=seconds,
        complete=not (
            run.filtered
            or run.model
            or any(gap.code in ("unscored", "budget") for gap in gate_result.incomplete_reasons)
        ),
        model=run.model,
        benchmark=run.benchmark,
        columns=run.columns,
        observed=observed,
        failed=[cases[position].id for position in failed],
        unscored=[cases[position].id for position in in_order if tally.scored[position] < tally.tried[position]],
        flaky=flaky,
        always_failing=always_failing,
        confusion=confusion,
        fields=dict(sorted(fields.items(), key=lambda row: (row[1].rate, row[0]))),
        judges=evidence.judges,
    )


def _with_change(gate_result: GateResult, rate: Rate, positions: Iterable[int]) -> Rate:
    counts = gate_result.pairing.counts
    rows = [counts[position] for position in positions if position in counts]
    if not rows:
        return rate
    before = math.fsum(row.before / row.before_trials for row in rows) / len(rows)
    return structs.replace(rate, before=before, delta=math.fsum(row.change for row in rows) / len(rows))


def _steadiness(gate_result: GateResult, failed: list[int]) -> tuple[list[str], list[str]]:
    """Of the cases that failed: those seen to go both ways, and those that never pass and did not just break."""
    tally, cases = gate_result.evidence.tally, gate_result.evidence.cases
    flaky, always, broken = [], [], set(gate_result.regression.flipped)
    for position in failed:
        passed, scored = tally.all_reruns(position)
        passed, scored = passed + tally.passed[position], scored + tally.scored[position]
        old = gate_result.pairing.counts.get(position)
        if scored == 1 and old is not None and old.before < old.before_trials:
            passed, scored = old.before, scored + old.before_trials
        if passed:
            flaky.append(cases[position].id)
        elif scored > 1 and position not in broken:
            always.append(cases[position].id)
    return flaky, always


def spending(run: Run, tally: Tally) -> Spending:
    calls, seconds = tally.calls, sorted(tally.seconds)
    first_look = calls.first_look_cost.value

    def spent(tokens: float | None) -> int | None:
        return int(tokens) if run.fresh and tokens is not None else None

    return Spending(
        trials=tally.trials,
        # Replayed outputs took no call. Otherwise, none observed is not the same as none made.
        model_calls=(calls.calls or None) if run.fresh else 0,
        judge_calls=calls.judge_calls,
        input_tokens=spent(calls.input_tokens.value),
        output_tokens=spent(calls.output_tokens.value),
        cost=calls.cost.value if run.fresh else None,
        judge_cost=calls.judge_cost.value,
        cost_per_trial=None if first_look is None else first_look / max(1, sum(tally.scored)),
        median_seconds=seconds[len(seconds) // 2] if seconds else None,
        p95_seconds=seconds[math.ceil(0.95 * len(seconds)) - 1] if seconds else None,
    )

"""Puts the verdict, the comparison and the warnings together as a report."""

from __future__ import annotations

from collections.abc import Callable, Iterable

from bancada.analysis.comparison import compare
from bancada.analysis.diffs import diff_versions
from bancada.analysis.evidence import NOT_COMPLETE
from bancada.analysis.format_cause import format_notice, marked_as_following
from bancada.analysis.gate import GateResult
from bancada.analysis.paired_measures import fallen
from bancada.analysis.report import NO_CATEGORY, Report
from bancada.analysis.slices import slices_of
from bancada.analysis.warnings import about_baseline, about_outputs, about_size
from bancada.records.cases import Case
from bancada.records.format_break import FormatBreak


def summarise_run(
    gate_result: GateResult,
    text_of: Callable[[str], str | None],
    *,
    seconds: float | None = None,
    format_break: FormatBreak | None = None,
    cases: Iterable[Case] = (),
) -> Report:
    """A run's report.

    Args:
        gate_result: The gate applied to all of the run's trials.
        text_of: Gives a file's text by its hash, where it is known.
        seconds: How long the run took.
        format_break: The failed cases that hold the right answer in a new wrapping, if there are such.
        cases: The run's cases in its order. They are read only for `--by`.
    """
    gate_input = gate_result.input
    run, keys, tally, baseline = gate_input.run, gate_input.cases, gate_input.tally, gate_input.baseline
    reasons = [*gate_result.failures, *gate_result.incomplete_reasons]
    warnings = [*about_outputs(gate_result), *gate_result.warnings]
    if format_break:
        reasons = marked_as_following(gate_result, reasons, format_break)
        warnings = [format_notice(run, format_break), *marked_as_following(gate_result, warnings, format_break)]
    comparison = None
    if baseline:
        diff = diff_versions(baseline.version, run.version, gate_result.observed_changes, text_of)
        comparison = compare(gate_result, baseline, diff)
        warnings += about_baseline(gate_result, baseline)
    in_order = [position for name in gate_result.rates for position in gate_result.groups[name]]
    failed = [position for position in in_order if tally.passed[position] < tally.scored[position]]
    flaky, always_failing = _steadiness(gate_result, failed)
    confusion: dict[str, dict[str, int]] = {}
    for (expected, produced), trials in sorted(tally.confusion.items()):
        confusion.setdefault(expected, {})[produced] = trials
    lacks_trials = any(reason.code in NOT_COMPLETE for reason in gate_result.incomplete_reasons)
    return Report(
        eval=run.eval,
        run=run.id,
        version=run.version.id,
        verdict=gate_result.verdict,
        gated=gate_result.gated,
        reasons=reasons,
        warnings=[*warnings, *about_size(gate_result)],
        overall=gate_result.overall,
        categories={} if list(gate_result.rates) == [NO_CATEGORY] else gate_result.rates,
        graders=gate_result.graders,
        fields=gate_result.fields,
        slices=slices_of(gate_result, cases),
        comparison=comparison,
        usage=gate_result.usage,
        kind=run.kind,
        started=run.started,
        seconds=seconds,
        complete=not (run.filtered or run.model or lacks_trials),
        model=run.model,
        benchmark=run.benchmark,
        columns=run.columns,
        observed=gate_result.observed,
        failed=[keys[position].id for position in failed],
        unscored=[keys[position].id for position in in_order if tally.scored[position] < tally.tried[position]],
        flaky=flaky,
        always_failing=always_failing,
        confusion=confusion,
        judges=gate_result.judges,
    )


def _steadiness(gate_result: GateResult, failed: list[int]) -> tuple[list[str], list[str]]:
    """Of the cases that failed: those seen to go both ways, and those that never pass and did not just break."""
    tally, cases = gate_result.input.tally, gate_result.input.cases
    flaky, always, broken = [], [], set(fallen(gate_result.pairing.counts))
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

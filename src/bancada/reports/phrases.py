"""Figures and findings in words, shared by the formats that people read."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator

from bancada.analysis.calibration import JudgeSummary
from bancada.analysis.model_choice import points
from bancada.analysis.rates import percent
from bancada.analysis.report import Change, Comparison, Moved, Rate, Report
from bancada.records.runs import Run
from bancada.records.trials import CaseResult, Trial
from bancada.reports.text import count, one_line


def money(dollars: float) -> str:
    return (
        f"${dollars:,.2f}" if dollars >= 0.095 or not dollars else f"${dollars:.{1 - math.floor(math.log10(dollars))}f}"
    )


def duration(seconds: float) -> str:
    if seconds < 1:
        return f"{seconds * 1000:.0f} ms"
    return f"{seconds:.{1 if seconds < 10 else 0}f} s" if seconds < 120 else f"{seconds / 60:.0f} min"


def span(interval: tuple[float, float] | None) -> str:
    return f"{interval[0] * 100:.0f}-{interval[1] * 100:.0f}" if interval else ""


def baseline_name(comparison: Comparison) -> str:
    name = comparison.baseline
    return "the approved baseline" if name == "approved" else f"run {name}" if name.isalnum() else name


def remarks(report: Report, name: str | None, rate: Rate) -> list[str]:
    """What must be said beside a rate. `name` is None for the overall one."""
    said = []
    if rate.scored < rate.cases:
        said.append(f"{rate.scored:,} of {rate.cases:,} scored")
    elif rate.unscored:
        said.append(f"{rate.unscored:,} of {rate.trials:,} trials unscored")
    if rate.crashed:
        said.append(f"{rate.crashed:,} crashed")
    if rate.floor is not None:
        said.append(f"floor {rate.floor * 100:g}%")
    for warning in report.warnings if name else ():
        if warning.code == "thin_category" and warning.category == name and warning.needs:
            said.append(f"thin: needs {count(warning.needs - rate.cases, 'more case')}")
    return said


def what_happened(result: CaseResult, trial: Trial | None, width: int = 160) -> str:
    """Why the trial did not pass, with the expected and the actual value, on one inert line."""
    if trial is None:
        return "not run"
    if trial.status in ("crashed", "unscored"):
        return f"{trial.status}: {one_line(trial.error or '', width)}"
    failed = [grade for grade in trial.grades if grade.status == "failed"]
    said = [
        one_line(g.reason if len(trial.grades) == 1 else f"{g.grader}: {g.reason or 'failed'}", width) for g in failed
    ]
    if not any(re.search(r"\bgot ", grade.reason) for grade in failed):
        told = result.case.expected is None or any(grade.reason.startswith("expected ") for grade in failed)
        expected = "" if told else f"expected {one_line(result.case.expected, width // 3)}, "
        said.append(f"{expected}got {one_line(trial.output, width // 2) or 'an empty text'}")
    return "; ".join(filter(None, said)) + (" (cut off by the token cap)" if trial.cut_off else "")


def evidence(moved: Moved) -> str:
    said = ["{}/{} before".format(*moved.before), "{}/{} now".format(*moved.now)]
    return ", ".join([*said, "{}/{} on re-runs".format(*moved.reruns)] if moved.reruns else said)


def marked(change: Change) -> Iterator[tuple[str, str]]:
    """Each piece's kind and text, with marks that do not depend on colour: [-removed-] and [+added+]."""
    if not change.pieces:
        yield "same", f"({change.how})"
    for kind, text in change.pieces:
        yield kind, {"same": "{}", "removed": "[-{}-]", "added": "[+{}+]"}[kind].format(text)


def difference(comparison: Comparison) -> str:
    if comparison.delta is None or comparison.interval is None:
        return ""
    return f"{points(comparison.delta)} ({points(comparison.interval[0])} to {points(comparison.interval[1])})"


def usage(report: Report) -> list[str]:
    spent, old = report.usage, report.comparison
    reruns = spent.trials - report.overall.trials
    said = [count(spent.trials, "trial") + (f" ({count(reruns, 're-run')})" if reruns else "")]
    said.append("no model calls observed" if spent.model_calls is None else count(spent.model_calls, "model call"))
    if spent.input_tokens is not None and spent.output_tokens is not None:
        said.append(f"{spent.input_tokens:,} tokens in and {spent.output_tokens:,} out")
    if spent.judge_calls:
        said.append(
            count(spent.judge_calls, "judge call") + (f" ({money(spent.judge_cost)})" if spent.judge_cost else "")
        )
    if spent.cost_per_trial:
        was = f" (was {money(old.cost_per_trial)})" if old and old.cost_per_trial is not None else ""
        said.append(f"{money(spent.cost_per_trial)} a trial{was}")
    elif spent.model_calls and spent.cost is None:
        said.append("cost unknown")
    if spent.median_seconds is not None and max(spent.median_seconds, (old and old.median_seconds) or 0) >= 0.001:
        was = f" (was {duration(old.median_seconds)})" if old and old.median_seconds is not None else ""
        said.append(f"median {duration(spent.median_seconds)}{was}")
    return said


def about_judge(judge: JudgeSummary) -> str:
    said = f"{judge.grader} ({judge.status.replace('_', ' ')}) "
    if judge.rate is None:
        return said + "saw no output"
    said += f"passed {percent(judge.rate)} of {count(judge.reached, 'case')}"
    if judge.corrected is not None:
        said += f"; corrected for its errors, {percent(judge.corrected)} ({span(judge.interval)})"
    return said


def confusions(report: Report) -> list[tuple[str, str, int]]:
    """Expected label, produced label and trials, for the mix-ups alone, commonest first."""
    cells = [
        (expected, got, n) for expected, row in report.confusion.items() for got, n in row.items() if got != expected
    ]
    return sorted(cells, key=lambda cell: -cell[2])


def usage_ahead(run: Run, trials: int, judge_calls: int) -> str:
    """The calls that a run is about to make."""
    said = f"{count(run.cases, 'case')}, " + (
        f"{count(trials, 'call')} to the system" if run.fresh else "recorded outputs"
    )
    if run.model:
        said += f" on {run.model}"
    if judge_calls:
        said += f" and up to {count(judge_calls, 'judge call')}"
    return said + (", then re-runs of cases that fail, if the gate needs them." if run.fresh and run.confirm else ".")

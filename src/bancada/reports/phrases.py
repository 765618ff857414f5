"""Findings in the words of the terminal's language, shared by the formats that people read."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from bancada.analysis.calibration import JudgeSummary
from bancada.analysis.model_choice import Advice
from bancada.analysis.report import Change, Comparison, Moved, Notice, Report
from bancada.messages import language, tell, translated
from bancada.records.baselines import Acceptance
from bancada.records.gate import Gate
from bancada.records.grades import GradeRecord
from bancada.records.trials import CaseResult, Trial
from bancada.reports import transcript
from bancada.reports.figures import duration, exact_percent, money, percent, points, span
from bancada.reports.overview import Standing
from bancada.reports.text import one_line

_STANDINGS = {
    "pass": "report.pass",
    "fail": "report.fail",
    "incomplete": "report.incomplete",
    "not_gated": "report.not_gated",
}
_STATUSES = {
    "passed": "report.passed",
    "failed": "report.failed",
    "crashed": "report.crashed",
    "unscored": "report.unscored",
    "skipped": "report.skipped",
}
_CHANGES = {"changed": "report.changed", "added": "report.added", "removed": "report.removed"}
_TRUST = {
    "trusted": "report.trusted",
    "not_trusted": "report.not_trusted",
    "too_few_labels": "report.too_few_labels",
    "uncalibrated": "report.uncalibrated",
}
_MARKS = {"same": "{}", "removed": "[-{}-]", "added": "[+{}+]"}


def message_of(record: Notice | Comparison | Advice) -> str:
    """Its message in the terminal's language or, if it has no code, as it was stored."""
    return translated(record.said, record.message, language())


def reason_of(grade: GradeRecord) -> str:
    return translated(grade.said, grade.reason, language())


def standing_word(standing: Standing) -> str:
    """Such as "Pass" or "Not gated"."""
    return tell(_STANDINGS[standing])


def why_not_gated(report: Report) -> str:
    """That there was nothing to check, and what to do about it."""
    warning = next((warning for warning in report.warnings if warning.code == "no_gate"), None)
    return message_of(warning) if warning else tell("report.nothing_checked")


def status_word(status: str) -> str:
    """A trial's or a grade's status."""
    return tell(_STATUSES[status])


def listed(names: Sequence[str], most: int) -> str:
    first = ", ".join(names[:most])
    return tell("common.listed", names=first, more=len(names) - most) if len(names) > most else first


def what_happened(result: CaseResult, trial: Trial | None, width: int = 160, moved: Moved | None = None) -> str:
    """Why the trial did not pass, with the expected and the actual value, on one line that is safe to print.

    Args:
        result: The case.
        trial: One of its trials, or None if it was not run.
        width: The most characters of each reason.
        moved: How the case moved since the baseline. The grader or the field that broke is said first.
    """
    if trial is None:
        return tell("report.not_run")
    if trial.status in ("crashed", "unscored") or trial.error:
        return f"{status_word(trial.status)}: {one_line(trial.error or '', width)}"
    failed = [grade for grade in trial.grades if grade.status == "failed"]
    if moved:
        failed.sort(
            key=lambda grade: grade.grader != moved.grader and (grade.fields or {}).get(moved.field or "", True)
        )
    said = []
    for grade in failed:
        reason = _from_field(reason_of(grade), moved.field if moved else None)
        if len(trial.grades) > 1:
            reason = f"{grade.grader}: {reason or status_word('failed')}"
        said.append(one_line(reason, width))
    # A reason that quotes the output, or objects to a step, has said what matters.
    if not any(grade.steps or re.search(r"\bgot ", grade.reason) for grade in failed):
        said.append(_expected_and_got(result, trial, failed, width))
    text = "; ".join(filter(None, said))
    return tell("report.was_cut_off", text=text) if trial.cut_off else text


def _from_field(reason: str, field: str | None) -> str:
    """`fields` gives a reason for each wrong field, and the one that broke may come too late to be seen."""
    before, found, after = reason.partition(f"; {field}: ")
    return f"{field}: {after}; {before}" if field and found else reason


def _expected_and_got(result: CaseResult, trial: Trial, failed: list[GradeRecord], width: int) -> str:
    got = one_line(transcript.short_output(trial), width // 2) or tell("report.an_empty_text")
    if transcript.shows_output(trial):
        return tell("report.last_reply", text=got)
    if result.case.expected is None or any(grade.reason.startswith("expected ") for grade in failed):
        return tell("report.got", got=got)
    return tell("report.expected_got", expected=one_line(result.case.expected, width // 3), got=got)


def evidence(result: CaseResult, moved: Moved | None) -> str:
    """The counts behind a case that moved, or its passes if it had several trials."""
    if moved is None:
        scored = [trial.status == "passed" for trial in result.trials if trial.status != "unscored"]
        return f"{sum(scored)}/{len(scored)}" if len(scored) > 1 else ""
    said = [
        tell("report.count_before", count="{}/{}".format(*moved.before)),
        tell("report.count_now", count="{}/{}".format(*moved.now)),
    ]
    if moved.reruns:
        said.append(tell("report.count_on_reruns", count="{}/{}".format(*moved.reruns)))
    measure = moved.field or moved.grader
    return (f"{one_line(measure, 40)}: " if measure else "") + ", ".join(said)


def marked(change: Change) -> Iterator[tuple[str, str]]:
    """Each piece's kind and text, with marks that do not depend on colour: [-removed-] and [+added+]."""
    if not change.pieces:
        yield "same", f"({tell(_CHANGES[change.how])})"
    for kind, text in change.pieces:
        yield kind, _MARKS[kind].format(text)


def difference(comparison: Comparison) -> str:
    """The change in points with its interval, for a cell of a table."""
    if comparison.delta is None or comparison.interval is None:
        return ""
    low, high = map(points, comparison.interval)
    return tell("report.change_with_interval", delta=points(comparison.delta), low=low, high=high)


def compared(report: Report, comparison: Comparison) -> str:
    """With what the run was compared, how its rate moved, and what to make of that unless a reason says it."""
    name = comparison.baseline
    if name == "approved":
        name = tell("report.the_approved_baseline")
    elif name.isalnum():
        name = tell("report.the_run", run=name)
    if comparison.delta is None or comparison.interval is None:
        said = tell("report.compared_with", name=name)
    elif points(comparison.delta) == "0":
        said = tell("report.compared_same", name=name, n=comparison.paired)
    else:
        said = tell("report.compared_moved", name=name, change=difference(comparison), n=comparison.paired)
    codes = {notice.code for notice in (*report.reasons, *report.warnings)}
    return said if codes & {"regression", "suspect"} else f"{said} {message_of(comparison)}"


def case_edits(comparison: Comparison) -> Iterator[tuple[str, list[str]]]:
    """How many cases were added, removed and edited, in words, each with their ids."""
    edits = {
        "report.n_added": comparison.added,
        "report.n_removed": comparison.removed,
        "report.n_edited": comparison.edited,
    }
    return ((tell(code, n=len(ids)), ids) for code, ids in edits.items() if ids)


def about_acceptance(acceptance: Acceptance) -> str:
    """Its date and how many cases it touched. The reason is users' text, which each format escapes in its own way."""
    if not acceptance.cases:
        return acceptance.date
    return f"{acceptance.date}, {tell('report.cases', n=len(acceptance.cases))}"


def usage(report: Report) -> list[str]:
    spent, old = report.usage, report.comparison
    said = [tell("report.trials", n=spent.trials)]
    if reruns := spent.trials - report.overall.trials:
        said[0] += f" ({tell('report.reruns', n=reruns)})"
    if spent.model_calls is None:
        said.append(tell("report.no_model_calls"))
    else:
        said.append(tell("report.model_calls", n=spent.model_calls))
    if spent.input_tokens is not None and spent.output_tokens is not None:
        said.append(tell("report.tokens", sent=spent.input_tokens, got=spent.output_tokens))
    apart = (
        ("report.judge_calls", spent.judge_calls, spent.judge_cost),
        ("report.aside_calls", spent.aside_calls, spent.aside_cost),
    )
    said += [tell(code, n=calls) + (f" ({money(cost)})" if cost else "") for code, calls, cost in apart if calls]
    if spent.cost_per_trial:
        said.append(tell("report.cost_of_a_trial", cost=money(spent.cost_per_trial)))
        if old and old.cost_per_trial is not None:
            said[-1] += f" ({tell('report.was', value=money(old.cost_per_trial))})"
    elif spent.model_calls and spent.cost is None:
        said.append(tell("report.cost_unknown"))
    seconds_before = old.median_seconds if old else None
    if spent.median_seconds is not None and max(spent.median_seconds, seconds_before or 0) >= 0.001:
        said.append(tell("report.median_time", time=duration(spent.median_seconds)))
        if seconds_before is not None:
            said[-1] += f" ({tell('report.was', value=duration(seconds_before))})"
    if spent.median_turns is not None:
        said.append(tell("report.median_turns", n=spent.median_turns))
    if spent.median_tool_calls is not None:
        said.append(tell("report.median_tool_calls", n=spent.median_tool_calls))
    return said


def limits(report: Report, gate: Gate) -> list[str]:
    """Each limit of the gate beside what was measured."""
    cost, seconds = report.usage.cost_per_trial, report.usage.p95_seconds
    before = report.comparison.cost_per_trial if report.comparison else None
    unknown, said = tell("report.unknown"), []
    if gate.cost_per_trial is not None:
        found = unknown if cost is None else money(cost)
        said.append(tell("report.cost_against_limit", found=found, limit=money(gate.cost_per_trial)))
    if gate.cost_rise is not None:
        found = f"{points(cost / before - 1)}%" if cost is not None and before else unknown
        said.append(tell("report.rise_against_limit", found=found, limit=exact_percent(gate.cost_rise)))
    if gate.p95_seconds is not None:
        found = unknown if seconds is None else duration(seconds)
        said.append(tell("report.time_against_limit", found=found, limit=duration(gate.p95_seconds)))
    return said


def about_judge(judge: JudgeSummary) -> str:
    name = f"{judge.grader} ({tell(_TRUST[judge.status])})"
    if judge.rate is None:
        return tell("report.judge_saw_nothing", name=name)
    said = tell("report.judge_passed", name=name, rate=percent(judge.rate), n=judge.reached)
    if judge.corrected is None:
        return said
    return f"{said}; {tell('report.judge_corrected', rate=percent(judge.corrected), span=span(judge.interval))}"


def mix_ups(report: Report) -> list[tuple[str, str, int]]:
    """Expected label, produced label and trials, commonest first. Free text that came once is shown with its case."""
    cells = [
        (expected, got, n)
        for expected, row in report.confusion.items()
        for got, n in row.items()
        if got != expected and (got in report.confusion or n > 1)
    ]
    return sorted(cells, key=lambda cell: -cell[2])

"""Several models on the same evals, in one table."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from bancada.analysis.model_choice import Advice
from bancada.analysis.report import Report
from bancada.messages import tell
from bancada.reports import figures, phrases
from bancada.reports.console import VERDICT_COLOURS, block, paint, wrapped
from bancada.reports.overview import causes_first, standing_of
from bancada.reports.rate_rows import category_rows
from bancada.reports.terminal_layout import in_parts
from bancada.reports.text import escape_control, one_line

_COLUMNS = (
    "report.model_title",
    "report.passed_title",
    "report.rate_title",
    "report.worst_category_title",
    "report.against_first_title",
    "report.cost_title",
    "report.median_title",
    "report.verdict_title",
    "report.run_title",
)


def model_lines(reports: Sequence[Report], advice: Sequence[Advice]) -> Iterator[str]:
    """A row for each eval on each model, and whether to switch. The first report is of the present model."""
    first = reports[0].model
    for title, benchmark in ((tell("report.your_evals"), False), (tell("report.benchmarks"), True)):
        chosen = sorted((report for report in reports if report.benchmark == benchmark), key=lambda report: report.eval)
        if chosen:
            header = [title, *(tell(code).lower() for code in _COLUMNS)]
            yield from in_parts([header, *(_row(report, first) for report in chosen)], "llrrllrrll", keys=2)
    reasons = [
        f"{tell('report.on_model', what=report.eval, model=report.model)}: {phrases.message_of(reason)}"
        for report in reports
        if not report.benchmark
        for reason in causes_first(report).reasons[:3]
    ]
    yield from block(tell("report.reasons_title"), wrapped(*map(escape_control, reasons)))
    warnings = dict.fromkeys(
        phrases.message_of(warning)
        for report in reports
        for warning in report.warnings
        if warning.code in ("model_unverified", "other_models")
    )
    yield from block(tell("report.warning_title"), wrapped(*map(escape_control, warnings)), fg="yellow")
    yield from block(tell("report.advice_title"), wrapped(*(escape_control(phrases.message_of(a)) for a in advice)))


def _row(report: Report, first: str | None) -> list[str]:
    overall, spent, standing = report.overall, report.usage, standing_of(report)
    passed = figures.out_of(overall.passed, overall.scored)
    if overall.scored < overall.cases:
        passed = tell("report.count_of", count=passed, n=overall.cases)
    categories = category_rows(report)
    cost = tell("report.unknown")
    if spent.cost_per_trial is not None:
        cost = tell("report.cost_per_trial", cost=figures.money(spent.cost_per_trial))
    return [
        one_line(report.eval, 40),
        one_line(report.model, 60),
        passed,
        figures.percent(overall.rate, overall.floor),
        f"{one_line(categories[0].name, 30)} {categories[0].passed}" if categories else "-",
        phrases.difference(report.comparison) if report.comparison and report.model != first else "-",
        cost,
        "-" if spent.median_seconds is None else figures.duration(spent.median_seconds),
        "" if report.benchmark else paint(phrases.standing_word(standing).lower(), fg=VERDICT_COLOURS[standing]),
        report.run,
    ]

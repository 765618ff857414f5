"""Several models on the same evals, in one table."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from bancada.analysis.model_choice import Advice
from bancada.analysis.rates import out_of, percent
from bancada.analysis.report import Report
from bancada.reports import phrases
from bancada.reports.console import VERDICT_COLOURS, block, paint, wrapped
from bancada.reports.terminal_layout import in_parts
from bancada.reports.text import escape_control, one_line


def model_lines(reports: Sequence[Report], advice: Sequence[Advice]) -> Iterator[str]:
    first = reports[0].model
    for title, benchmark in (("your evals", False), ("benchmarks (they do not decide)", True)):
        chosen = sorted((report for report in reports if report.benchmark == benchmark), key=lambda report: report.eval)
        if chosen:
            header = [
                title,
                "model",
                "passed",
                "rate",
                "worst category",
                "against the first",
                "cost",
                "median",
                "verdict",
                "run",
            ]
            yield from in_parts([header, *(_row(report, first) for report in chosen)], "llrrllrrll", keys=2)
    said = [f"{r.eval} on {r.model}: {reason.message}" for r in reports if not r.benchmark for reason in r.reasons[:3]]
    yield from block("Reasons", wrapped(*map(escape_control, said)))
    unverified = [w.message for report in reports for w in report.warnings if w.code == "model_unverified"]
    yield from block("Warning", wrapped(*map(escape_control, dict.fromkeys(unverified))), fg="yellow")
    yield from block("Advice", wrapped(*(escape_control(each.message) for each in advice)))


def _row(report: Report, first: str | None) -> list[str]:
    overall, spent = report.overall, report.usage
    worst = next(iter(report.categories.items()), None)
    return [
        one_line(report.eval, 40),
        one_line(report.model, 60),
        out_of(overall) + (f" of {overall.cases}" if overall.scored < overall.cases else ""),
        "-" if overall.rate is None else percent(overall.rate),
        f"{one_line(worst[0], 30)} {out_of(worst[1])}" if worst else "-",
        phrases.difference(report.comparison) if report.comparison and report.model != first else "-",
        "unknown" if spent.cost_per_trial is None else f"{phrases.money(spent.cost_per_trial)}/trial",
        "-" if spent.median_seconds is None else phrases.duration(spent.median_seconds),
        "" if report.benchmark else paint(report.verdict, fg=VERDICT_COLOURS[report.verdict]),
        report.run,
    ]

"""The rows of the tables of rates, by category, grader, field and column, for the formats that people read."""

from __future__ import annotations

from typing import NamedTuple

from bancada.analysis.report import NO_CATEGORY, FieldRate, GraderRate, Rate, Report
from bancada.messages import tell
from bancada.reports import figures
from bancada.reports.overview import graders_to_show


class Row(NamedTuple):
    """One rate with what is said beside it. `name` is users' text, or None for the overall rate."""

    name: str | None
    rate: Rate | GraderRate | FieldRate
    passed: str
    remarks: list[str]
    # A reason for the verdict names it, so it is shown however long its table is.
    blamed: bool = False

    def cells(self) -> list[str]:
        """Passed, rate, interval, change and remarks."""
        rate = self.rate
        shown = figures.percent(rate.rate, rate.floor)
        return [self.passed, shown, figures.span(rate.interval), figures.points(rate.delta), "; ".join(self.remarks)]


def first_rows(rows: list[Row], most: int | None) -> list[Row]:
    """The first `most` rows, and any other that is blamed."""
    return [row for place, row in enumerate(rows) if most is None or place < most or row.blamed]


def overall_row(report: Report) -> Row:
    return _cases_row(None, report.overall)


def category_rows(report: Report) -> list[Row]:
    blamed = {reason.category for reason in report.reasons}
    needs = {warning.category: warning.needs for warning in report.warnings if warning.code == "thin_category"}
    rows = []
    for name, rate in report.categories.items():
        row = _cases_row(tell("report.no_category") if name == NO_CATEGORY else name, rate)
        if lacking := max(0, (needs.get(name) or 0) - (rate.distinct or rate.cases)):
            row.remarks.append(tell("report.thin", n=lacking))
            if rate.waiting:
                row.remarks.append(tell("report.waiting", n=rate.waiting))
        rows.append(row._replace(blamed=name in blamed))
    return rows


def slice_rows(report: Report, column: str) -> list[Row]:
    return [_cases_row(value, rate) for value, rate in report.slices[column].items()]


def grader_rows(report: Report) -> list[Row]:
    """Worst first. There are none for one grader with no floor."""
    blamed = {reason.grader for reason in report.reasons}
    rows = [
        Row(name, rate, figures.out_of(rate.passed, rate.scored), _measure_remarks(rate), name in blamed)
        for name, rate in graders_to_show(report).items()
    ]
    return sorted(rows, key=lambda row: row.rate.rate or 0)


def field_rows(report: Report) -> list[Row]:
    blamed = {reason.field for reason in report.reasons}
    rows = []
    for name, rate in report.fields.items():
        # In a report of an earlier release, a field counts only trials.
        scored = rate.scored or rate.trials
        rows.append(Row(name, rate, figures.out_of(rate.rate * scored, scored), _measure_remarks(rate), name in blamed))
    return rows


def _cases_row(name: str | None, rate: Rate) -> Row:
    said = []
    if rate.scored < rate.cases:
        said.append(tell("report.cases_scored", n=rate.scored, all=rate.cases))
    elif rate.unscored:
        said.append(tell("report.trials_unscored", n=rate.unscored, all=rate.trials))
    if rate.crashed:
        said.append(tell("report.trials_crashed", n=rate.crashed))
    if rate.floor is not None:
        said.append(tell("report.floor_is", value=figures.exact_percent(rate.floor)))
    return Row(name, rate, figures.out_of(rate.passed, rate.scored), said)


def _measure_remarks(rate: GraderRate | FieldRate) -> list[str]:
    said = []
    if rate.scored < rate.cases:
        said.append(tell("report.cases_scored", n=rate.scored, all=rate.cases))
    if rate.score is not None and rate.rate is not None and abs(rate.score - rate.rate) > 1e-9:
        said.append(tell("report.mean_score", score=round(rate.score, 2)))
    if rate.floor is not None:
        said.append(tell("report.floor_is", value=figures.exact_percent(rate.floor)))
    return said

"""The terminal's table of rates: by category, then by grader, field and column."""

from __future__ import annotations

from collections.abc import Iterator

from bancada.analysis.report import Report
from bancada.messages import tell
from bancada.reports.console import paint
from bancada.reports.rate_rows import Row, category_rows, field_rows, first_rows, grader_rows, overall_row, slice_rows
from bancada.reports.terminal_layout import with_remarks
from bancada.reports.text import one_line

# The bar has a place for every tenth from 0% to 100%.
BAR_STEPS = 10
# How many rows of each kind a run shows. `bancada show` shows them all.
MOST_ROWS = 25


def rate_lines(report: Report, *, everything: bool) -> Iterator[str]:
    most = None if everything else MOST_ROWS
    sections = [
        (tell("report.grader_title").lower(), grader_rows(report)),
        (tell("report.field_title").lower(), fields_in_table(report, everything=everything)),
        *((tell("report.by_column", column=one_line(name, 30)), slice_rows(report, name)) for name in report.slices),
    ]
    titles = ("report.category_title", "report.passed_title", "report.rate_title", "report.interval")
    table = [[*(tell(code).lower() for code in (*titles, "report.change_title")), ""]]
    # Lines that are no row, by the row that they come before. They must not widen the columns.
    between: dict[int, list[str]] = {}

    def add(rows: list[Row]) -> None:
        shown = first_rows(rows, most)
        table.extend(map(_cells, shown))
        if len(shown) < len(rows):
            between[len(table)] = [paint(tell("report.more_rows", n=len(rows) - len(shown)), dim=True)]

    add(category_rows(report))
    add([overall_row(report)])
    for title, rows in sections:
        if rows:
            between.setdefault(len(table), []).extend(["", paint(title, dim=True)])
            add(rows)
    for place, line in enumerate(with_remarks(table, "lrrlrl")):
        yield from [*between.get(place, []), line]
    yield from between.get(len(table), [])


def fields_in_table(report: Report, *, everything: bool) -> list[Row]:
    """The fields that bear on the verdict: they are blamed, have a floor or fell. The others share one line."""
    return [
        row
        for row in field_rows(report)
        if everything or row.blamed or row.rate.floor is not None or (row.rate.delta or 0) < -1e-9
    ]


def _cells(row: Row) -> list[str]:
    name = paint(tell("report.overall").lower(), bold=True) if row.name is None else one_line(row.name, 40)
    passed, rate, interval, change, remarks = row.cells()
    drawn = f"{_bar(row.rate.rate, row.rate.interval)} {interval}".strip()
    return [paint(name, fg="red") if row.blamed else name, passed, rate, drawn, change, remarks]


def _bar(rate: float | None, interval: tuple[float, float] | None) -> str:
    """A dot at the rate, on a line as long as its interval."""
    if rate is None or interval is None:
        return ""
    low, high = (round(end * BAR_STEPS) for end in interval)
    places = ["─" if low <= place <= high else "·" for place in range(BAR_STEPS + 1)]
    places[round(rate * BAR_STEPS)] = "●"
    return "".join(places)

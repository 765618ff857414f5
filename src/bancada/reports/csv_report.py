"""One row per case, for a spreadsheet. With repeats, the row shows the case's worst trial."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Iterator, Sequence
from typing import Any

from bancada.analysis.result import RunResult
from bancada.cases.formats.delimited import INNER_FORMULA, SIGNED_NUMBER
from bancada.records.trials import CaseResult
from bancada.reports import phrases
from bancada.reports.overview import case_status, worst_trial
from bancada.reports.text import escape_control
from bancada.values import as_text

HEADER = (
    *("eval", "model", "run", "verdict", "verdict_reasons", "id", "category", "critical", "status", "change"),
    *("passed", "scored", "trials", "input", "file", "expected", "output", "reason", "seconds"),
)
# Excel holds 32,767 characters in a cell, and spills the rest into the next rows.
LONGEST_CELL = 32_000

_FORMULA = re.compile(r"'*(?:\s*[=+\-@]|\t)")


def render(run_results: Sequence[RunResult]) -> Iterator[bytes]:
    buffer = io.StringIO()
    # Without the byte-order mark, Excel misreads every accent.
    buffer.write("\ufeff")
    writer = csv.writer(buffer)
    writer.writerow(HEADER)
    for run_result in run_results:
        report, old = run_result.report, run_result.report.comparison
        codes = " ".join(dict.fromkeys(reason.code for reason in report.reasons))
        verdict = report.verdict + " (benchmark)" * report.benchmark
        about_run = [_cell(value) for value in (report.eval, report.model, report.run, verdict, codes)]
        lists = {"broken": old.broken, "fixed": old.fixed, "added": old.added, "edited": old.edited} if old else {}
        changes = {name: change for change, names in lists.items() for name in names}
        for result in run_result.results(None):
            writer.writerow([*about_run, *_about_case(result, changes.get(result.case.id))])
            if buffer.tell() > 65_536:
                yield buffer.getvalue().encode(errors="replace")
                buffer.seek(0)
                buffer.truncate()
    yield buffer.getvalue().encode(errors="replace")


def _about_case(result: CaseResult, change: str | None) -> list[Any]:
    case, trial, status = result.case, worst_trial(result), case_status(result)
    statuses = [each.status for each in result.trials]
    return [
        _cell(case.id),
        _cell(case.category),
        "true" if case.critical else "false",
        status,
        change,
        statuses.count("passed"),
        len(statuses) - statuses.count("unscored"),
        len(statuses),
        _cell(case.input),
        _cell(case.file and case.file.name),
        _cell(case.expected),
        _cell(trial and trial.output),
        "" if status == "passed" else _cell(phrases.what_happened(result, trial, 1000)),
        "" if trial is None or trial.seconds is None else f"{trial.seconds:.3f}",
    ]


def _cell(value: Any) -> str:
    if value is None:
        return ""
    text = INNER_FORMULA.sub("'", escape_control(as_text(value)[: LONGEST_CELL + 1].replace("\r\n", "\n")))
    if len(text) > LONGEST_CELL:
        text = text[: LONGEST_CELL - 1] + "…"
    return f"'{text}" if _FORMULA.match(text) and not SIGNED_NUMBER.fullmatch(text) else text

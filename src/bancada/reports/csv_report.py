"""One row per case, for a spreadsheet. With repeats, the row shows the case's worst trial."""

from __future__ import annotations

import csv
import io
import re
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import msgspec

from bancada.analysis.pairwise import PairwiseResult
from bancada.analysis.result import RunResult
from bancada.cases.formats.delimited import INNER_FORMULA, SIGNED_NUMBER
from bancada.records.trials import CaseResult
from bancada.reports import pairwise, phrases
from bancada.reports.overview import case_status, standing_of, worst_trial
from bancada.reports.text import escape_control, one_line
from bancada.reports.transcript import spent_on
from bancada.values import as_text

# The graders', the fields' and the case file's own columns come between these two.
FIRST_COLUMNS = (
    *("eval", "model", "run", "verdict", "verdict_reasons", "id", "category", "critical", "status", "change"),
    *("passed", "scored", "trials", "input", "file", "expected", "output", "reason", "seconds"),
)
# `columns` holds how many were written, so that a report to which someone added one is never replaced.
LAST_COLUMNS = ("cost", "input_tokens", "output_tokens", "gated", "columns")
# Of each kind. Rows of JSON may each have keys of their own, and the file would grow as their square.
MOST_COLUMNS = 200
# Excel holds 32,767 characters in a cell, and spills the rest into the next rows.
LONGEST_CELL = 32_000

_FORMULA = re.compile(r"'*(?:\s*[=+\-@]|\t)")
_RESERVED = re.compile("|".join([*FIRST_COLUMNS, *LAST_COLUMNS, r"(?:grader|field|extra|pairwise)\..*"]), re.S)
_WORST_GRADE_FIRST = ("failed", "unscored", "passed", "skipped")


def render(run_results: Sequence[RunResult]) -> Iterator[bytes]:
    """The file in pieces. Its columns are known only after the last case, so the rows wait on disk."""
    kinds: list[dict[str, None]] = [{}, {}, {}]
    with tempfile.TemporaryFile() as waiting:
        for run_result in run_results:
            gated = "false" if standing_of(run_result.report) == "not_gated" else "true"
            pairs = _pairwise_cells(run_result)
            for first, result in _first_cells(run_result):
                own = [
                    pairs.get(result.case.id, {}) | _grader_cells(result),
                    _field_cells(result),
                    _extra_cells(result),
                ]
                for columns, cells in zip(kinds, own, strict=True):
                    columns.update(dict.fromkeys(cells))
                row = [first, own[0] | own[1] | own[2], [*_spending_cells(result), gated]]
                waiting.write(msgspec.json.encode(row) + b"\n")
        names = [name for columns in kinds for name in list(columns)[:MOST_COLUMNS]]
        waiting.seek(0)
        rows = map(msgspec.json.decode, waiting)
        header = [*FIRST_COLUMNS, *(_cell(one_line(name, 100)) for name in names), *LAST_COLUMNS]
        yield from _encoded(
            header, ([*first, *map(cells.get, names), *last, len(header)] for first, cells, last in rows)
        )


def has_its_own_columns(path: Path) -> bool:
    """Whether a CSV report has as many columns as it was written with. Those of earlier releases do not say."""
    with path.open(encoding="utf-8-sig", errors="replace", newline="") as stream:
        rows = csv.reader(stream)
        try:
            header, first = next(rows, []), next(rows, [])
        except csv.Error:
            return False
    return tuple(header) == FIRST_COLUMNS or (header[-1:] == ["columns"] and first[-1:] == [str(len(header))])


def _encoded(header: list[str], rows: Iterable[list[Any]]) -> Iterator[bytes]:
    buffer = io.StringIO()
    # Without the byte-order mark, Excel misreads every accent.
    buffer.write("\ufeff")
    writer = csv.writer(buffer)
    writer.writerow(header)
    for row in rows:
        writer.writerow(row)
        if buffer.tell() > 65_536:
            yield buffer.getvalue().encode(errors="replace")
            buffer.seek(0)
            buffer.truncate()
    yield buffer.getvalue().encode(errors="replace")


def _first_cells(run_result: RunResult) -> Iterator[tuple[list[Any], CaseResult]]:
    report, old = run_result.report, run_result.report.comparison
    codes = " ".join(dict.fromkeys(reason.code for reason in report.reasons))
    verdict = report.verdict + " (benchmark)" * report.benchmark
    about_run = [_cell(value) for value in (report.eval, report.model, report.run, verdict, codes)]
    lists = {"fixed": old.fixed, "broken": old.broken, "added": old.added, "edited": old.edited} if old else {}
    changes = {name: change for change, names in lists.items() for name in names}
    for result in run_result.results(None):
        yield [*about_run, *_about_case(result, changes.get(result.case.id))], result


def _pairwise_cells(run_result: RunResult) -> dict[str, dict[str, Any]]:
    """By case id. The row's own output may be another trial's, so both that were compared are here."""
    if not isinstance(run_result, PairwiseResult):
        return {}
    names = ("pairwise.outcome", "pairwise.before", "pairwise.after", "pairwise.reason")
    cells = {}
    for pair in run_result.pairs(None):
        values = (pair.judged.outcome, *pairwise.outputs_of(pair), pairwise.explanation(pair))
        cells[pair.case.id] = dict(zip(names, map(_cell, values), strict=True))
    return cells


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


def _grader_cells(result: CaseResult) -> dict[str, str]:
    """Each grader's worst status and mean score over the case's trials."""
    grades = [grade for trial in result.trials for grade in trial.grades]
    cells: dict[str, str] = {}
    for name in dict.fromkeys(grade.grader for grade in grades):
        own = [grade for grade in grades if grade.grader == name]
        scores = [grade.score for grade in own if grade.score is not None and grade.status in ("passed", "failed")]
        cells[f"grader.{name}.status"] = min((grade.status for grade in own), key=_WORST_GRADE_FIRST.index)
        cells[f"grader.{name}.score"] = f"{sum(scores) / len(scores):.4g}" if scores else ""
    return cells


def _field_cells(result: CaseResult) -> dict[str, str]:
    cells: dict[str, str] = {}
    for grade in (grade for trial in result.trials for grade in trial.grades):
        for name, right in (grade.fields or {}).items():
            column = f"field.{name}.status"
            cells[column] = cells.get(column, "passed") if right else "failed"
    return cells


def _extra_cells(result: CaseResult) -> dict[str, str]:
    return {
        f"extra.{name}" if _RESERVED.fullmatch(name) else name: _cell(value)
        for name, value in result.case.extra.items()
    }


def _spending_cells(result: CaseResult) -> list[Any]:
    trial = worst_trial(result)
    cost, sent, got = spent_on(trial.calls if trial else ())
    return [None if cost is None else f"{cost:.8f}".rstrip("0").rstrip("."), sent, got]


def _cell(value: Any) -> str:
    if value is None:
        return ""
    text = INNER_FORMULA.sub("'", escape_control(as_text(value)[: LONGEST_CELL + 1].replace("\r\n", "\n")))
    if len(text) > LONGEST_CELL:
        text = text[: LONGEST_CELL - 1] + "…"
    return f"'{text}" if _FORMULA.match(text) and not SIGNED_NUMBER.fullmatch(text) else text

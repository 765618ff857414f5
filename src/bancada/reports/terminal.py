"""The report in a terminal. It leads to a decision, worst first, and passing cases get no line."""

from __future__ import annotations

import math
import shlex
from collections.abc import Iterable, Iterator, Sequence

from bancada.analysis.comparison import listed
from bancada.analysis.model_choice import points
from bancada.analysis.rates import out_of, percent
from bancada.analysis.report import Change, Notice, Rate, Report
from bancada.analysis.result import RunResult
from bancada.records.trials import CaseResult
from bancada.reports import phrases
from bancada.reports.console import LABEL_WIDTH, VERDICT_COLOURS, block, paint, width, wrapped
from bancada.reports.overview import worst_trial
from bancada.reports.terminal_layout import flowed, with_remarks, words
from bancada.reports.text import count, escape_control, one_line

BAR = 10
# How much a run shows. `bancada show` shows everything.
MOST_CATEGORIES = 25
MOST_CASES = 8
MOST_DIFF_LINES = 20
MOST_NOTICES = 8


def report_lines(run_result: RunResult, *, everything: bool = False, verdict: bool = True) -> Iterator[str]:
    report = run_result.report
    yield from _heading(run_result)
    yield ""
    yield from _rates(report, None if everything else MOST_CATEGORIES)
    details = [
        *_changes(report, everything),
        *_cases(run_result, None if everything else MOST_CASES),
        *_figures(report),
    ]
    yield from ["", *details, *_warnings(report, everything)]
    if verdict:
        yield ""
        yield from _verdict(report, everything)


def _heading(run_result: RunResult) -> Iterator[str]:
    report, run, old = run_result.report, run_result.run, run_result.report.comparison
    version = f"version {report.version[:6]}"
    if old:
        version += " (unchanged)" if old.version == report.version else f" (baseline {one_line(old.version[:6])})"
    facts = [
        paint(one_line(report.eval), bold=True),
        f"run {report.run}" + (f" (regrade of {run.regraded})" if run.regraded else ""),
        version,
        count(report.overall.cases, "case")
        + (f" × {run.repeats}" if run.repeats > 1 else "")
        + " (filtered)" * run.filtered,
        one_line(report.model or ""),
        phrases.duration(report.seconds) if report.seconds is not None else "",
        phrases.money(report.usage.cost) if report.usage.cost else "",
        "benchmark: it does not gate" * report.benchmark,
    ]
    yield from flowed((f"{fact}   " for fact in facts if fact), width())
    if report.columns:
        roles = ", ".join(
            role if role == column else f"{role} = {one_line(column, 40)}" for role, column in report.columns.items()
        )
        yield from (paint(line, dim=True) for line in flowed(words(f"columns: {roles}"), width()))


def _bar(interval: tuple[float, float] | None) -> str:
    if interval is None:
        return ""
    low = min(2 * BAR - 1, math.floor(interval[0] * 2 * BAR))
    halves = [low <= half < max(low + 1, round(interval[1] * 2 * BAR)) for half in range(2 * BAR)]
    return "".join("·▐▌█"[2 * left + right] for left, right in zip(halves[::2], halves[1::2], strict=True))


def _rates(report: Report, most: int | None) -> Iterator[str]:
    blamed = {reason.category for reason in report.reasons} - {None}

    def row(name: str | None, rate: Rate) -> list[str]:
        label = paint("overall", bold=True) if name is None else one_line(name, 40)
        return [
            paint(label, fg="red") if name in blamed else label,
            out_of(rate),
            "-" if rate.rate is None else percent(rate.rate),
            f"{_bar(rate.interval)} {phrases.span(rate.interval)}",
            "" if rate.delta is None else points(rate.delta),
            "; ".join(phrases.remarks(report, name, rate)),
        ]

    names = [name for index, name in enumerate(report.categories) if most is None or index < most or name in blamed]
    rows = [row(name, report.categories[name]) for name in names]
    header = ["category", "passed", "rate", "95% interval", "change", ""]
    lines = with_remarks([header, *rows, row(None, report.overall)], "lrrlrl")
    if hidden := len(report.categories) - len(names):
        lines.insert(-1, paint(f"and {count(hidden, 'more category', 'more categories')}, none lower", dim=True))
    yield from lines


def change_lines(changes: Iterable[Change], most: int | None = MOST_DIFF_LINES) -> Iterator[str]:
    colours = {"removed": "red", "added": "green"}
    rows: list[list[str]] = []
    for change in changes:
        rows.append([f"{one_line(change.name)}: "])
        for kind, text in phrases.marked(change):
            for number, part in enumerate(escape_control(text if most is None else text[:2000]).split("\n")):
                if number:
                    rows.append(["  "])
                rows[-1] += (paint(word, fg=colours[kind]) if kind in colours else word for word in words(part))
    lines = [line for row in rows for line in flowed(row, width() - LABEL_WIDTH)]
    yield from lines[:most]
    if most is not None and len(lines) > most:
        yield f"and {count(len(lines) - most, 'more line')}"


def _changes(report: Report, everything: bool) -> Iterator[str]:
    if old := report.comparison:
        yield from block("Changed", change_lines(old.changes, None if everything else MOST_DIFF_LINES))
        edits = {"added": old.added, "removed": old.removed, "edited": old.edited}
        said = [f"{len(names):,} {how} ({_names(names, 3)})" for how, names in edits.items() if names]
        yield from block("Cases", wrapped("; ".join(said)))
        accepted = (f'"{a.reason}" ({a.date}, {count(len(a.cases), "case")})' for a in old.accepted)
        yield from block("Accepted", wrapped(*map(escape_control, accepted)))


def _names(ids: Sequence[str], most: int | None) -> str:
    return escape_control(listed(ids, len(ids) if most is None else most))


def _cases(run_result: RunResult, most: int | None) -> Iterator[str]:
    report, old = run_result.report, run_result.report.comparison
    room = min(width() - LABEL_WIDTH - 3, 240)

    def lines(ids: list[str], *, explain: bool = True) -> Iterator[str]:
        for result in run_result.results(ids[:most]):
            yield from flowed(_case_title(report, result, room), width() - LABEL_WIDTH)
            if explain:
                said = phrases.what_happened(result, worst_trial(result), max(room, 120))
                yield from flowed(["  ", *words(said)], width() - LABEL_WIDTH)
        if most is not None and len(ids) > most:
            yield f"and {len(ids) - most:,} more: bancada show {report.run}"

    broken, failed = set(old.broken if old else ()), set(report.failed)
    yield from block("Broke", lines([name for name in report.failed if name in broken]), fg="red")
    yield from block("Fixed", lines(old.fixed if old else [], explain=False), fg="green")
    yield from block("Failed", lines([name for name in report.failed if name not in broken]), fg="red")
    yield from block("Unscored", lines([name for name in report.unscored if name not in failed]), fg="yellow")
    steadiness = {"flaky": report.flaky, "always fails": report.always_failing}
    yield from block("Repeats", wrapped(*(f"{how}: {_names(ids, most)}" for how, ids in steadiness.items() if ids)))


def _case_title(report: Report, result: CaseResult, room: int) -> list[str]:
    case, moved = result.case, report.comparison.moved if report.comparison else {}
    scored = [trial.status == "passed" for trial in result.trials if trial.status != "unscored"]
    notes = [one_line(case.category or "", 30), "critical" * case.critical]
    notes.append(
        phrases.evidence(moved[case.id]) if case.id in moved else f"{sum(scored)}/{len(scored)}" * (len(scored) > 1)
    )
    name, note = one_line(case.id, 60), "; ".join(filter(None, notes))
    given = case.file.name if case.input is None and case.file else case.input
    # Where the note would leave too little of the input to tell the case by, it gets a line of its own.
    beside = room - len(name) - len(note) - 6
    asked = one_line(given, min(70, beside if beside >= 40 else max(20, room - len(name))))
    return [f"{paint(name, bold=True)}  {asked}  ", paint(f"({note})", dim=True) if note else ""]


def _figures(report: Report) -> Iterator[str]:
    # Free text in place of a label is already shown with its case.
    mixed = [cell for cell in phrases.confusions(report) if cell[1] in report.confusion or cell[2] > 1]
    pairs = [f"{one_line(expected, 30)} → {one_line(got, 30) or '(empty)'} ×{n}" for expected, got, n in mixed[:6]]
    yield from block("Confused", wrapped(", ".join(pairs)))
    fields = [f"{one_line(name, 40)} {rate.passed}/{rate.trials}" for name, rate in report.fields.items()]
    yield from block("Fields", wrapped(listed(fields, 12)))
    yield from block("Judge", wrapped(*(escape_control(phrases.about_judge(judge)) for judge in report.judges)))
    every, some = report.overall.pass_all, report.overall.pass_any
    if isinstance(every, dict) and isinstance(some, dict) and len(every) > 1:
        k = list(every)[-1]
        yield from block(
            "Steady", wrapped(f"{percent(every[k])} pass all of {k} trials; {percent(some[k])} pass at least one")
        )
    yield from block("Usage", wrapped(", ".join(phrases.usage(report))))
    if old := report.comparison:
        explained = old.status == "suspect" or any(reason.code == "regression" for reason in report.reasons)
        moved = f": {phrases.difference(old)} points over {count(old.paired, 'case')}." if old.paired else "."
        yield from block(
            "Compared",
            wrapped(escape_control(f"With {phrases.baseline_name(old)}{moved} {old.message * (not explained)}")),
        )


def _warnings(report: Report, everything: bool) -> Iterator[str]:
    # Thin categories are marked in the table.
    for warning in report.warnings:
        if warning.code == "format_break" and warning.line:
            before, _, after = warning.message.partition(f" {warning.line} ")
            yield from block(
                "Format",
                [
                    *wrapped(escape_control(before)),
                    f"  {paint(escape_control(warning.line), bold=True)}",
                    *wrapped(after),
                ],
                fg="yellow",
            )
    others = [warning for warning in report.warnings if warning.code not in ("thin_category", "format_break")]
    yield from block("Warning", notice_lines(others, everything), fg="yellow")


def notice_lines(notices: Sequence[Notice], everything: bool = False) -> Iterator[str]:
    shown = notices if everything else notices[:MOST_NOTICES]
    yield from wrapped(*(escape_control(notice.message) for notice in shown))
    if len(notices) > len(shown):
        yield f"and {len(notices) - len(shown):,} more"


def _verdict(report: Report, everything: bool) -> Iterator[str]:
    lines = list(notice_lines(report.reasons, everything))
    blamed = [name for reason in report.reasons for name in reason.cases or ()]
    if report.reasons and (example := next(iter([*blamed, *report.failed[:1], *report.unscored[:1]]), None)):
        lines.append(f"See one case: bancada show {report.run} {escape_control(shlex.quote(example))}")
    if not lines:
        unchecked = any(warning.code == "no_gate" for warning in report.warnings)
        lines = [
            f"{out_of(report.overall)} passed" + (", with no floor or baseline to hold it to." if unchecked else ".")
        ]
    yield from block(report.verdict.upper(), lines, fg=VERDICT_COLOURS[report.verdict])

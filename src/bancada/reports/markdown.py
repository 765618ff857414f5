"""The report for a pull-request comment or a step summary: the verdict first, then as many whole rows as fit."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from bancada.analysis.comparison import listed
from bancada.analysis.model_choice import points
from bancada.analysis.rates import out_of, percent
from bancada.analysis.report import Change, Notice, Rate, Report
from bancada.analysis.result import RunResult
from bancada.records.trials import CaseResult
from bancada.reports import phrases
from bancada.reports.overview import advice_for, standing_of_all, title_of, worst_first, worst_trial
from bancada.reports.text import count, escape_control, one_line

# The workflow finds its own comment by this line.
MARKER = "<!-- bancada report -->"
# A comment holds 65,536 characters. The rest is for what a workflow adds.
COMMENT_BYTES = 64_000
# Rows in each list, tried in turn until the whole fits.
_ROWS = (100, 40, 15, 5, 2, 1)
_SIGNS = {"pass": "✅", "fail": "❌", "incomplete": "⚠️", "not_gated": "⚪"}
_CUT = "The rest does not fit here. `bancada show` and the other report formats have it all."

# Character references, unlike backslashes, mean the same in a table, in HTML and in every dialect.
_SYNTAX = re.compile(r"[&<>|`*~\\@]|(?<![^\W_])_|_(?![^\W_])|(?<=\])[(\[:]|\[(?=\^)|\$(?! )|:(?=//)|(?<=www)\.", re.I)
# GitHub looks for mentions, issue numbers and emoji after it has rendered the text, everywhere but in code.
_REFERENCE = re.compile(r"(?<=@)(?=\w)|(?<=#)(?=\d)|(?<=\bGH-)(?=\d)|(?<=:)(?=[\w+-]{1,40}:)", re.I)


def document(run_results: Sequence[RunResult], *, footnote: str | None = None, limit: int = COMMENT_BYTES) -> bytes:
    """At most `limit` bytes, unless that is too few for the verdict itself."""
    ordered = worst_first(run_results)
    lines: list[bytes] = []
    for most in _ROWS:
        lines, size = [], 0
        for line in _lines(run_results, ordered, most, footnote):
            lines.append(f"{line}\n".encode(errors="replace"))
            size += len(lines[-1])
            if size > limit:
                break
        else:
            return b"".join(lines)
    closing = f"\n{_CUT}\n".encode()
    while len(lines) > 2 and size + len(closing) > limit:
        size -= len(lines.pop())
    return b"".join([*lines, closing])


def _lines(
    run_results: Sequence[RunResult], ordered: Sequence[RunResult], most: int, footnote: str | None
) -> Iterator[str]:
    yield MARKER
    if len(run_results) == 1:
        yield f"## {_verdict(run_results[0].report)}: {_code(title_of(run_results[0], run_results), 200)}"
    else:
        verdict = standing_of_all(run_results)
        yield f"## {f'{_SIGNS[verdict]} {verdict.upper()}' if verdict else 'Benchmarks only, which do not gate'}"
        yield from _bullets(_prose(advice.message) for advice in advice_for(run_results))
        rows = [_overview(run_result, title_of(run_result, run_results)) for run_result in ordered]
        yield from _table(["Eval", "Verdict", "Passed", "Rate", "Change", "Cost of a trial", "Note"], "llrrrrl", rows)
    for run_result in ordered:
        if len(run_results) > 1:
            yield from ["", f"### {_verdict(run_result.report)}: {_code(title_of(run_result, run_results), 200)}"]
        yield from _section(run_result, most)
    if footnote:
        yield from ["", f"<sub>{footnote}</sub>"]


def _verdict(report: Report) -> str:
    return (
        "Benchmark, which does not gate" if report.benchmark else f"{_SIGNS[report.verdict]} {report.verdict.upper()}"
    )


def _overview(run_result: RunResult, title: str) -> list[str]:
    report, overall = run_result.report, run_result.report.overall
    cost = report.usage.cost_per_trial
    return [
        _code(title, 200),
        _verdict(report),
        out_of(overall),
        "-" if overall.rate is None else percent(overall.rate),
        phrases.difference(report.comparison) if report.comparison else "",
        phrases.money(cost) if cost else "",
        "; ".join(phrases.remarks(report, None, overall)),
    ]


def _section(run_result: RunResult, most: int) -> Iterator[str]:
    report, old = run_result.report, run_result.report.comparison
    yield from _notices(report.reasons, most)
    if run_result.run.filtered:
        yield from ["", "**Only some of the cases were run.**"]
    yield from _rates(report, most)
    if old:
        explained = old.status == "suspect" or any(reason.code == "regression" for reason in report.reasons)
        moved = f": {phrases.difference(old)} points over {count(old.paired, 'case')}." if old.paired else "."
        said = [_prose(f"Compared with {phrases.baseline_name(old)}{moved} {old.message * (not explained)}".strip())]
        edits = {"added": old.added, "removed": old.removed, "edited": old.edited}
        said += [f"{count(len(ids), 'case')} {how}: {_names(ids, most)}" for how, ids in edits.items() if ids]
        said += [
            f"**Accepted** on {_prose(each.date)}, for {count(len(each.cases), 'case')}: {_code(each.reason, 500)}"
            for each in old.accepted
        ]
        yield from _bullets(said)
        yield from _changes(old.changes, most)
    yield from _cases(run_result, most)
    warnings = [warning for warning in report.warnings if warning.code != "thin_category"]
    yield from ["", "**Warnings**", *_notices(warnings, most)] if warnings else []
    yield from _details(report, most)


def _notices(notices: Sequence[Notice], most: int) -> Iterator[str]:
    def told(notice: Notice) -> str:
        before, line, after = notice.message.partition(notice.line) if notice.line else (notice.message, "", "")
        return f"`{notice.code}` {_prose(before)}{_code(line, 1000)}{_prose(after)}"

    yield from _bullets(map(told, notices[:most]))
    yield from _more(len(notices) - most)


def _rates(report: Report, most: int) -> Iterator[str]:
    def row(name: str | None, rate: Rate) -> list[str]:
        return [
            "**overall**" if name is None else _code(name, 60),
            out_of(rate),
            "-" if rate.rate is None else percent(rate.rate),
            phrases.span(rate.interval),
            "" if rate.delta is None else points(rate.delta),
            "; ".join(phrases.remarks(report, name, rate)),
        ]

    blamed = {reason.category for reason in report.reasons[:most]}
    names = [name for index, name in enumerate(report.categories) if index < most or name in blamed]
    rows = [*(row(name, report.categories[name]) for name in names), row(None, report.overall)]
    yield from _table(["Category", "Passed", "Rate", "95% interval", "Change", "Note"], "lrrrrl", rows)
    yield from _more(len(report.categories) - len(names), " categories, none lower")


def _changes(changes: Sequence[Change], most: int) -> Iterator[str]:
    tags = {"same": "{}", "removed": "<del>{}</del>", "added": "<ins>{}</ins>"}
    for change in changes[:most]:
        room, shown = 40 * most + 200, []
        for kind, text in phrases.marked(change):
            piece = escape_control(text[:room]) + "…" * (len(text) > room)
            # On one line, so that dropping lines cannot leave the block open.
            shown.append(tags[kind].format(_escaped(piece).replace("\n", "&#10;")))
            room -= len(text)
            if room < 0:
                break
        yield from ["", f"**Changed** {_code(change.name, 200)}", "", f"<pre>{''.join(shown)}</pre>"]
    yield from _more(len(changes) - most, " changes")


def _cases(run_result: RunResult, most: int) -> Iterator[str]:
    report, old = run_result.report, run_result.report.comparison
    broken, failed = set(old.broken if old else ()), set(report.failed)
    lists = {
        "Broke": [name for name in report.failed if name in broken],
        "Fixed": old.fixed if old else [],
        "Failed": [name for name in report.failed if name not in broken],
        "Unscored": [name for name in report.unscored if name not in failed],
    }
    for title, ids in lists.items():
        if ids:
            yield from ["", f"**{title}** ({len(ids):,})"]
            rows = [_case(report, result, explain=title != "Fixed") for result in run_result.results(ids[:most])]
            yield from _table(["Case", "Category", "Input", "What happened", "Passed"], "lllll", rows)
            yield from _more(len(ids) - most, " cases")


def _case(report: Report, result: CaseResult, *, explain: bool) -> list[str]:
    case, moved = result.case, report.comparison.moved if report.comparison else {}
    scored = [trial.status == "passed" for trial in result.trials if trial.status != "unscored"]
    return [
        _code(case.id) + " **critical**" * case.critical,
        _code(case.category or "", 60),
        _code(case.file.name if case.input is None and case.file else case.input, 120),
        _code(phrases.what_happened(result, worst_trial(result), 200), 400) if explain else "",
        phrases.evidence(moved[case.id]) if case.id in moved else f"{sum(scored)}/{len(scored)}" * (len(scored) > 1),
    ]


def _details(report: Report, most: int) -> Iterator[str]:
    steadiness = {"Flaky": report.flaky, "Always fails": report.always_failing}
    said = [f"{how}: {_names(ids, most)}" for how, ids in steadiness.items() if ids]
    mixed = [cell for cell in phrases.confusions(report) if cell[1] in report.confusion or cell[2] > 1]
    if mixed:
        pairs = [f"{_code(wanted, 30)} → {_code(got, 30) or '(empty)'} ×{n}" for wanted, got, n in mixed[:6]]
        said.append(f"Confused: {', '.join(pairs)}")
    if fields := [f"{_code(name, 40)} {rate.passed}/{rate.trials}" for name, rate in report.fields.items()]:
        said.append(f"Fields: {listed(fields, 12)}")
    said += [f"Judge: {_prose(phrases.about_judge(judge))}" for judge in report.judges]
    said.append(f"Usage: {_prose(', '.join(phrases.usage(report)))}")
    was = f" (baseline {_code(report.comparison.version[:6])})" if report.comparison else ""
    said.append(f"Run {_code(report.run)}, version {_code(report.version[:6])}{was}")
    yield from ["", "**Details**", *_bullets(said)]


def _table(header: Sequence[str], align: str, rows: Sequence[Sequence[str]]) -> Iterator[str]:
    """A column with no values is left out."""
    columns = [index for index in range(len(header)) if any(row[index] for row in rows)]
    rule = ["--:" if side == "r" else "---" for side in align]
    yield ""
    for row in (header, rule, *rows):
        yield f"| {' | '.join(row[index] for index in columns)} |"


def _bullets(items: Iterable[str]) -> list[str]:
    lines = [f"- {item}" for item in items]
    return ["", *lines] if lines else []


def _more(hidden: int, what: str = "") -> list[str]:
    return ["", f"And {hidden:,} more{what}."] if hidden > 0 else []


def _names(ids: Sequence[str], most: int) -> str:
    shown = min(most, 20)
    return listed([*map(_code, ids[:shown]), *ids[shown:]], shown)


def _escaped(text: str) -> str:
    return _SYNTAX.sub(lambda match: f"&#{ord(match[0])};", text)


def _code(value: Any, width: int = 80) -> str:
    """Users' text, exactly as it is."""
    text = one_line(value, width)
    return f"<code>{_escaped(text)}</code>" if text else ""


def _prose(text: str) -> str:
    """A sentence of ours that may hold users' text. It must not open a line."""
    return _escaped(_REFERENCE.sub("\u200b", one_line(text, 1000)))

"""The report for a pull-request comment or a step summary: the verdict first, then as many whole rows as fit."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from bancada.analysis.pairwise import PairwiseResult
from bancada.analysis.report import Change, Moved, Notice, Report
from bancada.analysis.result import RunResult
from bancada.messages import Message, language, render, tell
from bancada.records.trials import CaseResult
from bancada.reports import figures, pairwise, phrases, transcript
from bancada.reports.overview import (
    Standing,
    advice_for,
    always_failing,
    case_groups,
    causes_first,
    standing_of,
    standing_of_all,
    title_of,
    worst_first,
    worst_trial,
)
from bancada.reports.rate_rows import Row, category_rows, field_rows, first_rows, grader_rows, overall_row, slice_rows
from bancada.reports.text import escape_control, one_line

# The workflow finds its own comment by this line.
MARKER = "<!-- bancada report -->"
# A comment holds 65,536 characters. The rest is for what a workflow adds.
COMMENT_BYTES = 64_000
# Rows in each list, tried in turn until the whole fits.
_ROWS = (100, 40, 15, 5, 2, 1)
_SIGNS = {"pass": "✅", "fail": "❌", "incomplete": "⚠️", "not_gated": "⚪"}


# Character references, unlike backslashes, mean the same in a table, in HTML and in every dialect.
_SYNTAX = re.compile(r"[&<>|`*~\\@]|(?<![^\W_])_|_(?![^\W_])|(?<=\])[(\[:]|\[(?=\^)|\$(?! )|:(?=//)|(?<=www)\.", re.I)
# GitHub looks for mentions, issue numbers and emoji after it has rendered the text, everywhere but in code.
_REFERENCE = re.compile(r"(?<=@)(?=\w)|(?<=#)(?=\d)|(?<=\bGH-)(?=\d)|(?<=:)(?=[\w+-]{1,40}:)", re.I)


def document(run_results: Sequence[RunResult], *, footnote: Message | None = None, limit: int = COMMENT_BYTES) -> bytes:
    """The report in the terminal's language.

    Args:
        run_results: The runs of one command.
        footnote: What was masked, if anything was.
        limit: The most bytes, unless that is too few for the verdict itself.
    """
    lines: list[bytes] = []
    for most in _ROWS:
        lines, size = [], 0
        for line in _lines(run_results, most, footnote):
            lines.append(f"{line}\n".encode(errors="replace"))
            size += len(lines[-1])
            if size > limit:
                break
        else:
            return b"".join(lines)
    closing = f"\n{tell('report.does_not_fit')}\n".encode()
    while len(lines) > 2 and size + len(closing) > limit:
        size -= len(lines.pop())
    return b"".join([*lines, closing])


def _lines(run_results: Sequence[RunResult], most: int, footnote: Message | None) -> Iterator[str]:
    ordered = worst_first(run_results)
    yield MARKER
    if len(run_results) != 1:
        standing = standing_of_all(run_results)
        yield f"## {_standing(standing) if standing else tell('report.only_benchmarks')}"
        yield from _bullets(_prose(phrases.message_of(advice)) for advice in advice_for(run_results))
        titles = ("report.eval_title", "report.verdict_title", "report.passed_title", "report.rate_title")
        header = map(tell, (*titles, "report.change_title", "report.trial_cost_title", "report.note_title"))
        yield from _table(list(header), "llrrrrl", [_overview(each, title_of(each, run_results)) for each in ordered])
    for run_result in ordered:
        title = f"{_verdict(run_result.report)}: {_code(title_of(run_result, run_results), 200)}"
        yield from ["", f"### {title}"] if len(run_results) > 1 else [f"## {title}"]
        yield from _section(run_result, most)
    if footnote:
        yield from ["", f"<sub>{render(footnote, language())}</sub>"]


def _standing(standing: Standing) -> str:
    return f"{_SIGNS[standing]} {phrases.standing_word(standing).upper()}"


def _verdict(report: Report) -> str:
    return tell("report.benchmark_verdict") if report.benchmark else _standing(standing_of(report))


def _overview(run_result: RunResult, title: str) -> list[str]:
    report = run_result.report
    passed, rate, _, _, remarks = overall_row(report).cells()
    change = phrases.difference(report.comparison) if report.comparison else ""
    cost = figures.money(report.usage.cost_per_trial) if report.usage.cost_per_trial else ""
    return [_code(title, 200), _verdict(report), passed, rate, change, cost, remarks]


def _section(run_result: RunResult, most: int) -> Iterator[str]:
    report, old = run_result.report, run_result.report.comparison
    reasons, following, warnings = causes_first(report)
    yield from _notices(reasons, most)
    if following:
        codes = ", ".join(f"`{code}`" for code in dict.fromkeys(reason.code for reason in following))
        yield from ["", f"{tell('report.following', n=len(following))}: {codes}."]
    elsewhere = {"thin_category"}
    if standing_of(report) == "not_gated":
        elsewhere.add("no_gate")
        yield from _bullets([_prose(phrases.why_not_gated(report))])
    if run_result.run.filtered:
        yield from ["", f"**{tell('report.only_some_ran')}**"]
    if isinstance(run_result, PairwiseResult):
        yield from _pairwise(run_result, most)
    yield from _rates(report, most)
    if old:
        said = [f"**{tell('report.compared_title')}**: {_prose(phrases.compared(report, old))}"]
        said += [f"{tell('report.cases_title')}: {how} ({_names(ids, most)})" for how, ids in phrases.case_edits(old)]
        said += [
            f"**{tell('report.accepted_title')}** ({_prose(phrases.about_acceptance(each))}): {_code(each.reason, 500)}"
            for each in old.accepted
        ]
        yield from _bullets(said)
        yield from _changes(old.changes, most)
    yield from _cases(run_result, most)
    if others := [warning for warning in warnings if warning.code not in elsewhere]:
        yield from ["", f"**{tell('report.warnings_title')}**", *_notices(others, most)]
    yield from _details(run_result, most)


def _notices(notices: Sequence[Notice], most: int) -> Iterator[str]:
    def told(notice: Notice) -> str:
        message = phrases.message_of(notice)
        before, line, after = message.partition(notice.line) if notice.line else (message, "", "")
        return f"`{notice.code}` {_prose(before)}{_code(line, 1000)}{_prose(after)}"

    yield from _bullets(map(told, notices[:most]))
    yield from _more("report.and_more", len(notices) - most)


def _rates(report: Report, most: int) -> Iterator[str]:
    def table(subject: str, rows: list[Row], *last: Row) -> Iterator[str]:
        # Past as many again, even blamed rows give way: the table must leave room for the cases.
        shown = first_rows(rows, most)[: 2 * most]
        titles = ("report.passed_title", "report.rate_title", "report.interval", "report.change_title")
        lines = [
            [f"**{tell('report.overall').lower()}**" if row.name is None else _code(row.name, 60), *row.cells()]
            for row in (*shown, *last)
        ]
        if lines:
            yield from _table([subject, *map(tell, titles), tell("report.note_title")], "lrrrrl", lines)
        yield from _more("report.more_rows", len(rows) - len(shown))

    yield from table(tell("report.category_title"), category_rows(report), overall_row(report))
    yield from table(tell("report.grader_title"), grader_rows(report))
    yield from table(tell("report.field_title"), field_rows(report))
    for column in report.slices:
        yield from table(tell("report.by_column", column=_code(column)), slice_rows(report, column))


def _pairwise(result: PairwiseResult, most: int) -> Iterator[str]:
    summary = result.report.pairwise
    about = tell(
        "pairwise.about", before=_code(summary.before), model=_code(summary.model), rubric=_code(summary.rubric)
    )
    yield from ["", f"**{tell('pairwise.title')}**: {render(pairwise.conclusion(summary), language())} {about}"]
    *categories, (_, overall) = pairwise.table_rows(summary)
    rows = [[_code(name, 60), *cells] for name, cells in categories[:most]]
    header = [tell(code) for code in ("report.category_title", *pairwise.HEADER)]
    yield from _table(header, "l" + "r" * len(overall), [*rows, [f"**{tell('report.overall').lower()}**", *overall]])
    yield from _more("report.more_rows", len(categories) - most)
    titles = ("report.case_title", "report.input_title", "pairwise.first_before", "pairwise.second_after")
    header = [*map(tell, titles), tell("report.judge_title")]
    for outcome, pairs, more in pairwise.listed_pairs(result, min(most, 15)):
        yield from ["", f"**{tell(pairwise.LISTED[outcome])}** ({len(pairs) + more})"]
        cells = [
            [pair.case.id, transcript.short_input(pair), *pairwise.outputs_of(pair), pairwise.explanation(pair)]
            for pair in pairs
        ]
        yield from _table(
            header, "lllll", [["" if cell is None else _code(cell, 300) for cell in row] for row in cells]
        )
        yield from _more("report.more_cases", more)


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
        title = f"**{tell('report.changed_title')}** {_code(change.name, 200)}"
        yield from ["", title, "", f"<pre>{''.join(shown)}</pre>"]
    yield from _more("report.more_changes", len(changes) - most)


def _cases(run_result: RunResult, most: int) -> Iterator[str]:
    report = run_result.report
    moved = report.comparison.moved if report.comparison else {}
    titles = ("report.case_title", "report.category_title", "report.input_title", "report.what_happened_title")
    header = [*map(tell, titles), tell("report.passed_title")]
    for group, title, ids in case_groups(report):
        yield from ["", f"**{title}** ({figures.localised(f'{len(ids):,}')})"]
        results = run_result.results(ids[:most])
        rows = [_case(result, moved.get(result.case.id), explain=group != "fixed") for result in results]
        yield from _table(header, "lllll", rows)
        yield from _more("report.more_cases", len(ids) - most)


def _case(result: CaseResult, moved: Moved | None, *, explain: bool) -> list[str]:
    case = result.case
    return [
        _code(case.id) + f" **{tell('report.critical')}**" * case.critical,
        _code(case.category or "", 60),
        _code(transcript.short_input(result), 120),
        _code(phrases.what_happened(result, worst_trial(result), 200, moved), 400) if explain else "",
        _prose(phrases.evidence(result, moved)),
    ]


def _details(run_result: RunResult, most: int) -> Iterator[str]:
    report = run_result.report
    pairs = [
        f"{_code(wanted, 30)} → {_code(got, 30) or tell('report.empty')} ×{n}"
        for wanted, got, n in phrases.mix_ups(report)[:6]
    ]
    version = tell("report.version_named", version=_code(report.version[:6]))
    if report.comparison:
        version += f" (baseline {_code(report.comparison.version[:6])})"
    facts = [
        ("report.flaky_title", _names(report.flaky, most)),
        ("report.always_fails_title", _names(always_failing(report), most)),
        ("report.confused_title", ", ".join(pairs)),
        *(("report.judge_title", _prose(phrases.about_judge(judge))) for judge in report.judges),
        ("report.usage_title", _prose(", ".join(phrases.usage(report)))),
        ("report.limits_title", _prose("; ".join(phrases.limits(report, run_result.run.gate)))),
        ("report.run_title", f"{_code(report.run)}, {version}"),
    ]
    said = [f"{tell(title)}: {text}" for title, text in facts if text]
    yield from ["", f"**{tell('report.details_title')}**", *_bullets(said)]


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


def _more(code: str, hidden: int) -> list[str]:
    return ["", f"{tell(code, n=hidden).capitalize()}."] if hidden > 0 else []


def _names(ids: Sequence[str], most: int) -> str:
    shown = min(most, 20)
    return phrases.listed([*map(_code, ids[:shown]), *ids[shown:]], shown)


def _escaped(text: str) -> str:
    return _SYNTAX.sub(lambda match: f"&#{ord(match[0])};", text)


def _code(value: Any, width: int = 80) -> str:
    """Users' text, exactly as it is."""
    text = one_line(value, width)
    return f"<code>{_escaped(text)}</code>" if text else ""


def _prose(text: str) -> str:
    """A sentence of ours that may hold users' text. It must not open a line."""
    return _escaped(_REFERENCE.sub("\u200b", one_line(text, 1000)))

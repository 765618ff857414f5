"""The report in a terminal. It leads to a decision, worst first, and passing cases get no line."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from bancada.analysis.pairwise import PairwiseResult
from bancada.analysis.report import Change, Moved, Notice, Report
from bancada.analysis.result import RunResult
from bancada.files import command_line
from bancada.messages import language, render, tell
from bancada.records.trials import CaseResult
from bancada.reports import figures, phrases, transcript
from bancada.reports.console import LABEL_WIDTH, VERDICT_COLOURS, block, paint, width, wrapped
from bancada.reports.overview import (
    Standing,
    advice_on_thin,
    always_failing,
    case_groups,
    causes_first,
    standing_of,
    worst_trial,
)
from bancada.reports.pairwise_terminal import pairwise_lines
from bancada.reports.rate_rows import field_rows
from bancada.reports.terminal_layout import flowed, words
from bancada.reports.terminal_rates import fields_in_table, rate_lines
from bancada.reports.text import escape_control, one_line

# How much a run shows. `bancada show` shows everything.
MOST_CASES = 8
# Of the cases that a format break explains, which all look alike.
MOST_EXPLAINED = 2
MOST_DIFF_LINES = 20
# Under a format break, which must stay on the screen.
FEW_DIFF_LINES = 6
MOST_NOTICES = 8

_GROUP_COLOURS = {"broken": "red", "fixed": "green", "failed": "red", "unscored": "yellow"}


def report_lines(
    run_result: RunResult, *, everything: bool = False, verdict: bool = True, file: str | None = None
) -> Iterator[str]:
    """The report's lines, in the terminal's language.

    Args:
        run_result: The run.
        everything: Leave out no row, case or notice.
        verdict: End with the verdict. A command that has one of its own leaves it out.
        file: The JSON report that the run was read from, by which commands must then name it.
    """
    report = run_result.report
    name = file or report.run
    yield from [*_heading(run_result), ""]
    yield from _format_break(report)
    yield from rate_lines(report, everything=everything)
    yield ""
    yield from _changes(report, everything)
    yield from _cases(run_result, everything, name)
    yield from _figures(run_result, everything)
    if isinstance(run_result, PairwiseResult):
        yield from pairwise_lines(run_result)
    yield from _warnings(run_result, everything, verdict)
    if verdict:
        yield from ["", *_verdict(run_result, everything, name)]


def verdict_block(standing: Standing, lines: Iterable[str]) -> Iterator[str]:
    """The lines under the word for a verdict, in its colour."""
    return block(phrases.standing_word(standing).upper(), lines, fg=VERDICT_COLOURS[standing])


def _heading(run_result: RunResult) -> Iterator[str]:
    report, run, old = run_result.report, run_result.run, run_result.report.comparison
    name = tell("report.run_named", run=one_line(report.run))
    if run.regraded:
        name += f" ({tell('report.regrade_of', run=one_line(run.regraded))})"
    version = tell("report.version_named", version=one_line(report.version[:6]))
    if old and old.version == report.version:
        version += f" ({tell('report.unchanged')})"
    elif old:
        version += f" (baseline {one_line(old.version[:6])})"
    cases = tell("report.cases", n=report.overall.cases)
    if run.repeats > 1:
        cases += f" × {run.repeats}"
    if run.filtered:
        cases += f" ({tell('report.filtered')})"
    facts = [paint(one_line(report.eval), bold=True), name, version, cases, one_line(report.model or "")]
    if report.seconds is not None:
        facts.append(figures.duration(report.seconds))
    if report.usage.cost:
        facts.append(figures.money(report.usage.cost))
    if report.benchmark:
        facts.append(tell("report.benchmark"))
    yield from flowed((f"{fact}   " for fact in facts if fact), width())
    if report.columns:
        roles = [role if role == column else f"{role} = {column}" for role, column in report.columns.items()]
        said = tell("report.columns", roles=[one_line(role, 60) for role in roles])
        yield from (paint(line, dim=True) for line in flowed(words(said), width()))


def _format_break(report: Report) -> Iterator[str]:
    """It explains all that follows, so it leads. The line to paste is never folded."""
    for warning in report.warnings:
        if warning.code == "format_break":
            message = phrases.message_of(warning)
            before, line, after = message.partition(warning.line) if warning.line else (message, "", "")
            to_paste = [f"  {paint(escape_control(line), bold=True)}"] if line else []
            lines = [*wrapped(escape_control(before)), *to_paste, *wrapped(escape_control(after.lstrip(", ")))]
            yield from [*block(tell("report.format_title"), lines, fg="yellow"), ""]


def change_lines(changes: Iterable[Change], most: int | None = MOST_DIFF_LINES) -> Iterator[str]:
    """Each change under its name. When they are cut to `most` lines, each change gets its share of them."""
    blocks = [list(_one_change(change, whole=most is None)) for change in changes]
    total = sum(map(len, blocks))
    if most is None or total <= most:
        yield from (line for lines in blocks for line in lines)
        return
    shown = [line for lines in blocks for line in lines[: max(2, most // len(blocks))]][:most]
    yield from [*shown, tell("report.more_lines", n=total - len(shown))]


def _one_change(change: Change, *, whole: bool) -> Iterator[str]:
    colours = {"removed": "red", "added": "green"}
    rows = [[f"{one_line(change.name)}: "]]
    for kind, text in phrases.marked(change):
        for number, part in enumerate(escape_control(text if whole else text[:2000]).split("\n")):
            if number:
                rows.append(["  "])
            rows[-1] += (paint(word, fg=colours[kind]) if kind in colours else word for word in words(part))
    return (line for row in rows for line in flowed(row, width() - LABEL_WIDTH))


def _changes(report: Report, everything: bool) -> Iterator[str]:
    old = report.comparison
    if old is None:
        return
    explained = any(warning.code == "format_break" for warning in report.warnings)
    most = FEW_DIFF_LINES if explained else MOST_DIFF_LINES
    yield from block(tell("report.changed_title"), change_lines(old.changes, None if everything else most))
    edits = [f"{how} ({_names(ids, 3)})" for how, ids in phrases.case_edits(old)]
    yield from block(tell("report.cases_title"), wrapped("; ".join(edits)))
    accepted = (f'"{each.reason}" ({phrases.about_acceptance(each)})' for each in old.accepted)
    yield from block(tell("report.accepted_title"), wrapped(*map(escape_control, accepted)))


def _names(ids: Sequence[str], most: int | None) -> str:
    return escape_control(phrases.listed(ids, len(ids) if most is None else most))


def _cases(run_result: RunResult, everything: bool, run: str) -> Iterator[str]:
    report = run_result.report
    moved = report.comparison.moved if report.comparison else {}
    explained = {name for warning in report.warnings if warning.code == "format_break" for name in warning.cases or ()}
    room = min(width() - LABEL_WIDTH - 3, 240)

    def lines(group: str, ids: list[str]) -> Iterator[str]:
        shown = ids
        if not everything:
            examples = [name for name in ids if name in explained][:MOST_EXPLAINED]
            others = [name for name in ids if name not in explained]
            shown = [*examples, *others][: 2 * MOST_EXPLAINED if examples else MOST_CASES]
        for result in run_result.results(shown):
            move = moved.get(result.case.id)
            yield from flowed(_case_title(result, move, room), width() - LABEL_WIDTH)
            if group != "fixed":
                said = phrases.what_happened(result, worst_trial(result), max(room, 120), move)
                yield from flowed(["  ", *words(said)], width() - LABEL_WIDTH)
        if len(ids) > len(shown):
            yield f"{tell('report.and_more', n=len(ids) - len(shown))}: {_show_command(run)}"

    for group, title, ids in case_groups(report):
        yield from block(title, lines(group, ids), fg=_GROUP_COLOURS[group])
    steadiness = {tell("report.flaky_title"): report.flaky, tell("report.always_fails_title"): always_failing(report)}
    said = [
        f"{how.lower()}: {_names(ids, None if everything else MOST_CASES)}" for how, ids in steadiness.items() if ids
    ]
    yield from block(tell("report.repeats_title"), wrapped(*said))


def _show_command(run: str, *case: str) -> str:
    # Without "--", an id such as "-1" would be read as an option.
    dashes = ["--"] if case and case[0].startswith("-") else []
    return escape_control(command_line("bancada", "show", run, *dashes, *case))


def _case_title(result: CaseResult, moved: Moved | None, room: int) -> list[str]:
    case = result.case
    notes = [
        one_line(case.category or "", 30),
        tell("report.critical") * case.critical,
        phrases.evidence(result, moved),
    ]
    name, note = one_line(case.id, 60), "; ".join(filter(None, notes))
    # Where the note would leave too little of the input to tell the case by, it gets a line of its own.
    beside = room - len(name) - len(note) - 6
    if beside < 40:
        beside = max(20, room - len(name))
    asked = one_line(transcript.short_input(result), min(70, beside))
    return [f"{paint(name, bold=True)}  {asked}  ", paint(f"({note})", dim=True) if note else ""]


def _figures(run_result: RunResult, everything: bool) -> Iterator[str]:
    report = run_result.report
    pairs = [
        f"{one_line(expected, 30)} → {one_line(got, 30) or tell('report.empty')} ×{n}"
        for expected, got, n in phrases.mix_ups(report)[:6]
    ]
    yield from block(tell("report.confused_title"), wrapped(", ".join(pairs)))
    in_table = {row.name for row in fields_in_table(report, everything=everything)}
    fields = [f"{one_line(row.name, 40)} {row.passed}" for row in field_rows(report) if row.name not in in_table]
    yield from block(tell("report.fields_title"), wrapped(phrases.listed(fields, 12)))
    judges = (escape_control(phrases.about_judge(judge)) for judge in report.judges)
    yield from block(tell("report.judge_title"), wrapped(*judges))
    every, some = report.overall.pass_all, report.overall.pass_any
    if isinstance(every, dict) and isinstance(some, dict) and len(every) > 1:
        k = list(every)[-1]
        said = tell("report.steady", every=figures.percent(every[k]), some=figures.percent(some[k]), n=k)
        yield from block(tell("report.steady_title"), wrapped(said))
    yield from block(tell("report.usage_title"), wrapped(", ".join(phrases.usage(report))))
    yield from block(tell("report.limits_title"), wrapped("; ".join(phrases.limits(report, run_result.run.gate))))
    if report.comparison:
        said = escape_control(phrases.compared(report, report.comparison))
        yield from block(tell("report.compared_title"), wrapped(said))


def _warnings(run_result: RunResult, everything: bool, with_verdict: bool) -> Iterator[str]:
    report = run_result.report
    if advice := advice_on_thin(report):
        yield from block(tell("report.thin_title"), wrapped(escape_control(render(advice, language()))))
    # These have their places: in the table, at the top, and beside the verdict.
    elsewhere = {"thin_category", "format_break"}
    if with_verdict and standing_of(report) == "not_gated":
        elsewhere.add("no_gate")
    warnings = causes_first(report).warnings if with_verdict else report.warnings
    others = [warning for warning in warnings if warning.code not in elsewhere]
    yield from block(tell("report.warning_title"), notice_lines(others, everything), fg="yellow")


def notice_lines(notices: Sequence[Notice], everything: bool = False) -> Iterator[str]:
    """Reasons or warnings, in the terminal's language: the first few, or with `everything` all of them."""
    shown = notices if everything else notices[:MOST_NOTICES]
    yield from wrapped(*(escape_control(phrases.message_of(notice)) for notice in shown))
    if len(notices) > len(shown):
        yield tell("report.and_more", n=len(notices) - len(shown))


def _verdict(run_result: RunResult, everything: bool, run: str) -> Iterator[str]:
    report = run_result.report
    lines = _reason_lines(report, everything, run) if report.reasons else _passed_lines(run_result)
    return verdict_block(standing_of(report), lines)


def _reason_lines(report: Report, everything: bool, run: str) -> Iterator[str]:
    reasons, following, _ = causes_first(report)
    from_format = [reason for reason in following if reason.follows == "format_break"]
    if from_format:
        passed = figures.out_of(report.overall.passed, report.overall.scored)
        yield from wrapped(tell("report.follow_from_format", count=passed, n=len(from_format)))
    yield from notice_lines([reason for reason in reasons if reason.code != "format_break"], everything)
    if everything:
        yield from notice_lines(following, everything)
    elif others := len(following) - len(from_format):
        yield f"{tell('report.following', n=others)}: {_show_command(run)}"
    # A reason may name a case that is gone, which this run cannot show.
    here = {*report.failed, *report.unscored}
    blamed = [name for reason in (*reasons, *following) for name in reason.cases or () if name in here]
    if examples := [*blamed[:1], *report.failed[:1], *report.unscored[:1]]:
        yield tell("report.see_one_case", command=_show_command(run, examples[0]))


def _passed_lines(run_result: RunResult) -> Iterator[str]:
    report = run_result.report
    said = [f"{tell('report.count_passed', count=figures.out_of(report.overall.passed, report.overall.scored))}."]
    if standing_of(report) == "not_gated":
        said.append(escape_control(phrases.why_not_gated(report)))
    if run_result.run.filtered:
        said.append(tell("report.only_some_ran"))
    return wrapped(" ".join(said))

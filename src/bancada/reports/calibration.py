"""A judge's measurement in a terminal."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from bancada.analysis.calibration import Disagreement, Measurement
from bancada.files import display_path
from bancada.messages import language, say, tell, translated
from bancada.records.grades import GraderInfo
from bancada.reports.console import block, paint, table, wrapped
from bancada.reports.figures import localised, money, percent, span
from bancada.reports.text import one_line
from bancada.stats.judge import MIN_LABELS, MIN_LOWER_BOUND, Confusion

MOST_LISTED = 10


def measurement_lines(result: Measurement, judge: GraderInfo, saved_in: Path) -> Iterator[str]:
    """The lines, in the terminal's language.

    Args:
        result: The measurement.
        judge: The grader that was measured.
        saved_in: The calibration file.
    """
    title = judge.text if judge.text.startswith(judge.name) else f"{judge.name}: {judge.text}"
    heading = [paint(one_line(result.eval), bold=True), one_line(title, 140), tell("calibrate.labels", n=result.labels)]
    if result.usage["cost"]:
        heading.append(money(result.usage["cost"]))
    yield from ["   ".join(heading), "", *_agreement(result), ""]
    kind = [item for item in result.disagreements if item.judge == "pass"]
    harsh = [item for item in result.disagreements if item.judge == "fail"]
    yield from block(tell("calibrate.too_kind"), _listed(kind))
    yield from block(tell("calibrate.too_harsh"), _listed(harsh))
    yield from block(tell("report.unscored_title"), _listed(result.unscored))
    if result.disagreements or result.unscored:
        yield ""
    word, colour, meaning = _conclusion(result)
    saved = tell("calibrate.saved", file=one_line(display_path(saved_in), 200))
    yield paint(word, bold=True, fg=colour)
    yield from wrapped(f"{meaning} {tell('calibrate.not_saved') if result.status == 'incomplete' else saved}")


def _agreement(result: Measurement) -> Iterator[str]:
    counts = Confusion(**result.counts)
    header = ["calibrate.label", "calibrate.judge_agreed", "calibrate.rate", "report.interval"]
    kappa = "" if result.kappa is None else localised(f"kappa {result.kappa:.3f}")
    rows = [
        [*map(tell, header), ""],
        [
            tell("calibrate.pass"),
            f"{counts.true_pass}/{counts.passes}",
            percent(result.sensitivity),
            span(result.sensitivity_interval),
            tell("calibrate.sensitivity"),
        ],
        [
            tell("calibrate.fail"),
            f"{counts.true_fail}/{counts.fails}",
            percent(result.specificity),
            span(result.specificity_interval),
            tell("calibrate.specificity"),
        ],
        [
            tell("calibrate.either"),
            f"{counts.true_pass + counts.true_fail}/{counts.labels}",
            percent(result.agreement),
            "",
            kappa,
        ],
    ]
    return table(rows, "lrrrl")


def _listed(items: list[Disagreement]) -> Iterator[str]:
    for item in items[:MOST_LISTED]:
        yield f"{one_line(item.where, 120)}   {one_line(item.output, 100)}"
        if item.reason:
            reason = one_line(translated(item.said, item.reason, language()), 200)
            yield paint(f"  {tell('calibrate.judge_said', reason=reason)}", dim=True)
    if items[MOST_LISTED:]:
        yield tell("calibrate.and_more", n=len(items) - MOST_LISTED)


def _conclusion(result: Measurement) -> tuple[str, str, str]:
    """Its word, that word's colour, and what it means."""
    if result.status == "trusted":
        return tell("report.trusted").upper(), "green", tell("calibrate.trusted", bound=MIN_LOWER_BOUND)
    if result.status == "incomplete":
        return tell("report.incomplete").upper(), "yellow", tell("calibrate.incomplete", n=len(result.unscored))
    if result.status == "too_few_labels":
        codes = {"pass": "calibrate.more_passes", "fail": "calibrate.more_fails"}
        more = [say(codes[verdict], n=n) for verdict, n in result.needs.items() if n]
        return tell("report.too_few_labels").upper(), "yellow", tell("calibrate.too_few", n=MIN_LABELS, more=more)
    return tell("report.not_trusted").upper(), "red", tell("calibrate.not_trusted", bound=MIN_LOWER_BOUND)

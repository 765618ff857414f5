"""`bancada calibrate`."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from bancada.cli import options as shared
from bancada.cli.output import json_channel, note, print_lines
from bancada.cli.progress import ProgressBar
from bancada.errors import InputError
from bancada.files import display_path
from bancada.reports.console import block, paint, table, wrapped
from bancada.reports.text import count, one_line

if TYPE_CHECKING:
    from bancada.analysis.calibration import Disagreement, Measurement
    from bancada.workflows.calibrate import Calibrator

LISTED = 10


@click.command("calibrate")
@click.argument("paths", nargs=-1, metavar="[PATH]...")
@click.option(
    "--labels",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help='A case file with "output" and "human" (pass or fail) columns. Default: NAME.labels.jsonl beside the eval.',
)
@click.option("--eval", "eval_name", metavar="NAME", help="Which eval, where several have a judge.")
@click.option("--judge", metavar="NAME", help="Which judge, where the eval has several.")
@shared.column_option
@shared.json_option
@click.option("--concurrency", type=click.IntRange(1, 1024), metavar="N", help="Outputs being judged at once.")
@click.option("--timeout", type=shared.Positive(), metavar="SECONDS", help="Give up on an output after this long.")
@click.option("--dry-run", is_flag=True, help="Check everything and count the calls, but make none.")
@click.pass_context
def command(ctx: click.Context, /, **given: Any) -> None:
    """Measure the judge against people's labels, and save the result beside the eval.

    It exits 0 only for a judge that can be trusted. --column also takes the roles output, human and context.
    """
    import msgspec

    bar = ProgressBar()
    statuses: set[str] = set()
    with json_channel(given["as_json"]) as write:
        for calibrator in _calibrators(given):
            name = calibrator.plan.eval.name
            _note_what_was_left_out(calibrator)
            if calibrator.mismatch:
                note(calibrator.mismatch)
            if given["dry_run"]:
                ahead = {"format": 1, "eval": name, "labels": len(calibrator.jobs), "judge_calls": calibrator.calls}
                if write:
                    write([msgspec.json.encode(ahead), b"\n"])
                note(f"{name}: {count(len(calibrator.jobs), 'label')}, {count(calibrator.calls, 'judge call')}.")
                continue
            with bar.of(name):
                result = calibrator.go(given["concurrency"], given["timeout"], bar)
            if write:
                write([msgspec.json.encode(result), b"\n"])
            else:
                print_lines([*([""] if statuses else []), *_lines(result, calibrator)])
            statuses.add(result.status)
    ctx.exit(1 if statuses - {"trusted", "incomplete"} else 3 if "incomplete" in statuses else 0)


def _calibrators(given: dict[str, Any]) -> list[Calibrator]:
    from bancada.config.loading import find_evals
    from bancada.config.plan import prepare
    from bancada.workflows.calibrate import Calibrator

    evals = find_evals(given["paths"], note=note)
    plans = [prepare(each, calls=False) for each in evals if given["eval_name"] in (None, each.name)]
    judged = [plan for plan in plans if plan.suite.judge_calls]
    if not plans:
        raise InputError(f'There is no eval "{given["eval_name"]}". Choose from: {", ".join(e.name for e in evals)}.')
    if not judged:
        names = ", ".join(plan.eval.name for plan in plans)
        raise InputError(f"There is no judge to measure in {names}. Only judge(...) graders need calibrating.")
    if given["labels"] and len(judged) > 1:
        names = ", ".join(plan.eval.name for plan in judged)
        raise InputError(f"Several evals have a judge ({names}). Say which these labels are for with --eval.")
    return [Calibrator(plan, given["labels"], given["judge"], given["columns"]) for plan in judged]


def _note_what_was_left_out(calibrator: Calibrator) -> None:
    if calibrator.unlabelled:
        note(f"Left out {count(calibrator.unlabelled, 'row')} with no label yet.")
    if calibrator.repeated:
        note(f"Left out {count(calibrator.repeated, 'row')} whose output is labelled again further down.")


def _lines(result: Measurement, calibrator: Calibrator) -> Iterator[str]:
    from bancada.reports.phrases import money, span

    def share(value: float | None) -> str:
        return "-" if value is None else f"{value:.0%}"

    usage, counts = result.usage, result.counts
    heading = [one_line(calibrator.suite.info[0].text, 120), count(result.labels, "label")]
    heading += [money(usage["cost"])] if usage["cost"] else []
    yield "   ".join([paint(one_line(result.eval), bold=True), *heading])
    yield ""
    passes, fails = counts["true_pass"] + counts["false_fail"], counts["true_fail"] + counts["false_pass"]
    rows = [
        ("pass", counts["true_pass"], passes, result.sensitivity, result.sensitivity_interval, "sensitivity"),
        ("fail", counts["true_fail"], fails, result.specificity, result.specificity_interval, "specificity"),
        ("either", counts["true_pass"] + counts["true_fail"], result.labels, result.agreement, None, ""),
    ]
    cells = [[said, f"{k}/{n}", share(rate), span(ends) if ends else "", term] for said, k, n, rate, ends, term in rows]
    cells[-1][-1] = "" if result.kappa is None else f"kappa {result.kappa:.3f}"
    yield from table([["label", "judge agreed", "rate", "95% interval", ""], *cells], "lrrrl")
    listed = [
        *block("Too kind", _listed([item for item in result.disagreements if item.judge == "pass"])),
        *block("Too harsh", _listed([item for item in result.disagreements if item.judge == "fail"])),
        *block("Unscored", _listed(result.unscored)),
    ]
    yield from ["", *listed, ""] if listed else [""]
    word, colour, meaning = _conclusion(result)
    saved = (
        "Nothing was saved."
        if result.status == "incomplete"
        else f"Saved in {one_line(display_path(calibrator.path), 200)}."
    )
    yield paint(word, bold=True, fg=colour)
    yield from wrapped(f"{meaning} {saved}")


def _listed(items: list[Disagreement]) -> Iterator[str]:
    for item in items[:LISTED]:
        yield f"{one_line(item.where, 120)}   {one_line(item.output, 100)}"
        if item.reason:
            yield paint(f"  judge: {one_line(item.reason, 200)}", dim=True)
    if items[LISTED:]:
        yield f"and {len(items) - LISTED} more; --json lists them all"


def _conclusion(result: Measurement) -> tuple[str, str, str]:
    from bancada.stats.judge import MIN_LABELS, MIN_LOWER_BOUND

    if result.status == "trusted":
        return "TRUSTED", "green", f"Both intervals start at {MIN_LOWER_BOUND:.0%} or more."
    if result.status == "incomplete":
        return "INCOMPLETE", "yellow", f"The judge gave no verdict on {count(len(result.unscored), 'output')}."
    if result.status == "too_few_labels":
        more = " and ".join(f"{n} more that should {verdict}" for verdict, n in result.needs.items() if n)
        return "TOO FEW LABELS", "yellow", f"It takes {MIN_LABELS} outputs of each kind: label {more}."
    return (
        "NOT TRUSTED",
        "red",
        f"Both intervals must start at {MIN_LOWER_BOUND:.0%} or more. Move what a rule can check into a rule, "
        "sharpen the rubric, or try another model.",
    )

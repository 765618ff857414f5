"""`bancada calibrate`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from bancada.cli import options as shared
from bancada.cli.output import json_channel, note, print_lines
from bancada.cli.progress import ProgressBar
from bancada.errors import InputError
from bancada.files import display_path
from bancada.messages import language, render, say, tell

if TYPE_CHECKING:
    from bancada.config.plan import Plan
    from bancada.workflows.calibrate import Calibrator


@click.command("calibrate")
@click.argument("paths", nargs=-1, metavar="[PATH]...")
@click.option(
    "--labels",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help='A case file with "output" and "human" (pass or fail) columns. Default: the file that `bancada view` writes.',
)
@click.option("--eval", "eval_name", metavar="NAME", help="Which eval, where several have a judge.")
@click.option("--judge", metavar="NAME", help="Which judge, or which function that calls one. Default: every judge.")
@shared.column_option
@shared.json_option
@click.option("--concurrency", type=click.IntRange(1, 1024), metavar="N", help="Outputs being judged at once.")
@click.option("--timeout", type=shared.Positive(), metavar="SECONDS", help="Give up on an output after this long.")
@click.option("--dry-run", is_flag=True, help="Check everything and count the calls, but make none.")
@click.pass_context
def command(ctx: click.Context, /, **given: Any) -> None:
    """Measure each judge against people's labels, and save the result beside the eval.

    It exits 0 only if all can be trusted. --column also takes the roles output, human, context and steps.
    """
    import msgspec

    from bancada.cli.running import exit_code
    from bancada.reports.calibration import measurement_lines

    bar = ProgressBar()
    codes: list[int] = []
    with json_channel(given["as_json"]) as write:
        calibrators, lacking = _calibrators(given)
        for calibrator in calibrators:
            name, judge, labels = calibrator.plan.eval.name, calibrator.info.name, len(calibrator.labels.rows)
            _note_doubts(calibrator)
            if given["dry_run"]:
                ahead = {"format": 1, "eval": name, "grader": judge, "labels": labels, "judge_calls": calibrator.calls}
                if write:
                    write([msgspec.json.encode(ahead), b"\n"])
                note(tell("calibrate.ahead", eval=name, name=judge, labels=labels, calls=calibrator.calls))
                continue
            with bar.of(f"{name}: {judge}"):
                result = calibrator.calibrate(given["concurrency"], given["timeout"], bar)
            if write:
                write([msgspec.json.encode(result), b"\n"])
            else:
                print_lines([*([""] if codes else []), *measurement_lines(result, calibrator.info, calibrator.path)])
            codes.append({"trusted": 0, "incomplete": 3}.get(result.status, 1))
        for said in lacking:
            note(said)
    # A judge with no labels has too few.
    ctx.exit(1 if lacking and not given["dry_run"] else exit_code(codes))


def _calibrators(given: dict[str, Any]) -> tuple[list[Calibrator], list[str]]:
    """One for each judge that has labels, and what to do about each of the others."""
    from bancada.workflows.calibrate import Calibrator, default_labels, judges_of, no_labels

    plans, labels, judge = _plans(given), given["labels"], given["judge"]
    if labels and len(plans) > 1:
        raise InputError(say("calibrate.several_evals", names=[plan.eval.name for plan in plans]))
    if labels or judge:
        return [Calibrator(plan, labels, judge, given["columns"]) for plan in plans], []
    judges = [(plan, name) for plan in plans for name in judges_of(plan)]
    labelled = [(plan, name) for plan, name in judges if default_labels(plan, name).exists()]
    lacking = [
        render(no_labels(plan, name), language()) for plan, name in judges if not default_labels(plan, name).exists()
    ]
    if not labelled:
        raise InputError("\n".join(lacking))
    return [Calibrator(plan, None, name, given["columns"]) for plan, name in labelled], lacking


def _plans(given: dict[str, Any]) -> list[Plan]:
    from bancada.config.loading import find_evals
    from bancada.config.plan import prepare
    from bancada.workflows.calibrate import judges_of

    evals = find_evals(given["paths"], note=note)
    plans = [prepare(each, calls=False) for each in evals if given["eval_name"] in (None, each.name)]
    if not plans:
        raise InputError(say("calibrate.no_such_eval", name=given["eval_name"], names=[each.name for each in evals]))
    named = [plan for plan in plans if any(info.name == given["judge"] for info in plan.suite.info)]
    judged = named or [plan for plan in plans if judges_of(plan)]
    if not judged:
        raise InputError(say("calibrate.no_judge", names=[plan.eval.name for plan in plans]))
    return judged


def _note_doubts(calibrator: Calibrator) -> None:
    if calibrator.borrowed:
        note(tell("calibrate.labels_borrowed", name=calibrator.info.name, file=display_path(calibrator.file)))
    if calibrator.labels.unlabelled:
        note(tell("calibrate.left_out_unlabelled", n=calibrator.labels.unlabelled))
    if calibrator.labels.repeated:
        note(tell("calibrate.left_out_repeated", n=calibrator.labels.repeated))
    if mismatch := calibrator.mismatch:
        note(render(mismatch, language()))

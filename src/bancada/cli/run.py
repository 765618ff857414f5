"""`bancada run`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import click

from bancada.cli import options as shared
from bancada.cli.output import Write, json_channel, print_lines
from bancada.cli.progress import ProgressBar

if TYPE_CHECKING:
    from bancada.analysis.result import RunResult
    from bancada.config.plan import Plan


def _pairs(ctx: click.Context, param: click.Parameter, given: Sequence[str]) -> tuple[tuple[str, str], ...]:
    for pair in given:
        if "=" not in pair:
            raise click.BadParameter(f'"{pair}" is not COLUMN=VALUE, such as canal=email.')
    return tuple((column.strip(), value.strip()) for column, _, value in (pair.partition("=") for pair in given))


@click.command("run")
@shared.which_evals
@shared.json_option
@shared.report_options
@click.option("--category", "categories", multiple=True, metavar="NAME", help="Run only the cases in this category.")
@click.option("--case", "only_cases", multiple=True, metavar="ID", help="Run only this case.")
@click.option(
    "--where", multiple=True, metavar="COLUMN=VALUE", callback=_pairs, help="Run only the cases with this value."
)
@click.option("--by", multiple=True, metavar="COLUMN", help="Also give the rates by this column. They never gate.")
@shared.baseline_option
@click.option("--model", "models", multiple=True, metavar="MODEL", help="Try this model. Repeat it to compare several.")
@shared.calling_options
@shared.pace_options
@click.option("--watch", is_flag=True, help="Run again whenever the eval, its cases or its system change.")
@click.option("--sources-to", hidden=True)
@click.pass_context
def command(ctx: click.Context, /, **given: Any) -> None:
    """Run the evals in these files or folders (default: here) and give a verdict."""
    from bancada.cli import running
    from bancada.reports.files import check_report_paths
    from bancada.workflows.run import prepare_runs, run_in_turn

    if given["watch"]:
        from bancada.cli.watch import watch

        check_report_paths(given["reports"])
        watch(ctx.command, given)
    bar = ProgressBar()
    with json_channel(given["as_json"]) as write:
        check_report_paths(given["reports"])
        runs = prepare_runs(_plans(given), running.options_from(given, bar), resume=given["resume"])
        check_report_paths(given["reports"], read=[path for prepared in runs for path in prepared.plan.sources])
        if given["dry_run"]:
            for prepared in runs:
                running.print_dry_run(prepared, write)
            return
        several_models = len(set(given["models"])) > 1
        run_results: list[RunResult] = []
        for run_result in run_in_turn(runs, lambda prepared: running.under_way(prepared, bar)):
            if not several_models:
                running.print_result(run_result, write, first=not run_results, unmasked=given["unmasked"])
            run_results.append(run_result)
        if several_models:
            _print_models(run_results, write, given["unmasked"])
        ctx.exit(running.conclude(run_results, given, summary=not write and not several_models))


def _plans(given: dict[str, Any]) -> list[Plan]:
    plans = [
        plan for model in dict.fromkeys(given["models"] or [None]) for plan in shared.plans_for(given, model=model)
    ]
    if given["sources_to"]:
        from bancada.cli.watch import tell_sources

        tell_sources(plans, given["sources_to"])
    return plans


def _print_models(run_results: Sequence[RunResult], write: Write | None, unmasked: bool) -> None:
    from bancada.reports.json_report import json_pieces
    from bancada.reports.overview import advice_for
    from bancada.reports.terminal_models import model_lines
    from bancada.workflows.log_masking import for_terminal

    if write is None:
        shown = for_terminal(run_results, unmasked=unmasked)
        return print_lines(model_lines([each.report for each in shown], advice_for(shown)))
    advice = {each.model: each for each in advice_for(run_results)}
    for run_result in run_results:
        write(json_pieces(run_result, {"advice": advice.get(run_result.run.model or "")}))

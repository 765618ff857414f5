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
    from bancada.workflows.run import Launch


@click.command("run")
@shared.which_evals
@shared.json_option
@shared.report_options
@click.option("--category", "categories", multiple=True, metavar="NAME", help="Run only the cases in this category.")
@click.option("--case", "only_cases", multiple=True, metavar="ID", help="Run only this case.")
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

    if given["watch"]:
        from bancada.cli.watch import watch

        check_report_paths(given["reports"])
        watch(ctx.command, given)
    bar = ProgressBar()
    with json_channel(given["as_json"]) as write:
        check_report_paths(given["reports"])
        launches = _launches(given, bar)
        check_report_paths(given["reports"], read=[path for launch in launches for path in launch.plan.sources])
        if given["dry_run"]:
            for launch in launches:
                running.print_dry_run(launch, write)
            return
        several_models = len(set(given["models"])) > 1
        run_results: list[RunResult] = []
        for launch in launches:
            twin = next(
                (o.run for o in run_results if (o.run.eval, o.run.place) == (launch.run.eval, launch.run.place)), None
            )
            if several_models and twin:
                launch.compare_with(twin.id)
            with running.under_way(launch, bar):
                run_results.append(launch.go())
            if not several_models:
                running.print_result(run_results[-1], write, first=len(run_results) == 1)
        if several_models:
            _print_models(run_results, write)
        ctx.exit(running.conclude(run_results, given, summary=not write and not several_models))


def _launches(given: dict[str, Any], bar: ProgressBar) -> list[Launch]:
    from bancada.cli import running
    from bancada.config.selection import check_filters, select
    from bancada.workflows.run import Launch

    options = running.options_from(given, bar)
    plans = [
        plan for model in dict.fromkeys(given["models"] or [None]) for plan in shared.plans_for(given, model=model)
    ]
    if given["sources_to"]:
        from bancada.cli.watch import tell_sources

        tell_sources(plans, given["sources_to"])
    if options.categories or options.cases:
        check_filters([key for plan in plans for key in plan.keys], options.categories, options.cases)
        plans = [plan for plan in plans if select(plan.keys, options.categories, options.cases)]
    resumed = running.resumed_runs(plans, options, "run", resume=given["resume"])
    if old := next((stored.run for stored in resumed if stored), None):
        # The evals that the stopped command had yet to start get its filters too.
        options.categories, options.cases = options.categories or old.only_categories, options.cases or old.only_cases
    return [
        Launch(plan, options, stored)
        for plan, stored in zip(plans, resumed, strict=True)
        if stored or select(plan.keys, options.categories, options.cases)
    ]


def _print_models(run_results: Sequence[RunResult], write: Write | None) -> None:
    from bancada.reports.json_report import json_pieces
    from bancada.reports.overview import advice_for
    from bancada.reports.terminal_models import model_lines

    reports = [run_result.report for run_result in run_results]
    advice = advice_for(run_results)
    if write is None:
        return print_lines(model_lines(reports, advice))
    for run_result in run_results:
        write(
            json_pieces(
                run_result, {"advice": next((each for each in advice if each.model == run_result.run.model), None)}
            )
        )

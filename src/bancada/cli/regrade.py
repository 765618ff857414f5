"""`bancada regrade`."""

from __future__ import annotations

from typing import Any

import click

from bancada.cli import options as shared
from bancada.cli.output import json_channel, note
from bancada.cli.progress import ProgressBar


@click.command("regrade")
@shared.which_evals
@click.option("--run", metavar="RUN", help="The run or JSON report whose outputs to grade. Default: the latest.")
@shared.json_option
@shared.report_options
@shared.baseline_option
@shared.pace_options
@click.pass_context
def command(ctx: click.Context, /, **given: Any) -> None:
    """Grade the latest stored outputs with today's graders, without calling the system."""
    from bancada.cli import running
    from bancada.reports.files import check_report_paths
    from bancada.workflows.regrade import prepare_regrade, regrade

    bar = ProgressBar()
    with json_channel(given["as_json"]) as write:
        plans = shared.plans_for(given, calls=False)
        check_report_paths(given["reports"], read=[path for plan in plans for path in plan.sources])
        options = running.options_from(given, bar)
        run_results = []
        for job in [prepare_regrade(plan, options, given["run"]) for plan in plans]:
            old, now = job.source.stored.run, job.prepared.plan.version
            if old.version.id != now.id:
                note(
                    f"{old.eval}: these outputs are of version {old.version.id[:6]}; the system is now at {now.id[:6]}."
                )
            with running.under_way(job.prepared, bar):
                run_results.append(regrade(job))
            running.print_result(run_results[-1], write, first=len(run_results) == 1, unmasked=given["unmasked"])
        ctx.exit(running.conclude(run_results, given, summary=not write))

"""`bancada compare`."""

from __future__ import annotations

from typing import Any

import click

from bancada.cli import options as shared
from bancada.cli.output import json_channel, note


@click.command("compare")
@click.argument("before")
@click.argument("after")
@shared.json_option
@shared.report_options
@click.pass_context
def command(ctx: click.Context, /, before: str, after: str, **given: Any) -> None:
    """Report on run AFTER with run BEFORE as its baseline, and exit with that verdict.

    Nothing is called, so cases that flipped have only the re-runs that AFTER made.
    """
    from bancada.analysis.report import EXIT_CODES
    from bancada.cli.running import print_result
    from bancada.reports.files import check_report_paths, write_reports
    from bancada.store.runs import Store
    from bancada.workflows.history import compare_runs

    with json_channel(given["as_json"]) as write, Store() as store:
        check_report_paths(given["reports"])
        second = store.find(after)
        run_result = compare_runs(store, store.find(before), second)
        print_result(run_result, write)
        if second.verdict not in (None, run_result.report.verdict):
            note(f'Run {second.run.id} itself ended as "{second.verdict}": bancada show {second.run.id}')
        write_reports([run_result], given["reports"], unmasked=given["unmasked"])
        ctx.exit(0 if second.run.benchmark else EXIT_CODES[run_result.report.verdict])

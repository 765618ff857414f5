"""`bancada compare`."""

from __future__ import annotations

from typing import Any

import click

from bancada.cli import options as shared
from bancada.cli.output import json_channel, note
from bancada.messages import tell


@click.command("compare")
@click.argument("before")
@click.argument("after")
@shared.json_option
@shared.report_options
@click.pass_context
def command(ctx: click.Context, /, before: str, after: str, **given: Any) -> None:
    """Report on run AFTER with run BEFORE as its baseline, and exit with that verdict.

    Each is a run's id or a JSON report. Nothing is called, so cases that flipped have only the re-runs that AFTER made.
    """
    from bancada.analysis.result import RunResult
    from bancada.cli.running import print_result, verdict_code
    from bancada.reports.files import check_report_paths, write_reports
    from bancada.workflows.compare import compare, pairs_of

    with json_channel(given["as_json"]) as write:
        check_report_paths(given["reports"])
        pairs = pairs_of(before, after)
        was_masked = any(found.masked for pair in pairs for found in pair)
        results: list[RunResult] = []
        for first, second in pairs:
            result, file = compare(first, second), after if second.file else None
            print_result(result, write, first=not results, unmasked=given["unmasked"], file=file, was_masked=was_masked)
            if second.stored.verdict not in (None, result.report.verdict):
                run = result.run.id
                note(tell("baseline.own_verdict", run=run, verdict=second.stored.verdict, name=file or run))
            results.append(result)
        write_reports(results, given["reports"], unmasked=given["unmasked"] and not was_masked)
        ctx.exit(verdict_code(results))

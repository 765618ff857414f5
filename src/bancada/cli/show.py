"""`bancada show`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import click

from bancada.cli import options as shared
from bancada.cli.output import json_channel, print_lines

if TYPE_CHECKING:
    from bancada.analysis.result import RunResult


@click.command("show")
@click.argument("run")
@click.argument("case", required=False)
@shared.json_option
@shared.report_options
def command(run: str, case: str | None, **given: Any) -> None:
    """Show a run's whole report, or one of its cases with every trial and its transcript.

    RUN is the start of a run's id, "latest", or a JSON report.
    """
    from bancada.reports.files import check_report_paths, write_reports
    from bancada.reports.json_report import json_pieces
    from bancada.workflows.compare import open_result
    from bancada.workflows.log_masking import for_terminal
    from bancada.workflows.travelling import find_runs

    with json_channel(given["as_json"]) as write:
        check_report_paths(given["reports"])
        found = find_runs(run)
        run_results = list(map(open_result, found))
        # What a report had masked stays masked, whatever is asked for now.
        was_masked = any(each.masked for each in found)
        chosen = run_results if case is None else _having(case, run_results)
        if write:
            for run_result in chosen:
                write(json_pieces(run_result, {"masked": was_masked}, only=case))
        else:
            shown = for_terminal(chosen, unmasked=given["unmasked"] or was_masked)
            print_lines(_lines(shown, case, run if found[0].file else None))
        write_reports(run_results, given["reports"], unmasked=given["unmasked"] and not was_masked)


def _having(case: str, run_results: Sequence[RunResult]) -> list[RunResult]:
    from bancada.errors import InputError, did_you_mean
    from bancada.messages import say

    having = [run_result for run_result in run_results if list(run_result.results([case]))]
    if not having:
        known = {result.case.id for run_result in run_results for result in run_result.results(None)}
        runs = [run_result.run.id for run_result in run_results]
        raise InputError(say("report.run_lacks_case", run=runs, id=case, hint=did_you_mean(case, known)))
    return having


def _lines(run_results: Sequence[RunResult], case: str | None, file: str | None) -> Iterator[str]:
    from bancada.reports.terminal import report_lines
    from bancada.reports.terminal_case import case_lines
    from bancada.reports.transcript import passed_earlier

    for place, run_result in enumerate(run_results):
        if place:
            yield from ["", ""]
        if case is None:
            yield from report_lines(run_result, everything=True, file=file)
            continue
        for result in run_result.results([case]):
            passed = passed_earlier(run_result, [result]).get(result.case.id)
            yield from case_lines(run_result.run.id, result, passed, run_result.earlier_run)

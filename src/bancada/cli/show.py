"""`bancada show`."""

from __future__ import annotations

from typing import Any

import click

from bancada.cli import options as shared
from bancada.cli.output import json_channel, print_lines


@click.command("show")
@click.argument("run")
@click.argument("case", required=False)
@shared.json_option
@shared.report_options
def command(run: str, case: str | None, **given: Any) -> None:
    """Show a run's whole report, or one of its cases with every trial.

    RUN is the start of a run's id, or "latest".
    """
    from bancada.errors import InputError, did_you_mean
    from bancada.messages import say
    from bancada.reports.files import check_report_paths, write_reports
    from bancada.reports.json_report import json_pieces
    from bancada.reports.terminal import report_lines
    from bancada.reports.terminal_case import case_lines
    from bancada.reports.transcript import passed_earlier
    from bancada.store.runs import Store
    from bancada.workflows.history import read_result

    with json_channel(given["as_json"]) as write, Store() as store:
        check_report_paths(given["reports"])
        stored = store.find(run)
        run_result = read_result(store, stored)
        result = None if case is None else next(store.results(stored, [case]), None)
        if case is not None and result is None:
            known = [key.id for key in store.keys(stored)]
            raise InputError(say("report.run_lacks_case", run=stored.run.id, id=case, hint=did_you_mean(case, known)))
        if write:
            write(json_pieces(run_result, only=case))
        elif result:
            passed = passed_earlier(run_result, [result]).get(result.case.id)
            print_lines(case_lines(run_result.run.id, result, passed, getattr(run_result, "earlier_run", None)))
        else:
            print_lines(report_lines(run_result, everything=True))
        write_reports([run_result], given["reports"], unmasked=given["unmasked"])

"""`bancada approve`."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import click

from bancada.cli import options as shared
from bancada.cli.output import json_channel, note, print_lines
from bancada.cli.progress import ProgressBar

if TYPE_CHECKING:
    from bancada.workflows.approve import Approval
    from bancada.workflows.prepared import PreparedRun


@click.command("approve")
@shared.which_evals
@click.option("--accept", metavar="REASON", help="Approve in spite of a regression. The reason is recorded and shown.")
@shared.json_option
@shared.calling_options
@shared.pace_options
@click.pass_context
def command(ctx: click.Context, /, **given: Any) -> None:
    """Run every case five times and write the baseline, to be committed."""
    from bancada.cli import running
    from bancada.reports.json_report import json_pieces
    from bancada.workflows.approve import approve, prepare_approvals

    bar = ProgressBar()
    with json_channel(given["as_json"]) as write:
        plans, options = shared.plans_for(given), running.options_from(given, bar)
        runs = prepare_approvals(plans, options, accept=given["accept"], resume=given["resume"])
        if given["dry_run"]:
            for prepared in runs:
                running.print_dry_run(prepared, write)
            return
        for prepared in runs:
            going_on = f"{prepared.run.eval}: using the trials that run {prepared.run.id} already made."
            note(going_on if prepared.resumed else running.calls_ahead(prepared))
        codes = []
        for prepared in runs:
            with running.under_way(prepared, bar):
                approval = approve(prepared, given["accept"])
            codes.append(approval.refusal.exit_code if approval.refusal else 0)
            if write:
                write(json_pieces(approval.result, {"approved": approval.refusal is None}))
            else:
                print_lines(_lines(prepared, approval, given["accept"]))
        ctx.exit(running.exit_code(codes))


def _lines(prepared: PreparedRun, approval: Approval, accept: str | None) -> Iterator[str]:
    from bancada.files import display_path
    from bancada.reports.console import block, wrapped
    from bancada.reports.terminal import notice_lines, report_lines
    from bancada.reports.text import escape_control

    run_result, problems, refusal = approval
    yield from ["", *report_lines(run_result, verdict=False), ""]
    if refusal:
        yield from block("REFUSED", wrapped(escape_control(refusal.message)), fg="red")
        return
    reasons = [reason for reason in run_result.report.reasons if reason not in problems]
    if problems:
        accepted = " ".join(reason.message for reason in problems)
        yield from block("Accepted", wrapped(escape_control(f'{accepted} Reason: "{accept}"')), fg="yellow")
    elif accept:
        yield from block("Note", wrapped("These trials show no regression or crash, so no acceptance was recorded."))
    yield from block(
        "Recorded", notice_lines([reason for reason in reasons if reason.code == "critical_case"]), fg="yellow"
    )
    still = [reason for reason in reasons if reason.code != "critical_case"]
    yield from block("Blocking", notice_lines(still), fg="yellow")
    yield from block(
        "APPROVED", [escape_control(f"Wrote {display_path(prepared.plan.baseline_path)}. Commit it.")], fg="green"
    )

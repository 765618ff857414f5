"""`bancada approve`."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import click

from bancada.cli import options as shared
from bancada.cli.output import json_channel, note, print_lines
from bancada.cli.progress import ProgressBar

if TYPE_CHECKING:
    from bancada.analysis.result import RunResult
    from bancada.workflows.approve import Approval, Refusal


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
    from bancada.workflows.approve import Approval

    bar = ProgressBar()
    with json_channel(given["as_json"]) as write:
        plans, options = shared.plans_for(given), running.options_from(given, bar)
        resumed = running.resumed_runs(plans, options, "approve", resume=given["resume"])
        approvals = [
            Approval(plan, options, old, accept=given["accept"]) for plan, old in zip(plans, resumed, strict=True)
        ]
        if given["dry_run"]:
            for approval in approvals:
                running.print_dry_run(approval.launch, write)
            return
        for approval in approvals:
            run = approval.launch.run
            going_on = f"{run.eval}: using the trials that run {run.id} already made."
            note(going_on if approval.launch.resumed else running.calls_ahead(approval.launch))
        codes = []
        for approval in approvals:
            with running.under_way(approval.launch, bar):
                run_result, refusal = approval.go()
            codes.append(refusal.exit_code if refusal else 0)
            if write:
                write(json_pieces(run_result, {"approved": refusal is None}))
            else:
                print_lines(_lines(approval, run_result, refusal))
        ctx.exit(running.exit_code(codes))


def _lines(approval: Approval, run_result: RunResult, refusal: Refusal | None) -> Iterator[str]:
    from bancada.files import display_path
    from bancada.reports.console import block, wrapped
    from bancada.reports.terminal import notice_lines, report_lines
    from bancada.reports.text import escape_control

    yield from ["", *report_lines(run_result, verdict=False), ""]
    if refusal:
        yield from block("REFUSED", wrapped(escape_control(refusal.message)), fg="red")
        return
    problems = approval.needing_acceptance(run_result.report)
    reasons = [reason for reason in run_result.report.reasons if reason not in problems]
    if problems:
        accepted = " ".join(reason.message for reason in problems)
        yield from block("Accepted", wrapped(escape_control(f'{accepted} Reason: "{approval.accept}"')), fg="yellow")
    elif approval.accept:
        yield from block("Note", wrapped("These trials show no regression or crash, so no acceptance was recorded."))
    yield from block(
        "Recorded", notice_lines([reason for reason in reasons if reason.code == "critical_case"]), fg="yellow"
    )
    still = [reason for reason in reasons if reason.code != "critical_case"]
    yield from block("Blocking", notice_lines(still), fg="yellow")
    yield from block(
        "APPROVED", [escape_control(f"Wrote {display_path(approval.plan.baseline_path)}. Commit it.")], fg="green"
    )

"""`bancada approve`."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

import click

from bancada.cli import options as shared
from bancada.cli.output import json_channel, note, print_lines
from bancada.cli.progress import ProgressBar
from bancada.messages import language, render, tell

if TYPE_CHECKING:
    from bancada.workflows.approve import Approval, PreparedApproval

# An approval settles these, or they say nothing of the baseline that it writes.
_SETTLED = ("suspect", "unapproved_change", "stale_baseline", "no_model_calls", "no_gate")


@click.command("approve")
@shared.which_evals
@click.option(
    "--accept", metavar="REASON", help="Approve a regression, or an eval that checks less. Reports show the reason."
)
@click.option("--changed", is_flag=True, help="Under the approved version, run only the new and edited cases.")
@click.option("--baseline", metavar="git:REF", help="Hold the approval to that branch's baseline too.")
@shared.json_option
@click.option("--unmasked", is_flag=True, help="Leave personal data in what is printed where CI is set.")
@shared.calling_options
@shared.pace_options
@click.pass_context
def command(ctx: click.Context, /, **given: Any) -> None:
    """Run every case five times and write the baseline, to be committed."""
    from bancada.cli import running
    from bancada.workflows.approve import approve, prepare_approvals

    bar = ProgressBar()
    with json_channel(given["as_json"]) as write:
        plans, options = shared.plans_for(given), running.options_from(given, bar)
        jobs = prepare_approvals(
            plans, options, accept=given["accept"], resume=given["resume"], changed=given["changed"]
        )
        for job in jobs:
            if given["dry_run"] and job.run:
                running.print_dry_run(job.run, write)
            else:
                _say_what_is_ahead(job, given["changed"])
        if given["dry_run"]:
            return
        codes = []
        for job in jobs:
            with running.under_way(job.run, bar) if job.run else contextlib.nullcontext():
                approval = approve(job)
            codes.append(approval.refusal.exit_code if approval.refusal else 0)
            if write:
                write(_json(job, approval))
            else:
                print_lines(_lines(job, approval, given["unmasked"]))
        ctx.exit(running.exit_code(codes))


def _say_what_is_ahead(job: PreparedApproval, changed: bool) -> None:
    from bancada.cli.running import calls_ahead

    name = job.plan.eval.name
    if changed and not job.changed:
        note(tell("approve.runs_all", eval=name))
    if job.run is None:
        note(tell("approve.no_trials", eval=name))
    elif job.run.resumed:
        note(tell("approve.reusing", eval=name, run=job.run.run.id))
    else:
        if job.run.head_start:
            note(tell("approve.regrading", eval=name, n=len(job.run.head_start)))
        if job.run.trials:
            note(calls_ahead(job.run))


def _json(job: PreparedApproval, approval: Approval) -> Iterable[bytes]:
    import msgspec

    from bancada.analysis.report import FORMAT
    from bancada.reports.json_report import json_pieces

    outcome = {"approved": approval.refusal is None, "needed_acceptance": approval.problems}
    if approval.result:
        return json_pieces(approval.result, outcome)
    named = {"format": FORMAT, "eval": job.plan.eval.name, "run": None, "version": job.plan.version.id}
    return [msgspec.json.encode(named | outcome | {"reasons": approval.problems, "warnings": []}), b"\n"]


def _lines(job: PreparedApproval, approval: Approval, unmasked: bool) -> Iterator[str]:
    from bancada.files import display_path
    from bancada.reports.console import block, wrapped
    from bancada.reports.terminal import notice_lines, report_lines
    from bancada.reports.text import escape_control
    from bancada.workflows.log_masking import for_terminal, text_for_terminal

    def paragraph(text: str) -> Iterator[str]:
        return wrapped(escape_control(text_for_terminal(text, unmasked=unmasked)))

    result, problems, refusal = approval
    reasons = []
    if result:
        [shown] = for_terminal([result], unmasked=unmasked)
        yield from ["", *report_lines(shown, verdict=False), ""]
        pairs = zip(result.report.reasons, shown.report.reasons, strict=True)
        reasons = [masked for reason, masked in pairs if reason not in problems and reason.code not in _SETTLED]
    if refusal:
        yield from block(tell("approve.label_refused"), paragraph(render(refusal.message, language())), fg="red")
        return
    if problems:
        said = [render(each.said, language()) if each.said else each.message for each in problems]
        accepted = " ".join([*said, tell("approve.reason", reason=job.accept)])
        yield from block(tell("approve.label_accepted"), paragraph(accepted), fg="yellow")
    elif job.accept:
        yield from block(tell("approve.label_note"), wrapped(tell("approve.not_needed")))
    known = [reason for reason in reasons if reason.code == "critical_case"]
    yield from block(tell("approve.label_recorded"), notice_lines(known), fg="yellow")
    wrote = escape_control(tell("approve.wrote", file=display_path(job.plan.baseline_path)))
    yield from block(tell("approve.label_approved"), [wrote], fg="green")
    # A run of some cases says nothing of the floors.
    if (unmet := [reason for reason in reasons if reason not in known]) and result and not result.run.filtered:
        lines = [*wrapped(tell("approve.still_fails")), *notice_lines(unmet)]
        yield from block(tell("approve.label_note"), lines, fg="yellow")

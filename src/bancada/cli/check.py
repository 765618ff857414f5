"""`bancada check`."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from bancada.cli import options as shared
from bancada.cli.output import json_channel, print_lines

if TYPE_CHECKING:
    from bancada.workflows.check import Check


@click.command("check")
@shared.which_evals
@click.option(
    "--from", "reports", multiple=True, metavar="FILE", help="A JSON report, as from CI, to take the proof from."
)
@shared.json_option
@click.pass_context
def command(ctx: click.Context, /, **given: Any) -> None:
    """Fail if this version has no approved baseline and no complete passing run. It calls no model."""
    import msgspec

    from bancada.analysis.report import EXIT_CODES
    from bancada.cli.running import exit_code
    from bancada.workflows.check import check, read_proofs

    with json_channel(given["as_json"]) as write:
        proofs = read_proofs([Path(name) for name in given["reports"]])
        plans = shared.plans_for(given, calls=False)
        checks = [check(plan, proofs) for plan in plans]
        for index, found in enumerate(checks):
            if write:
                write([msgspec.json.encode(found), b"\n"])
            else:
                print_lines([*[""] * bool(index), *_lines(found)])
        gating = [found for found, plan in zip(checks, plans, strict=True) if not plan.eval.benchmark]
        ctx.exit(exit_code([EXIT_CODES[found.verdict] for found in gating]))


def _lines(found: Check) -> Iterator[str]:
    from bancada.reports.console import VERDICT_COLOURS, block, paint, wrapped
    from bancada.reports.terminal import change_lines, notice_lines
    from bancada.reports.text import escape_control, one_line

    yield f"{paint(one_line(found.eval), bold=True)}   version {found.version[:6]}"
    yield from block("Covers", wrapped(escape_control(", ".join(found.covers))))
    yield from block("Changed", change_lines(found.changes))
    yield from block("Warning", notice_lines(found.warnings), fg="yellow")
    said = list(notice_lines(found.reasons)) or [escape_control(f"This version was evaluated: {found.proof}.")]
    yield from block(found.verdict.upper(), said, fg=VERDICT_COLOURS[found.verdict])

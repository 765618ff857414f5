"""`bancada check`."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from bancada.cli import options as shared
from bancada.cli.output import json_channel, print_lines
from bancada.messages import tell

if TYPE_CHECKING:
    from bancada.workflows.check import Check


@click.command("check")
@shared.which_evals
@click.option(
    "--from", "reports", multiple=True, metavar="FILE", help="A JSON report, as from CI, to take the proof from."
)
@click.option("--evaluated", is_flag=True, help="Ask only whether this version was ever run or approved.")
@shared.json_option
@click.pass_context
def command(ctx: click.Context, /, **given: Any) -> None:
    """Fail unless the eval, as it stands, has a pass. It calls no model."""
    import msgspec

    from bancada.analysis.report import EXIT_CODES
    from bancada.cli.running import exit_code
    from bancada.workflows.check import check
    from bancada.workflows.proof import read_attempts

    with json_channel(given["as_json"]) as write:
        reported = read_attempts([Path(name) for name in given["reports"]])
        plans = shared.plans_for(given, calls=False)
        checks = [check(plan, reported, evaluated=given["evaluated"]) for plan in plans]
        for index, found in enumerate(checks):
            if write:
                write([msgspec.json.encode(found), b"\n"])
            else:
                print_lines(itertools.chain([""] * bool(index), _lines(found, given["evaluated"])))
        ctx.exit(exit_code([EXIT_CODES[found.verdict] for found in checks if not found.benchmark]))


def _lines(found: Check, evaluated: bool) -> Iterator[str]:
    from bancada.reports.console import block, paint, wrapped
    from bancada.reports.terminal import change_lines, notice_lines, verdict_block
    from bancada.reports.text import escape_control, one_line

    yield f"{paint(one_line(found.eval), bold=True)}   {tell('check.version', version=found.version[:6])}"
    yield from block(tell("check.label_covers"), wrapped(escape_control(", ".join(found.covers))))
    yield from block(tell("check.label_changed"), change_lines(found.changes))
    yield from block(tell("check.label_warning"), notice_lines(found.warnings), fg="yellow")
    if found.reasons:
        yield from verdict_block(found.verdict, notice_lines(found.reasons))
    elif not found.gated:
        yield from verdict_block("not_gated", wrapped(escape_control(tell("check.not_gated", proof=found.said))))
    else:
        said = tell("check.evaluated" if evaluated else "check.passed", proof=found.said)
        yield from verdict_block("pass", wrapped(escape_control(said)))

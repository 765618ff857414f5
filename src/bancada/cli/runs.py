"""`bancada runs`."""

from __future__ import annotations

import datetime
from typing import TYPE_CHECKING, Any

import click

from bancada.cli.output import json_channel, note, print_lines

if TYPE_CHECKING:
    from bancada.store.runs import Store, StoredRun


@click.command("runs")
@click.argument("name", required=False, metavar="[EVAL]")
@click.option(
    "--limit", type=click.IntRange(min=1), metavar="N", help="How many to list. Default: 20, or all with --json."
)
@click.option(
    "--prune", "keep", type=click.IntRange(min=0), metavar="N", help="Delete all but each eval's newest N runs."
)
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object per run.")
def command(name: str | None, limit: int | None, keep: int | None, as_json: bool) -> None:
    """List the stored runs, newest first.

    Pruning spares runs under way, the run that says how an eval stands, and the next run's baseline.
    """
    import msgspec

    from bancada.errors import InputError, did_you_mean
    from bancada.reports.terminal_layout import with_remarks
    from bancada.reports.text import count
    from bancada.store.runs import Store
    from bancada.workflows.standing import prune

    with json_channel(as_json) as write, Store() as store:
        if name is not None and not store.runs(name):
            raise InputError(f'There is no run of "{name}".{did_you_mean(name, {s.run.eval for s in store.runs()})}')
        if keep is not None:
            note(f"Deleted {count(len(prune(store, keep, name)), 'run')}.")
        runs = store.runs(name)
        entries = [_entry(store, stored) for stored in runs[: limit or (None if write else 20)]]
        if write:
            write(msgspec.json.encode(entry) + b"\n" for entry in entries)
        elif not runs:
            print_lines(["No runs yet. Make one with bancada run, or start with bancada init."])
        else:
            header = ["run", "started", "eval", "version", "cases", "rate", "verdict", ""]
            print_lines(with_remarks([header, *map(_row, entries)], "llllrrll"))
            print_lines([f"and {len(runs) - len(entries):,} older: --limit N"] * (len(runs) > len(entries)))


def _entry(store: Store, stored: StoredRun) -> dict[str, Any]:
    from bancada.analysis.report import FORMAT

    run = stored.run
    return {
        "format": FORMAT,
        "run": run.id,
        "eval": run.eval,
        "started": run.started,
        "version": run.version.id,
        "kind": run.kind,
        "model": run.model,
        "state": "finished" if stored.finished else "running" if store.is_live(stored) else "interrupted",
        "complete": stored.complete,
        "filtered": run.filtered,
        "cases": run.cases,
        "rate": stored.rate,
        "verdict": stored.verdict,
    }


def _row(entry: dict[str, Any]) -> list[str]:
    from bancada.analysis.rates import percent
    from bancada.reports.console import VERDICT_COLOURS, paint
    from bancada.reports.text import one_line

    remarks = [entry["kind"] * (entry["kind"] != "run"), "filtered" * entry["filtered"], one_line(entry["model"] or "")]
    return [
        entry["run"],
        datetime.datetime.fromisoformat(entry["started"]).astimezone().strftime("%Y-%m-%d %H:%M"),
        one_line(entry["eval"], 40),
        entry["version"][:6],
        f"{entry['cases']:,}",
        "-" if entry["rate"] is None else percent(entry["rate"]),
        paint(entry["verdict"], fg=VERDICT_COLOURS[entry["verdict"]]) if entry["verdict"] else entry["state"],
        ", ".join(filter(None, remarks)),
    ]

"""The steps that `run`, `approve` and `regrade` share."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any

import msgspec

from bancada.analysis.report import EXIT_CODES, FORMAT
from bancada.analysis.result import RunResult
from bancada.cli.output import Write, note, print_lines
from bancada.cli.progress import ProgressBar
from bancada.config.selection import Selection
from bancada.engine.budget import Budget
from bancada.reports.json_report import json_pieces
from bancada.reports.phrases import usage_ahead
from bancada.reports.terminal import report_lines
from bancada.reports.text import count, escape_control
from bancada.workflows.options import RunOptions
from bancada.workflows.prepared import PreparedRun


def options_from(given: dict[str, Any], bar: ProgressBar) -> RunOptions:
    return RunOptions(
        repeats=given.get("repeats"),
        concurrency=given["concurrency"],
        timeout=given["timeout"],
        selection=Selection(given.get("categories", ()), given.get("only_cases", ())),
        baseline=given.get("baseline"),
        confirm=not given.get("no_confirm"),
        budget=Budget(given["max_cost"]) if given["max_cost"] else None,
        ray=given.get("ray"),
        ray_env=given.get("ray_env", ()),
        progress=bar,
    )


@contextlib.contextmanager
def under_way(prepared: PreparedRun, bar: ProgressBar) -> Iterator[None]:
    run = prepared.run
    if prepared.chosen.note:
        note(prepared.chosen.note)
    if waiting := prepared.plan.case_set.waiting:
        note(f"{run.eval}: left out {count(waiting, 'case')} still without a label.")
    try:
        with bar.of(f"{run.eval} on {run.model}" if run.model else run.eval):
            yield
    except KeyboardInterrupt as interrupt:
        if run.kind != "regrade":
            interrupt.add_note(f"Finished trials are kept in run {run.id}. To go on, add --resume to the same command.")
        raise


def calls_ahead(prepared: PreparedRun) -> str:
    run = prepared.run
    return escape_control(
        f"{run.eval}: {usage_ahead(run, prepared.trials, prepared.trials * prepared.plan.suite.judge_calls)}"
    )


def print_dry_run(prepared: PreparedRun, write: Write | None) -> None:
    run, baseline = prepared.run, prepared.chosen.baseline
    if write is None:
        columns = ", ".join(f"{role} = {column}" for role, column in run.columns.items())
        facts = {
            "version": f"{run.version.id[:6]}, covering {', '.join([*run.version.parts, *run.version.files])}",
            "columns": columns,
            "graders": ", ".join(grader.text for grader in run.graders),
            "baseline": f"{baseline.name}, version {baseline.version.id[:6]}" if baseline else "none",
        }
        lines = [escape_control(f"  {name}: {fact}") for name, fact in facts.items() if fact]
        print_lines([calls_ahead(prepared), *lines, "  Dry run: all is in order, and no call was made."])
        return
    counted = {
        "format": FORMAT,
        "eval": run.eval,
        "dry_run": True,
        "version": run.version.id,
        "model": run.model,
        "columns": run.columns,
        "cases": run.cases,
        "trials": prepared.trials,
        "system_calls": prepared.trials if run.fresh else 0,
        "judge_calls": prepared.trials * prepared.plan.suite.judge_calls,
    }
    write([msgspec.json.encode(counted), b"\n"])


def print_result(run_result: RunResult, write: Write | None, *, first: bool = True, everything: bool = False) -> None:
    if write:
        write(json_pieces(run_result))
    else:
        print_lines([*([] if first else ["", ""]), *report_lines(run_result, everything=everything)])


def exit_code(codes: Sequence[int]) -> int:
    """A failure wins over an incomplete run."""
    return 1 if 1 in codes else max(codes, default=0)


def conclude(run_results: Sequence[RunResult], given: dict[str, Any], *, summary: bool) -> int:
    """Write the report files, and give the exit code for all these runs together."""
    from bancada.reports.files import publish

    gating = [run_result.report for run_result in run_results if not run_result.report.benchmark]
    if summary and len(run_results) > 1:
        print_lines(["", escape_control("; ".join(f"{report.eval}: {report.verdict}" for report in gating))])
    publish(run_results, given["reports"], unmasked=given["unmasked"])
    return exit_code([EXIT_CODES[report.verdict] for report in gating])

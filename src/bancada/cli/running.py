"""The steps that `run`, `approve` and `regrade` share."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import msgspec

from bancada.analysis.forecast import Forecast, forecast_reruns
from bancada.analysis.report import EXIT_CODES, FORMAT, Report
from bancada.analysis.result import RunResult
from bancada.cli.output import Write, note, print_lines
from bancada.cli.progress import ProgressBar
from bancada.config.selection import Selection
from bancada.engine.budget import Budget
from bancada.engine.execution import first_look_trials
from bancada.messages import language, render, say, tell
from bancada.reports.json_report import json_pieces
from bancada.reports.overview import standing_of
from bancada.reports.phrases import standing_word
from bancada.reports.terminal import report_lines
from bancada.reports.text import escape_control
from bancada.workflows.log_masking import for_terminal
from bancada.workflows.options import RunOptions
from bancada.workflows.prepared import PreparedRun


def options_from(given: dict[str, Any], bar: ProgressBar) -> RunOptions:
    return RunOptions(
        repeats=given.get("repeats"),
        concurrency=given["concurrency"],
        timeout=given["timeout"],
        selection=Selection(given.get("categories", ()), given.get("only_cases", ()), given.get("where", ())),
        by=given.get("by", ()),
        baseline=given.get("baseline"),
        confirm=not given.get("no_confirm"),
        budget=Budget(given["max_cost"]) if given["max_cost"] else None,
        ray=given.get("ray"),
        ray_env=given.get("ray_env", ()),
        ray_gpus=given.get("ray_gpus"),
        progress=bar,
    )


@contextlib.contextmanager
def under_way(prepared: PreparedRun, bar: ProgressBar) -> Iterator[None]:
    run = prepared.run
    if prepared.chosen.note:
        note(render(prepared.chosen.note, language()))
    if waiting := prepared.plan.case_set.waiting:
        note(tell("running.waiting", eval=run.eval, n=waiting))
    if sheet := prepared.plan.case_set.sheet:
        note(tell("running.sheet", eval=run.eval, sheet=sheet))
    try:
        with bar.of(f"{run.eval} on {run.model}" if run.model else run.eval):
            yield
    except KeyboardInterrupt as interrupt:
        if run.kind != "regrade":
            interrupt.add_note(tell("running.kept", run=run.id))
        raise


def calls_ahead(prepared: PreparedRun) -> str:
    run, trials, judge_calls, calls = prepared.run, prepared.trials, _judge_calls(prepared), _with_reruns(prepared)
    said = tell(
        "running.ahead",
        eval=run.eval,
        cases=run.cases,
        calls=say("running.calls", n=trials) if run.fresh else say("running.recorded"),
        model=say("running.on_model", model=run.model) if run.model else None,
        judge=say("running.judge_calls", n=judge_calls) if judge_calls else None,
        reruns=say("running.reruns", usual=calls.usual, most=calls.most) if calls.most > trials else None,
    )
    return escape_control(said)


def _with_reruns(prepared: PreparedRun) -> Forecast:
    """The calls to the system in all."""
    reruns = forecast_reruns(prepared.run, prepared.keys, prepared.chosen.baseline)
    first = prepared.trials if prepared.run.fresh else 0
    return Forecast(first + reruns.usual, first + reruns.most)


def _judge_calls(prepared: PreparedRun) -> int:
    suite = prepared.plan.suite
    if not suite.judge_calls:
        return 0
    pairs = zip(prepared.cases, prepared.keys, strict=True)
    return sum(suite.judge_calls_for(case) * first_look_trials(prepared.run, key) for case, key in pairs)


def print_dry_run(prepared: PreparedRun, write: Write | None) -> None:
    if write is None:
        print_lines([calls_ahead(prepared), *(escape_control(f"  {fact}") for fact in _facts(prepared))])
        return
    run, calls = prepared.run, _with_reruns(prepared)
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
        "usual_system_calls": calls.usual,
        "most_system_calls": calls.most,
        "judge_calls": _judge_calls(prepared),
    }
    write([msgspec.json.encode(counted), b"\n"])


def _facts(prepared: PreparedRun) -> Iterator[str]:
    run, baseline = prepared.run, prepared.chosen.baseline
    yield tell("running.version", version=run.version.id[:6], covers=[*run.version.parts, *run.version.files])
    if run.columns:
        yield tell("running.columns", columns=[f"{role} = {column}" for role, column in run.columns.items()])
    yield tell("running.graders", graders=[grader.text for grader in run.graders])
    if baseline:
        yield tell("running.baseline", name=baseline.name, version=baseline.version.id[:6])
    else:
        yield tell("running.no_baseline")
    yield tell("running.dry_run")


def print_result(
    run_result: RunResult,
    write: Write | None,
    *,
    first: bool = True,
    unmasked: bool = False,
    file: str | None = None,
    was_masked: bool = False,
) -> None:
    """`file` is the JSON report that the run was read from, and `was_masked` whether such a report was masked."""
    if write:
        write(json_pieces(run_result, {"masked": was_masked}))
    else:
        [shown] = for_terminal([run_result], unmasked=unmasked)
        print_lines(itertools.chain([] if first else ["", ""], report_lines(shown, file=file)))


def exit_code(codes: Sequence[int]) -> int:
    """A failure wins over an incomplete run."""
    return 1 if 1 in codes else max(codes, default=0)


def verdict_code(run_results: Sequence[RunResult]) -> int:
    return exit_code([EXIT_CODES[each.report.verdict] for each in run_results if not each.report.benchmark])


def _in_a_word(report: Report) -> str:
    return f"{report.eval}: {standing_word(standing_of(report)).lower()}"


def conclude(run_results: Sequence[RunResult], given: dict[str, Any], *, summary: bool) -> int:
    """Write the report files, and give the exit code for all these runs together."""
    from bancada.reports.files import publish

    gating = [run_result.report for run_result in run_results if not run_result.report.benchmark]
    if summary and len(run_results) > 1:
        print_lines(["", escape_control("; ".join(map(_in_a_word, gating)))])
    publish(run_results, given["reports"], unmasked=given["unmasked"])
    return verdict_code(run_results)

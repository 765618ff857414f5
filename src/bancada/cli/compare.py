"""`bancada compare`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

from bancada.cli import options as shared
from bancada.cli.output import Write, json_channel, note, print_lines
from bancada.errors import InputError
from bancada.messages import say, tell

if TYPE_CHECKING:
    from bancada.records.pairwise import Judged
    from bancada.workflows.travelling import FoundRun

CONCURRENCY = 8
TIMEOUT = 300


@click.command("compare")
@click.argument("before")
@click.argument("after")
@click.option("--judge", metavar="RUBRIC", help="Ask a judge which output is better, by this text or file.")
@click.option("--judge-model", metavar="MODEL", help="The model that --judge asks.")
@click.option("--max-cost", type=shared.Positive(), metavar="DOLLARS", help="Ask no more once this is spent.")
@click.option("--concurrency", type=click.IntRange(1, 1024), metavar="N", help="Questions under way at once.")
@click.option("--timeout", type=shared.Positive(), metavar="SECONDS", help="Give up on a question after this long.")
@click.option("--dry-run", is_flag=True, help="Count the judge's calls, but make none.")
@shared.json_option
@shared.report_options
@click.pass_context
def command(ctx: click.Context, /, before: str, after: str, **given: Any) -> None:
    """Report on run AFTER with run BEFORE as its baseline, and exit with that verdict.

    Each is a run's id or a JSON report. The system is not called, so cases that flipped have only the re-runs that
    AFTER made. With --judge, a model compares each case's two outputs in both orders.
    """
    from bancada.analysis.result import RunResult
    from bancada.cli.running import print_result, verdict_code
    from bancada.reports.files import check_report_paths, write_reports
    from bancada.workflows.compare import compare, pairs_of

    _check_judge_options(given)
    with json_channel(given["as_json"]) as write:
        check_report_paths(given["reports"])
        pairs = pairs_of(before, after)
        was_masked = any(found.masked for pair in pairs for found in pair)
        results: list[RunResult] = [compare(first, second) for first, second in pairs]
        if given["judge"] is not None:
            from bancada.workflows.pairwise import with_judged

            judged = _ask_the_judge(pairs, given, write)
            if given["dry_run"]:
                return
            results = list(map(with_judged, results, judged))
        for number, ((_, second), result) in enumerate(zip(pairs, results, strict=True)):
            file = after if second.file else None
            print_result(result, write, first=not number, unmasked=given["unmasked"], file=file, was_masked=was_masked)
            own = second.stored.verdict
            # That a judge fails what passed by itself is the point of asking it.
            if own not in (None, result.report.verdict) and not (given["judge"] and own == "pass"):
                note(tell("baseline.own_verdict", run=result.run.id, verdict=own, name=file or result.run.id))
        write_reports(results, given["reports"], unmasked=given["unmasked"] and not was_masked)
        ctx.exit(verdict_code(results))


def _check_judge_options(given: dict[str, Any]) -> None:
    if given["judge"] is not None:
        if not given["judge_model"]:
            raise InputError(say("pairwise.needs_model"))
        return
    for name in ("judge_model", "max_cost", "concurrency", "timeout", "dry_run"):
        if given[name]:
            raise InputError(say("pairwise.needs_judge", option=f"--{name.replace('_', '-')}"))


def _ask_the_judge(pairs: list[tuple[FoundRun, FoundRun]], given: dict[str, Any], write: Write | None) -> list[Judged]:
    """Every pair of runs is checked before the first call. A dry run only prints how many there would be."""
    import msgspec

    from bancada.cli.progress import ProgressBar
    from bancada.engine.budget import Budget
    from bancada.reports.text import escape_control
    from bancada.workflows.pairwise import Pace, PairwiseComparison, open_judge

    judge = open_judge(given["judge"], given["judge_model"])
    comparisons = [(second.stored.run.eval, PairwiseComparison(first, second, judge)) for first, second in pairs]
    bar, budget = ProgressBar(), Budget(given["max_cost"]) if given["max_cost"] else None
    pace = Pace(given["concurrency"] or CONCURRENCY, given["timeout"] or TIMEOUT, budget, bar)
    judged = []
    for name, comparison in comparisons:
        counts = {"eval": name, "pairs": comparison.pairs, "judge_calls": comparison.calls}
        if not given["dry_run"]:
            with bar.of(name):
                judged.append(comparison.ask(pace))
        elif write:
            write([msgspec.json.encode({"format": 1, "dry_run": True, **counts}), b"\n"])
        else:
            print_lines([escape_control(tell("pairwise.ahead", **counts))])
    return judged

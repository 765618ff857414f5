"""What every file format says of several outcomes together, and of one case."""

from __future__ import annotations

from collections.abc import Sequence

from bancada.analysis.model_choice import Advice, advise
from bancada.analysis.result import RunResult
from bancada.records.gate import Verdict
from bancada.records.trials import CaseResult
from bancada.reports.phrases import worst_trial

WORST_FIRST: tuple[Verdict, ...] = ("fail", "incomplete", "pass")


def verdict_of(run_results: Sequence[RunResult]) -> Verdict | None:
    """The verdict that the exit code gives. None when only benchmarks ran, since they do not gate."""
    verdicts = {run_result.report.verdict for run_result in run_results if not run_result.report.benchmark}
    return next((verdict for verdict in WORST_FIRST if verdict in verdicts), None)


def title_of(run_result: RunResult, run_results: Sequence[RunResult]) -> str:
    """The eval's name, with its folder if another eval has that name, and with the model if one was chosen."""
    run = run_result.run
    namesake = any(other.run.eval == run.eval and other.run.place != run.place for other in run_results)
    return (f"{run.place}/" if namesake else "") + run.eval + (f" on {run.model}" if run.model else "")


def advice_for(run_results: Sequence[RunResult]) -> list[Advice]:
    """Empty unless several models were tried."""
    return (
        advise([run_result.report for run_result in run_results], filtered=run_results[0].run.filtered)
        if run_results
        else []
    )


def case_status(result: CaseResult) -> str:
    """The status of the case's worst first-look trial, or "not run"."""
    trial = worst_trial(result)
    return trial.status if trial else "not run"

"""What every file format says of several outcomes together, and of one case."""

from __future__ import annotations

from collections.abc import Sequence

from bancada.analysis.model_choice import Advice, advise
from bancada.engine.history import Outcome
from bancada.records import CaseResult, Verdict
from bancada.reports.phrases import worst_trial

WORST_FIRST: tuple[Verdict, ...] = ("fail", "incomplete", "pass")


def verdict_of(outcomes: Sequence[Outcome]) -> Verdict | None:
    """The verdict that the exit code gives. None when only benchmarks ran, since they do not gate."""
    verdicts = {outcome.report.verdict for outcome in outcomes if not outcome.report.benchmark}
    return next((verdict for verdict in WORST_FIRST if verdict in verdicts), None)


def title_of(outcome: Outcome, outcomes: Sequence[Outcome]) -> str:
    """The eval's name, with its folder if another eval has that name, and with the model if one was chosen."""
    run = outcome.run
    namesake = any(other.run.eval == run.eval and other.run.place != run.place for other in outcomes)
    return (f"{run.place}/" if namesake else "") + run.eval + (f" on {run.model}" if run.model else "")


def advice_for(outcomes: Sequence[Outcome]) -> list[Advice]:
    """Empty unless several models were tried."""
    return advise([outcome.report for outcome in outcomes], filtered=outcomes[0].run.filtered) if outcomes else []


def case_status(result: CaseResult) -> str:
    """The status of the case's worst first-look trial, or "not run"."""
    trial = worst_trial(result)
    return trial.status if trial else "not run"

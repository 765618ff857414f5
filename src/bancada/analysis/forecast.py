"""How many re-runs a run may ask for, before it starts."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from bancada.analysis.floors import CRITICAL_RECHECKS, MOST_RECHECKS
from bancada.analysis.ladder import RUNGS
from bancada.analysis.pairing import earlier
from bancada.records.baselines import Baseline
from bancada.records.cases import CaseKey
from bancada.records.runs import Run

# Re-runs of each compared case when nothing changed, on average: see the table in docs/gate.md.
USUAL_RERUNS = 0.3


class Forecast(NamedTuple):
    usual: int
    most: int


def forecast_reruns(run: Run, cases: Sequence[CaseKey], baseline: Baseline | None) -> Forecast:
    """The trials beyond the first look: about how many if nothing changed, and a number that no run goes over."""
    if not (run.confirm and run.fresh):
        return Forecast(0, 0)
    compared = 0
    if baseline and run.gate.regressions:
        compared = sum(earlier(baseline, case) is not None for case in cases)
    most = compared * RUNGS[-1]
    if run.kind == "run":
        most += sum(MOST_RECHECKS + CRITICAL_RECHECKS * case.critical for case in cases)
    return Forecast(round(compared * USUAL_RERUNS), most)

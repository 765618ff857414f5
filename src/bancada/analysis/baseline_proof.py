"""Whether an approved baseline's counts meet a gate, for where there is no run to ask."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from msgspec import structs

from bancada.analysis.gate import GateInput, GateResult
from bancada.analysis.pairing import earlier
from bancada.analysis.report import Notice
from bancada.analysis.tally import Tally
from bancada.analysis.usage import Limits
from bancada.analysis.wording import command
from bancada.messages import say
from bancada.records.baselines import Baseline, BaselineCase
from bancada.records.cases import CaseKey
from bancada.records.runs import Run
from bancada.store.calibration import Calibration


def unmet_by_baseline(
    run: Run, cases: Sequence[CaseKey], baseline: Baseline, calibrations: Mapping[str, Calibration] | None = None
) -> list[Notice]:
    """Why the baseline alone does not show a pass. It is empty if it does.

    Args:
        run: A record of the eval as it stands, for its gate and graders. It need not have been run.
        cases: The eval's cases.
        baseline: Its approved baseline, matched with those cases.
        calibrations: Its judges' measurements, by digest.
    """
    recorded = [old for case in cases if (old := earlier(baseline, case)) and old.trials]
    how = command(run, "run")
    if len(recorded) < len(cases):
        said = say("gate.baseline_lacks_cases", n=len(cases) - len(recorded), command=how)
        return [Notice.of("unscored", said)]
    # A baseline holds passes and the mean cost. It has no scores and no spread of times.
    gate = run.gate
    unknown = [("score_floor", "score", gate.score), ("latency", "p95_seconds", gate.p95_seconds)]
    reasons = [
        Notice.of(code, say("gate.baseline_lacks_figure", setting=setting, command=how))
        for code, setting, limit in unknown
        if limit is not None
    ]
    on_passes = structs.replace(gate, score=None, p95_seconds=None, cost_per_trial=None, cost_rise=None)
    result = GateResult(
        GateInput(
            run=structs.replace(run, gate=on_passes, kind="run", confirm=False),
            cases=cases,
            tally=_as_tally(recorded),
            baseline=baseline,
            calibrations=calibrations or {},
        )
    )
    on_cost = structs.replace(run, gate=structs.replace(on_passes, cost_per_trial=gate.cost_per_trial))
    limits = Limits(on_cost, structs.replace(result.usage, cost_per_trial=baseline.cost), None)
    # The counts hold no calls, which says nothing about the system.
    incomplete = [reason for reason in result.incomplete_reasons if reason.code != "no_model_calls"]
    return [*result.failures, *limits.exceeded, *incomplete, *limits.unknown, *reasons]


def _as_tally(recorded: Sequence[BaselineCase]) -> Tally:
    tally = Tally(len(recorded))
    for position, case in enumerate(recorded):
        tally.tried[position] = tally.scored[position] = case.trials
        tally.passed[position] = case.passed
        for measure, counts in case.measures.items():
            tally.measures[measure].counts[position] = counts
    return tally

"""What a run spent, and the limits on it. They are apart from correctness: no re-run settles them."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator

from bancada.analysis.report import Notice, Spending
from bancada.analysis.tally import Tally
from bancada.analysis.wording import command, dollars, three_digits
from bancada.messages import Message, say
from bancada.records.baselines import Baseline
from bancada.records.runs import Run

COSTLIER = 2
# A median that rises by less than this says more about the machine than about the system.
NOTICEABLE_SECONDS = 0.02


def spending(run: Run, tally: Tally) -> Spending:
    calls, seconds = tally.calls, sorted(tally.seconds)
    first_look = calls.first_look_cost.value

    def spent(tokens: float | None) -> int | None:
        return int(tokens) if run.fresh and tokens is not None else None

    return Spending(
        trials=tally.trials,
        # Replayed outputs took no call. Otherwise, none observed is not the same as none made.
        model_calls=(calls.calls or None) if run.fresh else 0,
        judge_calls=calls.judge_calls,
        input_tokens=spent(calls.input_tokens.value),
        output_tokens=spent(calls.output_tokens.value),
        cost=calls.cost.value if run.fresh else None,
        judge_cost=calls.judge_cost.value,
        cost_per_trial=None if first_look is None else first_look / max(1, sum(tally.scored)),
        median_seconds=seconds[len(seconds) // 2] if seconds else None,
        p95_seconds=seconds[math.ceil(0.95 * len(seconds)) - 1] if seconds else None,
        aside_calls=calls.aside_calls if run.fresh else 0,
        aside_cost=calls.aside_cost.value if run.fresh else None,
        median_turns=_median(tally.turns),
        median_tool_calls=_median(tally.tool_calls),
    )


def _median(trials: Counter[int]) -> float | None:
    """From how many trials had each count. None if every count is 0."""
    if not any(trials):
        return None
    counts = sorted(trials.elements())
    return (counts[len(counts) // 2] + counts[(len(counts) - 1) // 2]) / 2


class Limits:
    """The gate's limits applied to what a run spent."""

    def __init__(self, run: Run, usage: Spending, baseline: Baseline | None) -> None:
        self.exceeded: list[Notice] = []
        self.unknown: list[Notice] = []
        self._run, self._usage = run, usage
        # A filter's few cases may be the dear ones, so their mean is not held against the whole baseline's.
        self._baseline = None if run.filtered else baseline
        self._check_cost()
        self._check_time()

    def warnings(self) -> Iterator[Notice]:
        """A doubled cost or median time, where no limit says how much is too much."""
        gate, old = self._run.gate, self._baseline
        cost, seconds = self._usage.cost_per_trial, self._usage.median_seconds
        if old is None:
            return
        no_cost_limit = gate.cost_per_trial is None and gate.cost_rise is None
        if no_cost_limit and cost and old.cost and not _over(COSTLIER * old.cost, cost):
            times = round(cost / old.cost, 1)
            said = say("gate.costlier", times=times, now=dollars(cost), before=dollars(old.cost))
            yield Notice.of("costlier", said)
        if gate.p95_seconds is not None or seconds is None or old.seconds is None:
            return
        if seconds >= max(COSTLIER * old.seconds, old.seconds + NOTICEABLE_SECONDS):
            yield Notice.of("costlier", say("gate.slower", now=three_digits(seconds), before=round(old.seconds, 3)))

    def _check_cost(self) -> None:
        gate, cost = self._run.gate, self._usage.cost_per_trial
        if gate.cost_per_trial is None and gate.cost_rise is None:
            return
        if cost is None:
            cause = say("gate.price_unknown") if self._usage.model_calls else say("gate.no_calls_to_price")
            self._cannot_tell("cost", say("gate.cost_unknown", cause=cause, command=command(self._run, "run")))
            return
        if gate.cost_per_trial is not None and _over(cost, gate.cost_per_trial):
            said = say("gate.over_cost", cost=dollars(cost), limit=dollars(gate.cost_per_trial))
            self.exceeded.append(Notice.of("cost", said))
        if gate.cost_rise is not None and not self._run.filtered:
            self._check_rise(cost, gate.cost_rise)

    def _check_rise(self, cost: float, rise: float) -> None:
        before = self._baseline.cost if self._baseline else None
        if before is None:
            if self._run.kind != "approve":
                self._cannot_tell("cost", say("gate.no_cost_before", command=command(self._run, "approve")))
        elif _over(cost, before * (1 + rise)):
            said = say("gate.over_rise", now=dollars(cost), before=dollars(before), limit=round(rise * 100, 6))
            self.exceeded.append(Notice.of("cost", said))

    def _check_time(self) -> None:
        limit, seconds = self._run.gate.p95_seconds, self._usage.p95_seconds
        if limit is None:
            return
        if seconds is None:
            self._cannot_tell("latency", say("gate.time_unknown", command=command(self._run, "run")))
        elif _over(seconds, limit):
            said = say("gate.over_time", seconds=math.ceil(seconds * 1000) / 1000, limit=limit)
            self.exceeded.append(Notice.of("latency", said))

    def _cannot_tell(self, code: str, said: Message) -> None:
        self.unknown.append(Notice.of(code, said))


def _over(amount: float, limit: float) -> bool:
    return amount > limit and not math.isclose(amount, limit)

"""Rates of groups of cases, from their first-look trials alone: re-runs are chosen by failure and would bias them."""

from __future__ import annotations

import math
import operator
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import TypeVar

from msgspec import structs

from bancada.analysis.gate_input import GateInput
from bancada.analysis.measures import FIELD, GRADER, MeasureCounts, of_kind
from bancada.analysis.paired_measures import Rows
from bancada.analysis.report import NO_CATEGORY, FieldRate, GraderRate, Rate
from bancada.analysis.tally import Tally
from bancada.analysis.wording import in_cases, in_percent
from bancada.records.cases import CaseKey
from bancada.stats.paired import Counts
from bancada.stats.rates import pass_all, pass_any, wilson

AnyRate = TypeVar("AnyRate", Rate, GraderRate)


def by_category(cases: Sequence[CaseKey]) -> dict[str, list[int]]:
    """The cases' positions by category. Those without one form a category of their own."""
    groups: dict[str, list[int]] = {}
    for position, case in enumerate(cases):
        groups.setdefault(case.category or NO_CATEGORY, []).append(position)
    return groups


def rate_of(gate_input: GateInput, positions: Sequence[int], floor: float | None, paired: Rows) -> Rate:
    """The trial's pass on these cases. `paired` holds the counts of those that the baseline has too."""
    tally = gate_input.tally
    scored = [position for position in positions if tally.scored[position]]
    graded = list(map(tally.scored.__getitem__, scored))
    passed = math.fsum(map(operator.truediv, map(tally.passed.__getitem__, scored), graded))
    score = math.fsum(map(operator.truediv, map(tally.scores.__getitem__, scored), graded))
    trials = sum(map(tally.tried.__getitem__, positions))
    rate = Rate(
        cases=len(positions),
        distinct=len({gate_input.cases[position].hash for position in positions}),
        scored=len(scored),
        trials=trials,
        crashed=sum(map(tally.crashed.__getitem__, positions)),
        unscored=trials - sum(graded),
        rate=passed / len(scored) if scored else None,
        interval=wilson(passed / len(scored), len(scored)) if scored else None,
        score=round(score / len(scored), 12) if scored else None,
        passed=passed,
        floor=floor,
    )
    if paired:
        rate = _with_change(rate, (paired[position] for position in positions if position in paired))
    if gate_input.run.repeats == 1:
        return rate
    return _with_steadiness(rate, tally, scored, gate_input.run.repeats)


def _with_change(rate: AnyRate, rows: Iterable[Counts]) -> AnyRate:
    shapes = Counter(rows)
    if not shapes:
        return rate
    before = math.fsum(n * row.before / row.before_trials for row, n in shapes.items())
    change = math.fsum(n * row.change for row, n in shapes.items())
    return structs.replace(rate, before=before / shapes.total(), delta=change / shapes.total())


def _with_steadiness(rate: Rate, tally: Tally, scored: Sequence[int], repeats: int) -> Rate:
    shapes = Counter((tally.passed[position], tally.scored[position]) for position in scored)
    every: dict[str, float] = {}
    some: dict[str, float] = {}
    for k in range(1, repeats + 1):
        enough = {shape: n for shape, n in shapes.items() if shape[1] >= k}
        if total := sum(enough.values()):
            every[str(k)] = math.fsum(n * pass_all(*shape, k) for shape, n in enough.items()) / total
            some[str(k)] = math.fsum(n * pass_any(*shape, k) for shape, n in enough.items()) / total
    return structs.replace(rate, pass_all=every, pass_any=some)


def grader_rates(gate_input: GateInput, paired: Mapping[str, Rows]) -> dict[str, GraderRate]:
    """In the eval's order: each grader that gave a grade or has a floor."""
    measures, floors = gate_input.tally.measures, gate_input.run.gate.graders or {}
    listed = {grader.name: grader for grader in gate_input.run.graders}
    graded = [measure.removeprefix(GRADER) for measure in sorted(of_kind(GRADER, measures))]
    rates = {}
    for name in dict.fromkeys([*listed, *graded, *floors]):
        if GRADER + name in measures or name in floors:
            rate = _measure_rate(measures.get(GRADER + name), floors.get(name), paired.get(GRADER + name, {}))
            of_every_case = name in listed and not listed[name].partial
            rates[name] = structs.replace(rate, cases=len(gate_input.cases)) if of_every_case else rate
    return rates


def field_rates(gate_input: GateInput, paired: Mapping[str, Rows]) -> dict[str, FieldRate]:
    """Worst first: each field that was graded."""
    measures, floors = gate_input.tally.measures, gate_input.run.gate.fields or {}
    rates = {}
    for measure in of_kind(FIELD, measures):
        name, counts = measure.removeprefix(FIELD), measures[measure].counts.values()
        rate = _measure_rate(measures[measure], floors.get(name), paired.get(measure, {}))
        in_trials = {"passed": sum(passed for passed, _ in counts), "trials": sum(scored for _, scored in counts)}
        rates[name] = FieldRate(**{**structs.asdict(rate), **in_trials})
    return dict(sorted(rates.items(), key=lambda row: (row[1].rate, row[0])))


def _measure_rate(found: MeasureCounts | None, floor: float | None, paired: Rows) -> GraderRate:
    found = found or MeasureCounts()
    passed, scored = found.passed, len(found.counts)
    rate = GraderRate(
        cases=found.cases,
        scored=scored,
        passed=passed,
        rate=passed / scored if scored else None,
        interval=wilson(passed / scored, scored) if scored else None,
        score=found.mean_score,
        floor=floor,
    )
    return _with_change(rate, paired.values())


def worst_first(rates: dict[str, Rate]) -> dict[str, Rate]:
    """A category with nothing scored leads, then the lowest rate; on a tie, the one that proves less."""
    return dict(sorted(rates.items(), key=lambda row: (row[1].rate is not None, row[1].rate, row[1].interval, row[0])))


def percent(rate: float) -> str:
    """Never rounded to 0% or 100% unless it is exactly that."""
    return f"{in_percent(rate):g}%"


def out_of(rate: Rate | GraderRate) -> str:
    """Passing cases over scored ones, as in 48/50. With repeats, a case counts for its share of passes."""
    return f"{in_cases(rate.passed)}/{rate.scored}"

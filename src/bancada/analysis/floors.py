"""Floors, weak categories and critical cases. A narrow miss may be bad luck, so fresh trials decide it."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence

from msgspec import Struct

from bancada.analysis.gate_input import GateInput
from bancada.analysis.measures import FIELD, GRADER, PASS, named
from bancada.analysis.pairing import earlier
from bancada.analysis.regression import Wanted
from bancada.analysis.report import NO_CATEGORY, Notice, Rate
from bancada.analysis.tally import Tally
from bancada.analysis.wording import command, in_cases, in_percent, measure_name, sentences, some_of
from bancada.messages import Message, say
from bancada.records.gate import Gate
from bancada.records.runs import Run
from bancada.records.trials import Phase
from bancada.stats.rates import wilson

WEAK = 0.5
# A re-check makes about this many trials in all, and at most so many of each case.
RECHECK_TRIALS = 250
MOST_RECHECKS = 5
CRITICAL_RECHECKS = 10


def under(rate: float, floor: float) -> bool:
    return rate < floor - 1e-9


class Miss(Struct, frozen=True, kw_only=True):
    """A first-look rate under its floor, and the re-check that could clear it."""

    notice: Notice
    floor: float
    positions: Sequence[int]
    measure: str = PASS
    phase: Phase = "floor"
    # Fresh trials of each case; 0 when the miss is too wide to be luck.
    trials: int
    why: Message

    def wanted(self, tally: Tally) -> list[Wanted]:
        short = (position for position in self.positions if tally.reruns(self.phase, position).tried < self.trials)
        return [Wanted(position, self.phase, self.trials, self.why) for position in short]

    def second_look(self, tally: Tally) -> float | None:
        """The rate on the fresh trials, or None if too few of them were scored."""
        counts = [tally.reruns(self.phase, position, self.measure) for position in self.positions]
        if any(2 * each.scored < self.trials for each in counts):
            return None
        return math.fsum(each.passed / each.scored for each in counts) / len(counts)


class _Group:
    """One measure's first-look rate over the scored cases of a group."""

    def __init__(
        self,
        subject: str | Message,
        positions: Sequence[int],
        passed: float,
        category: str | None = None,
        measure: str = PASS,
    ) -> None:
        self.subject, self.positions, self.category, self.measure = subject, positions, category, measure
        self.rate = passed / len(positions)
        self.highest = wilson(self.rate, len(positions))[1]
        self._figures = {"subject": subject, "passed": in_cases(passed), "scored": len(positions)}

    def misses(self, code: str, floor: float | None) -> Iterator[Miss]:
        if floor is not None and under(self.rate, floor):
            said = say("gate.under_floor", **self._figures, rate=in_percent(self.rate, floor), floor=_floor(floor))
            yield self._miss(code, said, floor)

    def weak(self) -> Miss:
        said = say("gate.weak", **self._figures, setting="categories" if self.category else "overall")
        return self._miss("weak_category", said, WEAK)

    def _miss(self, code: str, said: Message, floor: float) -> Miss:
        rechecks = min(MOST_RECHECKS, math.ceil(RECHECK_TRIALS / len(self.positions)))
        return Miss(
            notice=Notice.of(code, said, category=self.category, **named(self.measure)),
            floor=floor,
            positions=self.positions,
            measure=self.measure,
            trials=rechecks if floor <= self.highest else 0,
            why=say("gate.why_floor", subject=self.category or _lower_subject(self.measure)),
        )


def _lower_subject(measure: str) -> Message:
    return say("gate.the_rate") if measure == PASS else measure_name(measure)


def _floor(floor: float) -> float:
    return round(floor * 100, 6)


def missed_floors(
    tally: Tally, overall: Rate, rates: Mapping[str, Rate], groups: Mapping[str, list[int]]
) -> Iterator[Miss]:
    """The floors on the trial's pass, and what stands in for them where there are none."""
    if not overall.scored:
        return
    scored = [position for position in range(overall.cases) if tally.scored[position]]
    everything = _Group(say("gate.the_cases"), scored, overall.passed)
    yield from everything.misses("overall_floor", overall.floor)
    # Where no case has a category, the one group is the whole eval, and the overall floor is its floor.
    whole = list(rates) == [NO_CATEGORY]
    any_weak = False
    for name, rate in rates.items():
        if not rate.scored:
            continue
        group = everything if whole else _Group(name, [p for p in groups[name] if tally.scored[p]], rate.passed, name)
        yield from group.misses("category_floor", rate.floor)
        has_floor = rate.floor is not None or (whole and overall.floor is not None)
        if not has_floor and rate.scored >= 2 and (not group.rate or group.highest < WEAK):
            any_weak = True
            yield group.weak()
    has_floor = overall.floor is not None or all(rate.floor is not None for rate in rates.values())
    if not overall.passed and overall.scored == overall.cases and not (has_floor or any_weak):
        yield everything.weak()


def measure_floors(gate: Gate) -> Iterator[tuple[str, str, float]]:
    """Each floor on a grader or a field: its reason's code, its measure and its value."""
    for name, floor in (gate.graders or {}).items():
        yield "grader_floor", GRADER + name, floor
    for name, floor in (gate.fields or {}).items():
        yield "field_floor", FIELD + name, floor


def missed_measure_floors(gate: Gate, tally: Tally) -> Iterator[Miss]:
    for code, measure, floor in measure_floors(gate):
        found = tally.measures.get(measure)
        if found and found.counts:
            subject = say("gate.grader" if code == "grader_floor" else "gate.field", name=measure.partition(":")[2])
            yield from _Group(subject, sorted(found.counts), found.passed, measure=measure).misses(code, floor)


def unmeasured_floors(run: Run, tally: Tally) -> Iterator[Notice]:
    """Floors with nothing scored. A filter may leave out every case that one applies to."""
    for code, measure, _ in measure_floors(run.gate):
        found = tally.measures.get(measure)
        if (found and found.counts) or (found is None and run.filtered):
            continue
        said = say("gate.floor_unmeasured", measure=measure_name(measure), command=command(run, "run"))
        yield Notice.of(code, said, **named(measure))


def missed_score(gate: Gate, overall: Rate) -> Iterator[Notice]:
    if overall.score is not None and gate.score is not None and under(overall.score, gate.score):
        said = say("gate.score_floor", score=math.floor(overall.score * 10_000 + 1e-6) / 10_000, floor=gate.score)
        yield Notice.of("score_floor", said)


def too_few_cases(run: Run, rates: Mapping[str, Rate]) -> Iterator[Notice]:
    least = run.gate.min_cases or 0
    for name, rate in rates.items():
        if (rate.distinct or 0) < least and not (run.only_cases or run.only_where):
            said = say("gate.too_few_cases", name=name, has=rate.distinct, needs=least)
            yield Notice.of("too_few_cases", sentences(said, *not_counted(rate)), category=name, needs=least)
    for name in run.gate.categories or ():
        if name not in rates and not run.filtered:
            yield Notice.of("too_few_cases", _no_cases(name, rates), category=name, needs=max(least, 1))


def _no_cases(name: str, rates: Mapping[str, Rate]) -> Message:
    known = sorted(rates.keys() - {NO_CATEGORY})
    said = say("gate.floor_without_cases", name=name)
    import difflib

    if nearest := difflib.get_close_matches(name, known, n=1):
        return sentences(said, say("gate.did_you_mean", name=nearest[0]))
    return sentences(said, say("gate.categories_are", names=some_of(known, 20)) if known else None)


def not_counted(rate: Rate) -> Iterator[Message]:
    """The rows of a group that add nothing to its size."""
    if rate.distinct is not None and rate.distinct < rate.cases:
        yield say("gate.copies", n=rate.cases - rate.distinct)
    if rate.waiting:
        yield say("gate.waiting", n=rate.waiting)


def critical_cases(gate_input: GateInput) -> tuple[list[Miss], list[Notice]]:
    """The critical cases that block, and warnings for those that the team approved as failing."""
    tally, baseline, floor = gate_input.tally, gate_input.baseline, gate_input.run.gate.critical
    misses, known = [], []
    for position, case in enumerate(gate_input.cases):
        passed, scored = tally.passed[position], tally.scored[position]
        if not case.critical or not scored or not under(passed / scored, floor):
            continue
        figures = {"case": case.id, "passed": passed, "scored": scored}
        old = earlier(baseline, case) if baseline and baseline.approved else None
        if old is not None and old.trials and under(old.passed / old.trials, floor):
            said = say("gate.known_failure", **figures, before=old.passed, before_trials=old.trials)
            known.append(Notice.of("known_failure", said, category=case.category, cases=[case.id]))
            continue
        said = say("gate.critical_case", **figures, floor=_floor(floor))
        misses.append(
            Miss(
                notice=Notice.of("critical_case", said, category=case.category, cases=[case.id]),
                floor=floor,
                positions=[position],
                phase="critical",
                trials=CRITICAL_RECHECKS,
                why=say("gate.why_floor", subject=case.id),
            )
        )
    return misses, known

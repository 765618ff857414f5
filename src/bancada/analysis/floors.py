"""Floors, weak categories and critical cases. A narrow miss may be bad luck, so fresh trials decide it."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence

from msgspec import Struct

from bancada.analysis.pairing import earlier
from bancada.analysis.rates import out_of, percent
from bancada.analysis.regression import RERUNS, Wanted
from bancada.analysis.report import NO_CATEGORY, Notice, Rate
from bancada.analysis.tally import Tally
from bancada.records.baselines import Baseline
from bancada.records.cases import CaseKey
from bancada.records.gate import Gate
from bancada.records.trials import Phase

WEAK = 0.5


class Miss(Struct, frozen=True, kw_only=True):
    """A first-look rate under its floor, and the re-check that could clear it."""

    notice: Notice
    floor: float
    positions: Sequence[int]
    phase: Phase = "floor"
    # Fresh trials of each case; 0 when the miss is too wide to be luck.
    trials: int

    def wanted(self, tally: Tally) -> list[Wanted]:
        short = (position for position in self.positions if tally.reruns(self.phase, position)[0] < self.trials)
        return [Wanted(position, self.phase, self.trials) for position in short]

    def second_look(self, tally: Tally) -> float | None:
        """The rate on the fresh trials, or None if too few of them were scored."""
        counts = [tally.reruns(self.phase, position) for position in self.positions]
        if any(2 * scored < self.trials for _, scored, _ in counts):
            return None
        return math.fsum(passed / scored for _, scored, passed in counts) / len(counts)


def under(rate: float, floor: float) -> bool:
    return rate < floor - 1e-9


def against(rate: float, floor: float) -> str:
    """A rate in words that cannot be mistaken for the floor it missed."""
    return f"{math.floor(rate * 1000) / 10:g}%" if percent(rate) == percent(floor) and rate != floor else percent(rate)


def missed_floors(
    overall: Rate, rates: Mapping[str, Rate], groups: Mapping[str, list[int]], tally: Tally
) -> Iterator[Miss]:
    def miss(code: str, message: str, category: str | None, rate: Rate, floor: float, group: Sequence[int]) -> Miss:
        narrow = rate.interval is not None and floor <= rate.interval[1]
        return Miss(
            notice=Notice(code, message, category),
            floor=floor,
            positions=[position for position in group if tally.scored[position]],
            trials=min(5, math.ceil(250 / rate.scored)) if narrow else 0,
        )

    def below(rate: Rate, share: float, floor: float) -> str:
        return f"passed {out_of(rate)} ({against(share, floor)}), under the floor of {floor * 100:g}%."

    if overall.rate is not None and overall.floor is not None and under(overall.rate, overall.floor):
        message = f"The cases {below(overall, overall.rate, overall.floor)}"
        yield miss("overall_floor", message, None, overall, overall.floor, range(overall.cases))
    # Where no case has a category, the one group is the whole eval, and the overall floor is its floor.
    whole = list(rates) == [NO_CATEGORY]
    for name, rate in rates.items():
        if rate.rate is None or rate.interval is None:
            continue
        subject, category = ("The cases", None) if whole else (name, name)
        if rate.floor is not None:
            if under(rate.rate, rate.floor):
                message = f"{subject} {below(rate, rate.rate, rate.floor)}"
                yield miss("category_floor", message, category, rate, rate.floor, groups[name])
        elif (
            rate.scored >= 2
            and (not rate.rate or rate.interval[1] < WEAK)
            and not (whole and overall.floor is not None)
        ):
            message = f"{subject} passed {out_of(rate)}, with no floor that allows so few."
            yield miss("weak_category", message, category, rate, WEAK, groups[name])


def critical_cases(
    gate: Gate, cases: Sequence[CaseKey], tally: Tally, baseline: Baseline | None
) -> tuple[list[Miss], list[Notice]]:
    """The critical cases that block, and warnings for those that the team approved as failing."""
    misses, known = [], []
    for position, case in enumerate(cases):
        passed, scored = tally.passed[position], tally.scored[position]
        if not case.critical or not scored or not under(passed / scored, gate.critical):
            continue
        told = f"Critical case {case.id} passed {passed}/{scored}"
        old = earlier(baseline, case) if baseline and baseline.approved else None
        if old is not None and under(old.passed / old.trials, gate.critical):
            message = f"{told}. The baseline records it as failing ({old.passed}/{old.trials}), so it does not block."
            known.append(Notice("known_failure", message, case.category, [case.id]))
        else:
            message = f"{told}, under the floor of {gate.critical * 100:g}%."
            notice = Notice("critical_case", message, case.category, [case.id])
            misses.append(
                Miss(notice=notice, floor=gate.critical, positions=[position], phase="critical", trials=RERUNS)
            )
    return misses, known

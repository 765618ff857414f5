"""The ladder of re-runs: they go where the doubt is, in doubling rungs, and stop as soon as it is gone.

False blocks stay under the sum of `SHARES` for three reasons. Tests are kept by the first look alone, which their
p-values leave out. Each has three chances at its level. Every other rule here can only drop a test. Choosing tests by
the baseline's counts, or testing only the cases of a group that flipped, would break that.
"""

from __future__ import annotations

import functools
import math
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

from msgspec import Struct

from bancada.analysis.measures import PASS
from bancada.analysis.paired_measures import Rows, moved_by_half
from bancada.analysis.tally import Tally
from bancada.stats.paired import Counts, p_value

Kind = Literal["overall", "slice", "case"]

RUNGS = (1, 2, 4, 8, 16, 32, 64)
SHARES: dict[Kind, float] = {"overall": 0.01, "slice": 0.01, "case": 0.005}
CHANCES = 3
# A group stays in doubt while its p-value is under this, raised to a power that grows with the re-runs.
DOUBT: dict[Kind, float] = {"overall": 0.2, "slice": 0.1}
# A test's last rung is the first that gives it this many trials, within these bounds.
TRIALS_PER_TEST = 80
LOWEST_LAST_RUNG = 4
# A case that always passed gets this many re-runs while it keeps failing, even where they could prove nothing.
SUSPECT_RERUNS = 8
# With fewer trials of each case, a baseline cannot prove that one case broke.
PROVING_TRIALS = 5


class Test(Struct, frozen=True):
    """One measure on a group of cases: all of them, a category, or one."""

    scope: Literal["overall", "category", "case"]
    name: str
    measure: str
    rows: Rows

    @property
    def kind(self) -> Kind:
        if self.scope == "case":
            return "case"
        return "overall" if self.scope == "overall" and self.measure == PASS else "slice"

    @property
    def last_rung(self) -> int:
        return _last_rung(len(self.rows))


@functools.cache
def _last_rung(cases: int) -> int:
    return next((rung for rung in RUNGS if rung >= LOWEST_LAST_RUNG and rung * cases >= TRIALS_PER_TEST), RUNGS[-1])


class Blocked(NamedTuple):
    """A test that shows a regression, its adjusted p-value, and the counts that it rests on."""

    test: Test
    p: float
    rows: Rows


class Climb(Struct, kw_only=True):
    """How far the re-runs that there are take the ladder."""

    blocked: list[Blocked] = []
    # Tests that are still in doubt, each with the rung that its cases lack.
    waiting: list[tuple[Test, int]] = []
    # Tests with too few scored re-runs to tell.
    unscored: list[Test] = []


def climb(tests: Iterable[Test], tally: Tally, *, can_rerun: bool) -> Climb:
    """Take each test that holds a failed trial as far as its re-runs go.

    With `can_rerun`, this stops at the lowest rung that is not made yet. Small groups go up first: they are cheap, and
    if one of them blocks, the whole eval need not run again. The order changes no verdict, since a test reads only
    the first so many re-runs of its own cases.
    """
    kept = [test for test in tests if any(row.now < row.now_trials for row in test.rows.values())]
    kinds = Counter(test.kind for test in kept)
    ladder = _Ladder(tally, {kind: SHARES[kind] / n / CHANCES for kind, n in kinds.items()}, can_rerun)
    # Most kept tests are of a case that failed before too. They count toward the level, and were never in doubt.
    kept = [test for test in kept if test.scope != "case" or moved_by_half(-next(iter(test.rows.values())).change)]
    ladder.go_up([test for test in kept if test.last_rung > LOWEST_LAST_RUNG])
    if not ladder.ended:
        ladder.go_up([test for test in kept if test.last_rung == LOWEST_LAST_RUNG])
    return ladder.climb


class _Rung:
    """A test's counts on its cases' first `number` re-runs."""

    def __init__(self, test: Test, number: int, tally: Tally) -> None:
        self.test, self.number = test, number
        self.tried = self.scored = 0
        # The baseline beside the re-runs alone, and beside them and the first look together.
        self.alone: dict[int, Counts] = {}
        self.pooled: list[Counts] = []
        if not number:
            self.pooled += test.rows.values()
            return
        for position, row in test.rows.items():
            trials = grades = tally.reruns("confirm", position, PASS, number)
            if test.measure != PASS:
                grades = tally.reruns("confirm", position, test.measure, number)
            self.tried += trials.tried
            self.scored += trials.scored
            if grades.scored:
                self.alone[position] = Counts(row.before, row.before_trials, grades.passed, grades.scored)
            self.pooled.append(
                Counts(row.before, row.before_trials, row.now + grades.passed, row.now_trials + grades.scored)
            )

    @property
    def made(self) -> bool:
        return self.tried == self.number * len(self.test.rows)


class _Ladder:
    def __init__(self, tally: Tally, levels: dict[Kind, float], can_rerun: bool) -> None:
        self.tally, self.levels, self.can_rerun = tally, levels, can_rerun
        self.climb = Climb()

    @property
    def ended(self) -> bool:
        climb = self.climb
        return bool(climb.blocked or (self.can_rerun and (climb.waiting or climb.unscored)))

    def go_up(self, tests: Sequence[Test]) -> None:
        live = [test for test in tests if self._in_doubt(_Rung(test, 0, self.tally))]
        for number in RUNGS:
            rungs = [_Rung(test, number, self.tally) for test in live]
            self.climb.waiting += [(rung.test, number) for rung in rungs if not rung.made]
            rungs = [rung for rung in rungs if rung.made]
            self.climb.blocked += filter(None, map(self._blocks, rungs))
            if self.ended:
                return
            live = self._still_live(rungs)
            if self.ended:
                return

    def _blocks(self, rung: _Rung) -> Blocked | None:
        # The last three rungs are the test's three chances.
        if rung.number * 2 ** (CHANCES - 1) < rung.test.last_rung:
            return None
        p, level = p_value(rung.alone.values()), self.levels[rung.test.kind]
        if p > level:
            return None
        return Blocked(rung.test, p / level * sum(SHARES.values()), rung.alone)

    def _still_live(self, rungs: Sequence[_Rung]) -> list[Test]:
        outage = 2 * sum(rung.scored for rung in rungs) < sum(rung.tried for rung in rungs)
        live = []
        for rung in rungs:
            if 2 * rung.scored >= rung.tried:
                if self._in_doubt(rung):
                    live.append(rung.test)
            elif outage or rung.number >= LOWEST_LAST_RUNG:
                self.climb.unscored.append(rung.test)
            else:
                # One time-out among many re-runs does not end the run, and does not clear its case either.
                live.append(rung.test)
        return live

    def _in_doubt(self, rung: _Rung) -> bool:
        test, level = rung.test, self.levels[rung.test.kind]
        if rung.number >= test.last_rung:
            return False
        has_fallen = moved_by_half(-math.fsum(row.change for row in rung.pooled) / len(rung.pooled))
        if test.kind == "case":
            return has_fallen and _worth_more_reruns(rung, level)
        doubt = max(DOUBT[test.kind] ** math.sqrt(rung.number + 1), CHANCES * level)
        return has_fallen or p_value(rung.pooled) <= doubt


def _worth_more_reruns(rung: _Rung, level: float) -> bool:
    """For one case: whether it could still block, or be called suspect, if every re-run to come failed."""
    [row] = rung.pooled
    if row.before == row.before_trials:
        if rung.number < SUSPECT_RERUNS:
            return True
        # Among very many tests, no single case can reach its level. One that never passes is still not let go.
        if row.before_trials >= PROVING_TRIALS and not row.now:
            return True
    so_far = next(iter(rung.alone.values()), row._replace(now=0, now_trials=0))
    at_worst = so_far._replace(now_trials=so_far.now_trials + rung.test.last_rung - rung.number)
    return p_value([at_worst]) <= level

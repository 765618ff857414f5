"""Did anything get worse? A first look at every measure, then the ladder of re-runs, then what stays suspect."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence

from msgspec import Struct

from bancada.analysis.gate_input import GateInput
from bancada.analysis.ladder import SUSPECT_RERUNS, Blocked, Test, climb
from bancada.analysis.measures import PASS, tested_apart
from bancada.analysis.paired_measures import Rows, fallen, pooled
from bancada.analysis.report import NO_CATEGORY
from bancada.analysis.tally import Tally
from bancada.analysis.wording import measure_name
from bancada.messages import Message, say
from bancada.records.cases import CaseKey
from bancada.records.trials import Phase
from bancada.stats.paired import Counts, p_value, significant

# Half of 5%. The ladder has the other half.
FIRST_LOOK_LEVEL = 0.025
# Where re-runs are lacking: the p-values at which all the cases, and one case, are suspect.
SUSPECT_LEVEL = 0.1
SUSPECT_CASE_LEVEL = 0.01
# With nothing fixed, this many single trials that flip reach SUSPECT_LEVEL.
SUSPECT_FLIPS = 4
# Before it blocked, the first release re-ran every failed case this many times. No rung has that size.
RERUNS_OF_FIRST_RELEASE = 10


class Wanted(Struct, frozen=True):
    """Fresh trials that would settle a question: the case should have `trials` of them in this phase."""

    position: int
    phase: Phase
    trials: int
    why: Message | None = None


class Regression(Struct, kw_only=True):
    """The answer so far. While `wanted` is not empty it may change."""

    blocked: list[Blocked] = []
    # Whether the blocked tests rest on re-runs.
    rerun: bool = False
    # By measure that has tests, the first look with the re-runs added.
    pooled: dict[str, Rows] = {}
    # By position, the measure on which the case looks broken without proof.
    suspects: dict[int, str] = {}
    # The cases with too few scored re-runs to tell, and those whose re-runs were due and could not be made.
    unscored: list[int] = []
    not_rerun: list[int] = []
    wanted: list[Wanted] = []


def look_for_regression(gate_input: GateInput, paired: Mapping[str, Rows]) -> Regression:
    """`paired` holds the first-look counts of each measure."""
    tally, run = gate_input.tally, gate_input.run
    measures = [measure for measure in (PASS, *tested_apart(tally.measures)) if paired.get(measure)]
    found = Regression(pooled={measure: pooled(paired[measure], tally, measure) for measure in measures})
    tests = [test for measure in measures for test in _tests(gate_input.cases, measure, paired[measure])]
    found.blocked = _test_together(tests)
    if found.blocked or not tests:
        return found

    can_rerun = gate_input.can_rerun and run.gate.regressions
    reached = climb(tests, tally, can_rerun=can_rerun)
    found.rerun, found.blocked = True, reached.blocked
    if reached.waiting and not can_rerun and not found.blocked:
        found.blocked = _as_first_released(gate_input.cases, paired[PASS], tally)
    if found.blocked:
        return found
    found.unscored = _positions(reached.unscored)
    if can_rerun:
        found.wanted = _wanted(reached.waiting, tally)
    else:
        found.not_rerun = _positions(test for test, _ in reached.waiting)
    if found.wanted:
        return found

    if run.kind == "approve" and run.fresh:
        found.suspects = _never_passing(found.pooled)
    else:
        without_proof = _never_passing(found.pooled)
        found.suspects = {p: measure for p, measure in without_proof.items() if _was_rerun(tally, p, measure)}
        found.suspects |= _suspect_without_reruns(gate_input.cases, found.pooled, [test for test, _ in reached.waiting])
    return found


def _tests(cases: Sequence[CaseKey], measure: str, rows: Rows) -> Iterator[Test]:
    """One measure's tests. A case that passed every trial on both sides could change no test of its own."""
    yield Test("overall", "", measure, rows)
    if measure == PASS:
        for name, members in rows_by_category(cases, rows).items():
            yield Test("category", name, measure, members)
    for position, row in rows.items():
        if row.before + row.now < row.before_trials + row.now_trials:
            yield Test("case", cases[position].id, measure, {position: row})


def rows_by_category(cases: Sequence[CaseKey], rows: Rows) -> dict[str, Rows]:
    """Empty where no case has a category."""
    groups: dict[str, dict[int, Counts]] = {}
    if any(case.category for case in cases):
        for position, row in rows.items():
            groups.setdefault(cases[position].category or NO_CATEGORY, {})[position] = row
    return dict(groups)


def _test_together(tests: Sequence[Test]) -> list[Blocked]:
    found = significant({number: test.rows.values() for number, test in enumerate(tests)}, FIRST_LOOK_LEVEL)
    return [Blocked(tests[number], p, tests[number].rows) for number, p in found.items()]


def _as_first_released(cases: Sequence[CaseKey], rows: Rows, tally: Tally) -> list[Blocked]:
    """The test that a stored run's re-runs were made for, so that regrading or comparing it keeps its regression."""
    failed = {position: row for position, row in rows.items() if row.now < row.now_trials}
    tested = {}
    for position, row in failed.items():
        reruns = tally.reruns("confirm", position)
        if reruns.tried != RERUNS_OF_FIRST_RELEASE:
            return []
        if 2 * reruns.scored >= reruns.tried:
            tested[position] = row._replace(now=reruns.passed, now_trials=reruns.scored)
    return _test_together(list(_tests(cases, PASS, tested)))


def _positions(tests: Iterable[Test]) -> list[int]:
    return sorted({position for test in tests for position in test.rows})


def _wanted(waiting: Sequence[tuple[Test, int]], tally: Tally) -> list[Wanted]:
    """Each case once, for the widest test that holds it."""
    wanted: dict[int, Wanted] = {}
    for test, rung in sorted(waiting, key=lambda pair: -len(pair[0].rows)):
        why = _why(test)
        for position in test.rows:
            if position not in wanted and tally.reruns("confirm", position, first=rung).tried < rung:
                wanted[position] = Wanted(position, "confirm", rung, why)
    return list(wanted.values())


def _why(test: Test) -> Message:
    if test.scope == "overall":
        subject = say("gate.the_rate") if test.measure == PASS else measure_name(test.measure)
        return say("gate.why_fell", subject=subject)
    return say("gate.why_fell", subject=test.name)


def _never_passing(pooled_rows: Mapping[str, Rows]) -> dict[int, str]:
    """The cases on which some measure always passed and has not passed since, with the first such measure."""
    found: dict[int, str] = {}
    for measure, rows in pooled_rows.items():
        for position, row in rows.items():
            if not row.now and row.before == row.before_trials:
                found.setdefault(position, measure)
    return found


def _was_rerun(tally: Tally, position: int, measure: str) -> bool:
    reruns = tally.reruns("confirm", position, measure)
    return reruns.tried >= SUSPECT_RERUNS and 2 * reruns.scored >= SUSPECT_RERUNS


def _suspect_without_reruns(
    cases: Sequence[CaseKey], pooled_rows: Mapping[str, Rows], waiting: Sequence[Test]
) -> dict[int, str]:
    """The cases behind a drop that is unlikely to be chance, among the tests whose re-runs could not be made."""
    found: dict[int, str] = {}
    whole = {test.measure for test in waiting if test.scope == "overall"}
    # The trial's pass stands alone. The other measures share a level, or an eval with many would often be suspect.
    others = {measure: rows.values() for measure, rows in pooled_rows.items() if measure != PASS}
    dropped = whole & significant(others, SUSPECT_LEVEL).keys() if whole else set()
    if PASS in whole and p_value(pooled_rows[PASS].values()) <= SUSPECT_LEVEL:
        dropped.add(PASS)
    in_doubt = {(test.measure, position) for test in waiting if test.scope == "case" for position in test.rows}
    for measure, rows in pooled_rows.items():
        positions: list[int] = []
        if measure in dropped:
            positions = fallen(rows) or [position for position, row in rows.items() if row.change < 0]
        broken = {p for p in fallen(rows) if (measure, p) in in_doubt and rows[p].before == rows[p].before_trials}
        positions += [p for p in broken if not rows[p].now and p_value([rows[p]]) <= SUSPECT_CASE_LEVEL]
        if _outweigh_the_fixes(broken, rows):
            positions += broken
        if len(broken) >= 2:
            for group in (rows, *rows_by_category(cases, rows).values()):
                members = broken.intersection(group)
                if len(members) >= 2 and 2 * len(members) >= len(group):
                    positions += members
        for position in positions:
            found.setdefault(position, measure)
    return found


def _outweigh_the_fixes(broken: set[int], rows: Rows) -> bool:
    """A fifth of the cases that always passed, and twice as many as improved. In a sum, one fix would hide them."""
    if len(broken) < SUSPECT_FLIPS:
        return False
    steady = sum(row.before == row.before_trials for row in rows.values())
    improved = sum(row.change > 0 for row in rows.values())
    return 5 * len(broken) >= steady and len(broken) >= 2 * improved

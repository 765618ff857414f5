"""Did cases get worse? A first look at all of them, then fresh re-runs of the few that flipped."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

from msgspec import Struct

from bancada.analysis.report import NO_CATEGORY, Finding
from bancada.analysis.tally import Tally
from bancada.records.cases import CaseKey
from bancada.records.trials import Phase
from bancada.stats.paired import Counts, significant

# Half of 5% for each of the two looks.
LEVEL = 0.025
RERUNS = 10


class Wanted(NamedTuple):
    """Fresh trials that would settle a question: the case should have `trials` of them in this phase."""

    position: int
    phase: Phase
    trials: int


class Regression(Struct, kw_only=True):
    findings: list[Finding] = []
    # The counts that the findings rest on, and whether they are re-runs.
    tested: Mapping[int, Counts] = {}
    rerun: bool = False
    flipped: list[int] = []
    # Cases that always passed before and failed every re-run.
    suspects: list[int] = []
    # Cases with too few scored re-runs to tell.
    unsettled: list[int] = []
    wanted: list[Wanted] = []


def moved_by_half(change: float) -> bool:
    return change >= 0.5 - 1e-9


def look_for_regression(
    cases: Sequence[CaseKey], counts: Mapping[int, Counts], tally: Tally, *, confirm: bool, final: bool = False
) -> Regression:
    """The answer so far. While `wanted` is not empty it may change, unless the re-runs that there are, are `final`."""
    failed = [position for position, row in counts.items() if row.now < row.now_trials]
    flipped = [position for position in failed if moved_by_half(-counts[position].change)]
    findings = _test_family(cases, counts) if failed else []
    if findings or not flipped or not confirm:
        return Regression(findings=findings, tested=counts, flipped=flipped)

    # Which cases flipped depends on the baseline's luck, so their re-runs alone would block an unchanged system
    # most of the time. They only decide whether the fair test, over every failed case, is worth its calls.
    for chosen in (flipped, failed):
        reruns = {position: tally.reruns("confirm", position) for position in chosen}
        tested = {
            position: Counts(counts[position].before, counts[position].before_trials, passed, scored)
            for position, (_, scored, passed) in reruns.items()
            if 2 * scored >= RERUNS
        }
        wanted = [Wanted(position, "confirm", RERUNS) for position, (tried, _, _) in reruns.items() if tried < RERUNS]
        findings = [] if wanted and not final else _test_family(cases, tested)
        if not findings:
            break
    return Regression(
        findings=findings,
        tested=tested,
        rerun=True,
        flipped=flipped,
        suspects=[position for position, row in tested.items() if row.before == row.before_trials and not row.now],
        unsettled=[position for position in chosen if position not in tested],
        wanted=wanted,
    )


def _test_family(cases: Sequence[CaseKey], counts: Mapping[int, Counts]) -> list[Finding]:
    family: dict[tuple[Literal["overall", "category", "case"], str], list[Counts]] = {}
    categorised = any(case.category for case in cases)
    for position, row in counts.items():
        # A case that always passed, or always failed, on both sides can change no test.
        if 0 < row.before + row.now < row.before_trials + row.now_trials:
            case = cases[position]
            family.setdefault(("overall", ""), []).append(row)
            if categorised:
                family.setdefault(("category", case.category or NO_CATEGORY), []).append(row)
            family["case", case.id] = [row]
    return [Finding(scope, name, p) for (scope, name), p in significant(family, LEVEL).items()]

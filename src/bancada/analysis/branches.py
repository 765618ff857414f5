"""One baseline out of two: a base branch's and this branch's, or the two sides of a merge. Both must be `matched`."""

from __future__ import annotations

from collections.abc import Collection, Sequence

from msgspec import structs

from bancada.records.baselines import Acceptance, Baseline, BaselineCase
from bancada.records.cases import CaseKey
from bancada.records.grades import GraderInfo
from bancada.values import digest


def approval_mark(version: str, graders: Sequence[GraderInfo]) -> str:
    """What a case that is approved by itself records in `under`. It is stored: never change its form."""
    return digest([version, sorted(grader.digest + grader.reach for grader in graders if not grader.partial)], 6)


def approved_elsewhere(baseline: Baseline) -> set[str]:
    """The cases that one branch approved while another, since merged, approved a new version or grader."""
    mark = approval_mark(baseline.version.id, baseline.graders)
    return {name for name, case in baseline.cases.items() if case.under not in (None, mark)}


def lowered_key(case: BaselineCase) -> str:
    """How an acceptance names a case whose counts it lowered."""
    return f"lowered {case.stored_hash or case.hash}"


def covered_by(acceptances: Sequence[Acceptance]) -> set[str]:
    keys = {key for acceptance in acceptances for key in acceptance.covers}
    # Format 1 names the lowered cases by id alone.
    return keys | {f"id {name}" for acceptance in acceptances if not acceptance.covers for name in acceptance.cases}


def _was_lowered(case: BaselineCase, covered: Collection[str]) -> bool:
    return lowered_key(case) in covered or f"id {case.id}" in covered


def with_acceptances(base: Baseline, own: Baseline) -> Baseline:
    """The base branch's baseline, lowered only where this branch's file records a regression as accepted."""
    new = tuple(acceptance for acceptance in own.accepted if acceptance not in base.accepted)
    covered = covered_by(new)
    cases = dict(base.cases)
    for name, mine in own.cases.items():
        theirs = cases.get(name)
        if theirs is None or theirs.hash != mine.hash or theirs == mine:
            continue
        if _was_lowered(mine, covered):
            cases[name] = mine
        else:
            # Only this branch has counts for its new graders, and its approval says whether a model call is meant.
            cases[name] = structs.replace(theirs, measures={**mine.measures, **theirs.measures}, called=mine.called)
    # This branch's approval resets what `cost_rise` is measured from only if the rise was accepted.
    cost = own.cost if "cost" in covered else base.cost
    stale = base.stale and own.stale
    return structs.replace(
        base, cases=cases, accepted=new, fallback=own.cases, stale=stale, cost=cost, format=own.format
    )


def recorded_as_broken(base: Baseline, own: Baseline) -> list[str]:
    """The cases that always pass in the base branch's baseline, and never in this branch's."""
    return [
        name
        for name, mine in own.cases.items()
        if (theirs := base.cases.get(name)) and theirs.hash == mine.hash
        if theirs.passed == theirs.trials and not mine.passed
    ]


def both_sides(ours: Baseline, theirs: Baseline, keys: Sequence[CaseKey]) -> Baseline:
    """Every case of either side, at the counts that ask for more, unless lowering them was accepted."""
    accepted = tuple(dict.fromkeys((*ours.accepted, *theirs.accepted)))
    covered = covered_by(accepted)
    today = {key.id: key.hash for key in keys}
    cases = theirs.cases | ours.cases
    for name, other in theirs.cases.items():
        if other.hash != cases[name].hash:
            # The side that has the case as it stands today, if either does.
            cases[name] = other if other.hash == today.get(name) else cases[name]
        elif other != cases[name]:
            cases[name] = _either(cases[name], other, lower=_was_lowered(other, covered))
    return structs.replace(ours, cases=cases, accepted=accepted)


def _either(one: BaselineCase, other: BaselineCase, *, lower: bool) -> BaselineCase:
    def chosen(*counts: tuple[int, int]) -> tuple[int, int]:
        return sorted(counts, key=lambda each: each[0] / each[1])[0 if lower else -1]

    passed, trials = chosen((one.passed, one.trials), (other.passed, other.trials))
    measures = {
        name: chosen(counts, one.measures.get(name, counts))
        for name, counts in {**one.measures, **other.measures}.items()
    }
    return structs.replace(one, passed=passed, trials=trials, measures=measures)

"""Finds a baseline's cases and graders among today's, whatever their ids and names are now."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence

from msgspec import structs

from bancada.records.baselines import Baseline, BaselineCase
from bancada.records.cases import CaseKey
from bancada.records.grades import GraderInfo

# A case's hash is two halves: what the system is asked, then what its answer is held against.
ASKED = 8

# For a case's position, the other hashes that it may have been stored under, as with other line endings.
OtherHashes = Callable[[int], Iterable[str]]


def matched(
    baseline: Baseline, keys: Sequence[CaseKey], graders: Sequence[GraderInfo], other_hashes: OtherHashes = lambda _: ()
) -> Baseline:
    """The baseline with its cases under today's ids and its measures under today's names.

    An unchanged case gets today's hash, and an edited one keeps its old hash. One that is gone has an id that no case
    has today. `BaselineCase.id` is always the id that it was stored under.
    """
    cases = _under_todays_ids(baseline.cases, keys, other_hashes)
    # A JSON report of an earlier release has its graders' names alone.
    by_name = {grader.name: grader for grader in graders}
    before = tuple(old if old.digest else by_name.get(old.name, old) for old in baseline.graders)
    if names := _todays_names(before, graders):
        cases = _renamed(cases, names)
    unchanged = sum(key.id in cases and cases[key.id].hash == key.hash for key in keys) if baseline.approved else None
    stale = unchanged is not None and 2 * unchanged < len(cases)
    return structs.replace(baseline, cases=cases, graders=before, stale=stale)


def _under_todays_ids(
    old: dict[str, BaselineCase], keys: Sequence[CaseKey], other_hashes: OtherHashes
) -> dict[str, BaselineCase]:
    found = {key.id: case for key in keys if (case := old.get(key.id)) and case.hash == key.hash}
    if len(found) == len(old):
        return old
    left = {name: case for name, case in old.items() if name not in found}
    waiting = {position: key for position, key in enumerate(keys) if key.id not in found}

    def pair(of_old: Callable[[str], str], of_new: Callable[[int], Iterable[str]], *, unchanged: bool) -> None:
        """Pair those that have a value in common."""
        names: dict[str, list[str]] = {}
        for name in reversed(left):
            names.setdefault(of_old(name), []).append(name)
        for position, key in list(waiting.items()):
            if not left:
                return
            if same := next(filter(None, map(names.get, of_new(position))), None):
                case = left.pop(same.pop())
                found[key.id] = _with_hash(case, key.hash) if unchanged else case
                del waiting[position]

    pair(lambda name: old[name].hash, lambda position: [keys[position].hash], unchanged=True)
    pair(lambda name: old[name].hash, other_hashes, unchanged=True)
    pair(lambda name: old[name].hash[:ASKED], lambda position: [keys[position].hash[:ASKED]], unchanged=False)
    pair(lambda name: name, lambda position: [keys[position].id], unchanged=False)
    taken = {key.id for key in keys}
    for name, case in left.items():
        found[f"{name} (before)" if name in taken else name] = case
    return found


def _with_hash(case: BaselineCase, today: str) -> BaselineCase:
    return case if case.hash == today else structs.replace(case, hash=today, stored_hash=case.hash)


def _todays_names(before: Sequence[GraderInfo], now: Sequence[GraderInfo]) -> dict[str, str | None]:
    """By its old name, each grader's measure that has another name today, or None where its grader is gone."""
    by_digest: dict[str, list[str]] = {}
    for grader in now:
        by_digest.setdefault(grader.digest, []).append(grader.name)
    names: dict[str, str | None] = {}
    for grader in before:
        same = by_digest.get(grader.digest, [])
        if grader.name not in same:
            names[f"grader:{grader.name}"] = f"grader:{same[0]}" if same else None
    return names


def _renamed(cases: dict[str, BaselineCase], names: Mapping[str, str | None]) -> dict[str, BaselineCase]:
    # Most cases share one mapping of measures, and go on sharing it.
    done: dict[int, dict[str, tuple[int, int]]] = {}
    renamed = {}
    for name, case in cases.items():
        if id(case.measures) not in done:
            measures = case.measures.items()
            done[id(case.measures)] = {new: counts for old, counts in measures if (new := names.get(old, old))}
        renamed[name] = structs.replace(case, measures=done[id(case.measures)])
    return renamed

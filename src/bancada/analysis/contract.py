"""What was approved is a contract. This finds each way in which an eval now checks less than its baseline did."""

from __future__ import annotations

import hashlib
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Literal

import msgspec
from msgspec import Struct, structs

from bancada.analysis.report import Notice
from bancada.analysis.wording import some_of
from bancada.messages import Message, say
from bancada.records.baselines import Baseline, BaselineCase
from bancada.records.cases import CaseKey
from bancada.records.gate import Gate
from bancada.records.grades import GraderInfo
from bancada.records.runs import Run
from bancada.values import digest

_FLOORS = ("overall", "each_category", "score", "min_cases", "critical")
_LIMITS = ("max_crash_rate", "max_unscored_rate", "cost_per_trial", "p95_seconds", "cost_rise")

CaseChange = Literal["gone", "edited", "lost_grader", "lost_floor", "lost_critical"]


def _no_guards(_: int) -> tuple[str, ...]:
    return ()


def _keeps_all(_position: int, _guard: str) -> bool:
    return True


class Terms(Struct, frozen=True, kw_only=True):
    """An eval as it stands: all that says how much it checks."""

    keys: Sequence[CaseKey]
    graders: Sequence[GraderInfo]
    gate: Gate
    confirm: bool
    benchmark: bool
    # For a case's position, the digests of the graders that apply to it and not to every case.
    guards: Callable[[int], tuple[str, ...]] = _no_guards
    # Whether such a guard, or a grader by its digest, applies to the case at that position.
    keeps: Callable[[int, str], bool] = _keeps_all

    @classmethod
    def of_run(cls, run: Run, keys: Sequence[CaseKey]) -> Terms:
        """A stored run does not record its cases' own graders."""
        return cls(keys=keys, graders=run.graders, gate=run.gate, confirm=run.confirm, benchmark=run.benchmark)

    def guarded(self, position: int, counts: BaselineCase) -> BaselineCase:
        """A case's counts, with what guards it today."""
        key = self.keys[position]
        floor, guards = self.gate.floor_for(key.category), self.guards(position)
        return structs.replace(counts, id=key.id, floor=floor, critical=key.critical, guards=guards)

    def hash(self, version: str) -> str:
        """The same for two runs of one version that were held to the same cases, graders and gate."""
        defaults = structs.asdict(Gate())
        gate = {name: value for name, value in structs.asdict(self.gate).items() if value != defaults[name]}
        cases = [f"{key.hash} {key.critical} {key.category or ''}" for key in self.keys]
        if any(grader.partial for grader in self.graders):
            cases = [" ".join([*self.guards(position), case]) for position, case in enumerate(cases)]
        cases.sort()
        settings = digest([version, sorted(grader.digest + grader.reach for grader in self.graders), gate])
        return hashlib.sha256(msgspec.json.encode([settings, cases])).hexdigest()[:16]


class Weakening(Struct, frozen=True):
    """`key` names exactly what was lost, and is what an acceptance records. It is stored: never change its form."""

    key: str
    # Of a grader or a setting, what changed. Of a case, how, and its id.
    said: Message | None = None
    how: CaseChange | None = None
    case: str = ""


def weakenings(baseline: Baseline, terms: Terms) -> list[Weakening]:
    """`baseline` must be `matched` with these terms. It is held only to what it records."""
    return [*_of_cases(baseline, terms), *_of_graders(baseline, terms), *_of_settings(baseline, terms)]


def as_notice(found: Sequence[Weakening], code: str, **params: str) -> Notice:
    """`code` words the notice around `changes`."""
    cases = list(dict.fromkeys(each.case for each in found if each.how))
    return Notice.of("unapproved_change", say(code, changes=_in_words(found), **params), cases=cases or None)


def _in_words(found: Sequence[Weakening]) -> list[Message]:
    """A sentence for each grader and setting, and one for all the cases that changed in the same way."""
    cases: dict[CaseChange, list[str]] = {}
    for each in found:
        if each.how:
            cases.setdefault(each.how, []).append(each.case)
    sentences = [say(f"contract.{how}", n=len(names), cases=some_of(names)) for how, names in cases.items()]
    return [*sentences, *(each.said for each in found if each.said)]


def _worked(case: BaselineCase) -> bool:
    """Whether any measure passed at least half of its approved trials."""
    return any(of and 2 * passed >= of for passed, of in ((case.passed, case.trials), *case.measures.values()))


def _for_every_case(graders: Sequence[GraderInfo]) -> set[str]:
    return {grader.digest for grader in graders if not grader.partial}


def _of_cases(baseline: Baseline, terms: Terms) -> Iterator[Weakening]:
    by_id = {key.id: position for position, key in enumerate(terms.keys)}
    by_hash = {key.hash: position for position, key in enumerate(terms.keys)}
    shared = _for_every_case(terms.graders)
    still_there = {grader.digest for grader in terms.graders}
    # A grader that is gone altogether is said once, and not for each of its cases.
    gone = {grader.digest for grader in baseline.graders if not grader.of_cases} - still_there
    narrowed = _for_every_case(baseline.graders) - shared - gone
    for name, old in baseline.cases.items():
        position = by_id.get(name)
        if position is None or terms.keys[position].hash != old.hash:
            # A copy of the case that is still there checks as much as it did.
            position = by_hash.get(old.hash)
        how: CaseChange | None = "edited" if name in by_id else "gone"
        if position is not None:
            key = terms.keys[position]
            needed = [guard for guard in (*narrowed, *old.guards) if guard.partition(":")[0] not in gone]
            if not all(terms.keeps(position, guard) for guard in needed):
                how = "lost_grader"
            elif old.critical and not key.critical:
                how = "lost_critical"
            elif old.floor and _lost_floor(old.floor, key, baseline.gate, terms.gate):
                how = "lost_floor"
            else:
                how = None
        if how and _worked(old):
            kind = "case" if how in ("gone", "edited") else how
            yield Weakening(f"{kind} {old.stored_hash or old.hash}", how=how, case=old.id if how == "gone" else name)


def _lost_floor(floor: float, key: CaseKey, before: Gate | None, now: Gate) -> bool:
    """Where the category's own floor was lowered, that is said once, and not for each of its cases."""
    lowered = before is not None and before.floor_for(key.category) == floor
    return (now.floor_for(key.category) or 0) < floor and not lowered


def _of_graders(baseline: Baseline, terms: Terms) -> Iterator[Weakening]:
    texts = {grader.name: grader.text for grader in terms.graders}
    reaches = {grader.digest: grader.reach for grader in terms.graders}
    for grader in baseline.graders:
        if grader.reach and reaches.get(grader.digest, grader.reach) != grader.reach:
            said = say("contract.grader_changed_inside", grader=grader.text)
            yield Weakening(f"grader {grader.digest} {grader.reach}", said)
        if grader.digest in reaches or grader.of_cases:
            continue
        if grader.name not in texts:
            said = say("contract.grader_gone", grader=grader.text)
        elif texts[grader.name] == grader.text:
            said = say("contract.grader_changed_inside", grader=grader.text)
        else:
            said = say("contract.grader_changed", before=grader.text, now=texts[grader.name])
        yield Weakening(f"grader {grader.digest}", said)


def _of_settings(baseline: Baseline, terms: Terms) -> Iterator[Weakening]:
    if baseline.gate is None:
        return
    before, now = baseline.gate, terms.gate
    for name, old, new in _floors(baseline, before, terms):
        if (new or 0) < (old or 0):
            yield _looser(name, old, new)
    for name in _LIMITS:
        old, new = getattr(before, name), getattr(now, name)
        if old is not None and (math.inf if new is None else new) > old:
            yield _looser(name, old, new)
    switches = {
        "regressions": (before.regressions, now.regressions),
        "calibrated_judge": (before.calibrated_judge, now.calibrated_judge),
        "confirm": (baseline.confirm, terms.confirm),
    }
    for name, (was_on, is_on) in switches.items():
        if was_on and not is_on:
            yield Weakening(name, say("contract.turned_off", setting=name))
    if terms.benchmark and not baseline.benchmark:
        yield Weakening("benchmark", say("contract.benchmark"))


def _floors(baseline: Baseline, before: Gate, terms: Terms) -> Iterator[tuple[str, float | None, float | None]]:
    """Each floor's name, its approved value and today's."""
    now = terms.gate
    for name in _FLOORS:
        yield name, getattr(before, name), getattr(now, name)
    # A floor that went with its category is missed through that category's cases.
    approved = {key.category for key in terms.keys if key.id in baseline.cases}
    for name in {**(before.categories or {}), **(now.categories or {})}:
        if name in approved:
            yield f"categories[{name}]", before.floor_for(name), now.floor_for(name)
    digests = {grader.name: grader.digest for grader in baseline.graders}
    for name, floor in (before.graders or {}).items():
        same = [grader.name for grader in terms.graders if grader.digest == digests.get(name)] or [name]
        yield f"graders[{name}]", floor, _highest(now.graders, same)
    for name, floor in (before.fields or {}).items():
        yield f"fields[{name}]", floor, _highest(now.fields, [name])


def _highest(floors: Mapping[str, float] | None, names: Sequence[str]) -> float | None:
    return max((floors[name] for name in names if floors and name in floors), default=None)


def _looser(name: str, old: float | None, new: float | None) -> Weakening:
    key = f"{name} {old:g}"
    if new is None:
        return Weakening(key, say("contract.setting_gone", setting=name, before=old))
    return Weakening(key, say("contract.setting_looser", setting=name, before=old, now=new))

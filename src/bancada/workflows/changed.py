"""`approve --changed`: under the approved version, which cases need trials and which keep their approved counts."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from msgspec import Struct, structs

from bancada.analysis.branches import approved_elsewhere, both_sides
from bancada.analysis.pairing import earlier
from bancada.config.plan import Plan
from bancada.config.selection import Selection
from bancada.records.baselines import Baseline
from bancada.records.grades import GraderInfo
from bancada.records.trials import SIMULATED_USER, Trial
from bancada.store.baseline import FORMAT
from bancada.store.runs import Store, StoredRun
from bancada.workflows.prepared import PreparedRun
from bancada.workflows.regrade import unchanged_graders


class Changed(Struct, frozen=True):
    # The approval of this version, matched with today's cases.
    approved: Baseline
    # The cases that are new or edited, or have a grader that the approval lacked.
    positions: list[int]
    # The simulated user changed, so stored outputs will not do.
    needs_the_system: bool

    def selection(self, plan: Plan) -> Selection:
        if len(self.positions) == len(plan.keys):
            return Selection()
        return Selection(ids=tuple(plan.keys[position].id for position in self.positions))


def what_changed(plan: Plan, sides: Sequence[Baseline]) -> Changed | None:
    """None where every case must be run: the version is another, or the file's format lacks counts."""
    current = [side for side in sides if side.version.id == plan.version.id and side.format == FORMAT]
    if not current:
        return None
    approved = current[0] if len(current) == 1 else both_sides(current[0], current[1], plan.keys)
    known = set.intersection(*({_as_it_grades(each) for each in side.graders if not each.of_cases} for side in current))
    new = [each for each in plan.graders if not each.of_cases and _as_it_grades(each) not in known]
    digests = {each.digest for side in current for each in side.graders if not each.partial}
    # One that applies to some cases shows in their guards, unless it changed inside.
    approved_before = {each.digest for each in approved.graders}
    # The trial's pass is of all graders together, so it must be worked out again when one goes, too.
    gone = digests - {each.digest for each in plan.graders if not each.partial}
    regrade_all = bool(gone) or any(not each.partial or each.digest in approved_before for each in new)
    elsewhere = approved_elsewhere(approved)
    positions = []
    for position, key in enumerate(plan.keys):
        old = None if key.id in elsewhere else earlier(approved, key)
        if regrade_all or old is None or not _same_guards(plan, position, old.guards, digests):
            positions.append(position)
    return Changed(approved, positions, needs_the_system=any(each.name == SIMULATED_USER for each in new))


def _as_it_grades(grader: GraderInfo) -> tuple[str, int, str, bool]:
    return grader.digest, grader.revision, grader.reach, grader.partial


def _same_guards(plan: Plan, position: int, old: Sequence[str], shared: set[str]) -> bool:
    return set(plan.terms.guards(position)) - shared == set(old)


def stored_outputs(prepared: PreparedRun, changed: Changed) -> list[Trial]:
    """The approval's own outputs for these cases, as far as the store has them, ready to be graded again."""
    run = prepared.run
    wanted = {}
    for position, key in enumerate(prepared.keys):
        if old := earlier(changed.approved, key):
            wanted[old.stored_hash or old.hash] = (position, old.passed, old.trials)
    found: list[Trial] = []
    if changed.needs_the_system or not run.fresh:
        return found
    with Store() as store:
        for stored in store.runs(run.eval, run.place):
            if wanted and stored.run.kind == "approve" and stored.finished and stored.run.version.id == run.version.id:
                found += _take(store, stored, prepared, wanted)
    return found


def _take(
    store: Store, stored: StoredRun, prepared: PreparedRun, wanted: dict[str, tuple[int, int, int]]
) -> list[Trial]:
    """Only trials with the approved counts are the approval's: a refused attempt must not be picked in their place."""
    taken = []
    stateful = {each.digest for each in prepared.run.graders if each.name in prepared.plan.suite.stateful}
    if not stateful <= {each.digest for each in stored.run.graders}:
        return []
    kept = unchanged_graders(stored.run, prepared.plan.suite)
    for result in store.results(stored):
        statuses = [trial.status for trial in result.trials if trial.status != "unscored"]
        position, passed, trials = wanted.get(result.hash, (0, 0, 0))
        if trials and (statuses.count("passed"), len(statuses)) == (passed, trials):
            del wanted[result.hash]
            taken += [_to_grade_again(trial, position, kept) for trial in result.trials if trial.status != "unscored"]
    return [trial for trial in taken if not trial.truncated]


def _to_grade_again(trial: Trial, position: int, kept: Mapping[str, str]) -> Trial:
    """`kept` has today's name for each grader whose grade cannot be had again for nothing."""
    if not trial.answered:
        return structs.replace(trial, position=position)
    grades = tuple(structs.replace(each, grader=kept[each.grader]) for each in trial.grades if each.grader in kept)
    return structs.replace(trial, position=position, status="unscored", score=None, grades=grades, judge_calls=())

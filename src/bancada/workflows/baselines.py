"""Choosing what a run is compared with, and finding where the eval now checks less than that did."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct, structs

from bancada.analysis.branches import both_sides, covered_by, recorded_as_broken, with_acceptances
from bancada.analysis.contract import Weakening, weakenings
from bancada.analysis.report import Notice
from bancada.analysis.wording import some_of
from bancada.config.plan import Plan
from bancada.errors import InputError
from bancada.files import display_path
from bancada.messages import Message, say
from bancada.records.baselines import Baseline
from bancada.store.baseline import parse_sides, read_baseline, read_bytes
from bancada.store.runs import Store
from bancada.workflows.commands import command_for
from bancada.workflows.history import as_baseline
from bancada.workflows.report_files import is_report
from bancada.workflows.standing import last_good_run


class Chosen(Struct, frozen=True):
    # Matched with the plan's cases and graders.
    baseline: Baseline | None
    # Where the eval checks less than the baseline did, and nobody has accepted that.
    weakenings: Sequence[Weakening] = ()
    warnings: Sequence[Notice] = ()
    # The text of the baseline's files by hash, where git has it.
    texts: dict[str, str] = {}
    note: Message | None = None
    # `git:REF`, where some weakening shows only against that branch's file.
    only_against: str | None = None

    @property
    def unapproved(self) -> Sequence[Weakening]:
        """Against an earlier run, which nobody approved, the same edits only warn."""
        return self.weakenings if self.baseline and self.baseline.approved else ()


def approved_baseline(plan: Plan) -> Baseline | None:
    """The eval's own file. A damaged one is an error, never the same as none."""
    if not plan.baseline_path.exists():
        return None
    return plan.matched(read_baseline(plan.baseline_path, plan.eval.name))


def approved_sides(plan: Plan) -> list[Baseline]:
    """For `approve`, which repairs a conflicted file: none, the baseline, or both sides of a merge."""
    path = plan.baseline_path
    if not path.exists():
        return []
    return [plan.matched(side) for side in parse_sides(read_bytes(path), display_path(path), plan.eval.name)]


def choose_baseline(
    plan: Plan, store: Store, named: str | None, before: int | None = None, *, approving: bool = False
) -> Chosen:
    """What `--baseline` names; else the approved file; else an earlier run. `before` limits those to older ones."""
    if named is None:
        return _approved(plan, approving) or _earlier_run(plan, store, before)
    if not named.removeprefix("git:").strip():
        raise InputError(f'--baseline "{named}" names nothing. Give a run, a baseline file or git:REF.')
    if named.startswith("git:"):
        return _from_git(plan, store, named, before, approving)
    if is_report(named):
        from bancada.workflows.travelling import baseline_in

        baseline, warnings = baseline_in(Path(named), plan.eval.name)
        return structs.replace(_held_to(plan, baseline), warnings=warnings)
    if Path(named).exists() or not named.isalnum():
        return _held_to(plan, structs.replace(read_baseline(Path(named), plan.eval.name), name=named))
    stored = store.find(named)
    if stored.run.eval != plan.eval.name:
        raise InputError(
            f'Run {stored.run.id} is of "{stored.run.eval}", not of "{plan.eval.name}". Name one eval file.'
        )
    return _held_to(plan, as_baseline(store, stored))


def _held_to(plan: Plan, stored: Baseline) -> Chosen:
    baseline = plan.matched(stored)
    return Chosen(baseline, weakenings(baseline, plan.terms))


def _approved(plan: Plan, approving: bool) -> Chosen | None:
    own, found = _own(plan, approving)
    if own is None:
        return None
    # The file also remembers older acceptances, for other branches. They say nothing about this version.
    current = tuple(accepted for accepted in own.accepted if accepted.version == own.version.id)
    return Chosen(structs.replace(own, accepted=current), found)


def _own(plan: Plan, approving: bool) -> tuple[Baseline | None, list[Weakening]]:
    sides = approved_sides(plan) if approving else list(filter(None, [approved_baseline(plan)]))
    found = [each for side in sides for each in weakenings(side, plan.terms)]
    if len(sides) < 2:
        return next(iter(sides), None), found
    merged = both_sides(sides[0], sides[1], plan.keys)
    return merged, _not_covered(found, covered_by(merged.accepted))


def _not_covered(found: Sequence[Weakening], covered: set[str]) -> list[Weakening]:
    return list({each.key: each for each in found if each.key not in covered}.values())


def _earlier_run(plan: Plan, store: Store, before: int | None) -> Chosen:
    runs = [stored for stored in store.runs(plan.eval.name, plan.place) if before is None or stored.seq < before]
    earlier = last_good_run(runs)
    return _held_to(plan, as_baseline(store, earlier)) if earlier else Chosen(None)


def _from_git(plan: Plan, store: Store, named: str, before: int | None, approving: bool) -> Chosen:
    from bancada.store.git import commit_of, is_ancestor
    from bancada.workflows.base_branch import baseline_at, deleted_baselines, texts_at

    ref = named.removeprefix("git:")
    commit = commit_of(plan.folder, ref)
    deleted = deleted_baselines(plan, commit)
    found = baseline_at(plan, commit, ref, deleted)
    warnings = []
    if deleted:
        said = say("baseline.deleted", n=len(deleted), files=list(map(display_path, deleted)), ref=ref)
        warnings.append(Notice.of("baseline_deleted", said))
    names = {"ref": ref, "file": display_path(plan.baseline_path), "eval": plan.eval.name}
    if found is None:
        usual = _approved(plan, approving) or _earlier_run(plan, store, before)
        return structs.replace(usual, warnings=warnings, note=say("baseline.not_at_ref", **names, other=_name(usual)))
    path, base = found
    note = None
    if path != plan.baseline_path:
        note = say("baseline.not_at_ref", **names, other=say("baseline.moved", file=display_path(path)))
    elif not is_ancestor(plan.folder, commit):
        note = say("baseline.ref_ahead", ref=ref)
    own, against_own = _own(plan, approving)
    baseline = structs.replace(with_acceptances(base, own) if own else structs.replace(base, accepted=()), name=named)
    if own and not approving and (broken := recorded_as_broken(baseline, own)):
        command = command_for(plan, "approve", "--baseline", named)
        note = say("baseline.not_accepted", cases=some_of(broken), ref=ref, command=command)
    against_base = _not_covered(weakenings(base, plan.terms), covered_by(baseline.accepted))
    weaker = _not_covered([*against_base, *against_own], set())
    only_against = named if len(weaker) > len(against_own) else None
    return Chosen(baseline, weaker, warnings, texts_at(plan, commit, base), note, only_against)


def _name(chosen: Chosen) -> Message:
    if chosen.baseline is None:
        return say("baseline.nothing")
    if chosen.baseline.approved:
        return say("baseline.this_branchs")
    return say("baseline.run", run=chosen.baseline.name)

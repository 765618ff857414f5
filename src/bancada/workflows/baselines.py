"""Choosing what a run is compared with."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct, structs

from bancada.analysis.pairing import is_stale, with_acceptances
from bancada.config.plan import Plan
from bancada.errors import InputError
from bancada.files import display_path
from bancada.records.baselines import Baseline
from bancada.store.baseline import owner_of, parse_baseline, read_baseline
from bancada.store.runs import Store
from bancada.workflows.history import as_baseline, last_good_run


class Chosen(Struct):
    baseline: Baseline | None
    # The text of the baseline's files by hash, where git has it.
    texts: dict[str, str] = {}
    note: str | None = None


def approved_baseline(plan: Plan) -> Baseline | None:
    """The eval's own file. A damaged one is an error, never the same as none."""
    return read_baseline(plan.baseline_path, plan.eval.name) if plan.baseline_path.exists() else None


def choose_baseline(plan: Plan, store: Store, named: str | None, before: int | None = None) -> Chosen:
    """What `--baseline` names; else the approved file; else an earlier run. `before` limits those to older ones."""
    if named is None:
        chosen = Chosen(_usual(plan, store, before))
    elif not named.removeprefix("git:").strip():
        raise InputError(f'--baseline "{named}" names nothing. Give a run, a baseline file or git:REF.')
    elif named.startswith("git:"):
        chosen = _from_git(plan, store, named, before)
    elif Path(named).exists() or not named.isalnum():
        chosen = Chosen(structs.replace(read_baseline(Path(named), plan.eval.name), name=named))
    else:
        stored = store.find(named)
        if stored.run.eval != plan.eval.name:
            raise InputError(
                f'Run {stored.run.id} is of "{stored.run.eval}", not of "{plan.eval.name}". Name one eval file.'
            )
        chosen = Chosen(as_baseline(store, stored))
    if chosen.baseline:
        chosen.baseline = structs.replace(chosen.baseline, stale=is_stale(chosen.baseline, plan.keys))
    return chosen


def _usual(plan: Plan, store: Store, before: int | None) -> Baseline | None:
    if approved := approved_baseline(plan):
        # The file also remembers older acceptances, for other branches. They say nothing about this version.
        current = tuple(accepted for accepted in approved.accepted if accepted.version == approved.version.id)
        return structs.replace(approved, accepted=current)
    runs = [stored for stored in store.runs(plan.eval.name, plan.place) if before is None or stored.seq < before]
    earlier = last_good_run(runs)
    return as_baseline(store, earlier) if earlier else None


def refuse_if_left_behind(path: Path, plans: Sequence[Plan]) -> None:
    """`path` is a baseline that no eval claims. A renamed eval would go on without it, and pass whatever broke."""
    try:
        data = path.read_bytes()
    except OSError:
        return
    if (owner := owner_of(data)) is None:
        return
    old = parse_baseline(data, display_path(path), owner)
    for plan in plans:
        if not plan.baseline_path.exists() and not is_stale(old, plan.keys):
            rename = f' and change "{owner}" in its first line' * (owner != plan.eval.name)
            raise InputError(
                f"{display_path(path)} belongs to no eval, and holds the cases of {plan.eval.name}, which has "
                "no baseline. "
                f"If that eval was renamed or moved, move the file to {display_path(plan.baseline_path)}{rename}. "
                "If not, delete it."
            )


def _from_git(plan: Plan, store: Store, named: str, before: int | None) -> Chosen:
    from bancada.store.git import commit_of
    from bancada.workflows.base_branch import baseline_at, texts_at

    ref = named.removeprefix("git:")
    commit = commit_of(plan.folder, ref)
    found = baseline_at(plan, commit, ref)
    lacks = f"{ref} has no {display_path(plan.baseline_path)}, so {plan.eval.name} is compared with"
    if found is None:
        usual = _usual(plan, store, before)
        instead = "nothing" if usual is None else "this branch's" if usual.approved else f"run {usual.name}"
        return Chosen(usual, note=f"{lacks} {instead}.")
    path, base = found
    base, own = structs.replace(base, name=named), approved_baseline(plan)
    return Chosen(
        with_acceptances(base, own) if own else structs.replace(base, accepted=()),
        texts_at(plan, commit, base),
        None
        if path == plan.baseline_path
        else f"{lacks} its {display_path(path)}, which this branch moved or removed.",
    )

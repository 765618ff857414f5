"""Choosing what a run is compared with."""

from __future__ import annotations

import contextlib
from pathlib import Path

from msgspec import Struct, structs

from bancada.analysis.pairing import is_stale, with_acceptances
from bancada.engine.history import as_baseline, last_good_run
from bancada.errors import InputError
from bancada.evals.plan import Plan
from bancada.files import shown
from bancada.records import Baseline
from bancada.store.baseline import owner_of, parse_baseline, read_baseline
from bancada.store.runs import Store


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
        chosen = Chosen(_usual(plan, store, before), note=_left_behind(plan))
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


def _left_behind(plan: Plan) -> str | None:
    """A renamed eval would otherwise go on with no baseline, and nobody would know."""
    if plan.baseline_path.exists():
        return None
    for path in sorted(plan.folder.glob("*.baseline.jsonl")):
        # Another eval's damaged file is that eval's error.
        with contextlib.suppress(InputError, OSError):
            data = path.read_bytes()
            if (owner := owner_of(data)) and not is_stale(parse_baseline(data, path.name, owner), plan.keys):
                return (
                    f"{plan.eval.name} has no approved baseline, and {path.name} holds its cases. If it was renamed "
                    f"from {owner}, rename that file to {plan.baseline_path.name} and edit the name in its first line."
                )
    return None


def _from_git(plan: Plan, store: Store, named: str, before: int | None) -> Chosen:
    from bancada.evals.base_branch import baseline_at, texts_at
    from bancada.store.git import commit_of

    ref = named.removeprefix("git:")
    commit = commit_of(plan.folder, ref)
    found = baseline_at(plan, commit, ref)
    lacks = f"{ref} has no {shown(plan.baseline_path)}, so {plan.eval.name} is compared with"
    if found is None:
        usual = _usual(plan, store, before)
        instead = "nothing" if usual is None else "this branch's" if usual.approved else f"run {usual.name}"
        return Chosen(usual, note=f"{lacks} {instead}. {_left_behind(plan) or ''}".strip())
    path, base = found
    base, own = structs.replace(base, name=named), approved_baseline(plan)
    return Chosen(
        with_acceptances(base, own) if own else structs.replace(base, accepted=()),
        texts_at(plan, commit, base),
        None if path == plan.baseline_path else f"{lacks} its {shown(path)}, which this branch moved or removed.",
    )

"""Baselines that belong to no eval. An eval that was renamed, moved or lost would otherwise drop out unseen."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from bancada.config.eval_source import may_build
from bancada.config.loading import is_eval_file
from bancada.config.plan import Plan
from bancada.config.spec import EvalSpec
from bancada.errors import InputError
from bancada.files import display_path, project_root, walk_project
from bancada.messages import say
from bancada.store.baseline import ENDING, Owner, owner_of, parse_sides, read_bytes

_MAY_HOLD_EVALS = (".py", ".yaml", ".yml")


def refuse_unclaimed(paths: Iterable[str | Path], evals: Sequence[EvalSpec], plans: Sequence[Plan]) -> None:
    """Look under the folders that the command names, and beside its files. `evals` are all that those hold."""
    loaded = {source for spec in evals if isinstance(source := spec.origin.loaded_from, Path)}
    for given in map(Path, paths):
        whole_folder = given.is_dir()
        files = walk_project(given.resolve()) if whole_folder else sorted(given.resolve().parent.iterdir())
        for path, owner in _others(files, evals):
            if not _has_an_eval(path, owner, loaded, any_file=not whole_folder):
                raise _refusal(path, owner, next((plan for plan in plans if _was_its(path, owner, plan)), None))
    refuse_left_behind(plans, evals, loaded)


def refuse_left_behind(plans: Sequence[Plan], evals: Sequence[EvalSpec], loaded: Iterable[Path] = ()) -> None:
    """For an eval that has no baseline, look through the whole project for the one that it had."""
    without = [plan for plan in plans if not plan.baseline_path.exists()]
    for root in {project_root(plan.folder) for plan in without}:
        for path, owner in _others(walk_project(root), evals):
            if _has_an_eval(path, owner, set(loaded), any_file=True):
                continue
            for plan in without:
                if _was_its(path, owner, plan):
                    raise _refusal(path, owner, plan)


def _others(files: Iterable[Path], evals: Sequence[EvalSpec]) -> Iterator[tuple[Path, Owner]]:
    """The baselines among these files that none of these evals has."""
    claimed = {os.path.realpath(spec.baseline_path) for spec in evals}
    for path in files:
        unclaimed = path.name.endswith(ENDING) and os.path.realpath(path) not in claimed and path.is_file()
        if unclaimed and (owner := owner_of(read_bytes(path))):
            yield path, owner


def _has_an_eval(path: Path, owner: Owner, loaded: set[Path], *, any_file: bool) -> bool:
    """Whether a file that was not loaded may own it. With `any_file`, that need not be named as eval files are."""
    if owner.format > 1 and owner.file is None:
        # It was approved from a notebook or a prompt.
        return True
    recorded = (path.parent / owner.file).resolve() if owner.file else None
    # An eval of `--cases` records its case file.
    if recorded and recorded.suffix not in _MAY_HOLD_EVALS and recorded.is_file():
        return True
    if recorded and recorded not in loaded and may_build(recorded, owner.name):
        return True
    for file in path.parent.iterdir():
        counts = is_eval_file(file.name) or (any_file and recorded is None and file.suffix in _MAY_HOLD_EVALS)
        if counts and file not in loaded and may_build(file, owner.name):
            return True
    # An eval in another folder may name it as its `baseline`.
    others = (file for file in walk_project(project_root(path.parent)) if is_eval_file(file.name) and file.is_file())
    return any(file not in loaded and os.fsencode(path.name) in file.read_bytes() for file in others)


def _was_its(path: Path, owner: Owner, plan: Plan) -> bool:
    if plan.baseline_path.exists():
        return False
    if owner.name == plan.eval.name and owner.file:
        return True
    old = parse_sides(path.read_bytes(), display_path(path), owner.name)[0]
    return not plan.matched(old).stale


def _refusal(path: Path, owner: Owner, heir: Plan | None) -> InputError:
    file = display_path(path)
    if heir is None:
        return InputError(say("baseline.unclaimed", file=file, name=owner.name))
    code = "baseline.left_by_move" if owner.name == heir.eval.name else "baseline.left_by_rename"
    return InputError(say(code, file=file, name=owner.name, heir=heir.eval.name, to=display_path(heir.baseline_path)))

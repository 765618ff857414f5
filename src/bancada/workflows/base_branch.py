"""An eval's baseline as another branch has it, under whatever name it had there."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from bancada.analysis.pairing import earlier
from bancada.config.plan import Plan
from bancada.files import display_path, repository_of
from bancada.records.baselines import Baseline
from bancada.store.baseline import owner_of, parse_baseline
from bancada.store.git import file_at, gone_since
from bancada.systems.version import fingerprint


def deleted_baselines(plan: Plan, commit: str) -> dict[Path, bytes]:
    """The baselines of that commit, anywhere in the repository, that this branch no longer has."""
    gone = gone_since(plan.folder, commit, (".jsonl", plan.baseline_path.suffix or ".jsonl"))
    files = {path: file_at(plan.folder, commit, path) or b"" for path in gone}
    return {path: data for path, data in files.items() if owner_of(data)}


def baseline_at(plan: Plan, commit: str, ref: str, deleted: dict[Path, bytes]) -> tuple[Path, Baseline] | None:
    """The file at the eval's own path or, lest a rename hide a regression, the likeliest of those that are gone."""
    name = plan.eval.name
    if (data := file_at(plan.folder, commit, plan.baseline_path)) is not None:
        # With a file of its own at this path, another name in the base's is the eval's former one.
        owner = owner_of(data) if plan.baseline_path.exists() else None
        source = f"{ref}:{display_path(plan.baseline_path)}"
        return plan.baseline_path, plan.matched(parse_baseline(data, source, owner.name if owner else name))
    candidates: dict[Sequence[int], tuple[Path, Baseline]] = {}
    for path, data in deleted.items():
        if former := owner_of(data):
            old = plan.matched(parse_baseline(data, f"{ref}:{display_path(path)}", former.name))
            if former.name == name or not old.stale:
                shared = sum(earlier(old, key) is not None for key in plan.keys)
                alike = (former.name == name, shared, old.version.id == plan.version.id, old.graders == plan.graders)
                candidates[alike] = (path, old)
    return candidates[max(candidates, key=tuple)] if candidates else None


def texts_at(plan: Plan, commit: str, base: Baseline) -> dict[str, str]:
    """By hash, the old text of the files that changed, for the diff."""
    texts = {}
    for name, old_hash in base.version.files.items():
        inside = (plan.folder / name).resolve().is_relative_to(repository_of(plan.folder) or plan.folder)
        changed = old_hash != plan.version.files.get(name)
        if inside and changed and (old := file_at(plan.folder, commit, plan.folder / name)):
            found_hash, text = fingerprint(Path(name).name, old)
            texts[found_hash] = text or ""
    return texts

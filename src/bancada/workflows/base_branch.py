"""An eval's baseline as another branch has it, under whatever name it had there."""

from __future__ import annotations

from pathlib import Path

from bancada.analysis.pairing import earlier, is_stale
from bancada.config.plan import Plan
from bancada.files import display_path, repository_of
from bancada.records.baselines import Baseline
from bancada.store.baseline import owner_of, parse_baseline
from bancada.store.git import file_at, gone_since
from bancada.systems.version import fingerprint


def baseline_at(plan: Plan, commit: str, ref: str) -> tuple[Path, Baseline] | None:
    """The file at the eval's own path or, lest a rename hide a regression, the likeliest of those that are gone."""
    name = plan.eval.name
    if (data := file_at(plan.folder, commit, plan.baseline_path)) is not None:
        # With a file of its own at this path, another name in the base's is the eval's former one.
        owner = (owner_of(data) if plan.baseline_path.exists() else None) or name
        return plan.baseline_path, parse_baseline(data, f"{ref}:{display_path(plan.baseline_path)}", owner)
    candidates = {}
    for path in gone_since(plan.folder, commit, plan.baseline_path.suffix or ".jsonl"):
        data = file_at(plan.folder, commit, path) or b""
        if former := owner_of(data):
            old = parse_baseline(data, f"{ref}:{display_path(path)}", former)
            if former == name or not is_stale(old, plan.keys):
                shared = sum(earlier(old, key) is not None for key in plan.keys)
                alike = (former == name, shared, old.version.id == plan.version.id, old.graders == plan.suite.info)
                candidates[alike] = (path, old)
    return candidates[max(candidates)] if candidates else None


def texts_at(plan: Plan, commit: str, base: Baseline) -> dict[str, str]:
    """By hash, the old text of the files that changed, for the diff."""
    texts = {}
    for name, old_hash in base.version.files.items():
        inside = (plan.folder / name).resolve().is_relative_to(repository_of(plan.folder) or plan.folder)
        if (
            inside
            and old_hash != plan.version.files.get(name)
            and (old := file_at(plan.folder, commit, plan.folder / name))
        ):
            found_hash, text = fingerprint(Path(name).name, old)
            texts[found_hash] = text or ""
    return texts

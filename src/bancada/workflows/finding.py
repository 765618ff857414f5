"""The evals that a command is to gate. None may drop out unseen: by a rename, or by becoming a benchmark."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from bancada.analysis.branches import covered_by
from bancada.config.binding import chosen_model
from bancada.config.loading import load_evals
from bancada.config.plan import Plan, prepare
from bancada.config.spec import EvalSpec
from bancada.errors import InputError
from bancada.files import display_path
from bancada.messages import tell
from bancada.store.baseline import owner_of, parse_sides, read_bytes
from bancada.workflows.unclaimed import refuse_unclaimed


def find_plans(
    paths: Sequence[str | Path],
    *,
    note: Callable[[str], None],
    model: str | None = None,
    columns: Mapping[str, str | None] | None = None,
    baseline: str | None = None,
    calls: bool = True,
) -> list[Plan]:
    """The evals at or under these paths (default: here), all checked before any is run."""
    with chosen_model(model):
        evals = load_evals(paths, note)
    plans = []
    for spec, named in evals.items():
        if named or model or not stays_out(spec, baseline):
            plans.append(prepare(spec, model=model, columns=columns, calls=calls))
        else:
            note(tell("baseline.benchmark_left_out", eval=spec.name))
    refuse_unclaimed(paths or ["."], list(evals), plans)
    if not plans:
        raise InputError("There is no eval to run.")
    return plans


def stays_out(spec: EvalSpec, baseline: str | None = None) -> bool:
    """Whether it is a benchmark. One that was approved as an eval that gates is none until that is accepted."""
    if not spec.benchmark:
        return False
    path = spec.baseline_path
    own = read_bytes(path) if path.exists() else b""
    if _gated(own):
        return False
    if not baseline or not baseline.startswith("git:"):
        return True
    from bancada.store.git import commit_of, file_at

    folder = spec.origin.folder
    if not _gated(file_at(folder, commit_of(folder, baseline.removeprefix("git:")), path) or b""):
        return True
    return bool(own) and "benchmark" in covered_by(parse_sides(own, display_path(path), spec.name)[0].accepted)


def _gated(baseline: bytes) -> bool:
    owner = owner_of(baseline)
    return owner is not None and owner.benchmark is False

"""Chooses where a run's trials are made: in this process, or on a Ray cluster."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct

from bancada.config.binding import active, bind
from bancada.config.imports import Imports
from bancada.config.loading import eval_from_flags, load_file
from bancada.config.plan import Plan
from bancada.config.spec import EvalSpec, Flags
from bancada.engine.runner import Runner
from bancada.engine.trial import TrialMaker
from bancada.engine.workers import Workers
from bancada.errors import InputError, did_you_mean
from bancada.workflows.options import RunOptions


def runner_for(plan: Plan, options: RunOptions, trials: int) -> Runner:
    """It checks the settings, and starts nothing."""
    spec = plan.eval
    concurrency, timeout = options.concurrency or spec.concurrency, options.timeout or spec.timeout
    if options.ray is None:
        if options.ray_env:
            raise InputError("--ray-env is for the workers of a cluster. Add --ray ADDRESS, or leave it out.")
        return Workers(
            TrialMaker(plan.system, plan.suite, spec.retries, spec.state), concurrency, timeout, options.loop
        )

    from bancada.engine.ray.setup import EvalToShip, ray_runner, shipped_root

    source, imports = spec.origin.loaded_from, spec.origin.imports
    if source is None or imports is None:
        raise InputError(f"--ray: {spec.name} was not loaded from an eval file, so workers cannot build it.")
    root = shipped_root(imports.folder)
    from_root = source if isinstance(source, Flags) else source.relative_to(root).as_posix()
    to_ship = EvalToShip(
        system=plan.system,
        suite=plan.suite,
        has_state=spec.state is not None,
        load=_LoadAgain(spec.name, from_root, plan.model),
        model=plan.model,
        root=root,
        start=imports.folder,
        files=[*plan.sources, *imports.files()],
        top_modules=imports.files(top_level=True),
        attachments={case.file.resolve() for case in plan.cases if case.file},
    )
    with plan.active():
        return ray_runner(
            to_ship,
            options.ray,
            options.ray_env,
            concurrency=concurrency,
            timeout=timeout,
            trials=trials,
            # Under a budget, a trial starts only once those before it are charged.
            eager=options.budget is None,
            gpus=_gpus(plan, options),
        )


def _gpus(plan: Plan, options: RunOptions) -> float | None:
    """Ray hides every GPU from a worker that asks for none. None stands for one, if the cluster has any."""
    if options.ray_gpus is not None:
        return options.ray_gpus
    models = [plan.version.parts.get("model", ""), plan.eval.judge_model or ""]
    in_the_test = [part.text for part in plan.graders]
    is_local = any(name.startswith("local/") for name in models) or any('"local/' in text for text in in_the_test)
    return None if is_local else 0


class _LoadAgain(Struct, frozen=True):
    """Builds the eval on another machine from its own files, since live clients cannot be pickled."""

    name: str
    # The eval file's path from the project's root, or the flags that made the eval.
    source: str | Flags
    model: str | None

    @contextlib.contextmanager
    def __call__(self, root: Path) -> Iterator[TrialMaker]:
        spec = self._spec(root)
        with active(spec):
            bound = bind(spec, self.model)
            yield TrialMaker(bound.system, bound.suite, spec.retries, spec.state)

    def _spec(self, root: Path) -> EvalSpec:
        if isinstance(self.source, Flags):
            return eval_from_flags(self.source)
        file = root / self.source
        evals = {each.name: each for each in load_file(file, Imports(file.parent))}
        if self.name not in evals:
            raise InputError(f'{self.source} has no eval "{self.name}" there.{did_you_mean(self.name, evals)}')
        return evals[self.name]

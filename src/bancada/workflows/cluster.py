"""An eval's way to a cluster. Workers build it again from its own files, since live clients cannot be pickled."""

from __future__ import annotations

import contextlib
import os
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from msgspec import Struct

from bancada.config.imports import Imports
from bancada.config.loading import eval_from_flags, load_file
from bancada.config.plan import Plan
from bancada.config.spec import Eval
from bancada.engine.ray.bundle import pack, project_files
from bancada.engine.ray.connection import LOCAL
from bancada.engine.ray.runner import Cluster
from bancada.engine.trial import TrialMaker
from bancada.errors import InputError, did_you_mean
from bancada.files import project_root
from bancada.graders import exact
from bancada.graders.suite import GraderSuite
from bancada.privacy.secrets import safe_url
from bancada.systems.base import System
from bancada.systems.function import Function
from bancada.systems.modules import is_own
from bancada.systems.version import version_of

# They say which server is evaluated, and a worker without them would quietly call another.
ADDRESSES = ("ANTHROPIC_BASE_URL", "OPENAI_BASE_URL", "OLLAMA_HOST")


class WorkerSetup(Struct, frozen=True, kw_only=True):
    """How a worker builds the eval. Paths start at the project's root."""

    name: str
    # The eval file, or else the values of --cases, --system and --grader.
    origin: str | tuple[str, str, tuple[str, ...]]
    model: str | None
    working_directory: str
    import_paths: list[str]
    environment: dict[str, str]
    definition: dict[str, str]
    learnt: dict[str, Any]

    @contextlib.contextmanager
    def __call__(self, root: Path) -> Iterator[TrialMaker]:
        os.environ.update(self.environment)
        os.chdir(root / self.working_directory)
        sys.path[:0] = [str(root / path) for path in self.import_paths]
        with contextlib.ExitStack() as held:
            try:
                eval = self._eval(root)
                held.enter_context((eval._imports or Imports(eval._folder)).active())
                system = eval.system if isinstance(eval.system, System) else Function(eval.system, eval._file)
                system = ((system.on_model(self.model) if self.model else None) or system).bound(eval._folder)
                suite = GraderSuite([exact()] if eval.graders is None else eval.graders, eval._folder)
                # The cases were checked before they were sent. This is for credentials and programs.
                system.check([])
                suite.check([], str)
            except InputError as error:
                raise InputError(f"{error} {_WHAT_WORKERS_GET}") from None
            here = _definition(system, suite, eval._folder)
            if other := sorted({name for name, _ in here.items() ^ self.definition.items()}):
                raise InputError(f"it differs there, in: {', '.join(other)}. {_WHAT_WORKERS_GET}")
            for name, grader in suite.graders.items():
                grader.learnt = self.learnt[name]
            yield TrialMaker(system, suite, eval.retries)

    def _eval(self, root: Path) -> Eval:
        if not isinstance(self.origin, str):
            return eval_from_flags(*self.origin)
        file = root / self.origin
        evals = {each.name: each for each in load_file(file, Imports(file.parent))}
        if self.name not in evals:
            raise InputError(f'{self.origin} has no eval "{self.name}" there.{did_you_mean(self.name, evals)}')
        return evals[self.name]


_WHAT_WORKERS_GET = (
    "Workers get no .env file and nothing from outside the project. Send an environment variable with --ray-env NAME, "
    "and a hidden or git-ignored file by naming it in watch=."
)


def _definition(system: System, suite: GraderSuite, folder: Path) -> dict[str, str]:
    """What must be the same on a worker. A callable's settings and a grader's may hold paths, which will not be."""
    version, _ = version_of(system, system.files(), {}, folder)
    found = {name: text for name, text in version.parts.items() if name != "settings"}
    for path, file_hash in sorted(version.files.items(), key=lambda pair: pair[1]):
        found[Path(path).name] = found.get(Path(path).name, "") + file_hash
    return found | {f"grader {grader.name}": grader.digest if grader.judge else "" for grader in suite.info}


def cluster_for(
    plan: Plan, address: str, variables: Sequence[str], *, concurrency: int, timeout: float, trials: int, eager: bool
) -> Cluster:
    """Checks the address and the project's size, and starts nothing."""
    eval, here = plan.eval, Path.cwd().resolve()
    origin = eval._imports.origins.get(eval.name) if eval._imports else None
    if origin is None:
        raise InputError(f"--ray: {eval.name} was not loaded from an eval file, so workers cannot build it.")
    start = origin.parent if isinstance(origin, Path) else here
    root = project_root(here) if start.is_relative_to(project_root(here)) else project_root(start)
    here = here if here.is_relative_to(root) else start

    def within(path: Path) -> str:
        return path.relative_to(root).as_posix()

    modules = eval._imports.files() if eval._imports else []
    files = project_files(root, [*plan.sources, *modules], {case.file.resolve() for case in plan.cases if case.file})
    # An empty .git marks the project's root there too.
    folders = [path for path in (here, project_root(plan.folder) / ".git") if path.is_relative_to(root)]
    setup = WorkerSetup(
        name=eval.name,
        origin=within(origin) if isinstance(origin, Path) else origin,
        model=plan.model,
        working_directory=within(here),
        import_paths=[within(path) for path in _import_paths(plan) if path.is_relative_to(root) and is_own(path)],
        environment=_environment(address, variables, plan.model),
        definition=_active_definition(plan),
        learnt={name: grader.learnt for name, grader in plan.suite.graders.items()},
    )
    return Cluster(
        address,
        root=root,
        bundle=lambda: pack(root, files, folders),
        setup=setup,
        concurrency=concurrency,
        timeout=timeout,
        trials=trials,
        eager=eager,
    )


def _active_definition(plan: Plan) -> dict[str, str]:
    with plan.active():
        return _definition(plan.system, plan.suite, plan.folder)


def _import_paths(plan: Plan) -> list[Path]:
    """Where modules were found, which covers PYTHONPATH and a project that is installed as editable."""
    tops = plan.eval._imports.files(top_level=True) if plan.eval._imports else []
    homes = [file.parent.parent if file.name == "__init__.py" else file.parent for file in tops]
    return list(dict.fromkeys([*(Path(entry).resolve() for entry in sys.path), *homes]))


def _environment(address: str, variables: Sequence[str], model: str | None) -> dict[str, str]:
    """A local cluster inherits the whole environment. Another gets no secret that the user did not name."""
    for name in variables:
        if name not in os.environ:
            shown = name.partition("=")[0]
            raise InputError(f"--ray-env {shown}: give the name alone, of a variable that is set here.")
    if address == LOCAL:
        # Those that a later eval's import sets, after the cluster has started.
        sent = {name: value for name, value in os.environ.items() if not name.startswith(("RAY_", "CUDA_"))}
    else:
        sent = {name: os.environ[name] for name in (*ADDRESSES, "BANCADA_MODEL", *variables) if name in os.environ}
    for name in ADDRESSES:
        if address != LOCAL and name in sent and name not in variables and safe_url(sent[name]) != sent[name]:
            raise InputError(f"--ray: {name} holds credentials. To send it to the workers, add --ray-env {name}.")
    return sent | ({"BANCADA_MODEL": model} if model else {})

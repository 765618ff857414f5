"""What a worker needs to build the eval as it is here: its files, environment and import paths."""

from __future__ import annotations

import contextlib
import os
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec import Struct

from bancada.engine.ray.bundle import pack, project_files
from bancada.engine.ray.cluster import Cluster
from bancada.engine.ray.connection import LOCAL, check_address, connect
from bancada.engine.ray.runner import RayRunner
from bancada.engine.ray.worker import BuildMaker
from bancada.engine.trial import TrialMaker
from bancada.errors import InputError
from bancada.files import project_root
from bancada.graders.suite import GraderSuite, Learnt
from bancada.privacy.secrets import safe_url
from bancada.systems.base import System
from bancada.systems.version import version_of
from bancada.user_code import is_own

# They say which server is evaluated, and a worker without them would quietly call another.
ADDRESSES = ("ANTHROPIC_BASE_URL", "OPENAI_BASE_URL", "OLLAMA_HOST")


class EvalToShip(Struct, frozen=True, kw_only=True):
    """An eval as it is on this machine."""

    system: System
    suite: GraderSuite
    has_state: bool
    load: BuildMaker
    model: str | None
    root: Path
    # The folder of its eval file.
    start: Path
    # These go even if they are hidden or ignored.
    files: list[Path]
    top_modules: list[Path]
    attachments: set[Path]


class WorkerSetup(Struct, frozen=True, kw_only=True):
    """How a worker builds the eval. Paths start at the project's root."""

    load: BuildMaker
    working_directory: str
    import_paths: list[str]
    environment: dict[str, str]
    definition: dict[str, str]
    learnt: Learnt

    @contextlib.contextmanager
    def __call__(self, root: Path) -> Iterator[TrialMaker]:
        os.environ.update(self.environment)
        os.chdir(root / self.working_directory)
        sys.path[:0] = [str(root / path) for path in self.import_paths]
        with contextlib.ExitStack() as held:
            try:
                maker = held.enter_context(self.load(root))
                system, suite = maker.system, maker.suite
                assert system is not None
                assert suite is not None
                # The cases were checked before they were sent. This is for credentials and programs.
                system.check([])
                suite.check([], str)
                suite.learn(self.learnt)
            except InputError as error:
                raise InputError(f"{error} {_WHAT_WORKERS_GET}") from None
            if other := sorted({name for name, _ in _definition(system, suite).items() ^ self.definition.items()}):
                raise InputError(f"it differs there, in: {', '.join(other)}. {_WHAT_WORKERS_GET}")
            yield maker


_WHAT_WORKERS_GET = (
    "Workers get no .env file and nothing from outside the project. Send an environment variable with --ray-env NAME, "
    "and a hidden or git-ignored file by naming it in watch=."
)


def _definition(system: System, suite: GraderSuite) -> dict[str, str]:
    """What must be the same on a worker. A callable's settings and a grader's may hold paths, which will not be."""
    version, _ = version_of(system, system.files(), {}, suite.folder)
    found = {name: text for name, text in version.parts.items() if name != "settings"}
    for path, file_hash in sorted(version.files.items(), key=lambda pair: pair[1]):
        found[Path(path).name] = found.get(Path(path).name, "") + file_hash
    for grader in suite.info:
        if not grader.of_cases:
            found[f"grader {grader.name}"] = grader.digest if grader.judge else ""
    # A function's code is left out, like a grader's, since the values that it refers to may be paths.
    return found | {part.name: part.digest for part in system.test_parts(lambda function: None)}


def shipped_root(start: Path) -> Path:
    """The folder that is shipped for an eval file in `start`: this project, if the file lies in it."""
    root = project_root(Path.cwd())
    return root if start.is_relative_to(root) else project_root(start)


def ray_runner(
    eval: EvalToShip,
    address: str,
    variables: Sequence[str],
    *,
    concurrency: int,
    timeout: float,
    trials: int,
    eager: bool,
    gpus: float | None,
) -> RayRunner:
    """Checks the address and the project's size, and starts nothing."""
    check_address(address)
    root, suite, here = eval.root, eval.suite, Path.cwd().resolve()
    if not here.is_relative_to(root):
        here = eval.start

    def within(path: Path) -> str:
        return path.relative_to(root).as_posix()

    files = project_files(root, eval.files, eval.attachments)
    # An empty .git marks the project's root there too.
    folders = [path for path in (here, project_root(suite.folder) / ".git") if path.is_relative_to(root)]
    # The eval's own folders come first on a worker too, once it is loaded.
    paths = [path for path in _import_paths(eval.top_modules) if path.is_relative_to(root) and is_own(path)]
    setup = WorkerSetup(
        load=eval.load,
        working_directory=within(here),
        import_paths=list(map(within, paths)),
        environment=_environment(address, variables, eval.model),
        definition=_definition(eval.system, suite),
        learnt=suite.learnt(),
    )

    def start() -> Cluster:
        bundle = pack(root, files, folders)
        most = min(concurrency, trials)
        return Cluster(connect(address), address, bundle, setup, timeout=timeout, most=most, gpus=gpus)

    return RayRunner(start, root=root, concurrency=concurrency, timeout=timeout, eager=eager, has_state=eval.has_state)


def _import_paths(top_modules: list[Path]) -> list[Path]:
    """Where modules were found, which covers PYTHONPATH and a project that is installed as editable."""
    homes = [file.parent.parent if file.name == "__init__.py" else file.parent for file in top_modules]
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

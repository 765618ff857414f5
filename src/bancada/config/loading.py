"""Finding eval files, and the evals in them."""

from __future__ import annotations

import dataclasses
import importlib.util
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from types import ModuleType

from bancada.config.imports import Imports, import_system
from bancada.config.spec import EvalSpec, Flags, Origin
from bancada.errors import BancadaError, InputError
from bancada.files import display_path, walk_project
from bancada.privacy.secrets import redact
from bancada.user_code import describe

ENDINGS = ("_eval.py", "_eval.yaml", "_eval.yml")


def is_eval_file(name: str) -> bool:
    # test_eval.py is pytest's.
    return name.endswith(ENDINGS) and not name.startswith(".") and name != "test_eval.py"


def eval_files(paths: Sequence[str | Path], baselines: set[Path] | None = None) -> dict[Path, bool]:
    """The eval files at or under these paths (default: here), each with whether it was named itself.

    The baseline files that lie in those folders are added to `baselines`.
    """
    found: dict[Path, bool] = {}
    for given in map(Path, paths or ["."]):
        if given.is_file():
            if given.suffix not in (".py", ".yaml", ".yml"):
                raise InputError(
                    f"{given} is not an eval file. For a case file: --cases {given} --system MODULE:FUNCTION"
                )
            found[given.resolve()] = True
            continue
        if not given.is_dir():
            raise InputError(f"{given}: no such file or folder.")
        inside = list(_walk(given.resolve(), set() if baselines is None else baselines))
        if not inside:
            raise InputError(
                f"No eval file (*_eval.py or *_eval.yaml) in {given if paths else 'this folder'}. "
                "Write one with bancada init, or use --cases FILE --system MODULE:FUNCTION."
            )
        found |= {file: found.get(file, False) for file in inside}
    return found


def _walk(top: Path, baselines: set[Path]) -> Iterator[Path]:
    for file in walk_project(top):
        if file.name.endswith(".baseline.jsonl"):
            baselines.add(file)
        elif is_eval_file(file.name):
            yield file


def find_evals(
    paths: Sequence[str | Path],
    *,
    benchmarks: bool = False,
    note: Callable[[str], None] = lambda _: None,
    unclaimed: set[Path] | None = None,
) -> list[EvalSpec]:
    """Each call imports the project's code afresh. A benchmark is left out unless its own file is named.

    The baseline files in those folders that belong to no eval there are added to `unclaimed`.
    """
    imports: dict[Path, Imports] = {}
    found: dict[tuple[Path, str], EvalSpec] = {}
    for file, named in eval_files(paths, unclaimed).items():
        evals = load_file(file, imports.setdefault(file.parent, Imports(file.parent)))
        if not evals:
            problem = f'{display_path(file)} has no Eval at its top level, such as: support = Eval("support", ...)'
            if named:
                raise InputError(problem)
            note(problem)
        for each in evals:
            if unclaimed:
                unclaimed.discard(Path(os.path.normpath(each.baseline_path)))
            if each.benchmark and not (named or benchmarks):
                note(f"{each.name} is a benchmark, and is left out. Name its file to run it.")
            elif found.setdefault((each.origin.folder, each.name.casefold()), each) is not each:
                raise InputError(f'{display_path(file)}: two evals in this folder are named "{each.name}". Rename one.')
    if not found:
        raise InputError("There is no eval to run.")
    return list(found.values())


def load_file(file: Path, imports: Imports) -> list[EvalSpec]:
    with imports.active():
        if file.suffix == ".py":
            values = list(vars(_import(file)).values())
            nested = [item for value in values if type(value) in (list, tuple) for item in value[:1000]]
            evals = list(dict.fromkeys(value for value in (*values, *nested) if isinstance(value, EvalSpec)))
        else:
            from bancada.config.yaml_file import read_evals

            evals = read_evals(file)
    for each in evals:
        if each.origin.imports is None:
            each.origin = dataclasses.replace(each.origin, loaded_from=file, imports=imports)
    return evals


def _import(file: Path) -> ModuleType:
    loaded = sys.modules.get(file.stem)
    if loaded is not None and Path(getattr(loaded, "__file__", None) or "").resolve() == file:
        return loaded
    name = file.stem if loaded is None else f"{file.stem}_eval"
    spec = importlib.util.spec_from_file_location(name, file)
    assert spec is not None
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    try:
        exec(compile(file.read_bytes(), file, "exec", dont_inherit=True), vars(module))
    except KeyboardInterrupt:
        raise
    except BaseException as error:
        del sys.modules[name]
        problem = describe(error)
        if isinstance(error, BancadaError):
            raise InputError(f"{display_path(file)}: {problem.partition(': ')[2]}") from None
        raise InputError(f"{display_path(file)} failed to import: {redact(problem)}") from None
    return module


def eval_from_flags(flags: Flags) -> EvalSpec:
    """The eval for `--cases F --system MODULE:FUNCTION`, named after its case file."""
    from bancada.cases.source import CaseFile
    from bancada.graders.spec import from_spec
    from bancada.systems.recorded import Recorded

    imports = Imports(Path.cwd().resolve())
    with imports.active():
        built = EvalSpec(
            Path(flags.cases).stem,
            cases=CaseFile(flags.cases, sheet=flags.sheet),
            system=Recorded() if flags.system.lower() == "recorded" else import_system(flags.system),
            graders=[from_spec(grader) for grader in flags.graders] or None,
        )
    built.origin = Origin(imports.folder, loaded_from=flags, imports=imports)
    return built

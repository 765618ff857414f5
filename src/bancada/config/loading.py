"""Finding eval files, and the evals in them."""

from __future__ import annotations

import contextlib
import dataclasses
import importlib.util
import re
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from types import ModuleType

from bancada.config.eval_source import names_built_on_import
from bancada.config.imports import Imports, import_system
from bancada.config.spec import EvalSpec, Flags, Origin
from bancada.errors import BancadaError, InputError
from bancada.files import command_line, display_path, walk_project
from bancada.messages import say, tell
from bancada.privacy.secrets import redact
from bancada.user_code import describe

ENDINGS = ("_eval.py", "_eval.yaml", "_eval.yml")


def is_eval_file(name: str) -> bool:
    # test_eval.py is pytest's.
    return name.endswith(ENDINGS) and not name.startswith(".") and name != "test_eval.py"


def eval_files(paths: Sequence[str | Path]) -> dict[Path, bool]:
    """The eval files at or under these paths (default: here), each with whether it was named itself."""
    found: dict[Path, bool] = {}
    for given in map(Path, paths or ["."]):
        if given.is_file():
            _refuse_promptfoo_config(given)
            if given.suffix not in (".py", ".yaml", ".yml"):
                raise InputError(
                    f"{given} is not an eval file. For a case file: --cases {given} --system MODULE:FUNCTION"
                )
            found[given.resolve()] = True
            continue
        if not given.is_dir():
            raise InputError(f"{given}: no such file or folder.")
        inside = [file for file in walk_project(given.resolve()) if is_eval_file(file.name)]
        if not inside:
            for config in sorted(given.glob("promptfooconfig*")):
                _refuse_promptfoo_config(config)
            raise InputError(
                f"No eval file (*_eval.py or *_eval.yaml) in {given if paths else 'this folder'}. "
                "Write one with bancada init, or use --cases FILE --system MODULE:FUNCTION."
            )
        found |= {file: found.get(file, False) for file in inside}
    return found


def _refuse_promptfoo_config(file: Path) -> None:
    """It goes by promptfoo's own name for the file, or by a key that no eval has."""
    if file.suffix == ".py" or is_eval_file(file.name):
        return
    is_config = file.name.startswith("promptfooconfig")
    if not is_config and file.suffix in (".yaml", ".yml"):
        with contextlib.suppress(OSError):
            is_config = re.search(rb"^(?:providers|targets):", file.read_bytes(), re.M) is not None
    if is_config:
        command = command_line("bancada", "init", "--from", str(file))
        raise InputError(say("promptfoo.is_a_config", file=str(file), command=command))


def load_evals(paths: Sequence[str | Path], note: Callable[[str], None]) -> dict[EvalSpec, bool]:
    """Every eval there, with whether its own file was named. Each call imports the project's code afresh."""
    imports: dict[Path, Imports] = {}
    by_name: dict[tuple[Path, str], EvalSpec] = {}
    found: dict[EvalSpec, bool] = {}
    for file, named in eval_files(paths).items():
        evals = load_file(file, imports.setdefault(file.parent, Imports(file.parent)))
        if not evals:
            problem = f'{display_path(file)} has no Eval at its top level, such as: support = Eval("support", ...)'
            if named:
                raise InputError(problem)
            note(problem)
        for each in evals:
            if by_name.setdefault((each.origin.folder, each.name.casefold()), each) is not each:
                raise InputError(f'{display_path(file)}: two evals in this folder are named "{each.name}". Rename one.')
            found[each] = named or found.get(each, False)
    return found


def find_evals(
    paths: Sequence[str | Path], *, benchmarks: bool = False, note: Callable[[str], None] = lambda _: None
) -> list[EvalSpec]:
    """For a command that gives no verdict. A benchmark is left out unless its own file is named."""
    found = []
    for each, named in load_evals(paths, note).items():
        if each.benchmark and not (named or benchmarks):
            note(tell("baseline.benchmark_left_out", eval=each.name))
        else:
            found.append(each)
    if not found:
        raise InputError("There is no eval to run.")
    return found


def load_file(file: Path, imports: Imports) -> list[EvalSpec]:
    with imports.active():
        if file.suffix == ".py":
            values = list(vars(_import(file)).values())
            nested = [item for value in values if type(value) in (list, tuple) for item in value[:1000]]
            evals = list(dict.fromkeys(value for value in (*values, *nested) if isinstance(value, EvalSpec)))
        else:
            from bancada.config.yaml_file import read_evals

            evals = read_evals(file)
    if file.suffix == ".py":
        _refuse_lost_evals(file, evals)
    for each in evals:
        if each.origin.imports is None:
            each.origin = dataclasses.replace(each.origin, loaded_from=file, imports=imports)
    return evals


def _refuse_lost_evals(file: Path, evals: Sequence[EvalSpec]) -> None:
    names = {each.name for each in evals}
    for name in names_built_on_import(file, under_main=not evals):
        if name not in names:
            raise InputError(
                f'{display_path(file)} builds the eval "{name}", but importing the file does not give it, so it would '
                "never run. Give it a variable of its own at the top level, outside any `if __name__` block."
            )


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

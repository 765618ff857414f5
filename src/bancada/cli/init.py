"""`bancada init`."""

from __future__ import annotations

import json
import os
import sys
from pathlib import Path

import click

from bancada.cli.output import print_lines
from bancada.errors import InputError
from bancada.files import command_line, display_path, repository_of
from bancada.messages import language, tell
from bancada.reports.text import escape_control

_STARTER = Path(__file__).with_name("starter")


@click.command("init")
@click.argument("folder", default=".", type=click.Path(file_okay=False, path_type=Path))
def command(folder: Path) -> None:
    """Write a working eval, its cases and a CI workflow. No file is ever overwritten.

    The eval goes in FOLDER (default: here), and the workflow at the top of the repository.
    """
    from bancada.cli.origin import requirement

    here, folder = Path.cwd().resolve(), folder.resolve()
    # A folder elsewhere is a project of its own; one below is where this project keeps its evals.
    project = here if folder.is_relative_to(here) and not (folder / ".git").exists() else folder
    top = repository_of(project) or project
    source = requirement()
    workflow = top / ".github" / "workflows" / "bancada.yml"
    files = {
        folder / "example_eval.py": _starter(f"{language()}/example_eval.py.txt"),
        folder / "example_cases.csv": _starter(f"{language()}/example_cases.csv"),
        workflow: _workflow(project.relative_to(top).as_posix(), source),
    }
    written = []
    for path, text in files.items():
        if _create(path, text):
            written.append(path)
        print_lines([escape_control(tell("init.wrote" if path in written else "init.kept", file=display_path(path)))])
    where = [] if folder == here else [display_path(folder)]
    steps = [
        "",
        tell("init.try_it", command=command_line("bancada", "run", *where)),
        tell("init.your_own"),
        tell("init.approve", command=command_line("bancada", "approve", *where)),
    ]
    if workflow in written and source is None:
        steps.append(tell("init.no_source"))
    print_lines(map(escape_control, steps))


def _starter(name: str) -> str:
    return (_STARTER / name).read_text(encoding="utf-8")


def _workflow(folder: str, source: str | None) -> str:
    if "${{" in folder:
        raise InputError(f'A workflow would take the "${{{{" in {folder} for an expression. Rename that folder.')
    values = {"__PYTHON__": "{}.{}".format(*sys.version_info), "__REQUIREMENT__": source or "", "__FOLDER__": folder}
    values["__LANGUAGE__"] = language()
    text = _starter("workflow.yml")
    for name, value in values.items():
        text = text.replace(name, json.dumps(value, ensure_ascii=False))
    return text


def _create(path: Path, text: str) -> bool:
    """False if something is already there."""
    if os.path.lexists(path):
        return False
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("xb", buffering=0) as stream:
            try:
                stream.write(text.encode(errors="replace"))
            except OSError:
                # Half a file would be kept by the next `init`, as if it were the user's.
                path.unlink()
                raise
    except OSError as error:
        raise InputError(f"{display_path(path)}: cannot write it ({error.strerror}).") from None
    return True

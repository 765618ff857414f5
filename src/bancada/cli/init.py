"""`bancada init`."""

from __future__ import annotations

import json
import os
import sys
from pathlib import Path

import click

from bancada.cli.output import print_lines
from bancada.errors import InputError
from bancada.files import command_line, display_path, repository_of, walk_project
from bancada.messages import language, render, say, tell
from bancada.reports.text import escape_control

_STARTER = Path(__file__).with_name("starter")


@click.command("init")
@click.argument("folder", required=False, type=click.Path(file_okay=False, path_type=Path))
@click.option(
    "--from",
    "config",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Convert this promptfoo config: an eval for each prompt and provider, and a case file.",
)
@click.option("--skip-unsupported", is_flag=True, help="With --from, go on without what cannot be carried over.")
def command(folder: Path | None, config: Path | None, skip_unsupported: bool) -> None:
    """Write a working eval, its cases and a CI workflow. No file is ever overwritten.

    The eval goes in FOLDER (default: here), and the workflow at the top of the repository. A folder that has evals gets
    only the workflow. With --from, the converted evals go in FOLDER (default: the config's).
    """
    if config is not None:
        _convert(config, folder, skip_unsupported)
    elif skip_unsupported:
        raise InputError(say("init.needs_from"))
    else:
        _start(folder or Path())


def _convert(config: Path, folder: Path | None, skip_unsupported: bool) -> None:
    from bancada.config.promptfoo.convert import convert

    conversion = convert(config.resolve(), (folder or config.parent).resolve())
    findings = conversion.findings
    lines = []
    for heading, listing in ((tell("init.losses"), findings.losses), (tell("init.notes"), findings.notes)):
        if listing:
            lines += [heading, *(f"  {render(line, language())}" for line in listing.lines()), ""]
    print_lines(escape_control(conversion.keys.hidden(line).replace("\n", " ")) for line in lines)
    if not conversion.files:
        raise InputError(say("init.nothing_left"))
    if findings.losses and not skip_unsupported:
        words = [str(folder)] if folder else []
        again = command_line("bancada", "init", *words, "--from", str(config), "--skip-unsupported")
        raise InputError(say("init.unsupported", command=again))
    _create_all(conversion.files)
    eval_file = display_path(next(iter(conversion.files)))
    steps = [
        *(tell("init.wrote", file=display_path(path)) for path in conversion.files),
        tell("init.converted", evals=len(conversion.evals), cases=conversion.cases, names=list(conversion.evals)),
        "",
        tell("init.try_it", command=command_line("bancada", "run", eval_file)),
        tell("init.approve", command=command_line("bancada", "approve", eval_file)),
    ]
    print_lines(map(escape_control, steps))


def _create_all(files: dict[Path, str]) -> None:
    """All of them or none, since an eval beside someone else's case file would run those cases."""
    written: list[Path] = []
    try:
        for path, text in files.items():
            if not _create(path, text):
                raise InputError(say("init.in_the_way", file=display_path(path)))
            written.append(path)
    except BaseException:
        for path in written:
            path.unlink()
        raise


def _start(folder: Path) -> None:
    from bancada.cli.origin import requirement
    from bancada.config.loading import is_eval_file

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
    has_evals = any(is_eval_file(file.name) and file.name != "example_eval.py" for file in walk_project(folder))
    if has_evals:
        files = {workflow: files[workflow]}
        print_lines([tell("init.has_evals")])
    written = []
    for path, text in files.items():
        if _create(path, text):
            written.append(path)
        print_lines([escape_control(tell("init.wrote" if path in written else "init.kept", file=display_path(path)))])
    where = [] if folder == here else [display_path(folder)]
    steps = [
        "",
        tell("init.try_it", command=command_line("bancada", "run", *where)),
        *([] if has_evals else [tell("init.your_own")]),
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

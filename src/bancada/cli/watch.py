"""`bancada run --watch`. Each run is a process of its own, so no module, client or hung call outlives it."""

from __future__ import annotations

import contextlib
import pickle
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NoReturn

import click

from bancada.cli.output import note
from bancada.config.loading import eval_files
from bancada.config.plan import Plan
from bancada.files import display_path
from bancada.reports.text import count
from bancada.workflows.watch import Watcher, sources_of

# Ctrl-C at a terminal reaches the run too. A signal sent to this process alone is passed on after this long.
PASS_ON_SECONDS = 1.0


def watch(command: click.Command, given: dict[str, Any]) -> NoReturn:
    by_flags = given["cases"] or given["system"]
    if not by_flags:
        eval_files(given["paths"])
    watcher = Watcher(None if by_flags else given["paths"], map(Path, given["reports"]))
    if given["cases"]:
        watcher.sources.authored.append(Path(given["cases"]).resolve())
    with tempfile.TemporaryDirectory(prefix="bancada-") as scratch:
        told = Path(scratch, "sources")
        given = given | {"watch": False, "sources_to": told}
        while True:
            watcher.starting()
            _run(list(_arguments(command, given)))
            for path in watcher.ran(pickle.loads(told.read_bytes()) if told.exists() else None):
                note(f"{display_path(path)} changes during every run, so it is no longer watched.")
            told.unlink(missing_ok=True)
            given["resume"] = False
            note(f"\nWatching {count(len(watcher), 'file')}. Ctrl-C stops.")
            changed = watcher.wait()
            more = f" and {len(changed) - 3:,} more" if len(changed) > 3 else ""
            note(f"Changed: {', '.join(map(display_path, changed[:3]))}{more}\n")


def tell_sources(plans: Sequence[Plan], file: str) -> None:
    """Called in the run, for the process that watches."""
    Path(file).write_bytes(pickle.dumps(sources_of(plans)))


def _arguments(command: click.Command, given: dict[str, Any]) -> Iterator[str]:
    for option in (each for each in command.params if isinstance(each, click.Option)):
        value = given.get(option.name or "")
        if isinstance(value, dict):
            value = [f"{role}={name or ''}" for role, name in value.items()]
        elif option.name == "where":
            value = [f"{column}={cell}" for column, cell in value or ()]
        if option.is_flag:
            yield from option.opts[:1] if value else ()
        elif value is not None:
            yield from (f"{option.opts[0]}={each}" for each in (value if option.multiple else [value]))
    yield from ("--", *given["paths"])


def _run(arguments: list[str]) -> None:
    # -P: as under the `bancada` script, a module in the working directory cannot stand in for one of Python's.
    with subprocess.Popen([sys.executable, "-P", "-m", "bancada", "run", *arguments]) as run:
        try:
            run.wait()
        except KeyboardInterrupt:
            with contextlib.suppress(subprocess.TimeoutExpired):
                run.wait(PASS_ON_SECONDS)
            run.terminate()
            run.wait()
            raise

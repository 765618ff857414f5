"""The commands that messages tell the user to type, so that they work as they are printed."""

from __future__ import annotations

from pathlib import Path

from bancada.config.loading import is_eval_file
from bancada.config.plan import Plan
from bancada.config.spec import Flags
from bancada.files import command_line, display_path


def target_of(plan: Plan) -> str:
    """The words that name this eval alone. One that was built in a script has none."""
    source = plan.eval.origin.loaded_from
    named: list[str] = []
    if isinstance(source, Flags):
        named = ["--cases", source.cases, "--system", source.system]
        named += [word for grader in source.graders for word in ("--grader", grader)]
        named += ["--sheet", source.sheet] if source.sheet else []
    elif isinstance(source, Path):
        named = [display_path(source)]
    elif (file := plan.eval.origin.file) and is_eval_file(file.name):
        named = [display_path(file)]
    return command_line(*named)


def command_for(plan: Plan, command: str, *options: str) -> str:
    return " ".join(filter(None, [command_line("bancada", command), target_of(plan), command_line(*options)]))


def to_accept(plan: Plan, baseline: str | None = None) -> str:
    against = ["--baseline", baseline] if baseline else []
    return f'{command_for(plan, "approve", "--changed", *against)} --accept "REASON"'

"""Options that several commands share."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

import click

from bancada.cli.output import note
from bancada.cli.signals import take_signals
from bancada.errors import InputError

if TYPE_CHECKING:
    from bancada.config.plan import Plan

F = TypeVar("F", bound=Callable[..., Any])


class Positive(click.FloatRange):
    def __init__(self) -> None:
        super().__init__(min=0, min_open=True)

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        number = super().convert(value, param, ctx)
        if not math.isfinite(number):
            self.fail(f"{value} is not a number.", param, ctx)
        return number


def together(*decorators: Callable[[Any], Any]) -> Callable[[F], F]:
    def apply(function: F) -> F:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return apply


def _columns(ctx: click.Context, param: click.Parameter, pairs: Sequence[str]) -> dict[str, str | None]:
    for pair in pairs:
        if "=" not in pair:
            raise click.BadParameter(f'"{pair}" is not ROLE=NAME, such as input=pergunta.')
    return {role.strip(): name.strip() or None for role, _, name in (pair.partition("=") for pair in pairs)}


column_option = click.option(
    "--column",
    "columns",
    multiple=True,
    metavar="ROLE=NAME",
    callback=_columns,
    help="Give a column a role: input, expected, category, id, critical, file or graders. ROLE= frees the role.",
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object per eval, and nothing else.")
which_evals = together(
    click.argument("paths", nargs=-1, metavar="[PATH]..."),
    click.option("--cases", metavar="FILE", help="A case file, to run with --system and no eval file."),
    click.option("--system", metavar="MODULE:FUNCTION", help='The function to run --cases on, or "recorded".'),
    click.option("--grader", "graders", multiple=True, metavar="NAME", help="A grader for --cases. Default: exact."),
    click.option("--sheet", metavar="NAME", help="The sheet of a workbook that --cases names."),
    column_option,
)
report_options = together(
    click.option(
        "--report", "reports", multiple=True, metavar="FILE", help="Write a .html, .md, .xml, .csv or .json report."
    ),
    click.option(
        "--unmasked", is_flag=True, help="Leave personal data in report files, the step summary and a CI log."
    ),
)
pace_options = together(
    click.option("--concurrency", type=click.IntRange(1, 1024), metavar="N", help="Trials under way at once."),
    click.option("--timeout", type=Positive(), metavar="SECONDS", help="Give up on a trial after this long."),
    click.option("--max-cost", type=Positive(), metavar="DOLLARS", help="Start no more trials once this is spent."),
)
calling_options = together(
    click.option("--repeats", type=click.IntRange(1, 1000), metavar="N", help="Trials of each case."),
    click.option(
        "--no-confirm", is_flag=True, help="Make no re-runs, of flipped cases or for a narrowly missed floor."
    ),
    click.option("--resume", is_flag=True, help="Finish the last such run, and retry its unscored trials."),
    click.option("--ray", metavar="ADDRESS|local", help="Make the trials on a Ray cluster."),
    click.option("--ray-env", multiple=True, metavar="NAME", help="Send this environment variable to Ray's workers."),
    click.option(
        "--ray-gpus",
        type=click.FloatRange(min=0),
        metavar="N",
        help="GPUs for each Ray worker. Default: 1 for a local/ model where there are any, else 0.",
    ),
    click.option("--dry-run", is_flag=True, help="Check everything and count the calls, but make none."),
)
baseline_option = click.option(
    "--baseline",
    metavar="RUN|FILE|git:REF",
    help="Compare with this run, JSON report or baseline, not the approved one.",
)


def plans_for(given: dict[str, Any], *, model: str | None = None, calls: bool = True) -> list[Plan]:
    """The evals that the `which_evals` options name, all checked before any is run."""
    from bancada.config.binding import chosen_model
    from bancada.config.loading import eval_from_flags
    from bancada.config.plan import prepare
    from bancada.config.spec import Flags
    from bancada.workflows.finding import find_plans

    # As from `--model "$MODEL"` with the variable unset, which would quietly run the usual model.
    if model is not None and not model.strip():
        raise InputError("--model is empty. Name a model, such as anthropic/claude-haiku-4-5.")
    columns = given["columns"]
    if not any(given[name] for name in ("cases", "system", "graders", "sheet")):
        plans = find_plans(
            given["paths"], note=note, model=model, columns=columns, baseline=given.get("baseline"), calls=calls
        )
    elif given["paths"] or not (given["cases"] and given["system"]):
        raise InputError("Without an eval file, give both --cases FILE and --system MODULE:FUNCTION, and no PATH.")
    else:
        with chosen_model(model):
            spec = eval_from_flags(Flags(given["cases"], given["system"], given["graders"], given["sheet"]))
        plans = [prepare(spec, model=model, columns=columns, calls=calls)]
    take_signals()
    return plans

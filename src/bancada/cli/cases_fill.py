"""`bancada cases fill`."""

from __future__ import annotations

from pathlib import Path

import click

from bancada.cases.rows import is_waiting
from bancada.cli.cases_options import (
    PATH,
    Masking,
    Reading,
    Target,
    choose_eval,
    context_of,
    drop_option,
    eval_option,
    file_of,
    floor_option,
    is_eval,
    keep_option,
    masking_options,
    pairs,
    reading_options,
    say,
)
from bancada.cli.cases_sources import open_source, say_taken, seed_option, truth_options
from bancada.curation.editing import editing
from bancada.curation.filling import Filled, fill
from bancada.curation.folders import Truth
from bancada.curation.needs import Context, Size
from bancada.files import display_path
from bancada.privacy.masking import Masker
from bancada.records.cases import Case
from bancada.reports.text import count, one_line

_MISSING_SHOWN = 10


@click.command("fill")
@click.argument("path", metavar="EVAL", type=PATH)
@click.option("--from", "origin", required=True, type=PATH, metavar="SOURCE", help="A log, or a folder of documents.")
@click.option("--category", multiple=True, metavar="NAME", help="Fill only this one, even if it has no case yet.")
@click.option("--by", metavar="COLUMN", help="The log's column of categories. [default: the category]")
@click.option("--size", type=click.IntRange(1), metavar="N", help="Fill up to N cases. [default: what the floor needs]")
@floor_option
@seed_option
@click.option("--file-column", multiple=True, metavar="ROLE=NAME", help="Like --column, for the case file.")
@eval_option
@truth_options
@reading_options
@keep_option
@drop_option
@masking_options
def command(
    path: Path,
    origin: Path,
    category: tuple[str, ...],
    by: str | None,
    size: int | None,
    floor: float | None,
    seed: str,
    file_column: tuple[str, ...],
    eval_name: str | None,
    truth: Truth,
    reading: Reading,
    masking: Masking,
) -> None:
    """Add the cases that the thin categories of EVAL lack, masked. EVAL may be a case file.

    Where SOURCE has categories, they are drawn from those. Where it has none, the rows most like a category's cases
    are taken, and wait for a person to confirm their category and label.
    """
    columns = {role: name or None for role, name in pairs(file_column, "--file-column").items()}
    target, context = _target(path, eval_name, Reading(columns, None, None), floor)
    like = {role: name for role, name in (target.file.columns or {}).items() if role not in ("expected", "id")}
    source = open_source(origin, reading, truth, masking, out=target.path, by=by, like=like, variables=target.variables)
    masker = masking.masker(target.path.parent)
    with editing(target.file, target.folder, reserved=target.reserved, variables=target.variables) as edit:
        filled = fill(source, edit, masker, masking.flags, context, only=category, size=size, seed=seed)
    cases = [case for added in filled.added.values() for case in added]
    say(f"Added {count(len(cases), 'case')} to {display_path(target.path)}.")
    _say_categories(filled, source.name, Masker(masker.rules))
    if filled.by_likeness and cases:
        say(
            f"{source.name} has no categories, so these are the rows whose words are most like each category's cases. "
            "Some belong elsewhere: confirm or correct each one's category."
        )
    say_taken(source, edit, cases, masker)


def _target(path: Path, eval_name: str | None, reading: Reading, floor: float | None) -> tuple[Target, Context]:
    if not is_eval(path):
        return Target(reading.file(path), Path.cwd()), Context(floor=lambda _: floor)
    from bancada.config.plan import prepare

    eval = choose_eval(path, eval_name)
    file = reading.over(file_of(eval))
    plan = prepare(eval, columns=reading.columns, calls=False)
    variables = plan.system.variables | plan.suite.columns
    return Target(file, plan.folder, plan.system.reserved, variables, plan.suite), context_of(plan, floor)


def _say_categories(filled: Filled, source: str, masker: Masker) -> None:
    if not filled.thin:
        say("No category is thin.")
    for size in filled.thin:
        name = one_line(masker.text(size.category), 40)
        say(f"  {name}: {_state(size, filled.added.get(size.category, []), source, filled.by_likeness)}")
    if filled.missing:
        names = ", ".join(one_line(masker.text(name), 40) for name in filled.missing[:_MISSING_SHOWN])
        more = ", ..." if len(filled.missing) > _MISSING_SHOWN else ""
        say(f"In {source} and not in the cases: {names}{more}. To add one: --category NAME")


def _state(size: Size, added: list[Case], source: str, by_likeness: bool) -> str:
    waiting = sum(map(is_waiting, added))
    state = f"added {len(added):,}; has {size.cases + len(added) - waiting:,} of the {size.needs:,} that it needs"
    if waiting + size.waiting:
        state += f", and {waiting + size.waiting:,} waiting for a label"
    if len(added) >= size.lacks:
        return state
    if not by_likeness:
        return f"{state}. {source} has no more of it."
    if not size.cases:
        return f"{state}. It has no case to compare rows with: add one with `bancada cases add`."
    return f"{state}. No other row is like its cases."

"""`bancada cases sample`."""

from __future__ import annotations

from pathlib import Path

import click

from bancada.cases.formats import format_of
from bancada.cases.source import CaseFile
from bancada.cli.cases_options import (
    PATH,
    Masking,
    Reading,
    drop_option,
    keep_option,
    masking_options,
    reading_options,
    say,
    warn,
)
from bancada.cli.cases_sources import open_source, say_taken, seed_option, truth_options
from bancada.curation.editing import creating
from bancada.curation.folders import Truth
from bancada.curation.new_cases import NewCases
from bancada.curation.sampling import DEFAULT_MINIMUM, Drawn, draw
from bancada.curation.sources import NO_CATEGORY
from bancada.privacy.masking import Masker
from bancada.reports.text import count, one_line

_ROWS_SHOWN = 20


@click.command("sample")
@click.argument("path", metavar="SOURCE", type=PATH)
@click.option("--size", required=True, type=click.IntRange(1), metavar="N", help="How many cases to draw.")
@click.option("--out", required=True, type=PATH, help="The new case file, in any format.")
@click.option("--by", metavar="COLUMN", help="The column to sample by. [default: the category]")
@click.option(
    "--min-each",
    type=click.IntRange(0),
    metavar="M",
    help=f"Cases that each category gets first. [default: {DEFAULT_MINIMUM}, or 1 if the size is too small]",
)
@seed_option
@click.option("--force", is_flag=True, help="Replace --out if it exists.")
@truth_options
@reading_options
@keep_option
@drop_option
@masking_options
def command(
    path: Path,
    size: int,
    out: Path,
    by: str | None,
    min_each: int | None,
    seed: str,
    force: bool,
    truth: Truth,
    reading: Reading,
    masking: Masking,
) -> None:
    """Draw a masked sample of a log or a folder: each category's minimum first, and the rest in proportion."""
    format_of(out)
    source = open_source(path, reading, truth, masking, by=by, out=out)
    source.refuse_as_target(out)
    masker = masking.masker(out.parent)
    drawn = draw(source, size, minimum=min_each, seed=seed)
    with creating(CaseFile(out), Path.cwd(), replace_existing=force) as edit:
        new = NewCases(edit, source, masker, masking.flags)
        cases = new.append(new.masked(drawn.cases))
    total = sum(stratum.rows for stratum in drawn.strata)
    say(f"Drew {count(len(cases), 'case')} from {count(total, 'row')} into {out} (seed {seed}).")
    if [stratum.name for stratum in drawn.strata] == [NO_CATEGORY]:
        warn(f"This is a plain draw, and may miss the rare categories. {source.no_categories()}")
    else:
        _say_strata(drawn, total, Masker(masker.rules))
    if len(cases) < size:
        warn(f"{source.name} has only {count(len(cases), 'different input')}, not {size:,}.")
    say_taken(source, edit, cases, masker)


def _say_strata(drawn: Drawn, total: int, masker: Masker) -> None:
    shown = drawn.strata[:_ROWS_SHOWN]
    names = [one_line(masker.text(stratum.name), 40) for stratum in shown]
    width = max(len("category"), *map(len, names))
    say(f"\n{'category':<{width}}  {'rows':>9}  {'share':>6}  {'drawn':>5}  a plain draw misses it")
    for name, stratum in zip(names, shown, strict=True):
        short = "   all that it has" if stratum.drawn < drawn.minimum else ""
        share, chance = stratum.rows / total, _chance(stratum.miss_chance)
        say(f"{name:<{width}}  {stratum.rows:>9,}  {share:>6.1%}  {stratum.drawn:>5,}  {chance:>4}{short}")
    if len(drawn.strata) > len(shown):
        say(f"... and {count(len(drawn.strata) - len(shown), 'larger category', 'larger categories')}")
    chance = _chance(shown[0].miss_chance)
    say(f'\nA plain draw of {len(drawn.cases):,} would miss "{names[0]}" {chance} of the time.')


def _chance(chance: float) -> str:
    if 0 < chance < 0.005:
        return "<1%"
    return ">99%" if 0.995 <= chance < 1 else f"{chance:.0%}"

"""`bancada cases sample`."""

from __future__ import annotations

from pathlib import Path

import click

from bancada.cases.formats import format_of
from bancada.cases.source import CaseFile
from bancada.cli.cases_import import say_taken
from bancada.cli.cases_options import PATH, Masking, Reading, masking_options, reading_options, say, warn
from bancada.curation.editing import write_new, written
from bancada.curation.importing import refuse_same_file
from bancada.curation.logs import Log, masked_cases
from bancada.curation.sampling import DEFAULT_MINIMUM, NO_CATEGORY, Drawn, draw
from bancada.privacy.masking import Masker
from bancada.reports.text import count, one_line

_ROWS_SHOWN = 20


@click.command("sample")
@click.argument("source", type=PATH)
@click.option("--size", required=True, type=click.IntRange(1), metavar="N", help="How many cases to draw.")
@click.option("--out", required=True, type=PATH, help="The new case file, in any format.")
@click.option("--by", metavar="COLUMN", help="The column to sample by. [default: the category]")
@click.option(
    "--min-each",
    type=click.IntRange(0),
    metavar="M",
    help=f"Cases that each category gets first. [default: {DEFAULT_MINIMUM}, or 1 if the size is too small]",
)
@click.option("--seed", default="0", show_default=True, metavar="S", help="The same seed draws the same sample.")
@click.option("--force", is_flag=True, help="Replace --out if it exists.")
@reading_options
@masking_options
def command(
    source: Path,
    size: int,
    out: Path,
    by: str | None,
    min_each: int | None,
    seed: str,
    force: bool,
    reading: Reading,
    masking: Masking,
) -> None:
    """Draw a masked sample of a log: each category's minimum first, and the rest in proportion."""
    here = Path.cwd()
    format_of(out)
    log = Log(reading.file(source), here, by=by, must_have=masking.columns)
    refuse_same_file(log, out)
    masker = masking.masker(out.parent)
    drawn = draw(log, size, minimum=min_each, seed=seed)
    masker.name_sources(log.sources())
    cases = masked_cases(drawn.cases, masker)
    write_new(written(CaseFile(out), here, cases).result(), replace_existing=force)
    total = sum(stratum.rows for stratum in drawn.strata)
    say(f"Drew {count(len(cases), 'case')} from {count(total, 'row')} into {out} (seed {seed}).")
    if [stratum.name for stratum in drawn.strata] == [NO_CATEGORY]:
        warn("The rows have no category, so this is a plain draw and may miss the rare ones. Use --by COLUMN.")
    else:
        _say_strata(drawn, total, Masker(masker.rules))
    if len(cases) < size:
        warn(f"{source} has only {count(len(cases), 'different input')}, not {size:,}.")
    say_taken(log, cases, masker)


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
    return "<1%" if 0 < chance < 0.005 else ">99%" if 0.995 <= chance < 1 else f"{chance:.0%}"

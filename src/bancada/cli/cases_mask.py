"""`bancada cases mask`."""

from __future__ import annotations

from pathlib import Path

import click

from bancada.cli.cases_options import (
    PATH,
    Masking,
    Reading,
    masking_options,
    reading_options,
    say,
    say_masked,
    warn,
    warn_of_copies,
)
from bancada.curation.file_masking import mask_file
from bancada.reports.text import count


@click.command("mask")
@click.argument("path", metavar="FILE", type=PATH)
@click.option("--out", type=PATH, help="Write a masked copy, in any format, and leave FILE as it is.")
@click.option("--keep", multiple=True, metavar="NAME", help="Leave this column or expected field unmasked.")
@click.option("--force", is_flag=True, help="Replace --out if it exists.")
@reading_options
@masking_options
def command(
    path: Path, out: Path | None, keep: tuple[str, ...], force: bool, reading: Reading, masking: Masking
) -> None:
    """Replace the personal data in FILE with placeholders such as [CPF_1]. This cannot be undone."""
    masker = masking.masker(path.parent)
    result = mask_file(
        reading.file(path), Path.cwd(), masker, out=out, keep=keep, required=masking.columns, replace_existing=force
    )
    say(f"{out or path}: {result.changed:,} of {count(result.rows, 'row')} changed.")
    say_masked(masker, result.attachments)
    warn_of_copies(result.hidden_copies)
    if result.unmatched:
        warn(
            f"In {count(result.unmatched, 'row')}, the expected value is now masked and the attached document is not, "
            "so the two cannot match. To leave such a field as it is, mask the original with --keep NAME."
        )

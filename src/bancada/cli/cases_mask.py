"""`bancada cases mask`."""

from __future__ import annotations

from pathlib import Path

import click

from bancada.cli.cases_options import (
    PATH,
    Masking,
    Reading,
    drop_option,
    keep_option,
    masking_options,
    reading_options,
    say,
    say_masked,
    warn_of_copies,
)
from bancada.curation.file_masking import mask_file
from bancada.files import display_path
from bancada.reports.text import count


@click.command("mask")
@click.argument("path", metavar="FILE", type=PATH)
@click.option("--out", type=PATH, help="Write a masked copy, in any format, and leave FILE as it is.")
@click.option("--force", is_flag=True, help="Replace --out if it exists.")
@reading_options
@keep_option
@drop_option
@masking_options
def command(path: Path, out: Path | None, force: bool, reading: Reading, masking: Masking) -> None:
    """Replace the personal data in FILE with placeholders such as [CPF_1]. The original is kept in the store."""
    masker = masking.masker(path.parent)
    result = mask_file(
        reading.file(path),
        Path.cwd(),
        masker,
        out=out,
        flags=masking.flags,
        required=masking.columns,
        replace_existing=force,
    )
    say(f"{out or path}: {result.changed:,} of {count(result.rows, 'row')} changed.")
    say_masked(masker, result.attachments)
    if result.original:
        say(f"The original is kept in {display_path(result.original)}, which git ignores. Delete it when you are done.")
    warn_of_copies(result.hidden_copies)

"""`bancada cases import`."""

from __future__ import annotations

from pathlib import Path

import click

from bancada.cli.cases_options import (
    PATH,
    Masking,
    Reading,
    Target,
    drop_option,
    eval_option,
    keep_option,
    masking_options,
    reading_options,
    say,
    warn,
)
from bancada.cli.cases_sources import open_source, say_taken, truth_options
from bancada.curation.folders import Truth
from bancada.curation.importing import Imported, import_cases
from bancada.files import command_line, display_path
from bancada.reports.text import count, one_line


@click.command("import")
@click.argument("path", metavar="SOURCE", type=PATH)
@click.option("--out", required=True, type=PATH, help="The case file to add to or create, or the eval that names it.")
@click.option(
    "--variable",
    multiple=True,
    metavar="NAME",
    help="A column that the system reads, so rows that differ in it are kept.",
)
@eval_option
@truth_options
@reading_options
@keep_option
@drop_option
@masking_options
def command(
    path: Path,
    out: Path,
    variable: tuple[str, ...],
    eval_name: str | None,
    truth: Truth,
    reading: Reading,
    masking: Masking,
) -> None:
    """Turn a production log or a folder of documents into cases: masked, and without duplicates.

    A log is any case format, logged requests with their replies, traces, or another tool's data set. Production's
    answer is kept as a suggestion, never as the label, and a case without a label waits outside the run.
    """
    target = Target.of(out, eval_name)
    target.variables = {*target.variables, *variable}
    source = open_source(path, reading, truth, masking, out=target.path, variables=target.variables)
    masker = masking.masker(target.path.parent)
    with target.editing() as edit:
        imported = import_cases(source, edit, masker, masking.flags, into_eval=target.suite is not None)
    new, duplicates = count(len(imported.cases), "case"), count(imported.duplicates, "duplicate")
    say(f"Imported {new} into {display_path(target.path)}; left out {duplicates}.")
    _say_duplicates(imported)
    say_taken(source, edit, imported.cases, masker)


def _say_duplicates(imported: Imported) -> None:
    if imported.labelled:
        say(f"Labelled {count(imported.labelled, 'case')} that had been waiting.")
    if imported.conflicts:
        warn(f"{count(imported.conflicts, 'duplicate')} had another label than the case that was kept.")
    if imported.kept_apart_by:
        warn(
            f"Rows with one input and different labels were all kept, since they differ in "
            f"{_listed(imported.kept_apart_by)}. If the system reads no such column, their labels conflict."
        )
    if imported.left_out_despite:
        flag = command_line("--variable", min(imported.left_out_despite))
        say(
            f"Some duplicates differ in {_listed(imported.left_out_despite)}. If the system reads such a column, keep "
            f"them with {flag}, or give the eval as --out."
        )


def _listed(columns: set[str]) -> str:
    return one_line(", ".join(sorted(columns)), 120)

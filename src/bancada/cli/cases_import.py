"""`bancada cases import`."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import click

from bancada.cases.columns import LOOSE, SUGGESTION, header_key
from bancada.cases.rows import is_waiting
from bancada.cases.source import CaseFile
from bancada.cli.cases_options import (
    PATH,
    Masking,
    Reading,
    choose_eval,
    eval_option,
    file_of,
    is_eval,
    masking_options,
    reading_options,
    say,
    say_masked,
    warn,
)
from bancada.curation.importing import import_cases
from bancada.curation.logs import Log
from bancada.files import display_path
from bancada.privacy.masking import Masker
from bancada.records.cases import Case
from bancada.reports.text import count


@click.command("import")
@click.argument("source", type=PATH)
@click.option("--out", required=True, type=PATH, help="The case file to add to or create, or the eval that names it.")
@eval_option
@reading_options
@masking_options
def command(source: Path, out: Path, eval_name: str | None, reading: Reading, masking: Masking) -> None:
    """Turn a production log into cases: masked, without duplicates, and waiting for their labels.

    SOURCE is any case format, logged Anthropic or OpenAI requests with their replies, or OpenTelemetry GenAI spans.
    Production's answer is kept as a suggestion, never as the label.
    """
    file = file_of(choose_eval(out, eval_name)) if is_eval(out) else CaseFile(out)
    log = Log(reading.file(source), Path.cwd(), must_have=masking.columns)
    masker = masking.masker(Path(file.path).parent)
    imported = import_cases(log, file, Path.cwd(), masker)
    new, duplicates = count(len(imported.cases), "case"), count(imported.duplicates, "duplicate")
    say(f"Imported {new} into {display_path(Path(file.path))}; left out {duplicates}.")
    if imported.conflicts:
        warn(f"{count(imported.conflicts, 'duplicate')} had another label than the case that was kept.")
    say_taken(log, imported.cases, masker)


def say_taken(log: Log, cases: Sequence[Case], masker: Masker) -> None:
    if log.skipped:
        warn(f"Skipped {count(log.skipped, 'row')} with no question in text.")
    if waiting := sum(map(is_waiting, cases)):
        say(
            f"{waiting:,} {'waits' if waiting == 1 else 'wait'} outside the run for a label: "
            "fill in the expected value, in the file or with `bancada view`."
        )
        answer = log.answer_column
        if answer is not None and header_key(answer) in LOOSE["expected"]:
            say(
                f'"{answer}" was taken for production\'s answer and kept as "{SUGGESTION}". '
                f"If people checked it, use it as the label with --column expected={answer}."
            )
        elif answer is not None:
            say(f'Production\'s answer is under "{SUGGESTION}".')
    if cases:
        say_masked(masker, attachments=sum(case.file is not None for case in cases))

"""What the commands that read a log or a folder share."""

from __future__ import annotations

import functools
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

import click

from bancada.cases.columns import LOOSE, SUGGESTION, Overrides, header_key
from bancada.cases.rows import is_waiting
from bancada.cli.cases_options import Command, Masking, Reading, pairs, say, say_ignored, say_masked, warn
from bancada.curation import attachments
from bancada.curation.editing import Edit
from bancada.curation.file_masking import check_named
from bancada.curation.folders import Folder, Truth
from bancada.curation.logs import Log
from bancada.curation.sources import Source
from bancada.errors import InputError
from bancada.files import command_line, display_path
from bancada.privacy.masking import Masker
from bancada.records.cases import Case
from bancada.reports.text import count, one_line

_FILES_NAMED = 5

seed_option = click.option("--seed", default="0", show_default=True, metavar="S", help="The same seed draws the same.")


def truth_options(command: Command) -> Command:
    """Gives the command a `truth`."""

    @click.option("--truth", metavar="PATTERN", help='For a folder: each document\'s JSON or XML, as in "{stem}.xml".')
    @click.option("--expected-field", multiple=True, metavar="NAME=PATH", help="Take a label's field from that file.")
    @click.option(
        "--category-if", multiple=True, metavar="NAME=PATH", help="The category where that value is not zero or empty."
    )
    @functools.wraps(command)
    def with_truth(truth: str | None, expected_field: Sequence[str], category_if: Sequence[str], **rest: Any) -> None:
        fields, categories = pairs(expected_field, "--expected-field"), pairs(category_if, "--category-if")
        command(truth=Truth(truth, fields, categories), **rest)

    return with_truth


def open_source(
    path: Path,
    reading: Reading,
    truth: Truth,
    masking: Masking | None = None,
    *,
    out: Path,
    by: str | None = None,
    like: Overrides | None = None,
    variables: Collection[str] = (),
) -> Source:
    """The log or the folder at `path`.

    Args:
        path: What the user named.
        reading: How to read a log.
        truth: Where a folder's labels come from.
        masking: Its flags must name columns that are there. Without it, no case will be taken.
        out: The case file.
        by: The log's column that rows count under.
        like: The case file's roles, which apply where the log has those columns.
        variables: The columns that the system and the graders read.
    """
    named = masking.named_columns() if masking else {}
    if path.is_dir():
        if by is not None or reading != Reading({}, None, None):
            raise InputError(
                f"{display_path(path)} is a folder, which has no columns or sheets. Its categories come from its "
                "subfolders and from --category-if."
            )
        left_out = [out]
        if path.resolve() != out.parent.resolve() / attachments.FOLDER:
            left_out.append(out.parent / attachments.FOLDER)
        folder = Folder(path, truth, left_out)
        for flag, names in named.items():
            check_named(names, [{"expected": entry.case.expected} for entry in folder.entries()], [*truth.fields], flag)
        return folder
    if truth != Truth():
        raise InputError(f"--truth is for a folder of documents, and {display_path(path)} is none. Use --column.")
    drop = masking.drop if masking else ()
    log = Log(
        reading.file(path), Path.cwd(), by=by, check_files=bool(masking), drop=drop, like=like, variables=variables
    )
    for flag, names in named.items():
        log.require_columns(names, flag)
    return log


def warn_of_source(source: Source, masker: Masker) -> None:
    """Name all that the source holds and that could not be used."""
    if isinstance(source, Log) and source.skipped:
        warn(f"Skipped {count(source.skipped, 'row')} with no question in text.")
    if not isinstance(source, Folder):
        return
    # A file's name may be personal, and the terminal may be a CI's log.
    masked = Masker(masker.rules).text
    for document, problem in source.problems.items():
        warn(masked(f"{display_path(document)} has no label: {problem}."))
    if pattern := source.likely_pattern():
        warn(f"Some documents have a JSON or XML file of their name. To use it: {command_line('--truth', pattern)}")
    for path in sorted(source.unseen_paths):
        warn(f"No companion has {path}, so --category-if put no document in that category.")
    if source.others:
        names = [masked(other.relative_to(source.path).as_posix()) for other in source.others[:_FILES_NAMED]]
        more = ", ..." if len(source.others) > _FILES_NAMED else ""
        warn(f"Left out {count(len(source.others), 'file')} as no document: {', '.join(names)}{more}")


def say_taken(source: Source, edit: Edit, cases: Sequence[Case], masker: Masker) -> None:
    """The closing words on the cases that came from a source."""
    warn_of_source(source, masker)
    if waiting := sum(map(is_waiting, cases)):
        say(
            f"{waiting:,} {'waits' if waiting == 1 else 'wait'} outside the run for a label: "
            "fill in the expected value, in the file or with `bancada view`."
        )
    if isinstance(source, Log) and cases:
        _say_columns(source, waiting)
    if edit.copies:
        copies = display_path(edit.loaded.document.path.parent / attachments.FOLDER)
        say(f"Copied {count(edit.copies, 'document')} to {copies}, from outside the project or with a personal name.")
    say_ignored(edit.ignored_copies)
    if cases:
        say_masked(masker, attachments=sum(case.file is not None for case in cases))


def _say_columns(log: Log, waiting: int) -> None:
    roles = log.roles
    for role, taken in (("input", "inputs"), ("expected", "labels")):
        if roles.names.get(role) in roles.later:
            say(f'The {taken} come from "{one_line(roles.names[role])}". To choose another: --column {role}=NAME')
    answer = log.answer_column
    if not waiting or answer is None:
        return
    if header_key(answer) in (*LOOSE["expected"], "outputs"):
        flag = command_line("--column", f"expected={answer}")
        say(
            f'"{answer}" was taken for production\'s answer and kept as "{SUGGESTION}". '
            f"If people checked it, use it as the label with {flag}."
        )
    else:
        say(f'Production\'s answer is under "{SUGGESTION}".')

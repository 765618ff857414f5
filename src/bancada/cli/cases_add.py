"""`bancada cases add`."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
import msgspec

from bancada.cases import limits
from bancada.cases.rows import nested
from bancada.cases.source import placed
from bancada.cli.cases_options import (
    PATH,
    Masking,
    Reading,
    Target,
    drop_option,
    eval_option,
    keep_option,
    masking_options,
    pairs,
    reading_options,
    say,
    say_ignored,
    say_masked,
    warn,
)
from bancada.curation.adding import Added, add_case
from bancada.curation.file_masking import check_named
from bancada.errors import InputError
from bancada.files import display_path
from bancada.privacy.masking import Masker
from bancada.records.cases import Case
from bancada.reports.text import one_line

if TYPE_CHECKING:
    from bancada.graders.suite import GraderSuite


@click.command("add")
@click.argument("path", metavar="FILE", type=PATH)
@click.option(
    "--input", "text", metavar="TEXT", help='The input. "-" reads it from stdin, out of the shell\'s history.'
)
@click.option("--input-field", multiple=True, metavar="NAME=VALUE", help="One field of an input that is a mapping.")
@click.option("--file", "document", type=PATH, help="Attach a document. Neither it nor the label is masked.")
@click.option("--expected", metavar="TEXT", help="The right answer.")
@click.option("--expected-field", multiple=True, metavar="NAME=VALUE", help="One field of the right answer.")
@click.option("--expected-json", metavar="JSON", help="The right answer, if it is a list, a number or nested.")
@click.option("--category", metavar="NAME")
@click.option("--incident", metavar="REF", help="Make it a critical case, with this reference and today's date.")
@click.option("--id", "case_id", default="", metavar="ID", help="Its id. [default: from the input]")
@click.option("--extra", multiple=True, metavar="NAME=VALUE", help="Another column, such as one that a template uses.")
@eval_option
@reading_options
@keep_option
@drop_option
@masking_options
def command(
    path: Path,
    text: str | None,
    input_field: tuple[str, ...],
    document: Path | None,
    expected: str | None,
    expected_field: tuple[str, ...],
    expected_json: str | None,
    category: str | None,
    incident: str | None,
    case_id: str,
    extra: tuple[str, ...],
    eval_name: str | None,
    reading: Reading,
    masking: Masking,
) -> None:
    """Mask one case and append it to FILE, in that file's format. FILE may be the eval that names it.

    A duplicate is not added again. The same input with another label exits 2.
    """
    if text == "-":
        text = _from_stdin()
    input = one_of("input", text, input_field)
    if input is None and document is None:
        raise InputError("Give the case an --input, a --file, or both.")
    if document is not None and not document.is_file():
        raise InputError(f"--file {document}: no such file.")
    answer = one_of("expected", expected, expected_field, expected_json)
    if incident is not None and not incident.strip():
        raise InputError("--incident is empty. Give the ticket's number or address.")
    case = Case(
        input,
        answer,
        id=case_id.strip(),
        category=(category or "").strip() or None,
        file=document and document.resolve(),
        extra=pairs(extra, "--extra"),
    )
    check_flags(case, masking)
    target = Target.of(path, eval_name, reading)
    if target.suite is not None and answer is not None:
        _check(case, target.suite)
    masker = masking.masker(target.path.parent)
    added = add_case(
        target.file,
        target.folder,
        case,
        masker,
        incident=incident,
        flags=masking.flags,
        reserved=target.reserved,
        variables=target.variables,
    )
    say_added(added, masker)
    say_ignored(added.ignored_copies)
    if masking.keep:
        say(f"Kept unmasked: {', '.join(masking.keep)}.")


def check_flags(case: Case, masking: Masking) -> None:
    """Raise `InputError` if --keep or --drop names what the case does not have."""
    row = {"input": case.input, "expected": case.expected, **case.extra}
    check_named(masking.keep, [row], list(row), "--keep")
    check_named(masking.drop, [row], list(row), "--drop")


def _from_stdin() -> str:
    try:
        return sys.stdin.buffer.read(4 * limits.CELL_CHARACTERS + 4).decode("utf-8-sig").rstrip("\r\n")
    except UnicodeDecodeError:
        raise InputError("--input -: stdin is not UTF-8 text. Convert it, or set the terminal to UTF-8.") from None


def _check(case: Case, suite: GraderSuite) -> None:
    """A label that the graders refuse would stop every run."""
    for grader in suite.graders_for(case).values():
        # The columns that a grader reads are often filled in afterwards, in the spreadsheet.
        if not grader.variables:
            with placed(f"{grader.name} cannot grade the new case"):
                grader.check(case)


def one_of(role: str, text: str | None, fields: tuple[str, ...], json: str | None = None) -> Any:
    """The value that one of a role's three flags gives, or None."""
    if (text is not None) + bool(fields) + (json is not None) > 1:
        raise InputError(f"Give the {role} in one way: --{role} or its -field or -json form, not several.")
    if text is not None and not text.strip():
        raise InputError(f"--{role} is empty.")
    try:
        value = msgspec.json.decode(json) if json is not None else text
        limits.check_value(value)
    except (msgspec.DecodeError, UnicodeError, RecursionError, InputError) as error:
        raise InputError(f"Cannot use the {role}: {str(error).rstrip('.')}.") from None
    flag = f"--{role}-field"
    return nested(pairs(fields, flag), flag) or value


def say_added(added: Added, masker: Masker) -> None:
    """What became of the case."""
    case = added.case
    if added.outcome == "duplicate":
        say(f"Not added: it is a duplicate of case {case.id} ({added.where}).")
        return
    if added.outcome == "updated":
        state = f"expects {one_line(masker.value(case.expected))}" + (" and is critical" if case.critical else "")
        say(f"Not added: it is a duplicate of case {case.id} ({added.where}), which now {state}.")
        return
    say(f"Added {'critical ' * case.critical}case {case.id} ({added.where}).")
    file = case.file and display_path(case.file)
    for name, value in (
        ("input", case.input),
        ("file", file),
        ("expected", case.expected),
        ("category", case.category),
    ):
        if value is not None:
            say(f"  {name:<9} {one_line(value, 200)}")
    if added.new_columns:
        say(f"New columns: {', '.join(added.new_columns)}.")
    say_masked(masker, attachments=case.file is not None)
    for warning in added.warnings:
        warn(warning)

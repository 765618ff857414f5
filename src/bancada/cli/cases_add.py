"""`bancada cases add`."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
import msgspec

from bancada.cases import limits
from bancada.cases.source import placed
from bancada.cli.cases_options import (
    PATH,
    Masking,
    Reading,
    choose_eval,
    eval_option,
    file_of,
    is_eval,
    masking_options,
    pairs,
    reading_options,
    reserved_by,
    say,
    say_masked,
    warn,
)
from bancada.curation.adding import Added, add_case
from bancada.errors import InputError
from bancada.files import display_path
from bancada.privacy.masking import Masker
from bancada.records.cases import Case
from bancada.reports.text import one_line

if TYPE_CHECKING:
    from bancada.config.spec import EvalSpec


@click.command("add")
@click.argument("path", metavar="FILE", type=PATH)
@click.option(
    "--input", "text", metavar="TEXT", help='The input. "-" reads it from stdin, out of the shell\'s history.'
)
@click.option("--input-field", multiple=True, metavar="NAME=VALUE", help="One field of an input that is a mapping.")
@click.option("--file", "document", type=PATH, help="Attach a document. It is not masked.")
@click.option("--expected", metavar="TEXT", help="The right answer.")
@click.option("--expected-field", multiple=True, metavar="NAME=VALUE", help="One field of the right answer.")
@click.option("--expected-json", metavar="JSON", help="The right answer, if it is a list, a number or nested.")
@click.option("--keep", multiple=True, metavar="NAME", help="With --file: leave this expected field unmasked.")
@click.option("--category", metavar="NAME")
@click.option("--incident", metavar="REF", help="Make it a critical case, with this reference and today's date.")
@click.option("--id", "case_id", default="", metavar="ID", help="Its id. [default: from the input]")
@click.option("--extra", multiple=True, metavar="NAME=VALUE", help="Another column, such as one that a template uses.")
@eval_option
@reading_options
@masking_options
def command(
    path: Path,
    text: str | None,
    input_field: tuple[str, ...],
    document: Path | None,
    expected: str | None,
    expected_field: tuple[str, ...],
    expected_json: str | None,
    keep: tuple[str, ...],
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
    file, folder, reserved = reading.file(path), Path.cwd(), []
    if is_eval(path):
        eval = choose_eval(path, eval_name)
        file, folder, reserved = reading.over(file_of(eval)), eval.origin.folder, reserved_by(eval)
        if answer is not None:
            _check(case, eval)
    masker = masking.masker((folder / file.path).parent)
    say_added(add_case(file, folder, case, masker, incident=incident, keep=keep, reserved=reserved), masker)
    if keep:
        say(f"Kept unmasked: {', '.join(keep)}.")


def _from_stdin() -> str:
    try:
        return sys.stdin.buffer.read(4 * limits.CELL_CHARACTERS + 4).decode("utf-8-sig").rstrip("\r\n")
    except UnicodeDecodeError:
        raise InputError("--input -: stdin is not UTF-8 text. Convert it, or set the terminal to UTF-8.") from None


def _check(case: Case, eval: EvalSpec) -> None:
    """A label that the graders refuse would stop every run."""
    from bancada.config.binding import bind

    for grader in bind(eval).suite.graders.values() if eval.graders else ():
        # The columns that a grader reads are often filled in afterwards, in the spreadsheet.
        if not grader.variables:
            with placed(f"{grader.name} cannot grade the new case"):
                grader.check(case)


def one_of(role: str, text: str | None, fields: tuple[str, ...], json: str | None = None) -> Any:
    if (text is not None) + bool(fields) + (json is not None) > 1:
        raise InputError(f"Give the {role} in one way: --{role} or its -field or -json form, not several.")
    if text is not None and not text.strip():
        raise InputError(f"--{role} is empty.")
    try:
        value = msgspec.json.decode(json) if json is not None else text
        limits.check_value(value)
    except (msgspec.DecodeError, UnicodeError, RecursionError, InputError) as error:
        raise InputError(f"Cannot use the {role}: {str(error).rstrip('.')}.") from None
    nested: dict[str, Any] = {}
    for name, item in pairs(fields, f"--{role}-field").items():
        *outer, last = name.split(".")
        holder = nested
        for step in outer:
            holder = holder.setdefault(step, {}) if isinstance(holder, dict) else holder
        if not isinstance(holder, dict) or last in holder:
            raise InputError(f"--{role}-field {name} clashes with another field. Keep one.")
        holder[last] = item
    return nested or value


def say_added(added: Added, masker: Masker) -> None:
    case = added.case
    if added.run_result == "duplicate":
        say(f"Not added: it is a duplicate of case {case.id} ({added.where}).")
        return
    if added.run_result == "updated":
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

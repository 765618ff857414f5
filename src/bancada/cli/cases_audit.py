"""`bancada cases audit`."""

from __future__ import annotations

import contextlib
import importlib.util
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import click
import msgspec

from bancada.cases.source import load_file, loaded_from, open_file
from bancada.cli.cases_options import (
    PATH,
    Masking,
    Reading,
    choose_eval,
    context_of,
    eval_option,
    file_of,
    floor_option,
    is_eval,
    keep_option,
    masking_options,
    pairs,
    reading_options,
    say,
    warn_of_copies,
)
from bancada.cli.cases_sources import open_source, truth_options, warn_of_source
from bancada.curation.audit import Audit, Duplicates, Personal, audit
from bancada.curation.folders import Truth
from bancada.curation.needs import Context, Size
from bancada.curation.sources import NO_CATEGORY
from bancada.errors import InputError
from bancada.files import command_line
from bancada.reports.text import count, json_for_log, one_line

if TYPE_CHECKING:
    from bancada.config.plan import Plan

T = TypeVar("T")
_SHOWN = 10


@click.command("audit")
@click.argument("path", metavar="FILE", type=PATH)
@click.option(
    "--against", type=PATH, metavar="SOURCE", help="Compare the mix of categories with a log's or a folder's."
)
@click.option("--by", metavar="COLUMN", help="The log's category column. [default: as for FILE]")
@click.option("--log-column", multiple=True, metavar="ROLE=NAME", help="Like --column, for the log.")
@floor_option
@click.option("--all", "show_all", is_flag=True, help=f"List every finding, not {_SHOWN} of each kind.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
@eval_option
@truth_options
@reading_options
@keep_option
@masking_options
def command(
    path: Path,
    against: Path | None,
    by: str | None,
    log_column: tuple[str, ...],
    floor: float | None,
    show_all: bool,
    as_json: bool,
    eval_name: str | None,
    truth: Truth,
    reading: Reading,
    masking: Masking,
) -> None:
    """Find thin categories, duplicates, conflicting labels and personal data in FILE.

    Given an eval instead, it uses the gate's floors and also finds cases among the prompt's examples.
    Attachments that git does not ignore are read too. Personal data or a conflict exits 1.
    """
    here = Path.cwd()
    if is_eval(path):
        from bancada.config.plan import prepare

        # An eval file's own prints must stay out of the JSON.
        with contextlib.redirect_stdout(sys.stderr):
            plan = prepare(choose_eval(path, eval_name), columns=reading.columns, calls=False)
        context, folder = _context(plan, floor), plan.folder
        if plan.case_set.path is None:
            loaded = loaded_from(plan.case_set, plan.eval.origin.file or path)
        else:
            variables = plan.system.variables | plan.suite.columns
            document = open_file(reading.over(file_of(plan.eval)), folder)
            loaded = load_file(document, folder, reserved=plan.system.reserved, variables=variables)
    else:
        context, folder = Context(floor=lambda _: floor), path.parent
        loaded = load_file(open_file(reading.file(path), here), here, check_files=False)
    if not loaded.cases:
        raise InputError(f"{loaded.document.name}: no cases to audit.")
    source = None
    if against is not None:
        columns = {role: name or None for role, name in pairs(log_column, "--log-column").items()}
        like = loaded.document.columns
        source = open_source(against, Reading(columns, None, None), truth, by=by, out=loaded.document.path, like=like)
    elif truth != Truth():
        raise InputError("--truth is for the folder that --against names.")
    masker = masking.masker(folder)
    found = audit(loaded, masker, context, source)
    if as_json:
        click.echo(json_for_log(msgspec.json.encode(found)))
    else:
        fill = ["bancada", "cases", "fill", str(path), "--from", str(against or "SOURCE")]
        for flag, value in (("--by", by), ("--eval", eval_name), ("--floor", floor)):
            if value is not None:
                fill += [flag, str(value)]
        fill += [word for role, name in reading.columns.items() for word in ("--file-column", f"{role}={name or ''}")]
        _say_audit(found, None if show_all else _SHOWN, [*fill, *_as_flags(truth)])
    if source is not None:
        warn_of_source(source, masker)
    warn_of_copies(loaded.document.hidden_copies())
    click.get_current_context().exit(0 if found.passed else 1)


def _as_flags(truth: Truth) -> list[str]:
    words = ["--truth", truth.pattern] if truth.pattern else []
    for flag, paths in (("--expected-field", truth.fields), ("--category-if", truth.categories)):
        words += [word for name, path in paths.items() for word in (flag, f"{name}={path}")]
    return words


def _context(plan: Plan, floor: float | None) -> Context:
    examples = getattr(plan.system, "examples", None)
    parts = plan.version.parts
    # A function's examples are somewhere in its code or its watched files. The cases may be there too, as such.
    own = {plan.case_set.path, plan.eval.origin.file if plan.case_set.path is None else None}
    skipped = {str(path.read_text("utf-8", "replace").split()) for path in own if path is not None}
    sources = [text for text in plan.texts.values() if str(text.split()) not in skipped]
    return msgspec.structs.replace(
        context_of(plan, floor),
        examples=[user for user, _ in examples or ()],
        instructions="\n".join([parts.get("instructions", ""), parts.get("template", ""), *sources]),
    )


def _say_audit(found: Audit, limit: int | None, fill: list[str]) -> None:
    def section(title: str, items: Sequence[T], line: Callable[[T], str]) -> None:
        if items:
            say(f"\n{title} ({len(items):,})")
            for item in items[:limit]:
                say(f"  {line(item)}")
            if limit is not None and len(items) > limit:
                say(f"  ... and {len(items) - limit:,} more (--all lists them)")

    waiting = f", and {found.waiting:,} waiting for a label" if found.waiting else ""
    categories = count(len(found.categories), "category", "categories")
    say(f"{found.file}: {count(found.cases, 'case')} in {categories}{waiting}")
    section("Personal data", found.personal_data, _personal)
    section("Conflicting labels", found.conflicts, _duplicates)
    section(
        "Missing: in production and not in the cases",
        [share for share in found.mix or () if not share.cases],
        lambda s: f"{one_line(s.category, 40)}: {s.production_share:.1%} of production. {_fill(fill, s.category)}",
    )
    section(
        "Also in the prompt, so they prove little", found.in_prompt or [], lambda p: f"{p.place}: {one_line(p.input)}"
    )
    section("Thin categories", found.thin, lambda size: _thin(size, fill))
    section("Categories that may be one", found.similar_categories, lambda names: " / ".join(map(one_line, names)))
    section("Duplicates", found.duplicates, _duplicates)
    section("Near-duplicates", found.near_duplicates, _duplicates)
    section(
        "Mix, furthest below production first",
        [share for share in found.mix or () if share.cases],
        lambda s: f"{one_line(s.category, 40)}: {s.share:.1%} of the cases, {s.production_share:.1%} of production",
    )
    say("")
    if list(found.categories) == [NO_CATEGORY]:
        say("No case has a category. If a column holds one, use --column category=NAME.")
    if found.unlabelled:
        say(f"No expected value in {count(found.unlabelled, 'case')}.")
    if found.missing_files:
        say(
            f'In {count(found.missing_files, "case")}, "file" names no file. If it is no attachment, use --column file='
        )
    if found.kept_unmasked:
        say(f"In {count(found.kept_unmasked, 'case')}, a field was left unmasked with --keep.")
    if found.personal_document_labels:
        cases = count(found.personal_document_labels, "case")
        say(f"In {cases} with a document, the label holds personal data. Such a label is never masked.")
    _say_attachments(found)
    say(found.looked_for)
    remedies = []
    if any(not each.in_attachment for each in found.personal_data):
        remedies.append("mask the personal data with `bancada cases mask`")
    if any(each.in_attachment for each in found.personal_data):
        remedies.append("keep those attachments out of git (.gitignore)")
    if found.conflicts:
        remedies.append("settle the conflicting labels")
    if remedies:
        say(f"FAIL   To pass, {' and '.join(remedies)}.")
    else:
        say("PASS   Nothing that was looked for turned up, and no labels conflict.")


def _say_attachments(found: Audit) -> None:
    if found.attachments_read:
        say(f"Read the text of {count(found.attachments_read, 'attached file')}.")
    if found.attachments_ignored:
        say(f"Left out {count(found.attachments_ignored, 'attached file')} that git ignores.")
    if found.attachments_not_checked:
        hint = "" if importlib.util.find_spec("pypdf") else " To read PDFs: pip install pypdf"
        files = count(found.attachments_not_checked, "attached file")
        say(f"Not checked: {files} with no text that could be read, such as a scan.{hint}")


def _personal(found: Personal) -> str:
    within = "the attached file" if found.in_attachment else found.column
    return f"{found.place}: {', '.join(found.kinds)}" + (f" in {within}" if within else "")


def _fill(fill: list[str], category: str) -> str:
    return command_line(*fill, "--category", one_line(category, 200))


def _thin(size: Size, fill: list[str]) -> str:
    waiting = f" and {size.waiting:,} waiting for a label" if size.waiting else ""
    line = f"{one_line(size.category, 40)}: {count(size.cases, 'case')}{waiting}, needs {size.needs}"
    if not size.lacks:
        return f"{line}. Label them with: bancada view"
    if size.category == NO_CATEGORY:
        return f"{line} ({size.lacks} more)"
    return f"{line} ({size.lacks} more). {_fill(fill, size.category)}"


def _duplicates(group: Duplicates) -> str:
    lines = [
        f"{place}: {one_line(input, 90)}" + ("" if expected is None else f" -> {one_line(expected, 40)}")
        for place, input, expected in list(zip(group.places, group.inputs, group.expected, strict=True))[:4]
    ]
    more = [f"and {len(group.places) - len(lines):,} more"] * (len(group.places) > len(lines))
    return "\n    ".join([*lines, *more])

"""`bancada cases audit`."""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import click
import msgspec

from bancada.cases.categories import category_key
from bancada.cases.source import CaseFile, load_file, loaded_from, open_file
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
    say,
    say_unchecked,
    warn_of_copies,
)
from bancada.curation.audit import Audit, Context, Duplicates, audit
from bancada.curation.logs import Log
from bancada.curation.sampling import NO_CATEGORY
from bancada.errors import InputError
from bancada.reports.text import count, json_for_log, one_line

if TYPE_CHECKING:
    from bancada.config.plan import Plan

T = TypeVar("T")
_SHOWN = 10


@click.command("audit")
@click.argument("path", metavar="FILE", type=PATH)
@click.option("--against", type=PATH, metavar="LOG", help="Compare the mix of categories with this log's.")
@click.option("--by", metavar="COLUMN", help="The log's category column. [default: as for FILE]")
@click.option("--log-column", multiple=True, metavar="ROLE=NAME", help="Like --column, for the log.")
@click.option("--floor", type=click.FloatRange(0, 1), metavar="RATE", help="The floor to prove in each category.")
@click.option("--all", "show_all", is_flag=True, help=f"List every finding, not {_SHOWN} of each kind.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
@eval_option
@reading_options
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
    reading: Reading,
    masking: Masking,
) -> None:
    """Find thin categories, duplicates, conflicting labels and personal data in FILE.

    Given an eval instead, it uses the gate's floors and also finds cases among the prompt's examples.
    Personal data or a conflict exits 1.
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
            document = open_file(reading.over(file_of(plan.eval)), folder)
            loaded = load_file(document, folder, reserved=plan.system.reserved, variables=context.variables)
    else:
        context, folder = Context(floor=lambda _: floor), path.parent
        loaded = load_file(open_file(reading.file(path), here), here, check_files=False)
    if not loaded.cases:
        raise InputError(f"{loaded.document.name}: no cases to audit.")
    log = None
    if against is not None:
        columns = {role: name or None for role, name in pairs(log_column, "--log-column").items()}
        log = Log(CaseFile(against, columns=columns), here, by=by, check_files=False, like=loaded.document.columns)
    found = audit(loaded, masking.masker(folder), context, log)
    if as_json:
        click.echo(json_for_log(msgspec.json.encode(found)))
    else:
        _say_audit(found, None if show_all else _SHOWN)
    warn_of_copies(loaded.document.hidden_copies())
    raise SystemExit(0 if found.passed else 1)


def _context(plan: Plan, floor: float | None) -> Context:
    gate = plan.gate
    floors = {category_key(name): rate for name, rate in (gate.categories or {}).items()}
    examples = getattr(plan.system, "examples", None)
    parts = plan.version.parts
    # A function's examples are somewhere in its code or its watched files. The cases may be there too, as such.
    own = {plan.case_set.path, plan.eval.origin.file if plan.case_set.path is None else None}
    skipped = {str(path.read_text("utf-8", "replace").split()) for path in own if path is not None}
    sources = [text for text in plan.texts.values() if str(text.split()) not in skipped]
    return Context(
        floor=lambda name: floors.get(category_key(name), gate.each_category) if floor is None else floor,
        min_cases=gate.min_cases,
        gated=list(gate.categories or ()),
        variables=sorted(plan.system.variables),
        categories={case.id: case.category for case in plan.cases},
        examples=[user for user, _ in examples or ()],
        instructions="\n".join([parts.get("instructions", ""), parts.get("template", ""), *sources]),
    )


def _say_audit(found: Audit, limit: int | None) -> None:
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
    section(
        "Personal data",
        found.personal_data,
        lambda p: f"{p.place}: {', '.join(p.kinds)}{f' in {p.column}' * bool(p.column)}",
    )
    section("Conflicting labels", found.conflicts, _twins)
    section(
        "Missing: in production and not in the cases",
        [s for s in found.mix or () if not s.cases],
        lambda s: f"{one_line(s.category, 40)}: {s.production_share:.1%} of production",
    )
    section(
        "Also in the prompt, so they prove little", found.in_prompt or [], lambda p: f"{p.place}: {one_line(p.input)}"
    )
    section(
        "Thin categories",
        found.thin,
        lambda t: f"{one_line(t.category, 40)}: {count(t.cases, 'case')}, needs {t.needs} ({t.needs - t.cases} more)",
    )
    section("Categories that may be one", found.similar_categories, lambda names: " / ".join(map(one_line, names)))
    section("Duplicates", found.duplicates, _twins)
    section("Near-duplicates", found.near_duplicates, _twins)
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
    say_unchecked(found.names_checked, found.attachments_not_checked)
    remedies = ["mask the personal data with `bancada cases mask`"] * bool(found.personal_data)
    remedies += ["settle the conflicting labels"] * bool(found.conflicts)
    say(
        "PASS   No personal data was found, and no conflicting labels."
        if found.passed
        else f"FAIL   To pass, {' and '.join(remedies)}."
    )


def _twins(twins: Duplicates) -> str:
    lines = [
        f"{place}: {one_line(input, 90)}" + ("" if expected is None else f" -> {one_line(expected, 40)}")
        for place, input, expected in list(zip(twins.places, twins.inputs, twins.expected, strict=True))[:4]
    ]
    more = [f"and {len(twins.places) - len(lines):,} more"] * (len(twins.places) > len(lines))
    return "\n    ".join([*lines, *more])

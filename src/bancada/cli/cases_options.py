"""The options and closing words that the commands on case files share."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import os
from collections.abc import Callable, Collection, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from bancada.cases.categories import category_key
from bancada.cases.source import CaseFile, as_case_file
from bancada.cli.options import column_option
from bancada.cli.output import note, print_lines
from bancada.curation.column_flags import ColumnFlags
from bancada.curation.editing import Edit, editing
from bancada.curation.needs import Context
from bancada.errors import InputError, did_you_mean
from bancada.files import display_path
from bancada.privacy.masking import Masker
from bancada.privacy.rules import NAMES_MODEL, MaskRules
from bancada.reports.text import count, escape_control

if TYPE_CHECKING:
    from bancada.config.plan import Plan
    from bancada.config.spec import EvalSpec
    from bancada.graders.suite import GraderSuite

PATH = click.Path(path_type=Path)
Command = Callable[..., None]


def say(text: str) -> None:
    print_lines([escape_control(text)])


def warn(text: str) -> None:
    note(f"Warning: {text}")


def pairs(given: Iterable[str], flag: str) -> dict[str, str]:
    found: dict[str, str] = {}
    for pair in given:
        name, equals, value = pair.partition("=")
        if not equals or not name.strip():
            raise InputError(f"{flag} takes NAME=VALUE, with a name and an equals sign.")
        if name.strip() in found:
            raise InputError(f"{flag} gives {name.strip()} twice. Keep one.")
        found[name.strip()] = value
    return found


@dataclasses.dataclass
class Reading:
    """How to read the file that a command is given."""

    columns: dict[str, str | None]
    encoding: str | None
    sheet: str | None

    def file(self, path: Path) -> CaseFile:
        return self.over(CaseFile(path))

    def over(self, file: CaseFile) -> CaseFile:
        columns = {**(file.columns or {}), **self.columns}
        return CaseFile(
            file.path, columns=columns, encoding=self.encoding or file.encoding, sheet=self.sheet or file.sheet
        )


@dataclasses.dataclass
class Masking:
    """What a command's flags add to the project's rules."""

    patterns: dict[str, str]
    columns: tuple[str, ...]
    allow: tuple[str, ...]
    names_model: str | None
    no_names: bool = False
    keep: tuple[str, ...] = ()
    drop: tuple[str, ...] = ()

    @property
    def flags(self) -> ColumnFlags:
        return ColumnFlags(self.keep, self.drop)

    def named_columns(self) -> dict[str, tuple[str, ...]]:
        """The columns that each flag names, all of which must exist."""
        return {"--mask-column": self.columns, "--keep": self.keep, "--drop": self.drop}

    def masker(self, folder: Path) -> Masker:
        """With the rules of the project around `folder` or, for a file outside any, of the working directory's."""
        rules = MaskRules.of_project(folder)
        rules = MaskRules.of_project(Path.cwd()) if rules == MaskRules() else rules
        model = self.names_model if self.names_model != NAMES_MODEL else rules.names_model or NAMES_MODEL
        return Masker(
            rules.plus(self.patterns, self.columns, self.allow, model, no_names=self.no_names, keep=self.keep)
        )


def reading_options(command: Command) -> Command:
    @column_option
    @click.option("--sheet", metavar="NAME", help="The sheet of a workbook.")
    @click.option("--encoding", metavar="NAME", help="The encoding, if not UTF-8, UTF-16 or cp1252.")
    @functools.wraps(command)
    def with_reading(columns: dict[str, str | None], sheet: str | None, encoding: str | None, **rest: Any) -> None:
        command(reading=Reading(columns, encoding, sheet), **rest)

    return with_reading


def masking_options(command: Command) -> Command:
    @click.option("--pattern", multiple=True, metavar="NAME=REGEX", help="Also mask what this matches.")
    @click.option("--mask-column", multiple=True, metavar="NAME", help="Mask this whole column or field.")
    @click.option("--allow", multiple=True, metavar="VALUE", help="Never mask this value, such as your own phone.")
    @click.option("--no-names", is_flag=True, help="Leave people's names, as in cases about public figures.")
    @click.option("--names", is_flag=True, help='Look for more names, with a local model (extra "local").')
    @click.option("--names-model", metavar="NAME", help=f"The model for --names. [default: {NAMES_MODEL}]")
    @functools.wraps(command)
    def with_masking(
        pattern: tuple[str, ...],
        mask_column: tuple[str, ...],
        allow: tuple[str, ...],
        names: bool,
        names_model: str | None,
        no_names: bool,
        keep_columns: tuple[str, ...] = (),
        drop_columns: tuple[str, ...] = (),
        **rest: Any,
    ) -> None:
        model = names_model or (NAMES_MODEL if names else None)
        patterns = pairs(pattern, "--pattern")
        command(masking=Masking(patterns, mask_column, allow, model, no_names, keep_columns, drop_columns), **rest)

    return with_masking


# For a command with `masking_options`, which hands them on.
keep_option = click.option(
    "--keep", "keep_columns", multiple=True, metavar="NAME", help="Leave this column or field unmasked."
)
drop_option = click.option(
    "--drop", "drop_columns", multiple=True, metavar="NAME", help="Leave this column or field out."
)


def say_masked(masker: Masker, attachments: int = 0) -> None:
    """What was masked, what was looked for, and what was not looked into."""
    for line in masker.summary():
        say(line)
    if attachments:
        say(
            f"{count(attachments, 'attached file')} {'was' if attachments == 1 else 'were'} not checked or masked, "
            "nor were the labels. Before you commit, run `bancada cases audit`."
        )


def say_ignored(copies: Sequence[Path]) -> None:
    """That git ignores these copies of documents, and how to commit them."""
    if copies:
        listed = display_path(copies[0].with_name(".gitignore"))
        say(
            f"Git ignores {count(len(copies), 'copied document')}, which may hold personal data. CI needs every "
            f"document: to commit one, delete its line in {listed}."
        )


def warn_of_copies(hidden_copies: str | None) -> None:
    if hidden_copies:
        warn(
            f"The workbook's {hidden_copies} may still hold personal data, which masking cannot reach. "
            "Delete them, or write only the cases with `bancada cases mask FILE --out NAME.csv`."
        )


def is_eval(path: Path) -> bool:
    return path.is_dir() or path.suffix == ".py" or path.name.endswith(("_eval.yaml", "_eval.yml"))


def choose_eval(path: Path, name: str | None) -> EvalSpec:
    from bancada.config.loading import find_evals

    evals = [eval for eval in find_evals([path]) if name in (None, eval.name)]
    if not evals:
        known = [eval.name for eval in find_evals([path])]
        raise InputError(f'{path}: no eval is named "{name}".{did_you_mean(name or "", known)}')
    if len(evals) > 1:
        names = ", ".join(eval.name for eval in evals)
        raise InputError(f"{path} holds {len(evals)} evals ({names}). Name one's file, or choose with --eval.")
    return evals[0]


def file_of(eval: EvalSpec) -> CaseFile:
    """The eval's case file, by its full path."""
    if not isinstance(eval.cases, str | os.PathLike | CaseFile):
        raise InputError(f'"{eval.name}" lists its cases itself. Move them to a file, so that Bancada can add to them.')
    file = as_case_file(eval.cases)
    return dataclasses.replace(file, path=eval.origin.folder / file.path)


@dataclasses.dataclass
class Target:
    """The case file that a command writes to, named by itself or by its eval."""

    file: CaseFile
    folder: Path
    reserved: Collection[str] = ()
    variables: Collection[str] = ()
    # The eval's graders, where an eval named the file.
    suite: GraderSuite | None = None

    @classmethod
    def of(cls, path: Path, eval_name: str | None, reading: Reading | None = None) -> Target:
        """The file at `path` or that of the eval there, with the settings in `reading` on top."""
        reading = reading or Reading({}, None, None)
        if not is_eval(path):
            return cls(reading.file(path), Path.cwd())
        from bancada.config.binding import bind

        eval = choose_eval(path, eval_name)
        file, bound = reading.over(file_of(eval)), bind(eval)
        variables = bound.system.variables | bound.suite.columns
        return cls(file, eval.origin.folder, bound.system.reserved, variables, bound.suite)

    @property
    def path(self) -> Path:
        return self.folder / self.file.path

    def editing(self) -> contextlib.AbstractContextManager[Edit]:
        """An edit of the file, which is created if it is missing."""
        return editing(self.file, self.folder, create=True, reserved=self.reserved, variables=self.variables)


def context_of(plan: Plan, floor: float | None) -> Context:
    """The eval's floors and categories. A `floor` stands in for the gate's."""
    gate = plan.gate
    floors = {category_key(name): rate for name, rate in (gate.categories or {}).items()}

    def floor_of(category: str) -> float | None:
        return floors.get(category_key(category), gate.each_category) if floor is None else floor

    return Context(
        floor=floor_of,
        min_cases=gate.min_cases,
        gated=list(gate.categories or ()),
        variables=sorted(plan.system.variables),
        categories={case.id: case.category for case in plan.cases},
        label_of=plan.suite.label_of if plan.suite.by_label else None,
    )


eval_option = click.option("--eval", "eval_name", metavar="NAME", help="Which eval, where there are several.")
floor_option = click.option(
    "--floor", type=click.FloatRange(0, 1), metavar="RATE", help="The floor to prove in each category."
)

"""A labels file: outputs with a person's verdict, and with all that a judge is shown beside them."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from bancada.cases.columns import header_key
from bancada.cases.source import CaseFile, load_cases
from bancada.engine.job import Produced
from bancada.errors import InputError
from bancada.files import display_path
from bancada.graders.base import Grader, Sample, Scale
from bancada.graders.judging.base import judge_in
from bancada.graders.judging.material import material_of
from bancada.graders.reading.picking import structured
from bancada.records.cases import Case
from bancada.records.steps import Step
from bancada.records.trials import Trial
from bancada.values import as_text, digest, to_jsonable

# The columns that a labels file has besides a case's. `id` is among them because one case may have several outputs.
OWN_COLUMNS = ("output", "human", "context", "steps", "id")

_PASS = {"pass", "passed", "true", "yes", "1", "1.0", "ok", "sim", "passa", "passou", "aprovado", "verdadeiro"}
_FAIL = {"fail", "failed", "false", "no", "0", "0.0", "nao", "falha", "falhou", "reprovado", "falso"}


class Label(NamedTuple):
    """One row. `id` is its own cell, which names a case of the eval or nothing."""

    id: str
    where: str
    case: Case
    produced: Produced
    human: bool


class Labels(NamedTuple):
    """A file's labels, and the rows left out: those with no label yet, and earlier labels of the same output."""

    rows: list[Label]
    unlabelled: int
    repeated: int


def read_labels(
    path: Path, folder: Path, columns: Mapping[str, str | None], variables: Collection[str], scale: Scale | None
) -> Labels:
    """Read and check a labels file.

    Args:
        path: A case file with the columns `output` and `human`.
        folder: The eval's folder.
        columns: The headers that `--column` gives to roles.
        variables: The columns that the judge's rubric names.
        scale: The judge's scale, if it has one.
    """
    names = {role: columns.get(role) or role for role in OWN_COLUMNS}
    others = {role: name for role, name in columns.items() if role not in names}
    source = CaseFile(path.absolute(), columns=others)
    found = load_cases(source, folder, reserved=tuple(names.values()), variables=variables, blank_inputs=True)
    for role in ("output", "human"):
        if not any(names[role] in case.extra for case in found.cases):
            raise InputError(
                f'{display_path(path)} has no "{names[role]}" column. Its columns are: {", ".join(found.columns)}. '
                f"Rename one, or use --column {role}=NAME."
            )
    if scale:
        _refuse_ones_and_zeros([case.extra.get(names["human"]) for case in found.cases], path)
    # The same output labelled twice is one piece of evidence, and the later label corrects the earlier.
    latest: dict[str, Label] = {}
    labelled = 0
    for position, case in enumerate(found.cases):
        where = found.where(position)
        output, said, context, steps, name = (case.extra.get(names[role]) for role in OWN_COLUMNS)
        human = human_verdict(said, where, scale)
        if human is None:
            continue
        if names["output"] not in case.extra:
            raise InputError(f'{where}: a label with no "{names["output"]}". Add the output that was labelled.')
        labelled += 1
        # In a file from before there was such a role, a column "steps" may be one that the rubric names.
        shown = () if names["steps"] in variables else tuple(steps_in(steps, where))
        in_conversation = any(step.kind == "user" for step in shown) and isinstance(structured(output), list)
        if in_conversation:
            produced = Produced(structured(output), context_texts(context), steps=shown, ended="script")
        else:
            produced = Produced(output, context_texts(context), steps=shown)
        used = [case.extra.get(variable) for variable in sorted(variables)]
        key = digest(to_jsonable([case.input, case.file, case.expected, case.graders, produced, used]), 32)
        latest[key] = Label(case.id if name in (None, "") else as_text(name), where, case, produced, human)
    if not latest:
        raise InputError(f'{display_path(path)}: no row has a label yet. Write pass or fail under "{names["human"]}".')
    return Labels(list(latest.values()), len(found.cases) - labelled, labelled - len(latest))


def _refuse_ones_and_zeros(cells: list[Any], path: Path) -> None:
    numbers = {_number(cell) for cell in cells} - {None}
    if numbers and numbers <= {0, 1}:
        raise InputError(
            f"{display_path(path)}: its labels 1 and 0 could be scores on the judge's scale, or pass and fail. "
            "Write pass and fail."
        )


def _number(cell: Any) -> float | None:
    try:
        return float(as_text(cell).replace(",", "."))
    except ValueError:
        return None


def human_verdict(cell: Any, where: str, scale: Scale | None = None) -> bool | None:
    """Whether a label says pass, and None for an empty cell. With a scale, a number is a score on it."""
    text = "" if cell is None else as_text(cell).strip()
    if not text:
        return None
    if scale and (score := _number(text)) is not None:
        if not scale.low <= score <= scale.high:
            raise InputError(f"{where}: the label {text[:40]} is off the scale of {scale.low:g} to {scale.high:g}.")
        return score >= scale.passing
    word = header_key(text[:40]).rstrip(".")
    if word not in _PASS | _FAIL:
        raise InputError(f'{where}: the label "{text[:40]}" is neither pass nor fail. Write one of them, or nothing.')
    return word in _PASS


def context_texts(context: Any) -> list[str] | None:
    if context in (None, ""):
        return None
    data = structured(context)
    return [as_text(text) for text in data] if isinstance(data, list) else [as_text(context)]


def steps_in(cell: Any, where: str) -> list[Step]:
    """The steps that a cell lists, as a JSON report has them."""
    if cell in (None, ""):
        return []
    try:
        return msgspec.convert(structured(cell), list[Step])
    except msgspec.ValidationError as error:
        raise InputError(
            f'{where}: "steps" is not a list of a trial\'s steps ({error}). Copy them from a JSON report, '
            "or rename the column if it holds something else."
        ) from None


def sample_of(case: Case, trial: Trial) -> Sample:
    return Sample(
        case,
        trial.output,
        trial.context,
        trial.calls,
        steps=trial.steps,
        conversation=trial.ended is not None,
        tools_shown=trial.tools_shown,
    )


def judged_parts(grader: Grader | None, case: Case, trial: Trial) -> tuple[list[str] | None, list[Any] | None]:
    """The `context` and `steps` of a labels row, with which this judge is asked just what it was asked in the run."""
    judge, sample = judge_in(grader), sample_of(case, trial)
    context, steps = judge.material(sample) if judge else material_of(sample)
    return context, to_jsonable(steps) or None

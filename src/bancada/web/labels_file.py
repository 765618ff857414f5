"""One judge's labels file: which outputs have a person's verdict, and adding one.

Its rows are masked, so two outputs that differ only in a CPF would be one row. The second gets other placeholders.
Which output a masked row stands for is noted in the store's folder, and never in the file, which is committed: beside
the masked text, a hash of the original would give the CPF away.
"""

from __future__ import annotations

import contextlib
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from bancada.analysis.calibration import labels_needed
from bancada.cases.source import CaseFile, load_file, open_file
from bancada.curation.labelling import append_label
from bancada.curation.undo import Undo
from bancada.errors import InputError
from bancada.files import display_path, relative_path, write_atomically
from bancada.graders.base import Grader
from bancada.messages import say
from bancada.privacy.masking import PLACEHOLDER, Masker, renumbered
from bancada.records.cases import Case
from bancada.reports.page_data import Data
from bancada.values import as_text, digest, to_jsonable
from bancada.web.request import Human
from bancada.workflows.labels import OWN_COLUMNS, context_texts, human_verdict, steps_in


class JudgedOutput(Struct, frozen=True):
    """All that the judge is shown."""

    input: Any
    output: Any
    expected: Any
    context: list[str] | None
    # The case's columns that the rubric names.
    extra: dict[str, Any]
    # The turns, tool calls and retrievals, as JSON data.
    steps: list[Any] | None = None
    # Where the judge is the case's own: the spellings of the case's graders, which hold its rubric.
    graders: list[Any] | None = None

    @property
    def key(self) -> str:
        """As in `calibrate`, a later label replaces an earlier one when all of this is the same."""
        return digest(to_jsonable(self), 16)

    def as_case(self) -> Case:
        """As the rubric reads it."""
        return Case(self.input, self.expected, extra=self.extra, graders=self.graders or [])

    def more_cells(self) -> dict[str, Any]:
        """Those that only some rows have."""
        optional = {"steps": self.steps, "graders": self.graders}
        return self.extra | {name: cell for name, cell in optional.items() if cell}

    def masked(self, masker: Masker) -> JudgedOutput:
        """As it would stand in the labels file."""
        cells = self.more_cells() | {"output": self.output, "context": self.context}
        case = masker.case(Case(self.input, self.expected, extra=cells))
        extra = {name: case.extra.pop(name) for name in self.extra}
        return JudgedOutput(input=case.input, expected=case.expected, extra=extra, **case.extra)


class Label(Struct, frozen=True):
    """A row of the file."""

    output: JudgedOutput
    human: Human


class LabelsFile:
    """The file as it is now.

    Args:
        path: Where it is, or will be.
        judge: The judge, where it is one of the eval's own.
        store_folder: The run store's folder.
        of_cases: Whether each case brings the judge.
    """

    def __init__(self, path: Path, judge: Grader | None, store_folder: Path, *, of_cases: bool = False) -> None:
        self.path = path
        self._variables = sorted(judge.variables if judge else ())
        self._scale = judge.scale if judge else None
        self._of_cases = of_cases
        self._rules = Masker.for_project(path.parent).rules
        # By the key of each row, oldest first.
        self.labels = self._read()
        self._notes_path = store_folder / "labelled" / f"{digest(relative_path(path, store_folder))}.json"
        # By the key of a masked row, that of the output which it stands for.
        self._originals: dict[str, str] = {}
        with contextlib.suppress(OSError, msgspec.DecodeError):
            self._originals = msgspec.json.decode(self._notes_path.read_bytes(), type=dict[str, str])
        self._by_original = {self._originals[key]: row for key, row in self.labels.items() if key in self._originals}
        # A masked row from elsewhere, such as a colleague's, stands for every output that masks like it.
        self._by_masked_text = {
            renumbered(row.output): row
            for key, row in self.labels.items()
            if key not in self._originals and PLACEHOLDER.search(as_text(row.output))
        }

    def _read(self) -> dict[str, Label]:
        if not self.path.exists():
            return {}
        folder = self.path.parent
        document = open_file(CaseFile(self.path.name), folder)
        loaded = load_file(document, folder, reserved=OWN_COLUMNS, variables=self._variables, check_files=False)
        labels = {}
        for position, case in enumerate(loaded.cases):
            where, cells = loaded.where(position), case.extra
            passed = human_verdict(cells.get("human"), where, self._scale)
            if passed is not None:
                steps = None if "steps" in self._variables else to_jsonable(steps_in(cells.get("steps"), where))
                output = self.judged(case, cells.get("output"), context_texts(cells.get("context")), steps)
                labels[output.key] = Label(output, "pass" if passed else "fail")
        return labels

    def judged(self, case: Case, output: Any, context: list[str] | None, steps: list[Any] | None) -> JudgedOutput:
        """What this file's judge is shown of a case and its output."""
        return JudgedOutput(
            input=case.file.name if case.file and case.input is None else case.input,
            output="" if output is None else output,
            expected=case.expected,
            context=context or None,
            extra={name: case.extra[name] for name in self._variables if case.extra.get(name) is not None},
            # A column that the rubric names comes first.
            steps=steps if steps and "steps" not in self._variables else None,
            graders=case.graders if self._of_cases else None,
        )

    def progress(self) -> Data:
        """How many passes and fails there are, and how many more of each `calibrate` needs."""
        passes = sum(label.human == "pass" for label in self.labels.values())
        have = passes, len(self.labels) - passes
        return {"have": have, "needs": labels_needed(*have)}

    def label_of(self, output: JudgedOutput) -> Label | None:
        """The row that stands for this output, if there is one."""
        key = output.key
        found = self.labels.get(key) or self._by_original.get(key)
        if found or not self._by_masked_text:
            return found
        masked = output.masked(Masker(self._rules))
        return None if masked.key == key else self._by_masked_text.get(renumbered(masked))

    def add(self, output: JudgedOutput, human: Human, undo: Undo) -> None:
        """Append a verdict. For an output that has one, it is that row again, and so replaces it."""
        earlier = self.label_of(output)
        row = earlier.output if earlier else self._new_row(output)
        if earlier and row.masked(Masker(self._rules)).key != row.key:
            raise InputError(say("app.label_row_is_personal", file=display_path(self.path)))
        if not earlier and row.key != output.key:
            write_atomically(self._notes_path, msgspec.json.encode(self._originals | {row.key: output.key}))
        append_label(
            self.path,
            input=row.input,
            output=row.output,
            human=human,
            expected=row.expected,
            context=row.context,
            extra=row.more_cells(),
            undo=undo,
        )
        self.labels[row.key] = Label(row, human)

    def _new_row(self, output: JudgedOutput) -> JudgedOutput:
        row = output.masked(Masker(self._rules))
        if row.key not in self.labels:
            return row
        masker = Masker(self._rules)
        masker.reserve([to_jsonable(label.output) for label in self.labels.values()])
        return output.masked(masker)

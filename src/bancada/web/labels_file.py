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
from bancada.messages import say
from bancada.privacy.masking import PLACEHOLDER, Masker, renumbered
from bancada.records.cases import Case
from bancada.reports.page_data import Data
from bancada.values import as_text, digest, to_jsonable
from bancada.web.request import Human
from bancada.workflows.labels import OWN_COLUMNS, context_texts, human_verdict


class JudgedOutput(Struct, frozen=True):
    """All that the judge is shown."""

    input: Any
    output: Any
    expected: Any
    context: list[str] | None
    # The case's columns that the rubric names.
    extra: dict[str, Any]

    @property
    def key(self) -> str:
        """As in `calibrate`, a later label replaces an earlier one when all of this is the same."""
        return digest(to_jsonable(self), 16)

    def as_case(self) -> Case:
        """As the rubric reads it."""
        return Case(self.input, self.expected, extra=self.extra)

    def masked(self, masker: Masker) -> JudgedOutput:
        """As it would stand in the labels file."""
        extra = self.extra | {"output": self.output, "context": self.context}
        case = masker.case(Case(self.input, self.expected, extra=extra))
        return JudgedOutput(case.input, case.extra.pop("output"), case.expected, case.extra.pop("context"), case.extra)


class Label(Struct, frozen=True):
    """A row of the file."""

    output: JudgedOutput
    human: Human


class LabelsFile:
    """The file as it is now.

    Args:
        path: Where it is, or will be.
        variables: The columns that the judge's rubric names.
        store_folder: The run store's folder.
    """

    def __init__(self, path: Path, variables: list[str], store_folder: Path) -> None:
        self.path = path
        self.variables = variables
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
        loaded = load_file(document, folder, reserved=OWN_COLUMNS, variables=self.variables, check_files=False)
        labels = {}
        for position, case in enumerate(loaded.cases):
            passed = human_verdict(case.extra.get("human"), loaded.where(position))
            if passed is not None:
                output = self.judged(case, case.extra.get("output"), context_texts(case.extra.get("context")))
                labels[output.key] = Label(output, "pass" if passed else "fail")
        return labels

    def judged(self, case: Case, output: Any, context: list[str] | None) -> JudgedOutput:
        """What this file's judge is shown of a case and its output."""
        given = case.file.name if case.file and case.input is None else case.input
        extra = {name: case.extra[name] for name in self.variables if case.extra.get(name) is not None}
        return JudgedOutput(given, "" if output is None else output, case.expected, context or None, extra)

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
            extra=row.extra,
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

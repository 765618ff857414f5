"""Questions that someone tried by hand. They wait in NAME.inbox.jsonl until they are kept as cases or dismissed."""

from __future__ import annotations

import dataclasses
import datetime
import functools
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

import msgspec

from bancada.cases.formats import open_document
from bancada.cases.formats.json_lines import dump
from bancada.cases.ids import derived_id
from bancada.cases.rows import is_waiting
from bancada.cases.source import CaseFile
from bancada.curation.adding import Added, add_case
from bancada.curation.column_flags import ColumnFlags
from bancada.curation.duplicates import nearest, same_key, wording
from bancada.curation.editing import delete, stored_bytes
from bancada.curation.labelling import masked_label
from bancada.curation.locking import locked
from bancada.curation.undo import EarlierBytes, Undo
from bancada.errors import InputError, did_you_mean
from bancada.files import display_path, write_atomically
from bancada.privacy.masking import Masker, with_placeholders
from bancada.records.cases import Case
from bancada.values import to_jsonable

FORMAT = 1


class Question(msgspec.Struct, frozen=True, kw_only=True):
    """A masked question, with the answer that the system last gave."""

    format: int = FORMAT
    id: str = ""
    input: Any
    # The other columns that the system read, such as a template's variables.
    extra: dict[str, Any] = {}
    output: Any = None
    version: str | None = None
    asked: str | None = None


class Coverage:
    """Which case, if any, already asks a question. Letter case, accents, punctuation and personal data do not count.

    A case that waits for its label tests nothing, so it covers nothing.
    """

    def __init__(self, cases: Sequence[Case], masker: Masker) -> None:
        self._masker = Masker(dataclasses.replace(masker.rules, names_model=None))
        self._cases = cases
        self._texts = ["" if case.file or is_waiting(case) else self._wording(case.input) for case in cases]

    def _wording(self, value: Any) -> str:
        return wording(self._masker.value(to_jsonable(value)))

    def covering(self, question: Any, extra: Mapping[str, Any] | None = None) -> int | None:
        """With `extra`, such as a template's variables, the case must have the same."""
        text, extra = self._wording(question), extra or {}
        for position, other in enumerate(self._texts if text else ()):
            theirs = self._cases[position].extra
            if other == text and all(self._wording({k: theirs.get(k)}) == self._wording({k: extra[k]}) for k in extra):
                return position
        return None

    def similar(self, question: Any) -> tuple[int, float] | None:
        """A near case covers nothing: "não quero cancelar" is near "quero cancelar"."""
        return nearest(self._wording(question), self._texts)


def agree(one: Case, other: Case, masker: Masker) -> bool:
    """Whether two cases that ask the same expect the same, once both are masked."""
    first, second = (Masker(masker.rules).case(case).expected for case in (one, other))
    return same_key(first) == same_key(second)


def waiting(path: Path, cases: Sequence[Case] = ()) -> list[Question]:
    """The inbox's questions, oldest first, less those that one of the `cases` has come to cover."""
    questions = _read(path)
    if not questions or not cases:
        return questions
    coverage = Coverage(cases, Masker.for_project(path.parent))
    return [question for question in questions if coverage.covering(question.input, question.extra) is None]


def put(path: Path, case: Case, masker: Masker, *, output: Any = None, version: str | None = None) -> Question:
    """Mask the question and keep it waiting. Asked again, it replaces its earlier self."""
    masked = Masker(masker.rules).value(to_jsonable({"input": case.input, "extra": case.extra, "output": output}))
    id = id_of(masked["input"], masked["extra"])
    question = Question(id=id, version=version, asked=datetime.date.today().isoformat(), **masked)
    with locked(path):
        _write(path, list(({other.id: other for other in _read(path)} | {question.id: question}).values()))
    return question


def id_of(masked_input: Any, masked_extra: Mapping[str, Any] | None = None) -> str:
    """The id that a question has in the inbox."""
    words = wording(masked_input) or with_placeholders(masked_input, lambda match: match[1])
    if not masked_extra:
        return derived_id(words)
    return derived_id([words, {name: wording(value) for name, value in masked_extra.items()}])


def find(path: Path, id: str) -> Question:
    """The waiting question with this id."""
    questions = {question.id: question for question in _read(path)}
    if id not in questions:
        raise InputError(f'{display_path(path)}: no question "{id}" is waiting.{did_you_mean(id, questions)}')
    return questions[id]


def dismiss(path: Path, id: str, *, undo: Undo | None = None) -> Question:
    """Take a question out of the inbox. The file goes with its last question."""
    with locked(path):
        question, questions, before = find(path, id), _read(path), stored_bytes(path) or b""
        _write(path, [other for other in questions if other.id != id])
        if undo is not None:
            earlier = EarlierBytes(before, stored_bytes(path) or b"")
            undo.add(functools.partial(_put_back, path, question, questions.index(question), earlier))
    return question


def _put_back(path: Path, question: Question, position: int, earlier: EarlierBytes) -> None:
    with locked(path):
        restored = earlier.restored(stored_bytes(path) or b"")
        if restored is not None:
            write_atomically(path, restored)
            return
        questions = _read(path)
        if all(other.id != question.id for other in questions):
            _write(path, [*questions[:position], question, *questions[position:]])


def keep(
    path: Path,
    id: str,
    file: CaseFile,
    folder: Path,
    expected: Any,
    *,
    category: str | None = None,
    masker: Masker | None = None,
    flags: ColumnFlags | None = None,
    reserved: Collection[str] = (),
    variables: Collection[str] = (),
    undo: Undo | None = None,
) -> Added:
    """Make a question a case. It leaves the inbox only after the case is saved.

    Args:
        path: The inbox.
        id: The question.
        file: The case file.
        folder: The eval's folder.
        expected: The right answer, with the placeholders that the question has in the inbox.
        category: The case's category.
        masker: By default, one with the project's rules.
        flags: As for `add_case`.
        reserved: Likewise.
        variables: Likewise.
        undo: Gets the steps that take this back.
    """
    question = find(path, id)
    masker = masker or Masker.for_project(folder)
    case = Case(question.input, category=category, extra=question.extra)
    label = masked_label(expected, case, Masker(masker.rules), display_path(path))
    added = add_case(
        file,
        folder,
        msgspec.structs.replace(case, expected=label),
        masker,
        flags=flags,
        already_masked=True,
        reserved=reserved,
        variables=variables,
        undo=undo,
    )
    dismiss(path, id, undo=undo)
    return added


def _read(path: Path) -> list[Question]:
    if not path.exists():
        return []
    document = open_document(path, columns={}, encoding="utf-8")
    questions = []
    for place, row in document.rows():
        if isinstance(row.get("format"), int) and row["format"] > FORMAT:
            raise InputError(f"{document.where(place)}: written by a newer Bancada (format {row['format']}). Upgrade.")
        try:
            question = msgspec.convert(row, Question)
        except msgspec.ValidationError as error:
            raise InputError(f"{document.where(place)}: not a question ({error}). Delete the line.") from None
        if not question.id:
            question = msgspec.structs.replace(question, id=id_of(question.input, question.extra))
        questions.append(question)
    return questions


def _write(path: Path, questions: Sequence[Question]) -> None:
    if questions:
        write_atomically(path, "".join(dump(msgspec.to_builtins(question)) + "\n" for question in questions).encode())
    else:
        delete(path)

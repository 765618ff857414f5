"""An eval read and checked. All that can be refused is refused here, before any call."""

from __future__ import annotations

import contextlib
import functools
import os
from collections.abc import Iterator, Mapping
from pathlib import Path

from msgspec import Struct, structs

from bancada.cases.categories import category_key, unify
from bancada.cases.source import CaseFile, CaseSet, Source, as_case_file, load_cases
from bancada.config.binding import active, bind
from bancada.config.spec import EvalSpec
from bancada.errors import InputError
from bancada.files import display_path, file_digest, project_root
from bancada.graders.suite import GraderSuite
from bancada.records.cases import Case, CaseKey
from bancada.records.gate import Gate
from bancada.records.runs import Version
from bancada.systems.base import System
from bancada.systems.version import version_of, watched_files
from bancada.values import digest, to_jsonable

# A case's hash is two halves: what the system is asked, then what its answer is held against.
ASKED = 8


class Plan(Struct, kw_only=True):
    eval: EvalSpec
    model: str | None
    system: System
    suite: GraderSuite
    case_set: CaseSet
    keys: list[CaseKey]
    gate: Gate
    version: Version
    # The text of the version's files, by hash.
    texts: dict[str, str]
    # Every file that it was read from.
    sources: list[Path]

    @property
    def cases(self) -> list[Case]:
        return self.case_set.cases

    @property
    def folder(self) -> Path:
        return self.eval.origin.folder

    @property
    def place(self) -> str:
        return self.in_project(self.folder)

    @property
    def baseline_path(self) -> Path:
        return self.eval.baseline_path

    def beside(self, ending: str) -> Path:
        """The eval's own file of this kind, such as `NAME.calibration.json`."""
        return self.folder / f"{self.eval.name}.{ending}"

    def in_project(self, path: Path) -> str:
        """A path from the root of the project that the command runs in, which is the store's."""
        root = project_root(Path.cwd())
        return (path.relative_to(root) if path.is_relative_to(root) else path).as_posix()

    def active(self) -> contextlib.AbstractContextManager[None]:
        """Hold this while the system or a grader may be called."""
        return active(self.eval, self.model)


def prepare(
    eval: EvalSpec, *, model: str | None = None, columns: Mapping[str, str | None] | None = None, calls: bool = True
) -> Plan:
    """With `calls=False` the system is not going to be called, so it needs no credentials."""
    folder = eval.origin.folder
    with active(eval, model), _naming(eval):
        system, suite, took_model = bind(eval, model)
        source = _with_columns(eval.cases, columns)
        case_set = load_cases(source, folder, reserved=system.reserved, variables=system.variables | suite.variables)
        suite.check(case_set.cases, case_set.where, calls=calls)
        _categorise_by_label(case_set.cases, suite)
        if calls or system.reserved:
            system.check(case_set.cases)
        parts = {} if eval.version is None else {"version": to_jsonable(eval.version)}
        if model and not took_model:
            parts["model"] = model
        for column in system.reserved:
            parts["outputs"] = f"hash {digest({case.id: to_jsonable(case.extra[column]) for case in case_set.cases})}"
        files = list(dict.fromkeys([*system.files(), *watched_files(eval.watched, folder, eval.baseline)]))
        version, texts = version_of(system, files, parts, folder)
        read = (eval.origin.file, case_set.path, *files, *system.sources(), *suite.sources)
        return Plan(
            eval=eval,
            model=model,
            system=system,
            suite=suite,
            case_set=case_set,
            keys=_keys(case_set.cases, system, suite),
            gate=_in_the_cases_spelling(eval.gate or Gate(), case_set.cases),
            version=version,
            texts=texts,
            sources=list(dict.fromkeys(path for path in read if path)),
        )


@contextlib.contextmanager
def _naming(eval: EvalSpec) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{display_path(eval.origin.file) if eval.origin.file else eval.name}: {error}") from None


def _with_columns(source: Source, columns: Mapping[str, str | None] | None) -> Source:
    if not columns:
        return source
    if not isinstance(source, str | os.PathLike | CaseFile):
        raise InputError("--column is for a case file, and these cases are written in the eval.")
    file = as_case_file(source)
    return CaseFile(file.path, columns={**(file.columns or {}), **columns}, encoding=file.encoding, sheet=file.sheet)


def _categorise_by_label(cases: list[Case], suite: GraderSuite) -> None:
    if suite.by_label and not any(case.category for case in cases):
        labels = [suite.label_of(case) for case in cases]
        names = unify(filter(None, labels))
        cases[:] = [
            structs.replace(case, category=names.get(label or "")) for case, label in zip(cases, labels, strict=True)
        ]


def _keys(cases: list[Case], system: System, suite: GraderSuite) -> list[CaseKey]:
    bytes_of = functools.cache(file_digest)
    sent, used = sorted(system.variables), sorted(suite.variables)

    def hash_of(case: Case) -> str:
        asked = [
            to_jsonable(case.input),
            case.file and bytes_of(case.file),
            *[to_jsonable(case.extra.get(name)) for name in sent],
        ]
        held_against = [to_jsonable(case.expected), *[to_jsonable(case.extra.get(name)) for name in used]]
        return digest(asked, ASKED) + digest(held_against, ASKED)

    try:
        return [CaseKey(case.id, hash_of(case), case.category, case.critical) for case in cases]
    except OSError as error:
        raise InputError(f"{error.filename}: cannot read this case's file ({error.strerror}).") from None


def _in_the_cases_spelling(gate: Gate, cases: list[Case]) -> Gate:
    if not gate.categories:
        return gate
    spelt = {category_key(name): name for name in {case.category for case in cases} if name}
    floors = {spelt.get(category_key(str(name)), str(name)): floor for name, floor in gate.categories.items()}
    return structs.replace(gate, categories=floors)

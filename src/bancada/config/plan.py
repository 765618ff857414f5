"""An eval read and checked. All that can be refused is refused here, before any call."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from msgspec import Struct, structs

from bancada.analysis.contract import Terms
from bancada.analysis.matching import matched
from bancada.cases.categories import category_key, unify
from bancada.cases.source import CaseFile, CaseSet, Source, as_case_file, load_cases
from bancada.config.binding import Bound, active, bind
from bancada.config.case_hashes import CaseHasher
from bancada.config.spec import EvalSpec
from bancada.config.version_files import named_files, watched_files
from bancada.errors import InputError
from bancada.files import display_path, project_root, relative_path
from bancada.graders.suite import GraderSuite
from bancada.records.baselines import Baseline
from bancada.records.cases import Case, CaseKey
from bancada.records.gate import Gate
from bancada.records.grades import GraderInfo
from bancada.records.runs import Version
from bancada.systems.base import System
from bancada.systems.script_files import scripts_loaded_by
from bancada.systems.version import file_hashes, version_of
from bancada.values import digest, to_jsonable


class Plan(Struct, kw_only=True):
    eval: EvalSpec
    model: str | None
    system: System
    suite: GraderSuite
    case_set: CaseSet
    hasher: CaseHasher
    terms: Terms
    version: Version
    # The text of the version's files, by hash.
    texts: dict[str, str]
    # The system's own source files.
    code: list[Path]
    # Every file that it was read from.
    sources: list[Path]

    @property
    def cases(self) -> list[Case]:
        return self.case_set.cases

    @property
    def keys(self) -> Sequence[CaseKey]:
        return self.terms.keys

    @property
    def gate(self) -> Gate:
        return self.terms.gate

    @property
    def graders(self) -> tuple[GraderInfo, ...]:
        """With what else belongs to the test, such as a simulated user."""
        return tuple(self.terms.graders)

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

    def matched(self, baseline: Baseline) -> Baseline:
        """The baseline with its cases and graders under today's ids and names."""
        stored = (case.hash for case in baseline.cases.values())
        return matched(baseline, self.keys, self.graders, self.hasher.earlier_hashes(self.cases, stored))

    def changed_files(self) -> list[str]:
        """The files of the version, other than code, that are no longer as they were when it was read."""
        code = self.code
        names = {relative_path(file, self.folder) for file in code}
        before = {name: known for name, known in self.version.files.items() if name not in names}
        files = {(self.folder / name).resolve() for name in before}
        files.update(named_files(self.eval, code, [self.case_set.path, *self.suite.sources]))
        now = file_hashes([file for file in files if file.is_file()], self.folder)[0]
        return sorted(name for name in {*before, *now} if before.get(name) != now.get(name))

    def active(self) -> contextlib.AbstractContextManager[None]:
        """Hold this while the system or a grader may be called."""
        return active(self.eval, self.model)


def prepare(
    eval: EvalSpec, *, model: str | None = None, columns: Mapping[str, str | None] | None = None, calls: bool = True
) -> Plan:
    """With `calls=False` the system is not going to be called, so it needs no credentials."""
    folder = eval.origin.folder
    with active(eval, model), _naming(eval):
        bound = bind(eval, model)
        system, suite = bound.system, bound.suite
        source = _with_columns(eval.cases, columns)
        case_set = load_cases(source, folder, reserved=system.reserved, variables=system.variables | suite.columns)
        _categorise_by_label(case_set.cases, suite)
        suite.add_cases(case_set.cases, case_set.where)
        suite.check(case_set.cases, case_set.where, calls=calls)
        if calls or system.reserved:
            system.check(case_set.cases)
        parts = {} if eval.version is None else {"version": to_jsonable(eval.version)}
        parts |= bound.parts
        for column in system.reserved:
            parts["outputs"] = f"hash {digest({case.id: to_jsonable(case.extra[column]) for case in case_set.cases})}"
        code = _code_of(system, folder)
        files = _version_files(eval, code, [case_set.path, *suite.sources])
        version, texts = version_of(system, files, parts, folder)
        read = (eval.origin.file, case_set.path, *files, *system.sources(), *suite.sources)
        # A `state` is given the whole case, so any column may decide what the system meets.
        in_state = {name for case in case_set.cases for name in case.extra} if eval.state else None
        hasher = CaseHasher(system.variables, suite.variables, in_state)
        return Plan(
            eval=eval,
            model=model,
            system=system,
            suite=suite,
            case_set=case_set,
            hasher=hasher,
            terms=_terms(eval, case_set.cases, hasher, bound),
            version=version,
            texts=texts,
            code=code,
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


def _terms(spec: EvalSpec, cases: list[Case], hasher: CaseHasher, bound: Bound) -> Terms:
    suite = bound.suite
    return Terms(
        keys=_keys(cases, hasher),
        graders=(*(_with_reach(info, suite) for info in suite.info), *bound.test_parts),
        gate=_in_the_cases_spelling(spec.gate or Gate(), cases),
        confirm=spec.confirm,
        benchmark=spec.benchmark,
        guards=lambda position: suite.guards(cases[position]),
        keeps=lambda position, guard: suite.keeps(cases[position], guard),
    )


def _with_reach(info: GraderInfo, suite: GraderSuite) -> GraderInfo:
    grader = suite.graders.get(info.name)
    if grader is None or not (grader.blocking or grader.is_async):
        # None of the user's code runs in it.
        return info
    from bancada.graders.reach import reach_of

    return structs.replace(info, reach=reach_of(grader))


def _keys(cases: list[Case], hasher: CaseHasher) -> list[CaseKey]:
    try:
        return [CaseKey(case.id, hasher.hash(case), case.category, case.critical) for case in cases]
    except OSError as error:
        raise InputError(f"{error.filename}: cannot read this case's file ({error.strerror}).") from None


def _version_files(spec: EvalSpec, code: Sequence[Path], of_the_test: Sequence[Path | None]) -> list[Path]:
    watched = watched_files(spec.watched, spec.origin.folder, spec.baseline)
    return list(dict.fromkeys([*code, *watched, *named_files(spec, code, of_the_test)]))


def _code_of(system: System, folder: Path) -> list[Path]:
    """A function finds its own modules. A program's are found from the text of its scripts."""
    files = system.files()
    return files if system.observed else scripts_loaded_by(files, project_root(folder))


def _in_the_cases_spelling(gate: Gate, cases: list[Case]) -> Gate:
    if not gate.categories:
        return gate
    spelt = {category_key(name): name for name in {case.category for case in cases} if name}
    floors = {spelt.get(category_key(str(name)), str(name)): floor for name, floor in gate.categories.items()}
    return structs.replace(gate, categories=floors)

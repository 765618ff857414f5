"""The project's evals, as the review queue needs them. Only here does the app import the user's code."""

from __future__ import annotations

import contextlib
import os
import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from bancada.cases.columns import NEEDS_LABEL, SUGGESTED_CATEGORY, SUGGESTION, UNMASKED
from bancada.cases.source import CaseFile, Loaded, as_case_file, load_file, open_file
from bancada.config import loading
from bancada.config.binding import bind
from bancada.config.imports import Imports
from bancada.config.spec import EvalSpec
from bancada.errors import InputError
from bancada.files import project_root
from bancada.graders.base import Grader
from bancada.graders.suite import GraderSuite
from bancada.messages import say
from bancada.records.cases import Case
from bancada.records.runs import Run
from bancada.reports.page_data import Data, text_of
from bancada.reports.page_words import error_worded
from bancada.store.runs import Store
from bancada.web.queues import ReviewMemory
from bancada.web.request import ApiRequest

_BOOKKEEPING = (NEEDS_LABEL, SUGGESTION, SUGGESTED_CATEGORY, UNMASKED)


@dataclass
class EvalFiles:
    """One eval's files, and how they are read. `suite` is None for an eval that has no eval file."""

    name: str
    place: str
    folder: Path
    file: CaseFile | None
    # The columns that hold recorded outputs, and those that the system or a grader reads.
    reserved: tuple[str, ...]
    variables: frozenset[str] = frozenset()
    suite: GraderSuite | None = None
    memory: ReviewMemory = field(default_factory=ReviewMemory)

    @property
    def judges(self) -> dict[str, Grader]:
        """The eval's own judges, by name."""
        graders = self.suite.graders if self.suite else {}
        return {name: grader for name, grader in graders.items() if grader.is_judge}

    def graders_for(self, case: Case, *, own: bool = True) -> Mapping[str, Grader]:
        """The graders that a run would apply to a case. With `own=False`, without those that the case brings."""
        if self.suite is None:
            return {}
        if self.suite.by_label and case.category is None:
            case = replace(case, category=self.suite.label_of(case))
        return self.suite.graders_for(case if own else replace(case, graders=[]))

    def columns_of(self, case: Case) -> Data:
        """A case's extra cells: as `columns` those that decide its answer, and as `extra` the others."""
        hidden = (*_BOOKKEEPING, *self.reserved)
        cells = [(name, text_of(cell)) for name, cell in case.extra.items() if cell not in (None, "")]
        return {
            "columns": [(name, text) for name, text in cells if name in self.variables],
            "extra": [(name, text) for name, text in cells if name not in (*self.variables, *hidden)] or None,
        }

    def beside(self, ending: str) -> Path:
        """The eval's own file of this kind, such as `NAME.inbox.jsonl`."""
        return self.folder / f"{self.name}.{ending}"

    def case_file(self) -> CaseFile:
        """It raises `InputError` for an eval that lists its cases itself."""
        if self.file is None:
            raise InputError(say("app.cases_in_code", name=self.name))
        return self.file

    def loaded(self) -> Loaded:
        """The case file as it is now, with the cases that wait for a label."""
        document = open_file(self.case_file(), self.folder)
        return load_file(document, self.folder, reserved=self.reserved, variables=self.variables, check_files=False)


def case_in(loaded: Loaded, id: str) -> Case:
    """The file's case with this id."""
    for case in loaded.cases:
        if case.id == id:
            return case
    raise InputError(say("app.file_lacks_case", file=loaded.document.name, id=id))


EvalRoute = Callable[[EvalFiles, Store, ApiRequest], Any]


class Project:
    """The evals of the project around a folder. An eval file is imported again when it changes."""

    def __init__(self, here: Path) -> None:
        self.here = here.resolve()
        self.root = project_root(here)
        # Importing an eval file swaps entries of `sys.modules`.
        self._lock = threading.Lock()
        # By eval file: its evals, and when each file that they came from was last saved.
        self._read: dict[Path, tuple[list[EvalFiles], dict[Path, int | None]]] = {}
        self._memories: dict[tuple[str, str], ReviewMemory] = {}

    def for_eval(self, route: EvalRoute) -> Callable[[Store, ApiRequest], Any]:
        """A route that is given the files of the eval that the request names."""

        def answer(store: Store, asked: ApiRequest) -> Any:
            with self._lock:
                eval_files = self._files_asked_for(store, asked)
                eval_files.memory = self._memories.setdefault((eval_files.name, eval_files.place), eval_files.memory)
                return route(eval_files, store, asked)

        return answer

    def overview(self, *counts: Callable[[EvalFiles, Store], Data]) -> Callable[[Store, ApiRequest], Data]:
        """Every eval with its counts. One that cannot be read is reported, and the others still show."""

        def answer(store: Store, _: ApiRequest) -> Data:
            rows: list[Data] = []
            with self._lock:
                found, problems = self._all(store)
                for eval_files in found:
                    try:
                        figures = {name: n for count in counts for name, n in count(eval_files, store).items()}
                        rows.append({"eval": eval_files.name, "place": eval_files.place, **figures})
                    except InputError as error:
                        problems.append(error)
            return {"evals": rows, "problems": list(map(error_worded, problems))}

        return answer

    def _files_asked_for(self, store: Store, asked: ApiRequest) -> EvalFiles:
        runs = store.runs(asked.eval, asked.place or ".")
        if runs:
            with contextlib.suppress(StopIteration):
                return next(eval_files for eval_files in self._of_run(runs[0].run) if eval_files.name == asked.eval)
        found, problems = self._all(store)
        named = [
            eval_files
            for eval_files in found
            if eval_files.name == asked.eval and asked.place in (None, eval_files.place)
        ]
        if not named:
            raise InputError(
                say("app.no_such_eval", name=asked.eval, problems="".join(f" {each}" for each in problems))
            )
        return min(named, key=lambda eval_files: eval_files.place != ".")

    def _all(self, store: Store) -> tuple[list[EvalFiles], list[InputError]]:
        """The evals under the working directory, which may never have run, and those that the store knows."""
        files: list[Path] = []
        with contextlib.suppress(InputError):
            files = list(loading.eval_files([self.here]))
        latest = {(stored.run.eval, stored.run.place): stored.run for stored in reversed(store.runs())}
        found: dict[tuple[str, str], EvalFiles] = {}
        problems: dict[str, InputError] = {}
        sources: list[Path | Run] = [*files, *latest.values()]
        for source in sources:
            try:
                for eval_files in self._in_file(source) if isinstance(source, Path) else self._of_run(source):
                    found.setdefault((eval_files.name, eval_files.place), eval_files)
            except InputError as error:
                problems[str(error)] = error
        return [found[key] for key in sorted(found)], list(problems.values())

    def _of_run(self, run: Run) -> list[EvalFiles]:
        file = self.root / (run.eval_file or "")
        # An eval may also be built by a script or a test, which importing would run.
        if loading.is_eval_file(file.name):
            return self._in_file(file) if file.is_file() else []
        if not (self.root / run.place).is_dir():
            return []
        # A role that several columns share, as in expected.a and expected.b, was found by its own name.
        columns = {role: name for role, name in run.columns.items() if ", " not in name and "." not in name}
        cases = CaseFile(self.root / run.cases_file, columns=columns) if run.cases_file else None
        reserved = (run.version.parts["column"],) if "outputs" in run.version.parts else ()
        return [EvalFiles(run.eval, run.place, self.root / run.place, cases, reserved)]

    def _in_file(self, file: Path) -> list[EvalFiles]:
        found, saved = self._read.get(file, ([], {}))
        if not saved or any(_saved_at(path) != stamp for path, stamp in saved.items()):
            saved = {file: _saved_at(file)}
            evals = loading.load_file(file, Imports(file.parent))
            found = [self._files_of(each) for each in evals]
            saved |= {
                path: _saved_at(path) for eval_files in found if eval_files.suite for path in eval_files.suite.sources
            }
            self._read[file] = found, saved
        return found

    def _files_of(self, spec: EvalSpec) -> EvalFiles:
        folder, bound = spec.origin.folder, bind(spec)
        return EvalFiles(
            spec.name,
            (folder.relative_to(self.root) if folder.is_relative_to(self.root) else folder).as_posix(),
            folder,
            as_case_file(spec.cases) if isinstance(spec.cases, str | os.PathLike | CaseFile) else None,
            bound.system.reserved,
            bound.system.variables | bound.suite.columns,
            bound.suite,
        )


def _saved_at(path: Path) -> int | None:
    return path.stat().st_mtime_ns if path.exists() else None

"""A JSON report, as from CI, read back as a run. It goes into a store of its own that lasts as long as the process."""

from __future__ import annotations

import functools
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct, structs

from bancada.analysis.report import Notice, Report
from bancada.config.case_hashes import CaseHasher
from bancada.errors import InputError, did_you_mean
from bancada.messages import say
from bancada.records.baselines import Baseline
from bancada.records.cases import Case, CaseKey
from bancada.records.gate import Gate
from bancada.records.grades import GraderInfo
from bancada.records.runs import Run, Version
from bancada.records.trials import Trial
from bancada.store.runs import Store, StoredRun
from bancada.workflows.history import as_baseline
from bancada.workflows.report_files import is_report, read_reports

_scratch: list[tempfile.TemporaryDirectory[str]] = []


class FoundRun(Struct, frozen=True):
    """A run, and the folder of the store that holds it."""

    folder: Path
    stored: StoredRun
    # The report file that it came from, and whether that is masked.
    file: Path | None = None
    masked: bool = False

    @property
    def warnings(self) -> list[Notice]:
        """What cannot be done with it."""
        if not self.masked:
            return []
        code = "baseline.masked" if self.stored.run.terms else "baseline.unpaired"
        return [Notice.of("masked_report", say(code, file=str(self.file)))]


class _Case(Struct, kw_only=True):
    id: str
    category: str | None
    critical: bool
    input: Any
    file: str | None
    expected: Any
    trials: list[dict[str, Any]]
    reruns: list[dict[str, Any]]
    hash: str = ""
    extra: dict[str, Any] = {}
    graders: list[Any] = []


class _Reported(Struct):
    cases: list[_Case]
    settings: Run | None = None
    masked: bool = False


def find_runs(name: str) -> list[FoundRun]:
    """The run with this id, or start of an id; or every run of the JSON report at this path."""
    if is_report(name):
        return list(_read(Path(name)))
    with Store() as store:
        return [FoundRun(store.folder, store.find(name))]


def of_eval(runs: Sequence[FoundRun], name: str) -> FoundRun:
    """Where a report has the eval on several models, the first."""
    for found in runs:
        if found.stored.run.eval == name:
            return found
    names = {found.stored.run.eval for found in runs}
    raise InputError(f'{runs[0].file or runs[0].stored.run.id} has no run of "{name}".{did_you_mean(name, names)}')


def baseline_in(file: Path, name: str) -> tuple[Baseline, list[Notice]]:
    found = of_eval(_read(file), name)
    with Store(found.folder) as store:
        return structs.replace(as_baseline(store, found.stored), name=str(file)), found.warnings


@functools.cache
def _read(file: Path) -> Sequence[FoundRun]:
    _scratch.append(tempfile.TemporaryDirectory(prefix="bancada-", ignore_cleanup_errors=True))
    reports = zip(read_reports(file, Report), read_reports(file, _Reported), strict=True)
    found = []
    for number, (report, rest) in enumerate(reports):
        with Store(Path(_scratch[-1].name, str(number)), create=True) as store:
            try:
                found.append(FoundRun(store.folder, _stored(store, report, rest), file, rest.masked))
            except msgspec.ValidationError as error:
                raise InputError(f"{file}: a trial of {report.eval} is damaged ({error}).") from None
    return found


def _stored(store: Store, report: Report, rest: _Reported) -> StoredRun:
    cases = [_case(each) for each in rest.cases]
    keys = [CaseKey(each.id, each.hash or _hash_by_content(each), each.category, each.critical) for each in rest.cases]
    trials = [trial for position, each in enumerate(rest.cases) for trial in _trials(position, each)]
    if len(cases) != report.overall.cases:
        raise InputError(f"The report of {report.eval} holds {len(cases):,} of its {report.overall.cases:,} cases.")
    stored = store.add_run(rest.settings or _settings(report, trials), cases, keys, {})
    store.put_trials(stored, trials)
    ended = structs.replace(
        stored, seconds=report.seconds or 0, verdict=report.verdict, complete=report.complete, rate=report.overall.rate
    )
    store.finish(ended, msgspec.json.encode(report))
    return store.find(stored.run.id)


def _case(each: _Case) -> Case:
    return Case(
        each.input,
        each.expected,
        id=each.id,
        category=each.category,
        critical=each.critical,
        file=Path(each.file) if each.file else None,
        extra=each.extra,
        graders=each.graders,
    )


def _hash_by_content(each: _Case) -> str:
    """The first release wrote no hashes. A document's name stands for its bytes, which a report does not hold."""
    given = [each.input, each.file] if each.file else each.input
    return CaseHasher((), ()).hash(Case(given, each.expected))


def _trials(position: int, case: _Case) -> list[Trial]:
    trials = []
    for number, given in (*enumerate(case.trials), *enumerate(case.reruns)):
        graded = given.get("status") in ("passed", "failed")
        # The first release wrote none of these.
        implied = {
            "phase": "first",
            "number": number,
            "answered": graded or given.get("output") is not None,
            "score": float(given.get("status") == "passed"),
        }
        trials.append(msgspec.convert(implied | given | {"position": position, "grades": _grades(given)}, Trial))
    return trials


def _grades(trial: dict[str, Any]) -> list[dict[str, Any]]:
    grades, details = (msgspec.convert(trial.get(key, []), list[dict[str, Any]]) for key in ("grades", "grade_details"))
    return [grade | more for grade, more in zip(grades, [*details, *[{}] * len(grades)], strict=False)]


def _settings(report: Report, trials: Sequence[Trial]) -> Run:
    """For a report of the first release, what can be told from its figures."""
    names = dict.fromkeys(grade.grader for trial in trials for grade in trial.grades)
    floors = {name: rate.floor for name, rate in report.categories.items() if rate.floor is not None}
    return Run(
        id=report.run,
        eval=report.eval,
        place=".",
        kind="run",
        started=report.started,
        batch=report.run,
        version=Version(report.version),
        graders=tuple(GraderInfo(name, "", name) for name in names),
        gate=Gate(overall=report.overall.floor, categories=floors or None),
        case_set=report.run,
        cases=report.overall.cases,
        model=report.model,
        benchmark=report.benchmark,
        columns=report.columns,
    )

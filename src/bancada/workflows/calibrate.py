"""Measuring an eval's judge against people's labels."""

from __future__ import annotations

import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from msgspec import structs

from bancada.analysis.calibration import Labelled, Measurement, measure
from bancada.cases.columns import header_key
from bancada.cases.source import CaseFile, load_cases
from bancada.config.plan import Plan
from bancada.engine.execution import Progress
from bancada.engine.job import Job, Produced
from bancada.engine.runner import Collector
from bancada.engine.trial import TrialMaker
from bancada.engine.workers import Workers
from bancada.errors import BancadaError, InputError, did_you_mean
from bancada.files import display_path
from bancada.graders.reading.picking import structured
from bancada.graders.suite import GraderSuite
from bancada.models.prices import cost_of
from bancada.records.cases import Case
from bancada.records.grades import GradeRecord
from bancada.store.calibration import Calibration, read_calibrations, save_calibrations
from bancada.values import as_text, digest, to_jsonable

# The columns that a labels file has besides a case's. `id` is among them because one case may have several outputs.
OWN_COLUMNS = ("output", "human", "context", "id")

_PASS = {"pass", "passed", "true", "yes", "1", "1.0", "ok", "sim", "passa", "passou", "aprovado", "verdadeiro"}
_FAIL = {"fail", "failed", "false", "no", "0", "0.0", "nao", "falha", "falhou", "reprovado", "falso"}


class JudgeHalted(BancadaError):
    """The judge could not be reached, so there is no measurement."""

    exit_code = 3


class Calibrator:
    """Building it checks everything and calls nothing; `go` asks the judge, and no other grader."""

    def __init__(
        self,
        plan: Plan,
        labels: Path | None = None,
        judge: str | None = None,
        columns: Mapping[str, str | None] | None = None,
    ) -> None:
        self.plan = plan
        self.name = _chosen_judge(plan, judge)
        self.suite = GraderSuite([plan.suite.graders[self.name]], plan.folder)
        self.path = plan.beside("calibration.json")
        read_calibrations(self.path)
        file = labels or plan.beside("labels.jsonl")
        if labels is None and not file.exists():
            raise InputError(
                f"{display_path(file)} does not exist. Label outputs in `bancada view`, "
                'or give --labels a case file with "output" and "human" (pass or fail) columns.'
            )
        self.jobs: list[Job] = []
        self._rows: list[Labelled] = []
        # Rows that were left out: those with no label yet, and earlier labels of the same output.
        self.unlabelled = self.repeated = 0
        self._read(file, dict(columns or {}))
        self.suite.check([job.case for job in self.jobs], lambda position: self._rows[position].where)

    @property
    def calls(self) -> int:
        return len(self.jobs) * self.suite.judge_calls

    @property
    def mismatch(self) -> str | None:
        """How the judge's task here differs from its task in a run, which the measurement would then not describe."""
        in_labels = any(job.case.expected is not None for job in self.jobs)
        in_cases = any(case.expected is not None for case in self.plan.cases)
        if in_labels and not in_cases:
            return (
                "The labels have an expected value and the cases do not, so the judge gets help here that it lacks in "
                "a run. Remove or rename that column."
            )
        if in_cases and not in_labels:
            return 'The cases have an expected value, which the judge sees in a run. Add "expected" to the labels.'
        return None

    def _read(self, path: Path, columns: dict[str, str | None]) -> None:
        names = {role: columns.pop(role, None) or role for role in OWN_COLUMNS}
        found = load_cases(
            CaseFile(path.absolute(), columns=columns),
            self.plan.folder,
            reserved=tuple(names.values()),
            variables=self.suite.variables,
            blank_inputs=True,
        )
        for role in ("output", "human"):
            if not any(names[role] in case.extra for case in found.cases):
                raise InputError(
                    f'{display_path(path)} has no "{names[role]}" column. Its columns are: {", ".join(found.columns)}. '
                    f"Rename one, or use --column {role}=NAME."
                )
        # The same output labelled twice is one piece of evidence, and the later label corrects the earlier.
        latest: dict[str, tuple[Case, list[str] | None, Labelled]] = {}
        for position, case in enumerate(found.cases):
            where = found.where(position)
            output, said, context, name = (case.extra.get(names[role]) for role in OWN_COLUMNS)
            human = human_verdict(said, where)
            if human is None:
                self.unlabelled += 1
                continue
            if names["output"] not in case.extra:
                raise InputError(f'{where}: a label with no "{names["output"]}". Add the output that was labelled.')
            used = [case.extra.get(variable) for variable in sorted(self.suite.variables)]
            key = digest(to_jsonable([case.input, case.file, case.expected, output, context, used]), 32)
            name = case.id if name in (None, "") else as_text(name)
            self.repeated += key in latest
            row = Labelled(name, where, to_jsonable(case.input), output, human, GradeRecord(self.name, "skipped"))
            latest[key] = (case, context_texts(context), row)
        if not latest:
            raise InputError(
                f'{display_path(path)}: no row has a label yet. Write pass or fail under "{names["human"]}".'
            )
        for position, (case, texts, row) in enumerate(latest.values()):
            self.jobs.append(Job(position, "first", 0, case, Produced(row.output, texts)))
            self._rows.append(row)

    def go(
        self,
        concurrency: int | None = None,
        timeout: float | None = None,
        progress: Progress = lambda *_: None,
    ) -> Measurement:
        """Measure, and save the result beside the eval unless too many of the judge's replies were unusable."""
        eval = self.plan.eval
        sink = Collector(lambda done: progress(None, done, len(self.jobs)))
        workers = Workers(TrialMaker(None, self.suite), concurrency or eval.concurrency, timeout or eval.timeout)
        with self.plan.active(), workers:
            workers.run(self.jobs, sink)
        if sink.halted:
            raise JudgeHalted(f"{sink.halted} Nothing was measured or saved.")
        trials = sorted(sink.trials, key=lambda trial: trial.position)
        grades = [t.grades[0] if t.grades else GradeRecord(self.name, "unscored", reason=t.error or "") for t in trials]
        rows = [structs.replace(row, grade=grade) for row, grade in zip(self._rows, grades, strict=True)]
        costs = [cost_of(call) for trial in trials for call in trial.judge_calls]
        usage = {"judge_calls": len(costs), "cost": None if None in costs else sum(cost or 0 for cost in costs)}
        result = structs.replace(measure(eval.name, self.name, rows), usage=usage)
        if result.status != "incomplete":
            [info] = self.suite.info
            today = time.strftime("%Y-%m-%d", time.gmtime())
            save_calibrations(
                self.path, [Calibration(digest=info.digest, judge=info.text, measured=today, **result.counts)]
            )
        return result


def _chosen_judge(plan: Plan, name: str | None) -> str:
    judges = {info.name: info.text for info in plan.suite.info if info.judge}
    if name is None and len(judges) > 1:
        listed = "; ".join(f"{key} is {text}" for key, text in judges.items())
        raise InputError(f"{plan.eval.name} has several judges. Say which these labels are for with --judge: {listed}.")
    if name is not None and name not in judges:
        raise InputError(f'{plan.eval.name} has no judge "{name}".{did_you_mean(name, judges)}')
    return name or next(iter(judges))


def human_verdict(cell: Any, where: str) -> bool | None:
    text = "" if cell is None else as_text(cell).strip()
    word = header_key(text[:40]).rstrip(".")
    if text and word not in _PASS | _FAIL:
        raise InputError(f'{where}: the label "{text[:40]}" is neither pass nor fail. Write one of them, or nothing.')
    return word in _PASS if text else None


def context_texts(context: Any) -> list[str] | None:
    if context in (None, ""):
        return None
    data = structured(context)
    return [as_text(text) for text in data] if isinstance(data, list) else [as_text(context)]

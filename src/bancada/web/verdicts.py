"""People's verdicts on outputs, for `bancada calibrate`. Each of an eval's judges has a queue of its own.

They are given blind. Nothing here reads a judge's verdict or a trial's status, so neither can reach the page, choose
the outputs or order them. Re-runs are left out too, since a case is re-run because it failed.
"""

from __future__ import annotations

import functools
from collections.abc import Iterator

from bancada.curation.editing import ChangedMeanwhile
from bancada.curation.undo import Undo
from bancada.errors import InputError
from bancada.files import command_line, display_path
from bancada.graders.base import Grader
from bancada.graders.judging.base import for_people
from bancada.messages import say
from bancada.records.cases import Case
from bancada.records.runs import Run
from bancada.records.steps import Step
from bancada.records.trials import CaseResult, Trial
from bancada.reports.page_calls import CaseTexts, step_data
from bancada.reports.page_data import Data, text_of, turns_of
from bancada.reports.page_words import Worded, error_worded, worded
from bancada.reports.transcript import shows_output, steps_to_read
from bancada.store.labels import labels_path
from bancada.store.runs import Store
from bancada.web.labels_file import JudgedOutput, Label, LabelsFile
from bancada.web.project import EvalFiles
from bancada.web.queues import Item, next_batch
from bancada.web.request import ApiRequest
from bancada.workflows.labels import judged_parts, steps_in

# How many complete runs back to look for outputs. Runs of a few cases must not push them out of reach.
RUNS_BACK = 10


def _judge_names(eval_files: EvalFiles, store: Store) -> list[str]:
    """The eval's own judges, then those that its cases brought to the latest run."""
    if eval_files.suite is None:
        return []
    latest = store.runs(eval_files.name, eval_files.place)[:1]
    of_cases = [info.name for stored in latest for info in stored.run.graders if info.judge and info.of_cases]
    return list(dict.fromkeys([*eval_files.judges, *of_cases]))


class _JudgeQueue:
    """The outputs and labels of the judge with this name or, with none, of the eval's first judge."""

    def __init__(self, eval_files: EvalFiles, store: Store, name: str) -> None:
        self._eval_files, self._store = eval_files, store
        self.names = _judge_names(eval_files, store)
        if name and name not in self.names:
            raise InputError(say("app.no_such_judge", name=name, eval=eval_files.name))
        self.name = name or next(iter(self.names), None)
        self._own = eval_files.judges.get(self.name or "")
        self._of_cases = self.name is not None and self._own is None
        # A case that brings a judge does not move the labels of the eval's own.
        others = self.names if self._of_cases else eval_files.judges
        path = labels_path(eval_files.folder, eval_files.name, self.name, others)
        self.file = LabelsFile(path, self._own, store.folder, of_cases=self._of_cases)

    def outputs(self, result: CaseResult, run: Run) -> Iterator[tuple[JudgedOutput, Trial]]:
        """The case's outputs that this judge gets to see."""
        judge = self._judge_of(result.case)
        if judge is None and self.name is not None:
            return
        judges = {grader.name for grader in run.graders if grader.judge}
        for trial in result.trials:
            was_asked = any(grade.grader == self.name and grade.status != "skipped" for grade in trial.grades)
            met_rules = all(grade.status == "passed" for grade in trial.grades if grade.grader not in judges)
            if trial.answered and not trial.truncated and (was_asked or met_rules):
                yield self.file.judged(result.case, trial.output, *judged_parts(judge, result.case, trial)), trial

    def _judge_of(self, case: Case) -> Grader | None:
        """None where the judge does not apply to this case."""
        try:
            judge = self._eval_files.graders_for(case, own=self._of_cases).get(self.name or "")
            if judge and any(case.extra.get(name) is None for name in judge.variables):
                judge.check(case)
        except InputError:
            # The stored case lacks a column that the rubric names today, or had graders that were code.
            return None
        return judge

    def unlabelled(self) -> Iterator[Item]:
        seen: set[str] = set()
        complete = 0
        for stored in self._store.runs(self._eval_files.name, self._eval_files.place):
            if complete == RUNS_BACK:
                return
            complete += stored.complete
            found = {
                output.key: (output, result.case, trial)
                for result in self._store.results(stored)
                for output, trial in self.outputs(result, stored.run)
            }
            # By hash, which is as good as shuffled and the same every time.
            for key in sorted(found.keys() - seen):
                if self.file.label_of(found[key][0]) is None:
                    yield key, functools.partial(self._item_of_run, stored.run, *found[key])
            seen |= found.keys()

    def labelled(self) -> Iterator[Item]:
        for key, label in reversed(self.file.labels.items()):
            yield key, functools.partial(self._item_of_file, label)

    def _item_of_run(self, run: Run, output: JudgedOutput, case: Case, trial: Trial) -> Data:
        source = {"run": run.id, "case": case.id, "file": case.file and case.file.name}
        steps = steps_to_read(trial)
        return self._item(output, case, steps) | source | {"output_in_transcript": shows_output(trial)}

    def _item_of_file(self, label: Label) -> Data:
        steps = list(enumerate(steps_in(label.output.steps, "")))
        return self._item(label.output, label.output.as_case(), steps) | {"human": label.human}

    def _item(self, output: JudgedOutput, case: Case, steps: list[tuple[int, Step]]) -> Data:
        texts = CaseTexts(None)
        # The other columns are left out: the judge does not see them, and one may hold somebody's verdict.
        return {
            "columns": self._eval_files.columns_of(case)["columns"],
            "input": text_of(output.input),
            "turns": turns_of(output.input),
            "output": text_of(output.output),
            "expected": text_of(output.expected),
            "context": output.context,
            "steps": [step_data(place, step, texts) for place, step in steps] or None,
            "texts": list(texts.places),
            "rubric": self._rubric(output.as_case()),
        }

    def _rubric(self, case: Case) -> Worded | None:
        """What the judge is asked about this case."""
        judge = self._own or self._judge_of(case)
        if judge is None:
            return None
        try:
            task = for_people(judge, case)
        except InputError as error:
            # A row that somebody typed may lack a column.
            return error_worded(error)
        return worded(task, str(task))

    def command(self) -> str:
        """What measures this judge with these labels."""
        which = ["--judge", self.name] if self.name and len(self.names) > 1 else []
        return command_line("bancada", "calibrate", "--eval", self._eval_files.name, *which)


def progress(eval_files: EvalFiles, store: Store) -> Data:
    """How far each of the eval's judges is from having enough labels."""
    queues = [_JudgeQueue(eval_files, store, name) for name in _judge_names(eval_files, store)]
    return {"judges": [{"name": each.name, **each.file.progress()} for each in queues]}


def queue(eval_files: EvalFiles, store: Store, asked: ApiRequest) -> Data:
    """Outputs that have no label yet or, to correct one, those that have, newest first."""
    judge = _JudgeQueue(eval_files, store, asked.judge)
    shared = eval_files.beside("labels.jsonl")
    return next_batch(judge.labelled() if asked.labelled else judge.unlabelled(), asked) | {
        "judge": judge.name,
        "judges": judge.names,
        "file": display_path(judge.file.path),
        # Labels from when the eval had one judge. Only a person knows which of today's that was.
        "unclaimed_file": display_path(shared) if shared != judge.file.path and shared.exists() else None,
        "command": judge.command(),
        **judge.file.progress(),
    }


def labels_so_far(eval_files: EvalFiles, store: Store, asked: ApiRequest) -> Data:
    """One judge's progress."""
    return _JudgeQueue(eval_files, store, asked.judge).file.progress()


def give(eval_files: EvalFiles, store: Store, asked: ApiRequest) -> Data:
    """The page names the output, and never sends its text: what is labelled is what is stored."""
    judge = _JudgeQueue(eval_files, store, asked.judge)
    if asked.run:
        stored = store.find(asked.run)
        results = store.results(stored, [asked.case])
        known = {output.key: output for result in results for output, _ in judge.outputs(result, stored.run)}
    else:
        known = {key: label.output for key, label in judge.file.labels.items()}
    if asked.key not in known or asked.human is None:
        raise InputError(say("app.output_is_gone"))
    earlier, undo = judge.file.label_of(known[asked.key]), Undo()
    if earlier and earlier.human not in (asked.human, asked.shown_human):
        raise ChangedMeanwhile(say("app.passed_meanwhile" if earlier.human == "pass" else "app.failed_meanwhile"))
    if not earlier or earlier.human != asked.human:
        judge.file.add(known[asked.key], asked.human, undo)
    return {"undo": eval_files.memory.token_for(undo), **judge.file.progress()}

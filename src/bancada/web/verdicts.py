"""People's verdicts on outputs, for `bancada calibrate`.

They are given blind. Nothing here reads a judge's grade or a trial's status, so neither can reach the page, choose
the outputs or order them. Re-runs are left out too, since a case is re-run because it failed.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import Any, Literal

from msgspec import Struct

from bancada.analysis.calibration import labels_needed
from bancada.cases.source import CaseFile, load_file, open_file
from bancada.curation.labelling import append_label
from bancada.errors import InputError
from bancada.files import display_path
from bancada.graders.builtin.judge import Judge
from bancada.messages import say
from bancada.privacy.masking import PLACEHOLDER, Masker
from bancada.records.cases import Case
from bancada.records.runs import Run
from bancada.records.trials import CaseResult
from bancada.reports.page_data import Data, text_of, turns_of
from bancada.store.runs import Store
from bancada.values import as_text, digest, to_jsonable
from bancada.web.project import EvalFiles
from bancada.web.request import ApiRequest
from bancada.workflows.calibrate import OWN_COLUMNS, context_texts, human_verdict

# Outputs sent to the page at a time, and how many runs back to look for them.
BATCH = 200
RUNS_BACK = 10


class _Output(Struct, frozen=True):
    """All that the judge is shown."""

    input: Any
    output: Any
    expected: Any
    context: list[str] | None
    # The case's columns that the rubric names.
    extra: dict[str, Any]

    @property
    def key(self) -> str:
        return digest([self.input, self.output], 16)

    @property
    def row_key(self) -> str:
        """As in `calibrate`, a later label replaces an earlier one when all of this is the same."""
        return digest(to_jsonable(self), 16)

    def masked(self, masker: Masker) -> _Output:
        """As it would stand in the labels file."""
        extra = self.extra | {"output": self.output, "context": self.context}
        case = Masker(masker.rules).case(Case(self.input, self.expected, extra=extra))
        return _Output(case.input, case.extra.pop("output"), case.expected, case.extra.pop("context"), case.extra)

    def shown(self) -> Data:
        return {
            "input": text_of(self.input),
            "turns": turns_of(self.input),
            "output": text_of(self.output),
            "expected": text_of(self.expected),
            "context": self.context,
            "extra": [(name, text_of(value)) for name, value in self.extra.items()] or None,
        }


Labels = dict[str, tuple[_Output, Literal["pass", "fail"]]]


def _judges(eval_files: EvalFiles) -> list[Judge]:
    return (
        [grader for grader in eval_files.suite.graders.values() if isinstance(grader, Judge)]
        if eval_files.suite
        else []
    )


def _variables(eval_files: EvalFiles) -> list[str]:
    return sorted({name for judge in _judges(eval_files) for name in judge.variables})


def _labels(eval_files: EvalFiles) -> Labels:
    path, variables = eval_files.beside("labels.jsonl"), _variables(eval_files)
    if not path.exists():
        return {}
    document = open_file(CaseFile(path.name), eval_files.folder)
    loaded = load_file(document, eval_files.folder, reserved=OWN_COLUMNS, variables=variables, check_files=False)
    labels: Labels = {}
    for position, case in enumerate(loaded.cases):
        passed = human_verdict(case.extra.get("human"), loaded.where(position))
        if passed is not None:
            extra = {name: case.extra[name] for name in variables if name in case.extra}
            output = _Output(
                case.input, case.extra.get("output"), case.expected, context_texts(case.extra.get("context")), extra
            )
            labels[output.row_key] = output, "pass" if passed else "fail"
    return labels


def _progress(labels: Labels) -> Data:
    passes = sum(human == "pass" for _, human in labels.values())
    have = passes, len(labels) - passes
    return {"have": have, "needs": labels_needed(*have)}


def progress(eval_files: EvalFiles, _: Store) -> Data:
    return {"labels": _progress(_labels(eval_files)) if _judges(eval_files) else None}


def _outputs(result: CaseResult, run: Run, variables: list[str]) -> Iterator[_Output]:
    """The case's outputs that a judge gets to see: those that every other grader passed."""
    judges = {grader.name for grader in run.graders if grader.judge}
    case = result.case
    given = case.file.name if case.file and case.input is None else case.input
    extra = {name: case.extra[name] for name in variables if name in case.extra}
    for trial in result.trials:
        reached = all(grade.status == "passed" for grade in trial.grades if grade.grader not in judges)
        if trial.answered and reached and not trial.truncated:
            output = "" if trial.output is None else trial.output
            yield _Output(given, output, case.expected, trial.context or None, extra)


def _unlabelled(eval_files: EvalFiles, store: Store, labels: Labels) -> Iterator[Data]:
    seen = {output.key for output, _ in labels.values()}
    any_masked = any(PLACEHOLDER.search(as_text([output.input, output.output])) for output, _ in labels.values())
    masker, variables = Masker.for_project(eval_files.folder), _variables(eval_files)
    masked_keys = set(seen) if any_masked else set()
    for stored in store.runs(eval_files.name, eval_files.place)[:RUNS_BACK]:
        found = {
            output.key: (output, result.case)
            for result in store.results(stored)
            for output in _outputs(result, stored.run, variables)
        }
        # By hash, which is as good as shuffled and the same every time.
        for key in sorted(found.keys() - seen):
            output, case = found[key]
            if not masked_keys or output.masked(masker).key not in masked_keys:
                file = case.file and case.file.name
                yield output.shown() | {"key": key, "run": stored.run.id, "case": case.id, "file": file}
        seen |= found.keys()


def queue(eval_files: EvalFiles, store: Store, asked: ApiRequest) -> Data:
    """Outputs that have no label yet or, to correct one, those that have, newest first."""
    labels = _labels(eval_files)
    if asked.labelled:
        items = [output.shown() | {"key": key, "human": human} for key, (output, human) in reversed(labels.items())]
    else:
        items = list(itertools.islice(_unlabelled(eval_files, store, labels), BATCH))
    return {
        "items": items,
        "more": not asked.labelled and len(items) == BATCH,
        "rubrics": [judge.rubric.source for judge in _judges(eval_files)],
        "file": display_path(eval_files.beside("labels.jsonl")),
        **_progress(labels),
    }


def give(eval_files: EvalFiles, store: Store, asked: ApiRequest) -> Data:
    """The page names the output, and never sends its text: what is labelled is what is stored."""
    if asked.run:
        stored = store.find(asked.run)
        results = store.results(stored, [asked.case])
        known = {each.key: each for result in results for each in _outputs(result, stored.run, _variables(eval_files))}
    else:
        known = {key: output for key, (output, _) in _labels(eval_files).items()}
    if asked.key not in known or asked.human is None:
        raise InputError(say("app.output_is_gone"))
    output = known[asked.key]
    if not asked.run and output.masked(Masker.for_project(eval_files.folder)).row_key != output.row_key:
        raise InputError(say("app.label_row_is_personal", file=display_path(eval_files.beside("labels.jsonl"))))
    append_label(
        eval_files.beside("labels.jsonl"),
        input=output.input,
        output=output.output,
        human=asked.human,
        expected=output.expected,
        context=output.context,
        extra=output.extra,
    )
    return _progress(_labels(eval_files))

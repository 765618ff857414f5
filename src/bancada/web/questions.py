"""The two queues of expected values: questions that have none, and labels that the system disagrees with."""

from __future__ import annotations

import functools
import json
from collections.abc import Iterator, Sequence
from typing import Any

import msgspec
from msgspec.structs import replace

from bancada.cases.columns import NEEDS_LABEL, SUGGESTED_CATEGORY, SUGGESTION
from bancada.cases.rows import is_waiting
from bancada.curation import inbox
from bancada.curation.labelling import Shown
from bancada.privacy.masking import Masker
from bancada.records.cases import Case
from bancada.records.runs import Run
from bancada.records.trials import CaseResult, Trial
from bancada.reports.page_data import Data, text_of, turns_of
from bancada.reports.transcript import short_output
from bancada.store.runs import Store
from bancada.values import as_text, digest, to_jsonable
from bancada.web.forms import Form, Forms
from bancada.web.project import EvalFiles, case_in
from bancada.web.queues import Item, next_batch
from bancada.web.request import ApiRequest

# A case, and the trial in which the system's answer differed from its label.
Disagreement = tuple[Case, Trial]


def _waiting(eval_files: EvalFiles, cases: Sequence[Case]) -> list[tuple[Case | None, inbox.Question | None]]:
    """Tried questions, then imported rows. One that is both comes once, as its row."""
    tried = inbox.waiting(eval_files.beside("inbox.jsonl"), cases)
    rows = [case for case in cases if is_waiting(case)]
    by_row: dict[int | None, inbox.Question] = {}
    only_tried = tried
    if tried and rows:
        as_cases = [replace(row, extra={k: v for k, v in row.extra.items() if k != NEEDS_LABEL}) for row in rows]
        coverage = inbox.Coverage(as_cases, Masker.for_project(eval_files.folder))
        places = [(coverage.covering(question.input, question.extra), question) for question in tried]
        by_row, only_tried = dict(places), [question for place, question in places if place is None]
    return [*((None, each) for each in only_tried), *((row, by_row.get(at)) for at, row in enumerate(rows))]


def count_waiting(eval_files: EvalFiles, _: Store) -> Data:
    """How many questions wait for an answer."""
    return {"questions": len(_waiting(eval_files, eval_files.loaded().cases if eval_files.file else []))}


def unlabelled(eval_files: EvalFiles, _: Store, asked: ApiRequest) -> Data:
    """Questions from `bancada try`, then cases from `bancada cases import` and `fill`."""
    loaded = eval_files.loaded() if eval_files.file else None
    forms = Forms(eval_files, loaded)

    def items() -> Iterator[Item]:
        for row, question in _waiting(eval_files, loaded.cases if loaded else []):
            if row is not None:
                yield row.id, functools.partial(_imported_item, forms, row, question)
            elif question is not None:
                yield f"inbox {question.id}", functools.partial(_tried_item, forms, question)

    return next_batch(items(), asked) | forms.choices()


def _tried_item(forms: Forms, question: inbox.Question) -> Data:
    case = Case(question.input, id=question.id, extra=question.extra)
    item = _item(forms, case, question.output) | {"inbox": True, "tried": True, "waiting": True}
    if not forms.labels and not Form(forms, case).reading.needs_expected:
        item |= {"form": [], "has_fields": False}
    return item


def _imported_item(forms: Forms, row: Case, question: inbox.Question | None = None) -> Data:
    answers = [row.extra.get(name) for name in (SUGGESTION, *forms.eval_files.reserved)]
    # An answer's placeholders hold only beside the input that it was masked with.
    if question is not None and question.input == row.input:
        answers.insert(0, question.output)
    answer = next((each for each in answers if each not in (None, "")), None)
    return _item(forms, row, answer) | {"tried": question is not None}


def doubted(eval_files: EvalFiles, store: Store, asked: ApiRequest) -> Data:
    """The case asked for, or else those where the system's latest answer differs from the label, which may be wrong."""
    loaded = eval_files.loaded()
    forms = Forms(eval_files, loaded)
    items: list[Item] = []
    if asked.case:
        case = case_in(loaded, asked.case)
        items.append((case.id, functools.partial(item_of, forms, store, case)))
    else:
        found = _disagreements(eval_files, store, loaded.cases)
        for case in loaded.cases:
            # A label that is no longer the one in the run has been corrected already.
            if case.id in found and to_jsonable(case.expected) == found[case.id][0].expected:
                items.append((case.id, functools.partial(_doubted_item, forms, case, found[case.id])))
    return next_batch(items, asked) | forms.choices()


def item_of(forms: Forms, store: Store, case: Case) -> Data:
    """One case of the file as either queue shows it."""
    if is_waiting(case):
        return _imported_item(forms, case)
    found = _disagreements(forms.eval_files, store, [case], only=case.id)
    return _doubted_item(forms, case, found[case.id]) if found else _item(forms, case, None)


def _doubted_item(forms: Forms, case: Case, disagreement: Disagreement) -> Data:
    graded, trial = disagreement
    right = None
    if to_jsonable(case.expected) == graded.expected:
        right = {name: agrees for grade in trial.grades for name, agrees in (grade.fields or {}).items()}
    return _item(forms, case, short_output(trial), right)


def _disagreements(
    eval_files: EvalFiles, store: Store, cases: Sequence[Case], only: str | None = None
) -> dict[str, Disagreement]:
    """By today's id, the cases that failed when they were last scored. A run of some cases speaks for those alone."""
    by_id = {case.id: case for case in cases}
    # Editing one of two rows with the same input may give the other a new id.
    by_content = functools.cache(lambda: {_content(eval_files, case): case for case in cases})
    found: dict[str, Disagreement] = {}
    decided: set[str] = set()
    for stored in store.runs(eval_files.name, eval_files.place):
        if not stored.finished or stored.run.model:
            continue
        counts = {id: each for id, each in store.counts(stored).items() if each.trials and only in (None, id)}
        failing = [id for id, each in counts.items() if each.passed < each.trials and id not in decided]
        for result in store.results(stored, failing):
            case = by_id.get(result.case.id)
            if case is None or _question(eval_files, case) != _question(eval_files, result.case):
                case = by_content().get(_content(eval_files, result.case))
            if case and case.id not in decided and (trial := _disagreeing(result, stored.run)):
                found.setdefault(case.id, (result.case, trial))
        decided |= counts.keys()
        if stored.complete or decided >= by_id.keys():
            break
    return found


def _question(eval_files: EvalFiles, case: Case) -> Any:
    """What the system was asked."""
    columns = [case.extra.get(name) for name in sorted(eval_files.variables)]
    return to_jsonable([case.input, case.file and case.file.name, columns])


def _content(eval_files: EvalFiles, case: Case) -> str:
    return digest([_question(eval_files, case), to_jsonable(case.expected)], 32)


def _disagreeing(result: CaseResult, run: Run) -> Trial | None:
    # A judge's verdict is left out: the same person may be about to label that output blind.
    judges = {grader.name for grader in run.graders if grader.judge}
    for trial in result.trials if result.case.expected is not None else ():
        if any(grade.status == "failed" and grade.grader not in judges for grade in trial.grades):
            return trial
    return None


def _item(forms: Forms, case: Case, answer: Any, right: dict[str, bool] | None = None) -> Data:
    form = Form(forms, case)
    suggested = case.extra.get(SUGGESTED_CATEGORY)
    return forms.eval_files.columns_of(case) | {
        "case": case.id,
        "shown": json.dumps(msgspec.to_builtins(Shown.of(case))),
        "inbox": False,
        "waiting": is_waiting(case),
        "input": text_of(case.input),
        "turns": turns_of(case.input),
        "file": case.file and case.file.name,
        "category": case.category,
        "suggested_category": as_text(suggested) if suggested else None,
        "answer": text_of(answer),
        "form": form.boxes(answer, right),
        "has_fields": form.has_fields,
    }

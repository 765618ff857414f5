"""What the queues of expected values write. Each change names the case as it was shown, and can be undone."""

from __future__ import annotations

import json

import msgspec
from msgspec.structs import replace

from bancada.curation import inbox
from bancada.curation.editing import ChangedMeanwhile
from bancada.curation.labelling import Shown, dismiss_case, set_expected
from bancada.curation.undo import Undo
from bancada.errors import InputError
from bancada.messages import say
from bancada.records.cases import Case
from bancada.reports.page_data import Data
from bancada.store.runs import Store
from bancada.web.forms import Form, Forms
from bancada.web.project import EvalFiles, case_in
from bancada.web.questions import item_of
from bancada.web.request import ApiRequest


def label(eval_files: EvalFiles, store: Store, asked: ApiRequest) -> Data:
    """Save what was typed, and give the case as it now is; or ask first about a label or category that is new."""
    loaded = eval_files.loaded()
    forms = Forms(eval_files, loaded)
    case = _question(eval_files, asked.case) if asked.inbox else case_in(loaded, asked.case)
    shown = _shown(asked) or Shown.of(case)
    category = asked.category.strip()
    case = replace(case, expected=shown.expected, category=category or case.category)
    form = Form(forms, case)
    expected = form.expected(asked.expected)
    _check(eval_files, replace(case, expected=expected), typed=bool(asked.expected))
    for question in (*form.questions_about_labels(asked.expected), forms.question_about_category(category)):
        if question and question["text"] not in asked.confirmed:
            return {"question": question}

    file, folder, undo = eval_files.case_file(), eval_files.folder, Undo()
    reserved, variables = eval_files.reserved, eval_files.variables
    if asked.inbox:
        saved = inbox.keep(
            eval_files.beside("inbox.jsonl"),
            asked.case,
            file,
            folder,
            expected,
            category=category or None,
            reserved=reserved,
            variables=variables,
            undo=undo,
        ).case
    else:
        saved = set_expected(
            file,
            folder,
            asked.case,
            expected,
            category=category or None,
            shown=shown,
            conventions=form.reading.conventions,
            reserved=reserved,
            variables=variables,
            undo=undo,
        )
    forms = Forms(eval_files, eval_files.loaded())
    item = item_of(forms, store, saved) | {"key": saved.id}
    return {"item": item, "undo": eval_files.memory.token_for(undo), **forms.choices()}


def _check(eval_files: EvalFiles, case: Case, *, typed: bool) -> None:
    """A case that a grader refuses would stop every run."""
    graders = eval_files.graders_for(case).values()
    if case.expected is None and (typed or any(grader.needs_expected for grader in graders)):
        raise InputError(say("app.expected_is_empty"))
    for grader in graders:
        grader.check(case)


def dismiss(eval_files: EvalFiles, _: Store, asked: ApiRequest) -> Data:
    """Take a question out of the inbox, or a waiting row out of the case file."""
    undo = Undo()
    if asked.inbox:
        inbox.dismiss(eval_files.beside("inbox.jsonl"), _question(eval_files, asked.case).id, undo=undo)
    else:
        dismiss_case(
            eval_files.case_file(),
            eval_files.folder,
            asked.case,
            shown=_shown(asked),
            reserved=eval_files.reserved,
            variables=eval_files.variables,
            undo=undo,
        )
    return {"undo": eval_files.memory.token_for(undo)}


def undo(eval_files: EvalFiles, _: Store, asked: ApiRequest) -> Data:
    """Take back a change of any queue."""
    eval_files.memory.undo(asked.undo)
    return {}


def _question(eval_files: EvalFiles, id: str) -> Case:
    for question in inbox.waiting(eval_files.beside("inbox.jsonl")):
        if question.id == id:
            return Case(question.input, id=question.id, extra=question.extra)
    raise ChangedMeanwhile(say("app.question_is_gone"))


def _shown(asked: ApiRequest) -> Shown | None:
    try:
        return msgspec.convert(json.loads(asked.shown), Shown) if asked.shown else None
    except (ValueError, RecursionError, msgspec.ValidationError):
        raise InputError(say("app.reload_the_page")) from None

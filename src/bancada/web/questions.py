"""Expected values: given to imported and tried questions, or corrected in a case."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import Any

import msgspec
from msgspec.structs import replace

from bancada.cases.columns import SUGGESTION
from bancada.cases.rows import is_waiting
from bancada.cases.source import Loaded
from bancada.curation import inbox
from bancada.curation.labelling import dismiss_case, set_expected
from bancada.errors import InputError
from bancada.graders.reading.picking import structured
from bancada.graders.wording import brief
from bancada.messages import say
from bancada.records.cases import Case
from bancada.records.runs import Run
from bancada.records.trials import CaseResult, Trial
from bancada.reports.page_data import Data, text_of, turns_of
from bancada.store.runs import Store
from bancada.values import as_text, to_jsonable
from bancada.web.project import EvalFiles
from bancada.web.request import ApiRequest, FormField

BATCH = 200
# Past this many different expected values, they are answers and not labels to choose from.
MAX_CHOICES = 200


def _waiting(eval_files: EvalFiles, loaded: Loaded | None) -> tuple[list[inbox.Question], list[Case]]:
    cases = loaded.cases if loaded else []
    return inbox.waiting(eval_files.beside("inbox.jsonl"), cases), [case for case in cases if is_waiting(case)]


def count_waiting(eval_files: EvalFiles, _: Store) -> Data:
    tried, imported = _waiting(eval_files, eval_files.loaded() if eval_files.file else None)
    return {"questions": len(tried) + len(imported)}


def unlabelled(eval_files: EvalFiles, _: Store, __: ApiRequest) -> Data:
    """Questions from `bancada try`, then cases from `bancada cases import`."""
    loaded = eval_files.loaded() if eval_files.file else None
    tried, imported = _waiting(eval_files, loaded)
    cases = loaded.cases if loaded else []
    blank = _blank_form(cases)
    needed = any(case.expected is not None for case in cases) or _needs_expected(eval_files)
    items = [
        _item(Case(question.input, id=question.id), blank if needed else [], question.output) | {"inbox": True}
        for question in tried[:BATCH]
    ]
    items += [_item(case, blank, case.extra.get(SUGGESTION)) for case in imported[: BATCH - len(items)]]
    return {"items": items, "more": len(tried) + len(imported) > len(items), **_choices(loaded)}


def doubted(eval_files: EvalFiles, store: Store, asked: ApiRequest) -> Data:
    """The case asked for or else those where the system's latest answer differs from the label, which may be wrong."""
    loaded = eval_files.loaded()
    latest = next((stored for stored in store.runs(eval_files.name, eval_files.place) if stored.finished), None)
    results = store.results(latest, [asked.case] if asked.case else None) if latest else ()
    failed = {
        result.case.id: (result.case, trial)
        for result in results
        if latest and (trial := _disagreeing(result, latest.run))
    }
    blank = _blank_form(loaded.cases)
    if asked.case:
        cases = [eval_files.case(asked.case)]
    else:
        # A label that is no longer the one in the run has been corrected already.
        cases = [c for c in loaded.cases if c.id in failed and to_jsonable(c.expected) == failed[c.id][0].expected]
    items = [
        _item(case, _form(case.expected, blank), failed[case.id][1].output if case.id in failed else None)
        for case in cases[:BATCH]
    ]
    return {"items": items, "more": False, **_choices(loaded)}


def _disagreeing(result: CaseResult, run: Run) -> Trial | None:
    # A judge's verdict is left out: the same person may be about to label that output blind.
    judges = {grader.name for grader in run.graders if grader.judge}
    for trial in result.trials if result.case.expected is not None else ():
        if any(grade.status == "failed" and grade.grader not in judges for grade in trial.grades):
            return trial
    return None


def _needs_expected(eval_files: EvalFiles) -> bool:
    return eval_files.suite is not None and any(grader.needs_expected for grader in eval_files.suite.graders.values())


def _item(case: Case, form: list[FormField], answer: Any) -> Data:
    given = to_jsonable(structured(answer))
    offered = [answer if box.name is None else given.get(box.name) if isinstance(given, dict) else None for box in form]
    return {
        "case": case.id,
        "input": text_of(case.input),
        "turns": turns_of(case.input),
        "file": case.file and case.file.name,
        "category": case.category,
        "form": form,
        "answer": text_of(answer),
        # The system's answer, box by box. It is only ever offered: it must not become the label by default.
        "offered": [None if value is None else as_text(value) for value in offered],
    }


def _box(name: str | None, value: Any) -> FormField:
    return FormField(name, "" if value is None else as_text(value), json=not isinstance(value, str | None))


def _blank_form(cases: Sequence[Case]) -> list[FormField]:
    """Empty boxes in the shape of the other cases' expected values."""
    boxes: dict[str | None, FormField] = {}
    for value in [case.expected for case in cases if case.expected not in (None, "")][:100]:
        for name, part in value.items() if isinstance(value, dict) else [(None, value)]:
            if name not in boxes or (not boxes[name].text and part is not None):
                boxes[name] = _box(name, part)
    fields = [replace(box, text="") for name, box in boxes.items() if name is not None]
    return fields or [replace(boxes.get(None, FormField(None, "")), text="")]


def _form(expected: Any, blank: list[FormField]) -> list[FormField]:
    if expected is None:
        return blank
    if not isinstance(expected, dict):
        return [_box(None, expected)]
    return [
        *(_box(name, value) for name, value in expected.items()),
        *(box for box in blank if box.name is not None and box.name not in expected),
    ]


def _choices(loaded: Loaded | None) -> Data:
    if loaded is None:
        return {"choices": [], "categories": None}
    labels = Counter(case.expected for case in loaded.cases if case.expected and isinstance(case.expected, str))
    repeated = len(labels) <= MAX_CHOICES and (labels.total() > len(labels) or len(labels) <= 5)
    names = loaded.roles.names
    has_categories = "category" in names and names["category"] != names.get("expected")
    return {
        "choices": sorted(label for label in labels if len(label) <= 60) if repeated else [],
        "categories": sorted({case.category for case in loaded.cases if case.category}) if has_categories else None,
    }


def _value(box: FormField) -> Any:
    text = box.text.strip()
    if not box.json:
        return text
    try:
        return msgspec.json.decode(text)
    except msgspec.DecodeError:
        if text.startswith(("[", "{")):
            raise InputError(say("app.not_json", what=box.name or brief(text))) from None
        # Such as 1.234,56, which a grader can read though JSON cannot.
        return text


def _expected(form: list[FormField], old: Any) -> Any:
    """What was typed. A field that was not touched keeps its very value, be that null or an empty text."""
    if form and form[0].name is None:
        return _value(form[0]) if form[0].text.strip() else None
    kept = old if isinstance(old, dict) else {}
    fields = {}
    for box in form:
        if box.name in kept and box == _box(box.name, kept[box.name]):
            fields[box.name] = kept[box.name]
        elif box.text.strip():
            fields[box.name] = _value(box)
    return fields or None


def label(eval_files: EvalFiles, _: Store, asked: ApiRequest) -> Data:
    file, path = eval_files.case_file(), eval_files.beside("inbox.jsonl")
    if asked.inbox:
        question = inbox.find(path, asked.case)
        case = Case(question.input, id=question.id, extra=question.extra)
    else:
        case = eval_files.case(asked.case)
    expected = _expected(asked.expected, case.expected)
    if expected is None and (asked.expected or _needs_expected(eval_files)):
        raise InputError(say("app.expected_is_empty"))
    # A case that a grader refuses would stop every run.
    for grader in eval_files.suite.graders.values() if eval_files.suite else ():
        grader.check(replace(case, expected=expected))
    category = asked.category.strip() or None
    if asked.inbox:
        saved = inbox.keep(path, asked.case, file, eval_files.folder, expected, category=category).case
    else:
        changed = None if category == case.category else category
        saved = set_expected(
            file, eval_files.folder, asked.case, expected, category=changed, reserved=eval_files.reserved
        )
    form = _form(saved.expected, [replace(box, text="") for box in asked.expected])
    return {"case": saved.id, "form": form, "category": saved.category, "inbox": False}


def dismiss(eval_files: EvalFiles, _: Store, asked: ApiRequest) -> Data:
    if asked.inbox:
        inbox.dismiss(eval_files.beside("inbox.jsonl"), asked.case)
    else:
        dismiss_case(eval_files.case_file(), eval_files.folder, asked.case, reserved=eval_files.reserved)
    return {}

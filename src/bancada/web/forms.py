"""An expected value as the boxes of a form, and what was typed in them as an expected value."""

from __future__ import annotations

import difflib
import json
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from bancada.cases.categories import category_key
from bancada.cases.rows import is_blank
from bancada.cases.source import Loaded
from bancada.curation.typed_values import ISO_DATE
from bancada.errors import InputError
from bancada.graders.base import is_number
from bancada.graders.builtin.date import Date
from bancada.graders.builtin.label import Label, as_label
from bancada.graders.builtin.number import Number
from bancada.graders.reading.picking import structured
from bancada.graders.single_value import SingleValue
from bancada.graders.wording import brief
from bancada.messages import say
from bancada.records.cases import Case
from bancada.reports.page_data import Data
from bancada.values import as_text, to_jsonable
from bancada.web.label_reading import FieldPath, LabelReading, conventions_of, leaves, path_key
from bancada.web.project import EvalFiles
from bancada.web.request import FormField

# Past this many different expected values, or this length, they are answers and not labels to choose from.
MAX_CHOICES = 200
LONGEST_CHOICE = 60
# How many labelled cases are looked at for the fields that a case may have.
EXAMPLES = 100

_ONE_AND_THREE_DECIMALS = re.compile(r"-?[1-9][0-9]{0,2}\.[0-9]{3}")


class Forms:
    """The forms of one case file. The labelled cases say which fields, types and labels there are.

    Args:
        eval_files: The eval.
        loaded: Its case file, or None where it has none.
    """

    def __init__(self, eval_files: EvalFiles, loaded: Loaded | None) -> None:
        self.eval_files = eval_files
        cases = loaded.cases if loaded else []
        self.labels = [case.expected for case in cases if not is_blank(case.expected)]
        self.examples: dict[FieldPath, Any] = {}
        for label in self.labels[:EXAMPLES]:
            for path, value in leaves(to_jsonable(structured(label))).items():
                if is_blank(self.examples.get(path)):
                    self.examples[path] = value
        uses = [use for each in loaded.roles.uses.values() for use in each] if loaded else []
        self.column_paths = [use.field for use in uses if use.role == "expected" and use.field]
        names = loaded.roles.names if loaded else {}
        self.categories: list[str] | None = None
        if "category" in names and names["category"] != names.get("expected"):
            self.categories = sorted({case.category for case in cases if case.category})
        self._counts: dict[FieldPath, Counter[str]] = {}
        self._offered: set[FieldPath] = set()

    def counts_at(self, path: FieldPath) -> Counter[str]:
        """How many cases have each short value at this path, in the file's order."""
        if path not in self._counts:
            values = (_at(structured(label), path) if path else label for label in self.labels)
            texts = (as_text(value).strip() for value in values if isinstance(value, str | int))
            self._counts[path] = Counter(text for text in texts if 0 < len(text) <= LONGEST_CHOICE)
        return self._counts[path]

    def offer_choices(self, path: FieldPath) -> None:
        """Have `choices` list the labels at this path."""
        self._offered.add(path)

    def choices(self) -> Data:
        """What the boxes made so far offer: labels by the box's name ("" for a whole value), and categories."""
        labels: dict[str, Sequence[str | None]] = {".".join(path): list(self.counts_at(path)) for path in self._offered}
        if () in self._offered:
            labels[""] = self.eval_files.memory.in_key_order(list(self.counts_at(())))
        return {"choices": labels, "categories": self.categories}

    def question_about_category(self, typed: str) -> Data | None:
        """What to ask before a category that no case has is saved."""
        known = self.categories or []
        if not typed or not known or category_key(typed) in map(category_key, known):
            return None
        return {"about": "category", "text": typed, "near": _nearest(typed, known)}


class Form:
    """The boxes for one case's expected value.

    Args:
        forms: Those of its file.
        case: The case, with the expected value that the person sees.
    """

    def __init__(self, forms: Forms, case: Case) -> None:
        self._forms = forms
        self.reading = LabelReading(forms.eval_files.graders_for(case).values())
        self._value = to_jsonable(case.expected)
        # A cell may hold the whole object as JSON text, and then it stays so.
        model = next(iter(forms.labels), None) if is_blank(self._value) else self._value
        self._is_json_text = False
        if self.reading.fields and isinstance(model, str) and not isinstance(structured(model), str):
            self._is_json_text = True
            self._value = to_jsonable(structured(self._value))
        self._own = {} if is_blank(self._value) else leaves(self._value)
        self._examples = forms.examples
        if isinstance(model, str) and not self._is_json_text:
            self._examples = {(): model}
        self.has_fields = self._has_fields()

    def _has_fields(self) -> bool:
        if not is_blank(self._value):
            return isinstance(self._value, dict)
        if self.reading.fields:
            return not isinstance(self._examples.get(()), list)
        return not self.reading.wants_one_value and (any(self._examples) or bool(self._forms.column_paths))

    def _paths(self, output: Any = None) -> list[FieldPath]:
        if not self.has_fields:
            return [()]
        paths = [path for path in self._own if path]
        # The system's own fields are a guess, for when no case shows which ones count.
        answered = [] if self._forms.labels else leaves(self.reading.object_in(output))
        keys = list(map(path_key, paths))
        for path in (*self._examples, *self._forms.column_paths, *answered, *self.reading.named_paths()):
            key = path_key(path)
            if path and not any(_overlap(key, other) for other in keys):
                paths.append(path)
                keys.append(key)
        return paths

    def boxes(self, output: Any = None, right: Mapping[str, bool] | None = None) -> list[Data]:
        """A box for each field, or one for the whole value.

        Args:
            output: The system's answer. It is only ever offered: it must not become the label by default.
            right: By field, whether `fields` took the answer to agree with the label.
        """
        wrong = [path_key(name.split(".")) for name, agrees in (right or {}).items() if not agrees]
        boxes = []
        for path in self._paths(output):
            offered = None if output is None else self.reading.answer_at(path, output)
            model = self._model(path)
            listed = self._has_choices(path)
            if listed:
                self._forms.offer_choices(path)
            box = {
                "name": ".".join(path) if path else None,
                "text": self._text(path, self._own.get(path)),
                "json": isinstance(offered if model is None else model, list | dict | bool),
                "offered": None if is_blank(offered) else self._in_known_spelling(path, self._text(path, offered)),
                "wrong": any(_overlap(path_key(path), other) for other in wrong),
                "listed": listed,
            }
            boxes.append(box)
        return boxes

    def _model(self, path: FieldPath) -> Any:
        """A value of the type that belongs at this path."""
        own = self._own.get(path)
        return self._examples.get(path) if is_blank(own) else own

    def _text(self, path: FieldPath, value: Any) -> str:
        """A value as text that reads back as that value: under `decimal=","`, 1.234 would be over a thousand."""
        text = "" if value is None else as_text(value)
        grader = self.reading.grader_at(path)
        if not isinstance(value, float) or not (isinstance(grader, Number) or is_number(self._model(path))):
            return text
        text, decimal = text.removesuffix(".0"), conventions_of([grader]).decimal
        if decimal == ",":
            return text.replace(".", ",")
        return f"{text}0" if decimal is None and _ONE_AND_THREE_DECIMALS.fullmatch(text) else text

    def _is_closed(self, path: FieldPath) -> bool:
        """Whether the labels are a fixed set, so that one outside it is more likely a slip."""
        grader = self.reading.grader_at(path)
        if isinstance(grader, Label):
            return True
        if path or isinstance(grader, SingleValue) or not isinstance(self._model(path), str):
            return False
        counts = self._forms.counts_at(path)
        return len(counts) <= MAX_CHOICES and counts.total() >= 2 * len(counts)

    def _has_choices(self, path: FieldPath) -> bool:
        if self._is_closed(path):
            return True
        if path or isinstance(self.reading.grader_at(path), SingleValue) or not isinstance(self._model(path), str):
            return False
        counts = self._forms.counts_at(path)
        return len(counts) <= 5 or len(counts) < min(counts.total(), MAX_CHOICES)

    def _in_known_spelling(self, path: FieldPath, text: str) -> str:
        """To `label`, "Pedido." is the label `pedido`, and so it is written."""
        if not isinstance(self.reading.grader_at(path), Label) or text in self._forms.counts_at(path):
            return text
        label = as_label(text)
        return next((known for known in self._forms.counts_at(path) if as_label(known) == label), text)

    def _changed(self, typed: Sequence[FormField]) -> dict[FieldPath, FormField]:
        by_name = {".".join(path): path for path in self._paths()}
        changed = {}
        for box in typed:
            path = () if box.name is None else by_name.get(box.name, tuple(box.name.split(".")))
            if box.text != self._text(path, self._own.get(path)):
                changed[path] = box
        return changed

    def questions_about_labels(self, typed: Sequence[FormField]) -> list[Data]:
        """What to ask before labels that no case has are saved."""
        questions = []
        for path, box in self._changed(typed).items():
            if box.json or not self._is_closed(path):
                continue
            known, text = list(self._forms.counts_at(path)), self._in_known_spelling(path, box.text.strip())
            if text and known and text not in known:
                questions.append({"about": "label", "name": box.name, "text": text, "near": _nearest(text, known)})
        return questions

    def expected(self, typed: Sequence[FormField]) -> Any:
        """The value with what was typed. A field that was not touched keeps its very value, be that null."""
        value = self._value
        for path, box in self._changed(typed).items():
            value = _with(value, path, self._read(path, box) if box.text.strip() else None)
        if is_blank(value):
            return None
        return as_text(value) if self._is_json_text else value

    def _read(self, path: FieldPath, box: FormField) -> Any:
        text, model, grader = box.text.strip(), self._model(path), self.reading.grader_at(path)
        if box.json and (text.startswith(("[", "{")) or text in ("true", "false", "null")):
            try:
                return json.loads(text)
            except (ValueError, RecursionError):
                raise InputError(say("app.not_json", what=box.name or brief(text))) from None
        conventions = conventions_of([grader])
        # Both refuse a form that has two readings, also where the file keeps it as text.
        number = conventions.number(text) if isinstance(grader, Number) or is_number(model) else None
        day = conventions.date(text) if isinstance(grader, Date) else None
        if type(model) is int and re.fullmatch(r"[1-9][0-9]{0,200}", text):
            return int(text)
        if number is not None and is_number(model):
            return int(number) if type(model) is int and number == int(number) else float(number)
        if day is not None and isinstance(model, str) and ISO_DATE.fullmatch(model):
            return day
        return self._in_known_spelling(path, text)


def _overlap(one: FieldPath, other: FieldPath) -> bool:
    """Whether they are one field, or one is inside the other."""
    return one[: len(other)] == other[: len(one)]


def _at(value: Any, path: FieldPath) -> Any:
    for name in path:
        value = value.get(name) if isinstance(value, dict) else None
    return value


def _with(holder: Any, path: FieldPath, value: Any) -> Any:
    """The holder with a value at this path. None takes the field out, and an object that it leaves empty."""
    if not path:
        return value
    members = dict(holder) if isinstance(holder, dict) else {}
    members[path[0]] = _with(members.get(path[0]), path[1:], value)
    if members[path[0]] is None:
        del members[path[0]]
    return members or None


def _nearest(text: str, known: Sequence[str]) -> str | None:
    by_key = {category_key(each): each for each in known}
    return next((by_key[key] for key in difflib.get_close_matches(category_key(text), by_key, n=1)), None)

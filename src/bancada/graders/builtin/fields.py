"""`fields`: every expected field of an object, each with its own grader."""

from __future__ import annotations

import copy
import functools
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

from msgspec.structs import replace

from bancada.errors import InputError, Unscored, did_you_mean
from bancada.graders.base import Grader, Sample, built_in, cause_of, detailed, graded, reason_of, require
from bancada.graders.builtin.exact import exact
from bancada.graders.comparing import ANY_OF, Comparing
from bancada.graders.function import as_part
from bancada.graders.reading.picking import Absent, Picker, is_scalar, member, parsed, structured
from bancada.graders.replies import transcript_steps
from bancada.graders.texts import folded
from bancada.graders.wording import at, brief, differs, several, shown, wrong_container
from bancada.messages import Message, say
from bancada.records.cases import Case
from bancada.records.grades import Grade
from bancada.values import to_jsonable

_EXACT = exact()
_MISSING: Any = object()
# Stands for the expected value of a field that only has a rule.
_ANYTHING: Any = object()


@built_in
def fields(**graders: Any) -> Grader:
    """Pass when every expected field is right, by its own grader or else `exact()`. Other fields are ignored.

    Args:
        **graders: A grader for each field that needs one. Reach inside an object, or each item of a list, with
            another `fields(...)`. Given as text, `field=` and `extract=` find the object in the output.
    """
    options = {key: graders.pop(key) if isinstance(graders.get(key), str) else None for key in ("field", "extract")}
    return Fields(graders, Picker("fields", options["field"], options["extract"]))


class Fields(Grader):
    name = "fields"
    needs_expected = True
    reads = "last"

    def __init__(self, graders: Mapping[str, Any], pick: Picker) -> None:
        self.pick = pick
        # By dotted path, with no list indexes.
        self.parts: dict[str, Grader] = {}
        for key, value in graders.items():
            part = as_part(value, f"fields({key}=...)")
            if isinstance(part, Fields) and part.pick.field is None and part.pick.pattern is None:
                self.parts.update({f"{key}.{path}": inner for path, inner in part.parts.items()})
            else:
                self.parts[key] = part
        self.blocking = any(part.blocking for part in self.parts.values())
        self.revision = sum(part.revision for part in self.parts.values())
        self.needs_state = any(part.needs_state for part in self.parts.values())
        self.variables = frozenset(name for part in self.parts.values() for name in part.variables)
        self._keys = {key for path in self.parts for key in path.split(".")}
        self._spelling = {_loosely(key): key for key in sorted(self._keys)}
        self._rules = [path for path, part in self.parts.items() if not part.needs_expected]

    def bound(self, folder: Path) -> Self:
        ready = copy.copy(self)
        ready.parts = {path: part.bound(folder) for path, part in self.parts.items()}
        ready.sources = tuple(path for part in ready.parts.values() for path in part.sources)
        return ready

    def identity(self) -> Any:
        pattern = self.pick.pattern and self.pick.pattern.pattern
        return ["fields", self.pick.field, pattern, {path: part.identity() for path, part in self.parts.items()}]

    def _expected(self, case: Case) -> Any:
        """The expected object, with a header such as "Valor_Total" spelt as the field's grader spells it."""

        def respelt(data: Any) -> Any:
            if not isinstance(data, dict):
                return data
            names = [key if key in self._keys else self._spelling.get(_loosely(key), key) for key in data]
            return dict(zip(names if len(set(names)) == len(data) else data, map(respelt, data.values()), strict=True))

        return respelt(to_jsonable(structured(case.expected)))

    def field_names(self, case: Case) -> set[str]:
        expected = self._expected(case)
        return {path for path, *_ in self._leaves(expected, expected, "", "") if path}

    def check(self, case: Case) -> None:
        expected = self._expected(case)
        require(
            isinstance(expected, dict | list),
            f"the expected value {brief(expected)} has no fields. "
            'Write it as a JSON object, or name the columns like "expected.valor_total".',
        )
        require(expected != {}, "the expected object is empty, so nothing would be checked. Add a field.")
        for path, place, wanted, _ in self._leaves(expected, expected, "", ""):
            part = self.parts.get(path)
            if part is not None and wanted != [] and not (part.needs_expected and _wants_nothing(wanted)):
                try:
                    part.check(_for_field(case, wanted))
                except InputError as error:
                    raise InputError(f"{place}: {error}") from None

    def check_together(self, cases: Sequence[Case]) -> None:
        """A grader for a field that no case expects is a misspelling, and would leave that field to `exact()`."""
        unused = {path for path, part in self.parts.items() if part.needs_expected}
        known: set[str] = set()
        for case in cases:
            if not unused:
                return
            expected = self._expected(case)
            for path, _, wanted, _ in self._leaves(expected, expected, "", ""):
                known.add(path)
                unused.discard(path)
                if wanted in ([], None, ""):
                    unused = {other for other in unused if not other.startswith(f"{path}.")}
        if unused and cases:
            path = min(unused)
            raise InputError(f'fields has a grader for "{path}", which no case expects.{did_you_mean(path, known)}')

    def _leaves(self, expected: Any, got: Any, path: str, place: str) -> Iterator[tuple[str, str, Any, Any]]:
        """Each pair to compare, with its path and its place, which also has the list indexes."""
        part = self.parts.get(path)
        if part is None and (not is_scalar(got) or any(key.startswith(f"{path}.") for key in self.parts)):
            # A spreadsheet cell holds a list or an object as JSON text.
            expected = structured(expected)
        if isinstance(expected, dict) and expected and part is None:
            got = structured(got)
            prefix, place = (f"{path}." if path else ""), (f"{place}." if place else "")
            ruled = (rule.removeprefix(prefix) for rule in self._rules if rule.startswith(prefix))
            extra = [key for key in ruled if key.partition(".")[0] not in expected and key not in expected]
            for key, wanted in expected.items():
                found = _at(got, key)
                if found is _MISSING and isinstance(got, dict):
                    found = next((_Misspelt(name) for name in map(str, got) if _loosely(name) == _loosely(key)), found)
                yield from self._leaves(wanted, found, prefix + key, place + key)
            for key in extra:
                first, *rest = key.split(".")
                for spot, found in _each_at(_at(got, first), rest, place + first):
                    yield prefix + key, spot, _ANYTHING, found
            return
        if part is None or (isinstance(part, Comparing) and not part.any_of and part.name != "exact"):
            items = structured(expected) if part else expected
            if items == []:
                expected = items
            elif isinstance(items, list):
                produced = structured(got)
                if isinstance(produced, list | tuple) and len(produced) == len(items):
                    for index, pair in enumerate(zip(items, produced, strict=True)):
                        yield from self._leaves(*pair, path, f"{place}[{index}]")
                else:
                    yield path, place, _Length(len(items)), produced
                    # The fields of items that could not be paired still count as wrong in the rates.
                    for item in items:
                        for inner, _, wanted, _ in self._leaves(item, _MISSING, path, ""):
                            yield inner, "", wanted, _MISSING
                return
        yield path, place, expected, got

    def wants_the_list(self, sample: Sample) -> bool:
        return self.pick.wants_the_list(False) or transcript_steps(sample.case.expected) is not None

    def grade(self, sample: Sample) -> Grade:
        expected = self._expected(sample.case)
        try:
            got = self.pick(sample.output)
            got = parsed(got) if isinstance(got, str) else got
            if is_scalar(got) or isinstance(got, list | tuple) != isinstance(expected, list):
                raise Absent(wrong_container(isinstance(expected, list), got))
        except Absent as absent:
            paths = [path for path, *_ in self._leaves(expected, expected, "", "") if path]
            return graded(False, absent.said, score=0.0, fields=dict.fromkeys(paths, False))

        right: dict[str, bool] = {}
        reasons: list[Message] = []
        undecided: dict[str, Message] = {}
        saw_calls = None
        for path, place, wanted, found in self._leaves(expected, got, "", ""):
            try:
                grade = self._grade_leaf(self.parts.get(path, _EXACT), wanted, found, sample)
            except Unscored as cause:
                undecided.setdefault(path, at(place, cause_of(cause)))
                continue
            right[path] = right.get(path, True) and grade.passed
            if detailed(grade).saw_calls is not None:
                saw_calls = saw_calls or detailed(grade).saw_calls
            if not grade.passed and (place or found is not _MISSING):
                problem = reason_of(grade) or say("grades.did_not_pass", got=shown(found))
                reasons.append(at(place or say("grades.the_list"), problem))
        passed = all(right.values())
        if undecided and passed:
            raise Unscored(next(iter(undecided.values())))
        # A list of the wrong length shows in its items' fields, which every trial has a grade for.
        parents = {path.rpartition(".")[0] for path in right}
        named = {path: ok for path, ok in right.items() if path and (ok or path not in parents)}
        # A field that could not be graded is not known to be right, and must not lift the score over `at_least`.
        score = sum(ok for path, ok in right.items() if path not in undecided) / len(right.keys() | undecided.keys())
        return graded(passed, several(reasons) if reasons else None, score=score, fields=named, saw_calls=saw_calls)

    def _grade_leaf(self, part: Grader, wanted: Any, found: Any, sample: Sample) -> Grade:
        if found is _MISSING:
            return graded(False, say("grades.missing"))
        if isinstance(found, _Misspelt):
            return graded(False, say("grades.misspelt", name=shown(found.name)))
        if isinstance(wanted, _Length) or wanted == []:
            size = wanted.size if isinstance(wanted, _Length) else 0
            found = structured(found)
            got = len(found) if isinstance(found, list | tuple) else shown(found)
            return graded(got == size, say("grades.items", count=size, got=got))
        if part.needs_expected and _wants_nothing(wanted):
            return graded(_is_blank(found) or found == wanted, differs("", found))
        case = _for_field(sample.case, wanted)
        return part.apply(replace(sample, case=case, output=found, is_field=True, conversation=False))


def _for_field(case: Case, wanted: Any) -> Case:
    if ANY_OF in case.extra:
        case = replace(case, extra={**case.extra, ANY_OF: False})
    return replace(case, expected=None if wanted is _ANYTHING else wanted)


class _Length:
    """In place of an expected list, where the output's has another length."""

    def __init__(self, size: int) -> None:
        self.size = size


class _Misspelt:
    """In place of a field that the output has only in another letter case, which its readers would not find."""

    def __init__(self, name: str) -> None:
        self.name = name


@functools.lru_cache(maxsize=1024)
def _loosely(key: str) -> str:
    return folded(key, ignore_case=True, ignore_accents=True).replace(" ", "_")


def _is_blank(value: Any) -> bool:
    return value is None or (isinstance(value, str) and not value.strip())


def _wants_nothing(expected: Any) -> bool:
    """A blank cell is no expected value at all, so a spreadsheet has to spell null."""
    return _is_blank(expected) or expected == "null"


def _at(value: Any, key: str) -> Any:
    try:
        return member(value, key)
    except KeyError:
        return _MISSING


def _each_at(value: Any, keys: list[str], place: str) -> Iterator[tuple[str, Any]]:
    """What is at a path, with its place: once for each item of a list on the way."""
    if not keys:
        yield place, value
    elif isinstance(value, list | tuple) and not keys[0].isdigit():
        for index, item in enumerate(value):
            yield from _each_at(item, keys, f"{place}[{index}]")
    else:
        yield from _each_at(_at(value, keys[0]), keys[1:], f"{place}.{keys[0]}")

"""How a case's graders read its expected value and the system's answer, which is how a form must read them too."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

from bancada.cases.columns import header_key
from bancada.curation.typed_values import Conventions
from bancada.graders.base import Grader, Sample
from bancada.graders.builtin.date import Date
from bancada.graders.builtin.fields import Fields
from bancada.graders.builtin.number import Number
from bancada.graders.comparing import Comparing
from bancada.graders.reading.picking import structured
from bancada.graders.single_value import SingleValue
from bancada.graders.wrapper import Wrapper
from bancada.records.cases import Case
from bancada.values import to_jsonable

# The way to a field of a value. The whole value is at ().
FieldPath = tuple[str, ...]


def path_key(path: Iterable[str]) -> FieldPath:
    """A path as `fields` compares it: a column "Valor Total" is the field `valor_total`."""
    return tuple(map(header_key, path))


def leaves(value: Any, path: FieldPath = ()) -> dict[FieldPath, Any]:
    """Each value inside nested objects, by its path."""
    if not isinstance(value, dict) or not value:
        return {path: value}
    return {inner: leaf for name, item in value.items() for inner, leaf in leaves(item, (*path, name)).items()}


def conventions_of(graders: Iterable[Grader | None]) -> Conventions:
    """The decimal mark and the order of day and month, where the graders that state one agree."""
    stated = [each for each in graders if isinstance(each, SingleValue) and len(each.conventions) == 1]

    def agreed(kind: type[SingleValue]) -> Any:
        ways = {each.conventions[0] for each in stated if isinstance(each, kind)}
        return ways.pop() if len(ways) == 1 else None

    return Conventions(decimal=agreed(Number), day_first=agreed(Date))


class LabelReading:
    """The graders of one case, by the part of the expected value that each reads.

    Args:
        graders: Those that apply to the case.
    """

    def __init__(self, graders: Iterable[Grader]) -> None:
        unwrapped = list(map(_unwrapped, graders))
        self.needs_expected = any(each.needs_expected for each in unwrapped)
        self.fields = next((each for each in unwrapped if isinstance(each, Fields)), None)
        self._comparing = [each for each in unwrapped if isinstance(each, Comparing)]
        self._parts = {
            tuple(name.split(".")): _unwrapped(part)
            for each in unwrapped
            if isinstance(each, Fields)
            for name, part in each.parts.items()
            if part.needs_expected
        }
        self.conventions = conventions_of([*self._comparing, *self._parts.values()])

    @property
    def wants_one_value(self) -> bool:
        """Whether a grader would refuse an expected value that has fields."""
        return any(each.pick.field is None and each.name != "exact" for each in self._comparing)

    def named_paths(self) -> Iterator[FieldPath]:
        """The fields that the graders name."""
        yield from self._parts
        yield from (tuple(each.pick.field.split(".")) for each in self._comparing if each.pick.field)

    def grader_at(self, path: FieldPath) -> Grader | None:
        """The grader that reads this field or, for (), the whole value."""
        if not path:
            return next(iter(self._comparing), None)
        by_field = {tuple(each.pick.field.split(".")): each for each in self._comparing if each.pick.field}
        named = {path_key(name): grader for name, grader in (by_field | self._parts).items()}
        return named.get(path_key(path))

    def object_in(self, output: Any) -> Any:
        """The output's data, where `fields` would look for it."""
        found = _picked(self.fields, output) if self.fields else _last_reply(output)
        return to_jsonable(structured(found))

    def answer_at(self, path: FieldPath, output: Any) -> Any:
        """What the grader would compare with this part of the label, or None if it finds nothing in the output."""
        grader = self.grader_at(path)
        if isinstance(grader, Comparing) and grader in self._comparing:
            return _picked(grader, output)
        if not path and not self.fields:
            return _last_reply(output)
        found = self.object_in(output)
        for name in path_key(path):
            members = found.items() if isinstance(found, dict) else ()
            found = next((item for key, item in members if header_key(key) == name), None)
        if isinstance(grader, Comparing) and found is not None and not isinstance(found, list):
            return _picked(grader, found)
        return found


def _unwrapped(grader: Grader) -> Grader:
    while isinstance(grader, Wrapper):
        grader = grader.inner
    return grader


def _last_reply(output: Any) -> Any:
    replies = Sample(Case(""), output).replies()
    return replies[-1].value if replies else output


def _picked(grader: Comparing | Fields, output: Any) -> Any:
    try:
        found = grader.pick(_last_reply(output))
        if isinstance(grader, SingleValue) and isinstance(found, str):
            return grader.read(found).text
        return to_jsonable(found)
    except Exception:
        # The output holds no answer, or the user's own `extract` fails on it.
        return None

"""One walk over every text of a record. A field is left out only if its type holds no text or is marked safe.

So a field that is added to a record is masked, and loses its secrets, with no change here.
"""

from __future__ import annotations

import functools
import types
import typing
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, TypeVar

import msgspec
from msgspec import Struct, UnsetType
from msgspec.structs import replace

from bancada.messages import Message
from bancada.privacy.json_texts import with_texts
from bancada.privacy.secrets import HIDDEN
from bancada.records.marks import SAFE
from bancada.values import to_jsonable

R = TypeVar("R", bound=Struct)
# Takes a text, its path within JSON data and its field's mark, and gives the new text.
Change = Callable[[str, str, str], str]
# By a record's type and a field's name: takes the record, and gives that field's new value.
Special = Mapping[tuple[type, str], Callable[[Any], Any]]

_NO_TEXT = (int, float, bool, type(None), UnsetType)
# A message's smaller numbers are counts. A larger one may be a CPF.
_LARGEST_FIGURE = 9_999_999


class _Shape(NamedTuple):
    """Where a type holds text. `parts` are a mapping's key and value, or a sequence's items; None holds none."""

    kind: Literal["text", "mapping", "sequence", "data"]
    mark: str = ""
    parts: tuple[Any, ...] = ()


_DATA = _Shape("data")


class RecordWalk:
    """Changes the texts of records. A record in which nothing changed is returned itself, and not a copy.

    Args:
        change: What to do with each text. The path of JSON data starts with its field, as in `Step/input`.
        special: The fields to treat in another way.
    """

    def __init__(self, change: Change, special: Special | None = None) -> None:
        self._change = change
        self._special = special or {}
        self._fields: dict[type, list[tuple[str, _Shape, str, Callable[[Any], Any] | None]]] = {}

    def record(self, record: R) -> R:
        if isinstance(record, Message):
            return typing.cast(R, self._parameter(record))
        changes = {}
        for name, shape, path, special in self._fields.get(type(record)) or self._fields_of(type(record)):
            value = getattr(record, name)
            # An empty field holds no text, but a record may be false and hold some.
            if value or isinstance(value, Struct):
                new = special(record) if special else self._value(value, shape, path)
                if new is not value:
                    changes[name] = new
        return replace(record, **changes) if changes else record

    def data(self, data: Any, path: str = "") -> Any:
        """JSON data, which may hold records."""
        return with_texts(data, self._unmarked, path, self._other)

    def _fields_of(self, kind: type) -> list[tuple[str, _Shape, str, Callable[[Any], Any] | None]]:
        special = {name: function for (owner, name), function in self._special.items() if issubclass(kind, owner)}
        self._fields[kind] = [
            (name, shape, f"{kind.__name__}/{name}", special.get(name)) for name, shape in _shapes(kind).items()
        ]
        return self._fields[kind]

    def _value(self, value: Any, shape: _Shape | None, path: str) -> Any:
        if shape is None:
            return value
        if isinstance(value, Struct):
            return self.record(value)
        if shape.kind == "text" and isinstance(value, str):
            new = self._change(value, "", shape.mark)
            return value if new == value else new
        if shape.kind == "mapping" and isinstance(value, Mapping):
            return self._mapping(value, shape, path)
        if shape.kind == "sequence" and isinstance(value, list | tuple | set | frozenset):
            parts = shape.parts
            items = [self._value(item, parts[place % len(parts)], path) for place, item in enumerate(value)]
            return value if all(new is old for new, old in zip(items, value, strict=True)) else type(value)(items)
        return self.data(value, path)

    def _mapping(self, mapping: Mapping[Any, Any], shape: _Shape, path: str) -> Mapping[Any, Any]:
        members: dict[Any, Any] = {}
        changed = False
        for key, item in mapping.items():
            name = unused(self._value(key, shape.parts[0], path), members)
            members[name] = new = self._value(item, shape.parts[1], path)
            changed = changed or new is not item or name != key
        return members if changed else mapping

    def _unmarked(self, text: str, path: str) -> str:
        return self._change(text, path, "")

    def _other(self, value: Any, path: str) -> Any:
        if isinstance(value, Struct):
            return self.record(value)
        if isinstance(value, Path):
            # A report shows only a file's name.
            name = self._change(value.name, "", "")
            return value if name == value.name else Path(name)
        data = to_jsonable(value)
        new = self.data(data, path)
        return value if new is data else new

    def _parameter(self, value: Any) -> Any:
        """A message or one of its parameters. Their names are Bancada's own, and say nothing about their values."""
        if isinstance(value, Message):
            params = self._parameters(value.params)
            return value if params is value.params else replace(value, params=params)
        if isinstance(value, dict) and "code" in value and value.keys() <= {"code", "params"}:
            # A message inside another, read back from JSON.
            params = self._parameters(value.get("params", {}))
            return value if params == value.get("params", {}) else {**value, "params": params}
        if isinstance(value, list | tuple):
            items = [self._parameter(item) for item in value]
            return value if items == list(value) else items
        if isinstance(value, int | float) and abs(value) <= _LARGEST_FIGURE:
            return value
        return self.data(value)

    def _parameters(self, params: dict[str, Any]) -> dict[str, Any]:
        new = {name: self._parameter(value) for name, value in params.items()}
        return params if new == params else new


def without_secrets(record: R, secrets: Collection[str]) -> R:
    """The record with `[hidden]` for each secret, in every text. It is returned itself if it holds none.

    Args:
        record: Any record, such as a trial.
        secrets: The values to hide, longest first, as `environment_secrets` gives them.
    """
    if not secrets:
        return record
    # Searching the record's JSON is many times quicker than walking it, and few records hold a secret.
    encoded = msgspec.json.encode(record, enc_hook=str)
    present = [secret for secret in secrets if msgspec.json.encode(to_jsonable(secret))[1:-1] in encoded]
    if not present:
        return record
    return RecordWalk(lambda text, _path, _mark: hide_secrets(text, present)).record(record)


def hide_secrets(text: str, secrets: Collection[str]) -> str:
    for secret in secrets:
        text = text.replace(secret, HIDDEN)
    return text


def unused(name: str, taken: Collection[str]) -> str:
    """The name, with a number if it is taken. Two keys that mask alike must stay two: either may be what fails."""
    free, number = name, 1
    while free in taken:
        number += 1
        free = f"{name} ({number})"
    return free


@functools.cache
def _shapes(kind: type) -> dict[str, _Shape]:
    shapes = {field.name: _shape(field.type) for field in msgspec.structs.fields(kind)}
    return {name: shape for name, shape in shapes.items() if shape is not None}


def _shape(hint: Any) -> _Shape | None:
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    if origin is Annotated:
        marks = [mark for mark in arguments[1:] if isinstance(mark, str)]
        if SAFE in marks:
            return None
        return _Shape("text", marks[0]) if marks and arguments[0] is str else _shape(arguments[0])
    if origin is Literal or hint in _NO_TEXT:
        return None
    if hint is str:
        return _Shape("text")
    parts = tuple(_shape(argument) for argument in arguments if argument is not Ellipsis)
    if origin in (typing.Union, types.UnionType):
        members = {part for part in parts if part is not None}
        return _DATA if len(members) > 1 else next(iter(members), None)
    if not (parts and isinstance(origin, type) and issubclass(origin, Collection)) or Any in arguments:
        return _DATA
    if not any(parts):
        return None
    return _Shape("mapping" if issubclass(origin, Mapping) else "sequence", parts=parts)

"""The JSON or XML file that says what a document holds, such as the NF-e that a DANFE was printed from."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NoReturn
from xml.parsers import expat

import msgspec

from bancada.cases import limits
from bancada.cases.formats.json_keys import repeated_key
from bancada.cases.formats.json_lines import json_fault
from bancada.cases.text import text_of
from bancada.errors import InputError

SUFFIXES = (".json", ".xml")
MAX_BYTES = 50 * limits.MB
# At the end of a path, it asks for the list of all the values.
_ALL = "[]"
_ZERO = re.compile(r"\s*(?:[-+]?0*[.,]?0*|false)\s*", re.I)
# The value of an XML element that holds other elements.
_ELEMENTS: Any = object()

_Steps = tuple[str, ...]


class Companion:
    """One companion's values by their paths. Its errors name no file: the caller knows it."""

    def __init__(self, path: Path) -> None:
        try:
            if path.stat().st_size > MAX_BYTES:
                raise InputError(f"is over the limit of {MAX_BYTES // limits.MB} MB")
            data = path.read_bytes()
        except OSError as error:
            raise InputError(f"cannot be read ({error.strerror})") from None
        # All that a JSON companion holds.
        self.whole: Any = None
        if path.suffix.lower() == ".xml":
            self._values = _xml_values(data)
        else:
            self.whole = _json(data)
            self._values = list(_json_values(self.whole, ()))

    def value(self, path: str) -> Any:
        """The one value whose dotted path ends in this one or, for `PATH[]`, the list of all."""
        found = self._matches(path.removesuffix(_ALL))
        values = [value for _, value in found]
        if not values:
            raise InputError(f"has no {path}")
        if any(value is _ELEMENTS for value in values):
            raise InputError(f"has other elements under {path}, and no value: name one of them")
        if path.endswith(_ALL):
            return values
        if any(value != values[0] for value in values):
            places = list(dict.fromkeys(".".join(steps[-path.count(".") - 2 :]) for steps, _ in found))
            if len(places) > 1:
                raise InputError(f"has different values for {path}: choose among {', '.join(places[:5])}")
            raise InputError(f"has {len(values):,} values for {path}: write {path}{_ALL} for their list")
        if values[0] in (None, ""):
            raise InputError(f"has nothing under {path}")
        return values[0]

    def has(self, path: str) -> bool:
        """Whether the path is there at all."""
        return bool(self._matches(path))

    def is_set(self, path: str) -> bool:
        """Whether some value at the path is neither zero nor empty."""
        values = (value for _, value in self._matches(path))
        return any(not _ZERO.fullmatch(value) if isinstance(value, str) else value for value in values)

    def _matches(self, path: str) -> list[tuple[_Steps, Any]]:
        """A whole path beats one that only ends so: `total` is not also `items.total`."""
        wanted = [_local_name(step).removeprefix("@").casefold() for step in path.split(".")]
        size = len(wanted)
        found = [
            (steps, value)
            for steps, value in self._values
            if steps[-1].casefold() == wanted[-1] and [step.casefold() for step in steps[-size:]] == wanted
        ]
        return [(steps, value) for steps, value in found if len(steps) == size] or found


def _local_name(name: str) -> str:
    return name.rpartition(":")[2].strip()


def _json(data: bytes) -> Any:
    text = text_of(data)
    if text is None:
        raise InputError("is not text")
    try:
        value = msgspec.json.decode(text)
        limits.check_value(value)
    except msgspec.DecodeError as error:
        line, fault = json_fault(text, error)
        raise InputError(f"is {fault} of line {line}") from None
    except (RecursionError, InputError):
        raise InputError("is nested too deep, or holds too long a text") from None
    if repeated := repeated_key(text, value):
        raise InputError(f"repeats a key on line {repeated[0]}")
    return value


def _json_values(value: Any, steps: _Steps) -> Iterator[tuple[_Steps, Any]]:
    if isinstance(value, list):
        for item in value:
            yield from _json_values(item, steps)
    elif isinstance(value, dict):
        for key, item in value.items():
            inner = (*steps, *map(_local_name, key.split(".")))
            yield inner, item
            yield from _json_values(item, inner)


def _xml_values(data: bytes) -> list[tuple[_Steps, Any]]:
    """Each element's and attribute's text. Expat fetches nothing by itself, and here it expands nothing either."""
    values: list[tuple[_Steps, Any]] = []
    open_elements: list[tuple[_Steps, list[Any]]] = [((), [])]

    def start(name: str, attributes: dict[str, str]) -> None:
        if len(open_elements) > limits.DEPTH:
            raise InputError(f"is nested more than {limits.DEPTH} levels deep")
        outer, content = open_elements[-1]
        content.append(_ELEMENTS)
        steps = (*outer, _local_name(name))
        open_elements.append((steps, []))
        for key, text in attributes.items():
            if not key.startswith("xmlns"):
                values.append(((*steps, _local_name(key)), text.strip()))

    def end(_: str) -> None:
        steps, content = open_elements.pop()
        values.append((steps, _ELEMENTS if _ELEMENTS in content else "".join(content).strip()))

    def refuse_entity(*_: Any) -> NoReturn:
        raise InputError("uses an XML entity, which is never expanded")

    parser = expat.ParserCreate()
    parser.buffer_text = True
    # A default in the DTD would be copied into each element.
    parser.specified_attributes = True
    parser.StartElementHandler = start
    parser.EndElementHandler = end
    parser.CharacterDataHandler = lambda text: open_elements[-1][1].append(text)
    parser.EntityDeclHandler = refuse_entity
    parser.SkippedEntityHandler = refuse_entity
    try:
        parser.Parse(data.lstrip(), True)
    except InputError:
        raise
    except (expat.ExpatError, LookupError, ValueError) as error:
        raise InputError(f"is not valid XML ({error})") from None
    return values

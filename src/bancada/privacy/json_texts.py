"""The texts of JSON data: its strings, its numbers as they are written, and the keys that may be data themselves.

Each comes with the dotted path to it, in which a list's items have no part. A key's path is empty.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any


def with_texts(
    data: Any, change: Callable[[str, str], str], path: str = "", other: Callable[[Any, str], Any] | None = None
) -> Any:
    """The data with each text changed. A part in which nothing changed is returned itself, and not a copy.

    Args:
        data: JSON data.
        change: Takes a text and its path, and gives the new text. A number that it changes becomes text.
        path: The path of the data itself.
        other: Takes a value that is not JSON data and its path, and gives the new value.
    """
    if isinstance(data, str):
        new = change(data, path)
        return data if new == data else new
    if isinstance(data, dict):
        return _with_members(data, change, path, other)
    if isinstance(data, list | tuple):
        items = [with_texts(item, change, path, other) for item in data]
        return data if all(new is old for new, old in zip(items, data, strict=True)) else items
    if data is None or isinstance(data, bool):
        return data
    if isinstance(data, int | float):
        written = _written(data)
        new = change(written, path)
        return data if new == written else new
    return other(data, path) if other else data


def texts_in(data: Any, path: str = "") -> list[tuple[str, str]]:
    """Each text in the data as (path, text), in order."""
    texts: list[tuple[str, str]] = []
    _gather(data, path, texts)
    return texts


def _gather(data: Any, path: str, texts: list[tuple[str, str]]) -> None:
    if isinstance(data, str):
        texts.append((path, data))
    elif isinstance(data, dict):
        for key, item in data.items():
            if isinstance(key, str) and _may_be_data(key, bool(path)):
                texts.append(("", key))
            _gather(item, f"{path}.{key}" if path else str(key), texts)
    elif isinstance(data, list | tuple):
        for item in data:
            _gather(item, path, texts)
    elif isinstance(data, int | float) and not isinstance(data, bool):
        texts.append((path, _written(data)))


def _written(number: float) -> str:
    return str(int(number) if isinstance(number, float) and number.is_integer() else number)


def _with_members(
    data: dict[Any, Any], change: Callable[[str, str], str], path: str, other: Callable[[Any, str], Any] | None
) -> dict[Any, Any]:
    members: dict[Any, Any] = {}
    changed = False
    for key, item in data.items():
        name = change(key, "") if isinstance(key, str) and _may_be_data(key, bool(path)) else key
        while name in members:
            # One value, written in two ways, was two keys.
            name += "+"
        members[name] = new = with_texts(item, change, f"{path}.{key}" if path else str(key), other)
        changed = changed or new is not item or name != key
    return members if changed else data


@functools.lru_cache(maxsize=1024)
def _may_be_data(key: str, nested: bool) -> bool:
    """Whether a key may be a value, such as an address or a name, and not only the name of a field."""
    return not key.isidentifier() or len(key) > 20 or sum(map(str.isdigit, key)) > 3 or (nested and key.istitle())

"""What the readers share."""

from __future__ import annotations

from typing import Any

from bancada.models.apis import Json


def without(body: Json, *keys: str) -> Json:
    return {key: value for key, value in body.items() if key not in keys}


def at(value: Any, *path: str) -> Any:
    """What nested objects hold under these keys, or None."""
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def count(value: Any) -> int | None:
    """A number of tokens, which some providers write as a float."""
    return None if value is None else int(value)

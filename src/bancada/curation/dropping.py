"""Leaving columns and fields out of a row."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

from bancada.cases.columns import Row, header_key


def split_off(row: Row, names: Collection[str]) -> tuple[Row, Row]:
    """The row without the named columns and fields, and those by their dotted paths.

    Args:
        row: Cells by header.
        names: Each is a column, a field at any depth, or the end of a dotted path such as `metadata.email`.
    """
    endings = tuple(f".{header_key(name)}" for name in names)
    dropped: Row = {}

    def without(value: Any, path: str) -> Any:
        if isinstance(value, list):
            return [without(item, path) for item in value]
        if not isinstance(value, dict):
            return value
        kept = {}
        for key, item in value.items():
            inner = f"{path}.{key}"
            if header_key(inner).endswith(endings):
                dropped.setdefault(inner[1:], []).append(item)
            else:
                kept[key] = without(item, inner)
        return kept

    return without(row, ""), dropped

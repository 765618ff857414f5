"""Any Python value as JSON data, as text, or as a hash."""

from __future__ import annotations

import dataclasses
import enum
import hashlib
import math
from collections.abc import Mapping
from typing import Any

import msgspec

MAX_DEPTH = 100

_sorted_json = msgspec.json.Encoder(order="sorted").encode


def to_jsonable(value: Any, depth: int = 0) -> Any:
    """The value as JSON data that can always be encoded. What has no JSON form becomes its text."""
    if type(value) is str:
        # A lone surrogate is legal in Python and in no encoding.
        return value if value.isascii() else value.encode("utf-8", "replace").decode()
    if value is None or type(value) is bool:
        return value
    if isinstance(value, enum.Enum):
        return to_jsonable(value.value, depth + 1)
    if isinstance(value, int):
        return int(value) if value.bit_length() < 10_000 else hex(value)
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else str(value)
    if isinstance(value, bytes | bytearray):
        return value.decode("utf-8", "replace")
    if depth >= MAX_DEPTH:
        raise ValueError(f"the value refers to itself or is nested more than {MAX_DEPTH} levels deep")
    if isinstance(value, list | tuple):
        return [to_jsonable(item, depth + 1) for item in value]
    if isinstance(value, set | frozenset):
        return sorted((to_jsonable(item, depth + 1) for item in value), key=str)
    members = _members(value)
    if members is None:
        return to_jsonable(str.__str__(value) if isinstance(value, str) else str(value))
    return {as_text(key): to_jsonable(item, depth + 1) for key, item in members.items()}


def _members(value: Any) -> Mapping[Any, Any] | None:
    if isinstance(value, Mapping):
        return value
    if isinstance(value, type):
        return None
    if isinstance(value, msgspec.Struct):
        return msgspec.structs.asdict(value)
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if hasattr(value, "model_dump"):
        return dict(value.model_dump())
    if all(getattr(type(value), name) is getattr(object, name) for name in ("__repr__", "__str__")):
        # Its text would be a memory address.
        return {key: item for key, item in getattr(value, "__dict__", {}).items() if not key.startswith("_")}
    return None


def as_text(value: Any) -> str:
    """Text as it is, and anything else as JSON."""
    data = to_jsonable(value)
    return data if isinstance(data, str) else msgspec.json.format(msgspec.json.encode(data), indent=0).decode()


def digest(data: Any, length: int = 12) -> str:
    """A short hash of JSON data, the same on every machine and for any order of keys. It is stored: never change it."""
    return hashlib.sha256(_sorted_json(data)).hexdigest()[:length]

"""A case: one input, and what should come out."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from msgspec import Struct

from bancada.errors import InputError
from bancada.records.marks import CaseId, Category, Safe


class _CaseOptions(Struct, frozen=True, kw_only=True, omit_defaults=True):
    id: CaseId = ""
    category: Category | None = None
    critical: bool = False
    file: Path | None = None
    extra: dict[str, Any] = {}


class Case(_CaseOptions, frozen=True, omit_defaults=True):
    """One input and what should come out. `expected` is None where the case has no label."""

    input: Any = None
    expected: Any = None

    def __post_init__(self) -> None:
        if self.input is None and self.file is None:
            raise InputError("A case needs an input or a file.")


class CaseKey(Struct, frozen=True, gc=False):
    """What rates and comparisons need of a case. Two runs pair a case when its id and hash are the same."""

    id: CaseId
    hash: Safe
    category: Category | None = None
    critical: bool = False

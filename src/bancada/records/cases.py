"""A case: one input, and what should come out."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from msgspec import Struct

from bancada.errors import InputError
from bancada.records.marks import CaseId, Category, Safe
from bancada.values import to_jsonable


class _CaseOptions(Struct, frozen=True, kw_only=True, omit_defaults=True):
    id: CaseId = ""
    category: Category | None = None
    critical: bool = False
    file: Path | None = None
    extra: dict[str, Any] = {}
    graders: list[Any] = []


class Case(_CaseOptions, frozen=True, omit_defaults=True):
    """One input and what should come out.

    Args:
        input: What the system is given. A case with a `file` needs none.
        expected: The right answer, or None where the case has no label.
        id: Its name in reports and baselines. By default it comes from the input.
        category: The group whose rate it counts in.
        critical: Whether the run fails when this case does.
        file: An attached document, from the eval file's folder.
        extra: Other columns, which templates and graders can read.
        graders: Graders for this case alone, beside the eval's: graders, functions, or YAML spellings such as
            `{"contains": "5 days"}`.
    """

    input: Any = None
    expected: Any = None

    def __post_init__(self) -> None:
        if self.input is None and self.file is None:
            raise InputError("A case needs an input or a file.")


def graders_as_data(graders: Sequence[Any]) -> list[Any]:
    """A case's graders as they are stored: a spelling as it is, and code by its name, since it may hold a key."""
    return [to_jsonable(grader) if isinstance(grader, str | dict) else _name_of(grader) for grader in graders]


def _name_of(grader: object) -> str:
    return str(getattr(grader, "__name__", None) or getattr(grader, "name", None) or type(grader).__name__)


class CaseKey(Struct, frozen=True, gc=False):
    """What rates and comparisons need of a case. Two runs pair a case when its id and hash are the same."""

    id: CaseId
    hash: Safe
    category: Category | None = None
    critical: bool = False

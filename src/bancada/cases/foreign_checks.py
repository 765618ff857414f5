"""Checks that another tool keeps in a case file. Ignored, they would let a run pass on outputs that break them."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, Literal, NamedTuple

from bancada.errors import InputError

Tool = Literal["promptfoo", "pydantic-evals"]

_PROMPTFOO = re.compile(r"assert|__expected[0-9]*", re.I)


class ForeignCheck(NamedTuple):
    """What one column or key holds, as it was read: a list of checks, or the text of one cell."""

    tool: Tool
    name: str
    value: Any
    # Gives its place, as in "tests.yaml, line 4". Finding a line can take a pass over the file.
    where: Callable[[], str]


def tool_of(name: str) -> Tool | None:
    """The tool that keeps its checks under this column or key, if any."""
    if _PROMPTFOO.fullmatch(name.strip()):
        return "promptfoo"
    return "pydantic-evals" if name.strip().casefold() == "evaluators" else None


def checks_in(holder: Mapping[str, Any], where: Callable[[], str]) -> Iterator[ForeignCheck]:
    """The checks among a row's extra columns, or among the keys that stand beside a file's list of cases."""
    for name, value in holder.items():
        if name == "defaultTest" and isinstance(value, dict):
            yield from checks_in(value, where)
        elif value not in (None, "", []) and (tool := tool_of(name)):
            yield ForeignCheck(tool, name, value, where)


def as_graders(checks: Sequence[ForeignCheck], row: Mapping[str, Any] | None = None, expected: Any = None) -> list[Any]:
    """The YAML spellings of the graders that make one case's checks.

    Args:
        checks: The case's own checks, then those of the whole file. There is at least one.
    """
    first = checks[0]
    names = " and ".join(dict.fromkeys(f'"{check.name}"' for check in checks))
    raise InputError(
        f"{first.where()}: the {first.tool} checks under {names} would not be made. Write them as Bancada's graders "
        'in a "graders" column, or ignore them with --column graders= (in an eval: columns={"graders": None}).'
    )

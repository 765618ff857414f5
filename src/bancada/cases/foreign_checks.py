"""Checks that another tool keeps in a case file. Ignored, they would let a run pass on outputs that break them."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, Literal, NamedTuple

from bancada.errors import InputError
from bancada.records.cases import Case

Tool = Literal["promptfoo", "pydantic-evals"]

_PROMPTFOO = re.compile(r"assert|__expected.*", re.I)
_IGNORING = 'To ignore these checks on purpose, use --column graders= (in an eval: columns={"graders": None}).'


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
        tool = "promptfoo" if name == "defaultTest" else tool_of(name)
        if tool and value not in (None, "", []):
            yield ForeignCheck(tool, name, value, where)


def as_graders(checks: Sequence[ForeignCheck], row: Mapping[str, Any], expected: Any) -> list[Any]:
    """The YAML spellings of the graders that make one case's checks. It raises `InputError` for any that none makes.

    Args:
        checks: The case's own checks, then those of the whole file.
        row: The case's row as it was read.
        expected: Its expected value.
    """
    from bancada.cases import promptfoo, pydantic_evals

    default: Any = next((check.value for check in checks if check.name == "defaultTest"), {})
    spellings = []
    for check in checks:
        try:
            if check.tool == "pydantic-evals":
                spellings += [each for item in _items(check) for each in pydantic_evals.graders_for(item, expected)]
            else:
                spellings += promptfoo.graders_of_test(_assertions(check, row), row, default)
        except InputError as error:
            raise InputError(
                f'{check.where()}: a {check.tool} check under "{check.name}" cannot be made: {error}. '
                f"Write it as one of Bancada's graders. {_IGNORING}"
            ) from None
    return spellings


def origin_of_graders(case: Case) -> str:
    """For an error in a case's graders, a sentence on the other tool's checks among them, with a leading space."""
    names = [f'{tool} checks under "{name}"' for name, cell in case.extra.items() if cell and (tool := tool_of(name))]
    return f" Its graders include the {names[0]}. {_IGNORING}" if names else ""


def _assertions(check: ForeignCheck, row: Mapping[str, Any]) -> list[Any]:
    from bancada.cases import promptfoo

    if check.name == "defaultTest":
        return promptfoo.default_assertions(check.value, row)
    if check.name.strip().startswith("__"):
        return promptfoo.assertions_in_cell(check.value)
    return _items(check)


def _items(check: ForeignCheck) -> list[Any]:
    """A spreadsheet holds the list as text."""
    value = check.value
    if isinstance(value, str):
        from bancada.cases.formats.yaml_tree import parse

        value = next((top.value for top in parse(value, "its cell")), [])
    return value if isinstance(value, list) else [value]

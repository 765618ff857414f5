"""The case file of a conversion."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import Any

import yaml

from bancada.cases import columns
from bancada.cases.foreign_checks import tool_of
from bancada.config.promptfoo.checks import COLUMN, TestChecks
from bancada.config.promptfoo.python_files import OTHER_VARIABLES
from bancada.config.promptfoo.source import slug
from bancada.config.promptfoo.suite import ConfigTest
from bancada.values import as_text

LOST = "not_converted"
_TAKEN = {
    *(COLUMN, LOST, OTHER_VARIABLES, "session", "description"),
    *(columns.NEEDS_LABEL, columns.ANY_OF, columns.EMPTY_INPUT, columns.UNMASKED, columns.SUGGESTION),
}


def row_for(test: ConfigTest, given: Any, others: dict[str, Any], checks: TestChecks) -> dict[str, Any]:
    """A case without its id, and with all of its named checks.

    Args:
        test: Its test.
        given: Its input.
        others: The variables that its input does not hold.
        checks: Its checks.
    """
    metadata = dict(test.metadata)
    is_category = isinstance(metadata.get("category"), str)
    row = {"description": test.description, "category": metadata.pop("category") if is_category else None}
    row = {key: value for key, value in row.items() if value} | {"input": given}
    row |= {_column(name): value for name, value in metadata.items()}
    rest = {OTHER_VARIABLES: others, "graders": checks.spellings, COLUMN: checks.names, LOST: checks.lost}
    return row | {key: value for key, value in rest.items() if value}


def _column(name: str) -> str:
    """Metadata is for `--where` and `--by`, and must not take a role such as the expected value's."""
    key = slug(name).replace("-", "_")
    return f"metadata_{key}" if columns.role_of(key) or tool_of(key) or key in _TAKEN or not key else key


def without_shared(row: dict[str, Any], shared: Collection[str]) -> dict[str, Any]:
    names = [name for name in row.get(COLUMN, ()) if name not in shared]
    return {key: names if key == COLUMN else value for key, value in row.items() if key != COLUMN or names}


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, False)


def _text(dumper: _Dumper, text: str) -> yaml.Node:
    style = None
    if not text.replace("\n", "").isprintable():
        style = '"'
    elif "\n" in text:
        # A block that ends in an empty line would take in the one between two cases.
        style = '"' if text.endswith("\n\n") or not text.strip() else "|"
    return dumper.represent_scalar("tag:yaml.org,2002:str", text, style)


def _fraction(dumper: _Dumper, number: float) -> yaml.Node:
    """A case file keeps `1e-05` as text, unless it has a tag, which is written for a quoted number."""
    return dumper.represent_scalar("tag:yaml.org,2002:float", repr(number), "'" if "e" in repr(number) else None)


def _collection(dumper: _Dumper, items: list[Any] | dict[str, Any]) -> yaml.Node:
    """Short lists and a grader's options go on one line."""
    text = as_text(items)
    is_short = len(text) < 90 and "\\" not in text
    if isinstance(items, list):
        is_flat = not any(isinstance(item, dict | list) for item in items)
        return dumper.represent_sequence("tag:yaml.org,2002:seq", items, flow_style=is_short and is_flat)
    return dumper.represent_mapping("tag:yaml.org,2002:map", items, flow_style=is_short and "match" in items)


_Dumper.add_representer(str, _text)
_Dumper.add_representer(float, _fraction)
_Dumper.add_representer(list, _collection)
_Dumper.add_representer(dict, _collection)


def case_file(rows: Sequence[dict[str, Any]]) -> str:
    return "\n".join(yaml.dump([row], Dumper=_Dumper, allow_unicode=True, sort_keys=False, width=110) for row in rows)

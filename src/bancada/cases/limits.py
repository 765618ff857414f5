"""How large a case file may be. Each limit is far above real use and is checked before the memory is spent."""

from __future__ import annotations

from typing import Any

from bancada.errors import InputError

MB = 1_000_000
STREAMED_BYTES = 4_000 * MB
JSON_BYTES = 200 * MB
YAML_BYTES = 50 * MB
UNZIPPED_BYTES = 500 * MB
CELL_CHARACTERS = 10_000_000
DEPTH = 50
SHEET_CELLS = 20_000_000
# What YAML aliases may repeat in one file.
ALIASED_VALUES = 2_000_000
ALIASED_CHARACTERS = 200_000_000

TOO_DEEP = f"values are nested more than {DEPTH} levels deep, which is the limit. Flatten them."
TOO_LONG = (
    f"a value or line is longer than the limit of {CELL_CHARACTERS:,} characters. "
    'Put the text in a file of its own and name that in the "file" column.'
)


def check_value(value: Any, depth: int = 1) -> None:
    """Raise `InputError`, without a place, if the value is nested too deep or holds too long a text."""
    if isinstance(value, str):
        if len(value) > CELL_CHARACTERS:
            raise InputError(TOO_LONG)
    elif isinstance(value, dict | list):
        if depth > DEPTH:
            raise InputError(TOO_DEEP)
        for item in value.values() if isinstance(value, dict) else value:
            check_value(item, depth + 1)

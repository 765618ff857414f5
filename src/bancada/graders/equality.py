"""When two values are the same answer."""

from __future__ import annotations

import re
import unicodedata
from typing import Any

from bancada.graders.base import is_number
from bancada.graders.reading.picking import structured
from bancada.values import as_text, to_jsonable

# A number as JSON writes it, unless it could be thousands as Portuguese writes them.
_PLAIN_NUMBER = re.compile(r"-?(?![1-9][0-9]{0,2}\.[0-9]{3}$)(?:0|[1-9][0-9]{0,14})(?:\.[0-9]+)?(?:[eE][+-]?[0-9]+)?")

# A spreadsheet in Portuguese saves its booleans to CSV in Portuguese.
BOOLEANS = {"true": True, "verdadeiro": True, "false": False, "falso": False}


def tidy(text: str) -> str:
    text = text.strip()
    return text if text.isascii() else unicodedata.normalize("NFC", text)


def same(expected: Any, got: Any, typed: bool = False) -> bool:
    """Whether two pieces of JSON data are equal. A spreadsheet cell is always text, so text may spell any value.

    With `typed`, only the expected text may: a tool that is given "false" does not get false.
    """
    if isinstance(expected, str) and isinstance(got, str):
        return expected == got or tidy(expected) == tidy(got)
    if isinstance(expected, str):
        if is_number(got) and _PLAIN_NUMBER.fullmatch(tidy(expected)):
            return bool(float(expected) == got)
        return _spells(expected, got)
    if isinstance(got, str):
        return not typed and _spells(got, expected)
    if isinstance(expected, dict) and isinstance(got, dict):
        return expected.keys() == got.keys() and all(same(item, got[key], typed) for key, item in expected.items())
    if isinstance(expected, list) and isinstance(got, list):
        return len(expected) == len(got) and all(same(*pair, typed) for pair in zip(expected, got, strict=True))
    return bool(expected == got) and isinstance(expected, bool) == isinstance(got, bool)


def _spells(text: str, value: Any) -> bool:
    if isinstance(value, dict | list):
        data = structured(text)
        return not isinstance(data, str) and same(value, to_jsonable(data))
    if isinstance(value, bool):
        return BOOLEANS.get(tidy(text).lower()) is value
    if isinstance(value, float) and value.is_integer() and tidy(text) == str(int(value)):
        return True
    return value is not None and tidy(text) == as_text(value)

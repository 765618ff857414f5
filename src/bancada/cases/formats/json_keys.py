"""A key that one JSON object gives twice. Parsers keep the last, so two cases run together would become one."""

from __future__ import annotations

import json
import re
from typing import Any

import msgspec

_encode = msgspec.json.Encoder().encode
_TOKEN = re.compile(r'("(?:[^"\\]++|\\.)*+")(\s*:)?|[{}]')


def repeated_key(text: str, value: Any) -> tuple[int, str] | None:
    """The line of the first repeated key and what to say about it, or None.

    Args:
        text: Valid JSON.
        value: What it was read as.
    """
    # A member that was lost takes its colon with it.
    if text.count(":") == _encode(value).count(b":") and "\\u003" not in text:
        return None
    open_objects: list[set[str]] = []
    for token in _TOKEN.finditer(text):
        if token[0] == "{":
            open_objects.append(set())
        elif token[0] == "}":
            open_objects.pop()
        elif token[2]:
            key = json.loads(token[1])
            if key in open_objects[-1]:
                fault = f'"{key[:40]}" is given twice in one object. Keep one, or give each case its own {{...}}.'
                return text.count("\n", 0, token.start()) + 1, fault
            open_objects[-1].add(key)
    return None

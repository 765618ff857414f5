"""Values made short enough for a reason, which has one terminal line."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

from bancada.values import as_text

# What pasting from a page or saving on Windows leaves in a cell, and no one sees.
_UNSEEN = re.compile("[\r\t\u00a0\u00ad\u200b-\u200f\u202f\u2060\ufeff]")


def brief(value: Any, width: int = 60) -> str:
    text = as_text(value).strip()[: width + 1].replace("\n", "\\n")
    return (text if len(text) <= width else text[: width - 1] + "…") or "nothing"


def differs(expected: Any, got: Any) -> str:
    """Both values, from just before where they part if a long start is the same."""
    left, right = as_text(expected).strip(), as_text(got).strip()
    shared = next((i for i, (a, b) in enumerate(zip(left, right, strict=False)) if a != b), min(len(left), len(right)))
    if shared > 40:
        left, right = "…" + left[shared - 15 :], "…" + right[shared - 15 :]
    if left != right and _looks(left) == _looks(right):
        left, right = (_UNSEEN.sub(lambda match: ascii(match[0])[1:-1], side) for side in (left, right))
    return f"expected {brief(left)}, got {brief(right)}"


def _looks(text: str) -> str:
    return _UNSEEN.sub("", text).replace(" ", "")


def some(items: Sequence[str], limit: int = 3, joint: str = ", ") -> str:
    rest = len(items) - limit
    return joint.join(items[:limit]) + (f"{joint}and {rest} more" if rest > 0 else "")

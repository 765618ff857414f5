"""Values made short enough for a reason, which has one terminal line."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from bancada.values import as_text


def brief(value: Any, width: int = 60) -> str:
    text = as_text(value).strip()[: width + 1].replace("\n", "\\n")
    return (text if len(text) <= width else text[: width - 1] + "…") or "nothing"


def differs(expected: Any, got: Any) -> str:
    """Both values, from just before where they part if a long start is the same."""
    left, right = as_text(expected).strip(), as_text(got).strip()
    shared = next((i for i, (a, b) in enumerate(zip(left, right, strict=False)) if a != b), min(len(left), len(right)))
    if shared > 40:
        left, right = "…" + left[shared - 15 :], "…" + right[shared - 15 :]
    return f"expected {brief(left)}, got {brief(right)}"


def some(items: Sequence[str], limit: int = 3, joint: str = ", ") -> str:
    rest = len(items) - limit
    return joint.join(items[:limit]) + (f"{joint}and {rest} more" if rest > 0 else "")

"""What every search for personal data gives."""

from __future__ import annotations

from typing import NamedTuple

NAME = "NAME"


class Found(NamedTuple):
    """A personal value at `text[start:end]`. `value` is the same however it was written."""

    kind: str
    start: int
    end: int
    value: str

"""Bytes as text, in the encodings that editors and spreadsheets save."""

from __future__ import annotations

import math

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]


def encoding_of(data: bytes) -> str | None:
    """The first of UTF-8, UTF-16 and cp1252 that the bytes are valid in."""
    from charset_normalizer import from_bytes

    # Whether the text looks sensible gets no vote: it made cp1252 win over valid UTF-8 with a few odd symbols.
    matches = from_bytes(data, steps=1, threshold=math.inf, cp_isolation=_ENCODINGS, preemptive_behaviour=False)
    return min((match.encoding for match in matches), key=_ENCODINGS.index, default=None)


def text_of(data: bytes) -> str | None:
    """The text without its byte-order mark, or None if the bytes are not text."""
    encoding = encoding_of(data)
    if encoding is None:
        return None
    return data.decode(encoding).removeprefix("\ufeff")

"""Splits a streamed reply into its events, however the provider frames them."""

from __future__ import annotations

import binascii
import contextlib
import re
import struct
from collections.abc import Iterable, Iterator
from typing import Any

import msgspec

_SERVER_SENT = re.compile(rb"\s*(?:event|data|id|retry)?:")
# An AWS frame: its length, its headers' length and a checksum, then the headers, the payload and another checksum.
_PRELUDE = struct.Struct(">III")
_AWS_KIND = re.compile(rb":(event|exception)-type\x07\x00.(\w+)", re.S)
_AWS_STATUSES = {"validationException": 400, "throttlingException": 429, "serviceUnavailableException": 503}


def decoded(content: bytes) -> Any:
    """A reply's JSON, which for a stream is the list of its events. Raises `ValueError` if it is neither."""
    if _SERVER_SENT.match(content):
        return _json_objects(line[5:] for line in content.splitlines() if line.startswith(b"data:"))
    if content.startswith(b"\0"):
        return list(_aws_events(content))
    try:
        return msgspec.json.decode(content)
    except ValueError:
        lines = content.splitlines()
        if not _json_objects(lines[:1]):
            raise
        return _json_objects(lines)


def _json_objects(lines: Iterable[bytes]) -> list[dict[str, Any]]:
    events = []
    for line in lines:
        # Neither "[DONE]" nor the half line of an interrupted stream is one.
        with contextlib.suppress(ValueError):
            events.append(msgspec.json.decode(line, type=dict))
    return events


def _aws_events(content: bytes) -> Iterator[dict[str, Any]]:
    start = 0
    while start + _PRELUDE.size <= len(content):
        length, headers_length, _ = _PRELUDE.unpack_from(content, start)
        if length <= _PRELUDE.size or start + length > len(content):
            return
        payload_start = start + _PRELUDE.size + headers_length
        named = _AWS_KIND.search(content, start + _PRELUDE.size, payload_start)
        if named:
            kind, payload = named[2].decode(), msgspec.json.decode(content[payload_start : start + length - 4])
            if named[1] == b"exception":
                yield {"type": "error", "error": payload | {"type": kind, "code": _AWS_STATUSES.get(kind, 500)}}
            elif kind == "chunk":
                # InvokeModel passes on the model's own events.
                yield msgspec.json.decode(binascii.a2b_base64(payload["bytes"]))
            else:
                yield {kind: payload}
        start += length

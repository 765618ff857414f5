"""Reading the JSON reports that `--report FILE.json` and `--json` write."""

from __future__ import annotations

from pathlib import Path
from typing import TypeVar

import msgspec
from msgspec import Struct

from bancada.analysis.report import FORMAT
from bancada.errors import InputError

Shape = TypeVar("Shape")

_BOM = b"\xef\xbb\xbf"
_UNREADABLE = (msgspec.DecodeError, UnicodeDecodeError, RecursionError)


class _Format(Struct):
    format: int


def is_report(name: str) -> bool:
    """Whether what was given in place of a run is a JSON report's file, and neither a run's id nor a baseline."""
    try:
        with Path(name).open("rb") as stream:
            start = stream.read(2000)
    except (OSError, ValueError):
        start = b""
    if not start.strip():
        return name.lower().endswith(".json")
    return b'"format"' in start and b'"verdict"' in start.partition(b'"parts"')[0].partition(b'"graders"')[0]


def read_reports(path: Path, shape: type[Shape]) -> list[Shape]:
    """Each report in the file, as `shape`. There is one on each line or, as `jq` may leave them, one or a list."""
    try:
        data = path.read_bytes().removeprefix(_BOM)
        try:
            whole = msgspec.json.decode(data, type=msgspec.Raw)
            reports = msgspec.json.decode(data, type=list[msgspec.Raw]) if data.lstrip()[:1] == b"[" else [whole]
        except msgspec.DecodeError:
            reports = msgspec.json.Decoder(msgspec.Raw).decode_lines(data)
        if any(msgspec.json.decode(report, type=_Format).format > FORMAT for report in reports):
            raise InputError(f"{path}: it is from a newer Bancada. Upgrade this one.")
        if not reports:
            raise msgspec.DecodeError("it is empty")
        return [msgspec.json.decode(report, type=shape) for report in reports]
    except OSError as error:
        raise InputError(f"{path}: cannot read it ({error.strerror}).") from None
    except _UNREADABLE as error:
        raise InputError(f"{path}: not a report from `bancada run --report FILE.json` ({error}).") from None

"""JSON Lines: one object a line."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

import msgspec

from bancada.cases import limits
from bancada.cases.columns import Row
from bancada.cases.formats.base import Changes, Document, line_end, list_key, not_a_row
from bancada.cases.formats.json_keys import repeated_key
from bancada.errors import InputError

_decode = msgspec.json.Decoder().decode


class JsonLines(Document):
    def rows(self) -> Iterator[tuple[int, Row]]:
        for number, line in enumerate(self.lines(), 1):
            try:
                row = _decode(line)
            except msgspec.DecodeError as error:
                if line.isspace():
                    continue
                if not self.is_log or (row := _as_logged(line)) is None:
                    fault = json_fault(line, error)[1]
                    raise InputError(
                        f"{self.where(number)}: {fault}. Each line must hold one whole JSON object."
                    ) from None
            except RecursionError:
                raise InputError(f"{self.where(number)}: {limits.TOO_DEEP}") from None
            if type(row) is not dict:
                raise not_a_row(self.where(number), row)
            if len(line) > 2 * limits.DEPTH and line.count("[") + line.count("{") > limits.DEPTH:
                try:
                    limits.check_value(row)
                except InputError as error:
                    raise InputError(f"{self.where(number)}: {error}") from None
            if not self.is_log and (repeated := repeated_key(line, row)):
                raise InputError(f"{self.where(number)}: {repeated[1]}")
            if row:
                yield number, row

    def rewritten(self, changes: Changes, added: Sequence[Row]) -> bytes:
        lines = list(self.lines())
        end = line_end("".join(lines[-2:]))
        compact = bool(lines) and bool(re.match(r'\{"[^"]*":\S', lines[0]))

        def dumped(row: Row) -> str:
            return dump(row, separators=(",", ":") if compact else None) + end

        for number, row in changes.items():
            lines[number - 1] = "" if row is None else dumped(row)
        if added and lines and lines[-1] and not lines[-1].endswith(("\n", "\r")):
            lines[-1] += end
        return self.encoded("".join([*lines, *map(dumped, added)]))


def _as_logged(line: str) -> Any:
    """Python logs a missing number as NaN, and JavaScript cuts a text in the middle of an emoji."""
    try:
        text = json.dumps(json.loads(line, parse_constant=lambda _: None), ensure_ascii=False)
        return _decode(re.sub("[\ud800-\udfff]", "\ufffd", text))
    except (ValueError, msgspec.DecodeError, RecursionError):
        return None


def dump(value: object, *, indent: str | None = None, separators: tuple[str, str] | None = None) -> str:
    """JSON with its accents readable, and with nothing in a string that some reader takes for a line break."""
    text = json.dumps(value, ensure_ascii=False, indent=indent, separators=separators)
    return re.sub("[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]", lambda match: f"\\u{ord(match[0]):04x}", text)


def json_fault(text: str, error: Exception) -> tuple[int, str]:
    """The line of a syntax error and its description. The standard parser words it better than the fast one."""
    try:
        json.loads(text)
    except json.JSONDecodeError as worded:
        return worded.lineno, f"not valid JSON at column {worded.colno} ({worded.msg.removesuffix(' at')})"
    except (ValueError, RecursionError):
        pass
    at = re.search(r"\(byte (\d+)\)", str(error))
    line = text.encode()[: int(at[1])].count(b"\n") + 1 if at else 1
    hint = "; JSON has no NaN or Infinity, so write null" if re.search(r"\b(NaN|Infinity)\b", text) else ""
    return line, f"not valid JSON ({error}{hint})"


def layout_of(document: Document) -> str:
    """The suffix that suits how a JSON file starts: one list, or one object a line."""
    suffix = document.path.suffix.lower()
    first, _, rest = document.text(limits.MB).lstrip().partition("\n")
    if re.match(r"\[\s*(\{|\]|$)", first):
        return ".json"
    if suffix == ".json":
        try:
            row = _decode(first)
        except (msgspec.DecodeError, RecursionError):
            return suffix
        if isinstance(row, dict) and (rest.strip() or list_key(row, document.columns) is None):
            return ".jsonl"
    return suffix

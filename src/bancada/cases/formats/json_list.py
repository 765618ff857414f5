"""JSON: a list of objects, alone or under a key such as "cases"."""

from __future__ import annotations

import functools
import json
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import msgspec

from bancada.cases import limits
from bancada.cases.columns import Row
from bancada.cases.formats.base import Changes, Document, line_end, list_key, not_a_row
from bancada.cases.formats.json_keys import repeated_key
from bancada.cases.formats.json_lines import dump, json_fault
from bancada.errors import InputError

_GAP = re.compile(r"[\s,:]*")
_STRING = re.compile(r'"(?:[^"\\]++|\\.)*+"')
_parse_at = json.JSONDecoder().raw_decode


class JsonList(Document):
    """A row's place is its index."""

    max_bytes = limits.JSON_BYTES
    _key: str | None = None
    _beside: Row | None = None

    @classmethod
    def blank(cls, path: Path) -> bytes:
        return b"[]\n"

    def rows(self) -> Iterator[tuple[int, Row]]:
        for index, row in enumerate(self._items()):
            if not isinstance(row, dict):
                raise not_a_row(self.where(index), row)
            try:
                limits.check_value(row)
            except InputError as error:
                raise InputError(f"{self.where(index)}: {error}") from None
            if row:
                yield index, row

    def beside_rows(self) -> Iterator[tuple[str, Row]]:
        if self._beside:
            yield self.name, self._beside

    def _items(self) -> list[Any]:
        text = self.text()
        try:
            top = msgspec.json.decode(text) if text.strip() else []
            repeated = repeated_key(text, top)
        except msgspec.DecodeError as error:
            line, fault = json_fault(text, error)
            raise InputError(f"{self.name}, line {line}: {fault}. Correct it there.") from None
        except RecursionError:
            raise InputError(f"{self.name}: {limits.TOO_DEEP}") from None
        if repeated and not self.is_log:
            raise InputError(f"{self.name}, line {repeated[0]}: {repeated[1]}")
        if isinstance(top, dict):
            self._key = list_key(top, self.columns)
            if self._key is not None:
                self._beside = {key: value for key, value in top.items() if key != self._key}
                top = top[self._key]
        return top if isinstance(top, list) else [top]

    @functools.cached_property
    def _layout(self) -> tuple[str, int | None, list[tuple[int, int]]]:
        """The text, where its list opens (None if it is a lone object), and each item's start and end."""
        text = self.text()
        text = text if text.strip() else "[]\n"
        at = _skip(text, 0)
        if self._key is not None:
            at = _skip(text, at + 1)
            while True:
                key, at = _parse_at(text, at)
                at = _skip(text, at)
                if key == self._key and text[at] == "[":
                    break
                at = _skip(text, _parse_at(text, at)[1])
        if text[at] != "[":
            return text, None, [(at, len(text.rstrip()))]
        opening, spans = at, []
        at = _skip(text, at + 1)
        while text[at] != "]":
            spans.append((at, _parse_at(text, at)[1]))
            at = _skip(text, spans[-1][1])
        return text, opening, spans

    def where(self, place: int) -> str:
        text, _, spans = self._layout
        line = text.count("\n", 0, spans[place][0]) + 1
        return f"{self.name}, line {line}" if line > 1 else f"{self.name}, case {place + 1}"

    def rewritten(self, changes: Changes, added: Sequence[Row]) -> bytes:
        self._items()
        text, opening, spans = self._layout
        end = line_end(text)
        if opening is None:
            return self.holding(self.encoded(f"[{end}{text.strip()}{end}]{end}")).rewritten(changes, added)
        closing = text.index("]", spans[-1][1] if spans else opening)
        lead = text[opening + 1 : spans[0][0]] if spans else end + "  "
        tail = text[spans[-1][1] : closing] if spans else end
        margin = lead.rpartition("\n")[2]
        inner = re.match(r"\{\r?\n([ \t]*)", text[slice(*spans[0])]) if spans else None
        step = inner[1].removeprefix(margin) if inner else None

        def dumped(row: Row) -> str:
            return dump(row, indent=step).replace("\n", end + margin)

        items = []
        for index, (start, stop) in enumerate(spans):
            if index not in changes:
                items.append(text[start:stop])
            elif (row := changes[index]) is not None:
                items.append(dumped(row))
        between = text[spans[0][1] : spans[1][0]] if len(spans) > 1 else "," + (lead or " ")
        body = between.join([*items, *map(dumped, added)])
        return self.encoded(text[: opening + 1] + (lead + body + tail if body else "") + text[closing:])

    def with_notes_changed(self, change: Callable[[str], str]) -> bytes:
        self._items()
        text, _, spans = self._layout
        start, stop = (spans[0][0], spans[-1][1]) if spans else (0, 0)

        def string(match: re.Match[str]) -> str:
            old = json.loads(match[0])
            new = change(old)
            return match[0] if new == old else dump(new)

        return self.encoded(_STRING.sub(string, text[:start]) + text[start:stop] + _STRING.sub(string, text[stop:]))


def _skip(text: str, at: int) -> int:
    gap = _GAP.match(text, at)
    return gap.end() if gap else at

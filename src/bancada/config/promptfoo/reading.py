"""Reads a config and the files that it names, as data. Nothing here runs them."""

from __future__ import annotations

import csv
import glob
import io
import math
import re
from pathlib import Path
from typing import Any

from bancada.cases import limits
from bancada.cases.formats.yaml_tree import Node, parse
from bancada.cases.text import text_of
from bancada.config.promptfoo.findings import Unsupported
from bancada.errors import InputError
from bancada.files import display_path, project_root
from bancada.messages import say

FILE = "file://"
DATA_SUFFIXES = (".json", ".yaml", ".yml")
LARGEST_FILE = 50_000_000
# Values that `$ref` may add to one file.
MOST_REFERRED = 1_000_000

_CODE = re.compile(r"\.(?:[cm]?[jt]s|py|rb|sh)(?::[\w.]+)?$")
_NUMBER = re.compile(r"[-+]?(?:\.[0-9]+|[0-9]+(?:\.[0-9]*)?)(?:[eE][-+]?[0-9]+)?")
# A `$ref` under these belongs to a JSON Schema.
_SCHEMA_KEYS = ("tools", "functions", "response_format")


def read_text(path: Path) -> str:
    name = display_path(path)
    try:
        if not path.is_file():
            raise InputError(say("promptfoo.no_file", file=name))
        if path.stat().st_size > LARGEST_FILE:
            raise InputError(say("promptfoo.too_large", file=name, megabytes=LARGEST_FILE // 10**6))
        text = text_of(path.read_bytes())
    except OSError as error:
        raise InputError(say("promptfoo.unreadable", file=name, problem=error.strerror)) from None
    if text is None or "\0" in text:
        raise Unsupported(say("promptfoo.not_text", file=name))
    return text


def data_in(text: str, name: str) -> Any:
    """YAML or JSON as JavaScript holds it, where `1.0` is 1 and `12.50` is 12.5."""
    if name.endswith((".json", ".jsonl")):
        import json

        try:
            # YAML's parser refuses tabs for indentation, and an emoji that is written as two escapes.
            data = json.loads(text, parse_float=_number, parse_int=_number, parse_constant=str)
            limits.check_value(data, 0)
        except (ValueError, RecursionError) as error:
            raise InputError(say("promptfoo.unreadable", file=name, problem=str(error))) from None
        return data
    documents = [node for node in parse(text, name) if node.value is not None]
    if documents[1:]:
        raise InputError(say("promptfoo.several_documents", file=name))
    return _value(documents[0], {}) if documents else None


def _value(node: Node, seen: dict[int, Any]) -> Any:
    """`seen` holds what each list and mapping became, since an alias has only the value and not its nodes."""
    if node.children is None:
        if node.typed is not None and _NUMBER.fullmatch(node.typed):
            return _number(node.typed)
        return seen.get(id(node.value), node.value)
    if isinstance(node.value, list):
        seen[id(node.value)] = [_value(child, seen) for child in node.children]
        return seen[id(node.value)]
    own = {key.key: _value(child, seen) for key, child in node.pairs()}
    if "<<" not in node.value:
        parents = own.pop("<<", [])
        for parent in parents if isinstance(parents, list) else [parents]:
            own = parent | own
    seen[id(node.value)] = own
    return own


def _number(text: str) -> int | float | str:
    number = float(text)
    # JavaScript would round a longer one, which is more likely the number of an invoice or a card.
    if not math.isfinite(number) or abs(number) >= 2**53:
        return text
    return int(number) if number.is_integer() else number


class Files:
    """The files that one config names. They must be in its project, since their text is copied.

    Args:
        folder: The config's folder, where its paths start.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._root = project_root(folder)
        self._data: dict[Path, Any] = {}
        self._referred = 0

    def path(self, reference: str, folder: Path | None = None) -> Path:
        name = reference.removeprefix(FILE)
        if "://" in name or "{{" in name or "\0" in name or name.startswith("package:"):
            raise Unsupported(say("promptfoo.not_a_local_file", name=reference[:80]))
        path = ((folder or self.folder) / name).resolve()
        if not path.is_relative_to(self._root):
            raise Unsupported(say("promptfoo.outside", name=name[:80]))
        return path

    def matches(self, reference: str, folder: Path | None = None) -> list[Path]:
        """The file, or each file that a pattern matches."""
        self.refuse_code(reference)
        path = self.path(reference, folder)
        if "*" not in reference:
            return [path]
        start = folder or self.folder
        names = glob.glob(reference.removeprefix(FILE), root_dir=start, recursive=True)  # noqa: PTH207 - may be absolute
        found = [self.path(name, start) for name in sorted(names) if (start / name).is_file()]
        if not found:
            raise InputError(say("promptfoo.no_file", file=display_path(path)))
        return found

    def refuse_code(self, reference: str) -> None:
        if _CODE.search(reference):
            raise Unsupported(say("promptfoo.is_code", name=reference.removeprefix(FILE)[:80]))

    def data(self, path: Path) -> Any:
        if path not in self._data:
            text, name = read_text(path), display_path(path)
            if path.suffix == ".jsonl":
                self._data[path] = [data_in(line, name) for line in text.split("\n") if line.strip()]
            else:
                self._data[path] = data_in(text, name)
        return self._data[path]

    def document(self, path: Path) -> Any:
        """A file's data, with each `$ref` replaced by what it points to."""
        self._referred = 0
        return self._resolved(self.data(path), path, 0, referred=False)

    def _resolved(self, value: Any, path: Path, depth: int, *, referred: bool) -> Any:
        self._referred += referred
        if depth > limits.DEPTH or self._referred > MOST_REFERRED:
            raise InputError(say("promptfoo.endless_reference", file=display_path(path)))
        if isinstance(value, list):
            return [self._resolved(item, path, depth + 1, referred=referred) for item in value]
        if not isinstance(value, dict):
            return value
        if isinstance(value.get("$ref"), str) and (found := self._target(value["$ref"], path)):
            target = self._resolved(*found, depth + 1, referred=True)
            others = {key: item for key, item in value.items() if key != "$ref"}
            if not isinstance(target, dict):
                return target
            return target | self._resolved(others, path, depth + 1, referred=referred)
        return {
            key: item if key in _SCHEMA_KEYS else self._resolved(item, path, depth + 1, referred=referred)
            for key, item in value.items()
        }

    def _target(self, reference: str, path: Path) -> tuple[Any, Path] | None:
        """None for one that leads nowhere in the config, as a schema's own does."""
        name, _, pointer = reference.partition("#")
        if name:
            path = self.path(name, path.parent)
        value = self.data(path)
        for step in pointer.split("/")[1:]:
            if isinstance(value, list):
                value = {str(index): item for index, item in enumerate(value)}
            key = step.replace("~1", "/").replace("~0", "~")
            if not isinstance(value, dict) or key not in value:
                return None
            value = value[key]
        return value, path

    def inlined(self, value: Any) -> Any:
        """The data with each `file://` replaced by that file's content. Variables and code stay as they are named."""
        if isinstance(value, list):
            return [self.inlined(item) for item in value]
        if isinstance(value, dict):
            return {key: item if key == "vars" else self.inlined(item) for key, item in value.items()}
        if not isinstance(value, str) or not value.startswith(FILE) or _CODE.search(value):
            return value
        contents = [
            self.data(path) if path.suffix in DATA_SUFFIXES else read_text(path) for path in self.matches(value)
        ]
        if "*" not in value:
            return contents[0]
        return [item for content in contents for item in (content if isinstance(content, list) else [content])]


def rows_in(path: Path, sheet: str = "") -> list[dict[str, str]]:
    """The rows of a CSV file or a workbook, under the names in its first row."""
    table = _sheet(path, sheet) if path.suffix == ".xlsx" else _delimited(path)
    filled = [cells for cells in table if any(cell.strip() for cell in cells)]
    names = [name.strip() for name in filled[0]] if filled else []
    given = [name for name in names if name]
    for cells in filled:
        unnamed = any(cell.strip() for index, cell in enumerate(cells) if index >= len(names) or not names[index])
        if unnamed or len(set(given)) < len(given):
            raise InputError(say("promptfoo.bad_header", file=display_path(path)))
    return [dict.fromkeys(given, "") | {n: c for n, c in zip(names, cells, strict=False) if n} for cells in filled[1:]]


def _delimited(path: Path) -> list[list[str]]:
    text = read_text(path)
    delimiter = max(",;\t", key=text.lstrip().partition("\n")[0].count)
    try:
        return list(csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, strict=True))
    except csv.Error as error:
        raise InputError(say("promptfoo.unreadable", file=display_path(path), problem=str(error))) from None


def _sheet(path: Path, sheet: str) -> list[list[str]]:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        book = CalamineWorkbook.from_path(path)
        if sheet and not sheet.isdecimal():
            rows = book.get_sheet_by_name(sheet).to_python()
        else:
            rows = book.get_sheet_by_index(int(sheet or 1) - 1).to_python()
    except (CalamineError, OSError, OverflowError) as error:
        raise InputError(say("promptfoo.unreadable", file=display_path(path), problem=str(error))) from None
    return [[_cell(cell) for cell in cells] for cells in rows]


def _cell(cell: Any) -> str:
    if isinstance(cell, bool):
        return str(cell).lower()
    return str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)

"""YAML: a list of mappings, alone or under a key such as `cases`."""

from __future__ import annotations

import functools
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from bancada.cases import limits
from bancada.cases.columns import Row, roles_named
from bancada.cases.formats.base import Changes, Document, line_end, list_key, not_a_row
from bancada.cases.formats.json_lines import dump
from bancada.cases.formats.yaml_cuts import refuse_cut_text, refuse_keys_without_values
from bancada.cases.formats.yaml_tree import Node, parse

# Text that every YAML reader takes for text without quotes.
_BARE = re.compile(r"(?!(?i:true|false|null|yes|no|on|off|y|n)\Z)[^\W\d_][\w .,?!()/$%@'\[\]-]*(?<! )")
_PROPERTIES = re.compile(r"&\S+\s+")

Patch = tuple[int, int, str]


class YamlList(Document):
    """A row's place is its index."""

    max_bytes = limits.YAML_BYTES

    @functools.cached_property
    def _beside(self) -> list[tuple[Node, Node]]:
        """The keys and values beside the list of cases. `_tree` fills it."""
        return []

    @functools.cached_property
    def _tree(self) -> tuple[str, Node | None, list[Node]]:
        """The text, its last list of cases, and every case's node."""
        text = self.text()
        holder, items = None, []
        for top in parse(text, self.name):
            if isinstance(top.value, dict):
                key = list_key({k: [] if v is None else v for k, v in top.value.items()}, self.columns)
                self._beside += [(name, child) for name, child in top.pairs() if key not in (None, name.key)]
                top = next((child for name, child in top.pairs() if name.key == key), top)
            # `cases:` with nothing under it is a list that is still empty.
            if isinstance(top.value, list) or (top.value is None and text[: top.start].endswith(":")):
                holder = top
                items += top.children or []
            elif top.value is not None:
                items.append(top)
        return text, holder, items

    def rows(self) -> Iterator[tuple[int, Row]]:
        text, _, items = self._tree
        is_input = functools.cache(lambda key: "input" in roles_named([key], self.columns, later=True))
        for index, node in enumerate(items):
            if node.value is None or node.value == {}:
                continue
            if not isinstance(node.value, dict):
                raise not_a_row(self.where(index), node.value)
            refuse_keys_without_values(text, self.name, node)
            for key, child in node.pairs():
                refuse_cut_text(text, self.name, child, is_input=is_input(key.key))
            yield index, _row(node)

    def beside_rows(self) -> Iterator[tuple[str, Row]]:
        for name, child in self._beside:
            yield f"{self.name}, line {name.line}", {name.key: child.value}

    def where(self, place: int) -> str:
        return f"{self.name}, line {self._tree[2][place].line}"

    def rewritten(self, changes: Changes, added: Sequence[Row]) -> bytes:
        text, holder, items = self._tree
        end = line_end(text)
        patches: list[Patch] = []
        for index, row in changes.items():
            node = items[index]
            if row is None:
                dash = max(text.rfind("-", 0, node.start), 0)
                patches.append((text.rfind("\n", 0, dash) + 1, _after_line(text, node.end), ""))
            else:
                patches += _patches(text, node, _row(node), row, end, top=True)
        if added:
            patches.append(_addition(text, holder, added, end))
        return self.encoded(_patched(text, patches))

    def with_notes_changed(self, change: Callable[[str], str]) -> bytes:
        text, _, items = self._tree
        in_rows = {(leaf.start, leaf.end) for item in items for leaf in _leaves(item)}
        patches: list[Patch] = []
        at = 0
        for leaf in [*(leaf for top in parse(text, self.name) for leaf in _leaves(top)), Node(None, len(text), 0, 0)]:
            for comment in re.finditer(r"#[^\r\n]*", text[at : leaf.start]):
                patches.append((at + comment.start(), at + comment.end(), change(comment[0])))
            at = leaf.end
            if (leaf.start, leaf.end) not in in_rows and isinstance(leaf.value, str):
                patches += _patches(text, leaf, leaf.value, change(leaf.value), line_end(text))
        return self.encoded(_patched(text, patches))


def _row(node: Node) -> Row:
    """A number that is a whole input or label stays text, as in a spreadsheet. Inside a mapping it is a number."""
    row = dict(node.value)
    for key, child in node.pairs():
        if child.typed is not None and type(child.value) in (int, float):
            row[key.key] = child.typed
    return row


def _leaves(node: Node) -> Iterator[Node]:
    if node.children is None:
        yield node
    for child in node.children or ():
        yield from _leaves(child)


def _patched(text: str, patches: list[Patch]) -> str:
    pieces, at = [], 0
    for start, stop, new in sorted(patches, key=lambda patch: patch[:2]):
        pieces += [text[at:start], new]
        at = max(at, stop)
    return "".join([*pieces, text[at:]])


def _after_line(text: str, at: int) -> int:
    """Where the next line starts. A block scalar already ends there."""
    if text[at - 1 : at] == "\n":
        return at
    found = text.find("\n", at)
    return len(text) if found < 0 else found + 1


def _column(text: str, at: int) -> int:
    return at - text.rfind("\n", 0, at) - 1


def _inline(value: Any, *, top: bool = False, flow: bool = False) -> str:
    if isinstance(value, dict):
        pairs = (f"{_inline(key, flow=True)}: {_inline(item, flow=True)}" for key, item in value.items())
        return "{" + ", ".join(pairs) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(_inline(item, flow=True) for item in value) + "]"
    if isinstance(value, str):
        return value if _BARE.fullmatch(value) and not (flow and re.search(r"[,?\[\]]", value)) else dump(value)
    if type(value) in (int, float) and (top or not re.fullmatch(r"-?\d{1,18}(\.\d{1,17})?", str(value))):
        return f"!!{type(value).__name__} {value}"
    return dump(value)


def _flow_row(row: Row) -> str:
    pairs = (f"{_inline(key, flow=True)}: {_inline(value, top=True, flow=True)}" for key, value in row.items())
    return "{" + ", ".join(pairs) + "}"


def _block(row: Row, *, top: bool) -> list[str]:
    lines = []
    for key, value in row.items():
        if isinstance(value, dict) and value:
            lines += [f"{_inline(key)}:", *(f"  {line}" for line in _block(value, top=False))]
        else:
            lines.append(f"{_inline(key)}: {_inline(value, top=top)}")
    return lines


def _addition(text: str, holder: Node | None, added: Sequence[Row], end: str) -> Patch:
    if holder is not None and holder.flow and holder.children:
        at = holder.children[-1].end
        return at, at, "".join(f", {_flow_row(row)}" for row in added)
    margin, dash, gap = "", "- ", ""
    start = stop = len(text)
    if holder is not None and holder.children:
        last = holder.children[-1]
        opening = re.search(r"([ ]*)(- +)\Z", text[text.rfind("\n", 0, last.start) + 1 : last.start])
        margin, dash = (opening[1], opening[2]) if opening else (" " * _column(text, holder.start), dash)
        if len(holder.children) > 1 and re.search(r"\n\r?\n", text[holder.children[-2].end : last.start]):
            gap = end
        start = stop = _after_line(text, holder.end)
    elif holder is not None:
        start, stop = len(text[: holder.start].rstrip(" ")), holder.end
        stop += len(end) * text.startswith(end, stop)
    lines = [
        f"{margin}{' ' * len(dash)}{line}{end}" if number else f"{gap}{margin}{dash}{line}{end}"
        for row in added
        for number, line in enumerate(_block(row, top=True))
    ]
    return start, stop, (end if start and text[start - 1] not in "\r\n" else "") + "".join(lines)


def _patches(
    text: str, node: Node, old: Any, new: Any, end: str, *, top: bool = False, cell: bool = False
) -> list[Patch]:
    """The smallest edits that turn `old` into `new`, so that the comments between them stay."""
    if dump(old) == dump(new):
        return []
    if node.children and isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return [
            p for child, a, b in zip(node.children, old, new, strict=True) for p in _patches(text, child, a, b, end)
        ]
    if node.children and isinstance(old, dict) and isinstance(new, dict) and not node.flow and new:
        return _mapping_patches(text, node, old, new, end, top)
    anchor = _PROPERTIES.match(text, node.start, node.end)
    written = (anchor[0].rstrip() + " " if anchor else "") + (
        _flow_row(new) if top else _inline(new, top=cell, flow=True)
    )
    start, stop = node.start, node.start + len(text[node.start : node.end].rstrip())
    if start == node.end:
        written = " " + written
    elif node.children and not node.flow and isinstance(old, list):
        # A list may stand at its key's own margin; nothing else may.
        written = "  " + written
    return [(start, stop, written)]


def _mapping_patches(text: str, node: Node, old: Row, new: Row, end: str, top: bool) -> list[Patch]:
    patches: list[Patch] = []
    pairs = node.pairs()
    margin = " " * _column(text, pairs[0][0].start)
    typed = {key.key for key, _ in pairs}
    fresh = _block({k: v for k, v in new.items() if k not in typed and (k not in old or old[k] != v)}, top=top)
    for key, child in pairs:
        if key.key in new:
            patches += _patches(text, child, old[key.key], new[key.key], end, cell=top)
        elif key.key in old:
            line = text.rfind("\n", 0, key.start) + 1
            if text[line : key.start].strip():
                patches.append((key.start, _after_line(text, child.end), end))
            else:
                patches.append((line, _after_line(text, child.end), ""))
    if fresh:
        at = _after_line(text, node.end)
        lead = "" if text[at - 1] == "\n" else end
        patches.append((at, at, lead + "".join(f"{margin}{line}{end}" for line in fresh)))
    return patches

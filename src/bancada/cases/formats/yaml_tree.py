"""YAML as values that remember where they stand in the text.

Built from the parser's events, because PyYAML's own loaders turn `no` into False and `0123` into 83, keep the last
of two equal keys without a word, and recurse without a limit.
"""

from __future__ import annotations

import math
import re
from dataclasses import dataclass, field
from typing import Any

import yaml

from bancada.cases import limits
from bancada.errors import InputError

_WORDS = {"true": True, "false": False, "null": None, "~": None, "": None}
_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]{0,17})(\.[0-9]{1,17})?")


@dataclass(slots=True)
class Node:
    value: Any
    start: int
    end: int
    line: int
    # A mapping's keys and values by turns, or a list's items. None for a scalar or an alias.
    children: list[Node] | None = None
    flow: bool = False
    # How a scalar was typed, if it had no quotes or tag.
    typed: str | None = None
    # Values, characters and levels, with aliases spelt out.
    size: tuple[int, int, int] = field(default=(1, 0, 0))

    def pairs(self) -> list[tuple[Node, Node]]:
        children = self.children or []
        return list(zip(children[::2], children[1::2], strict=True))

    @property
    def key(self) -> str:
        return str(self.value) if self.typed is None else self.typed


def parse(text: str, name: str) -> list[Node]:
    """The top node of each document in the text."""
    try:
        return _build(text, name)
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark or error.context_mark
        if "nesting depth" in str(error.problem):
            raise InputError(f"{name}, line {mark.line + 1 if mark else 1}: {limits.TOO_DEEP}") from None
        since = error.context_mark
        context = f", {error.context} that starts on line {since.line + 1}" if since and error.context else ""
        raise InputError(
            f"{name}, line {mark.line + 1 if mark else 1}: not valid YAML ({error.problem}{context}). Indent with "
            'spaces, and put quotes around text that holds ": " or starts with a sign such as { [ * @ or %.'
        ) from None
    except yaml.YAMLError as error:
        raise InputError(f"{name}: not valid YAML ({str(error).splitlines()[0]}). Remove that character.") from None


def _build(text: str, name: str) -> list[Node]:
    tops: list[Node] = []
    open_nodes: list[tuple[Node, str | None]] = []
    anchors: dict[str, Node] = {}
    aliased_values = aliased_characters = 0
    event: Any
    for event in yaml.parse(text, Loader=getattr(yaml, "CBaseLoader", yaml.BaseLoader)):
        end = event.end_mark.index
        node = Node(None, event.start_mark.index, end, event.start_mark.line + 1)
        anchor = None
        try:
            if isinstance(event, yaml.ScalarEvent):
                _read_scalar(node, event)
                anchor = event.anchor
            elif isinstance(event, yaml.CollectionStartEvent):
                if len(open_nodes) > limits.DEPTH + 1:
                    raise InputError(limits.TOO_DEEP)
                node.value = {} if isinstance(event, yaml.MappingStartEvent) else []
                node.children, node.flow = [], bool(event.flow_style)
                open_nodes.append((node, event.anchor))
                continue
            elif isinstance(event, yaml.CollectionEndEvent):
                node, anchor = open_nodes.pop()
                _close(node, end)
            elif isinstance(event, yaml.AliasEvent):
                if event.anchor not in anchors:
                    raise InputError(f"*{event.anchor} refers to nothing above it. If it is text, put it in quotes.")
                target = anchors[event.anchor]
                node.value, node.typed, node.size = target.value, target.typed, target.size
                aliased_values += node.size[0]
                aliased_characters += node.size[1]
                if aliased_values > limits.ALIASED_VALUES or aliased_characters > limits.ALIASED_CHARACTERS:
                    raise InputError(
                        f"aliases repeat more than the limit of {limits.ALIASED_VALUES:,} values or "
                        f"{limits.ALIASED_CHARACTERS:,} characters. Use fewer."
                    )
                if len(open_nodes) + node.size[2] > limits.DEPTH + 2:
                    raise InputError(limits.TOO_DEEP)
            else:
                continue
        except InputError as error:
            raise InputError(f"{name}, line {node.line}: {error}") from None
        if anchor:
            anchors[anchor] = node
        siblings = open_nodes[-1][0].children if open_nodes else tops
        assert siblings is not None
        siblings.append(node)
    return tops


def _read_scalar(node: Node, event: Any) -> None:
    text = node.value = event.value
    if len(text) > limits.CELL_CHARACTERS:
        raise InputError(limits.TOO_LONG)
    node.size = (1, len(text), 0)
    tag = (event.tag or "").removeprefix("tag:yaml.org,2002:")
    if tag in ("int", "float"):
        try:
            node.value = int(text) if tag == "int" else float(text)
        except ValueError:
            raise InputError(f'"{text[:40]}" is not a number. Remove its !!{tag}.') from None
        if tag == "float" and not math.isfinite(node.value):
            node.value = text
    elif tag in ("bool", "null") or not (tag or event.style):
        node.typed = text
        if text.lower() in _WORDS and text in (text.lower(), text.upper(), text.title()):
            node.value = _WORDS[text.lower()]
        elif match := _NUMBER.fullmatch(text):
            number = float(text) if match[1] else int(text)
            # Only a number that prints as it was typed: 12.50 stays text.
            node.value = number if str(number) == text else text
    elif tag not in ("", "str", "timestamp"):
        raise InputError(f'"{event.tag}" is read as a YAML tag. Put quotes around text that starts with "!".')


def _close(node: Node, end: int) -> None:
    children = node.children or []
    node.end = end if node.flow or not children else children[-1].end
    values, characters, levels = zip((1, 0, 0), *(child.size for child in children), strict=True)
    node.size = (sum(values), sum(characters), max(levels) + 1)
    if isinstance(node.value, list):
        node.value = [child.value for child in children]
        return
    merged: dict[str, Any] = {}
    for key, child in node.pairs():
        if isinstance(key.value, dict | list):
            raise InputError('a key here is not text. Put quotes around text that starts with "{" or "[".')
        parents = child.value if isinstance(child.value, list) else [child.value]
        if key.typed == "<<" and all(isinstance(parent, dict) for parent in parents):
            for parent in parents:
                merged = parent | merged
        elif key.key in node.value:
            raise InputError(f'"{key.key}" is given again on line {key.line}. Keep one, or start a new case with "- ".')
        else:
            node.value[key.key] = child.value
    node.value = merged | node.value

"""The data stream of Vercel's AI SDK 3 and 4, in which each line is a code and JSON, as in `0:"Hello"`."""

from __future__ import annotations

import re
from typing import Any

import msgspec

# The code of each kind of part, and the type of its JSON. Parts of the other kinds carry no answer.
_PARTS: dict[str, tuple[str, type]] = {
    "0": ("text-delta", str),
    "2": ("data", list),
    "3": ("error", str),
    "8": ("annotations", list),
    "9": ("tool_call", dict),
    "a": ("tool_result", dict),
    "d": ("finish_message", dict),
    "e": ("finish_step", dict),
    "f": ("start_step", dict),
    "g": ("reasoning", str),
    "h": ("source", dict),
}
_LINE = re.compile(r'([0-9a-k]):(["\[{].*)')
CUT = "cut_short"


def parts_in(text: str) -> list[tuple[str, dict[str, Any]]] | None:
    """Each part's name and fields, or None if the text is no such stream. Half a last line is a part named `CUT`."""
    if text[:1] not in _PARTS or not _LINE.match(text):
        return None
    *whole, last = [_part(line) for line in text.split("\n") if line.strip()]
    parts = [part for part in whole if part is not None]
    if len(parts) < len(whole):
        return None
    if last is None and not text.startswith(('0:"', 'f:{"')) and not parts:
        return None
    return [*parts, last or (CUT, {})]


def ended_early(names: list[str]) -> bool:
    """Whether parts of these names stop in the middle of a line or of a step."""
    in_a_step = names.count("start_step") > names.count("finish_step") and "finish_message" not in names
    return in_a_step or CUT in names


def _part(line: str) -> tuple[str, dict[str, Any]] | None:
    match = _LINE.fullmatch(line)
    if match is None:
        return None
    name, kind = _PARTS.get(match[1], ("other", object))
    try:
        value = msgspec.json.decode(match[2])
    except (ValueError, RecursionError):
        return None
    if not isinstance(value, kind):
        return None
    if name == "text-delta":
        return name, {"type": name, "delta": value}
    if name == "error":
        return name, {"error": value}
    if not isinstance(value, dict):
        return name, {name: value}
    if value.get("finishReason") == "error":
        return "error", value
    if name == "tool_call":
        return name, {"name": value.get("toolName"), "arguments": value.get("args")}
    return name, value

"""The tool calls that a trial made, from wherever they show."""

from __future__ import annotations

import fnmatch
import re
from collections.abc import Container, Iterable, Sequence
from typing import Any, NamedTuple

from bancada.graders.base import Sample, require
from bancada.graders.reading.returned_calls import calls_in
from bancada.graders.wording import brief
from bancada.models.chat_view import is_pseudo_tool
from bancada.records.calls import ToolCall
from bancada.values import to_jsonable


class MadeCall(NamedTuple):
    name: str
    arguments: Any
    # Its place among the steps, where they have it.
    step: int | None = None


class ToolNames:
    """Names and globs, for `name in names`. `where` names the argument in errors."""

    def __init__(self, given: Any, where: str) -> None:
        items = given if isinstance(given, list | tuple) else [given]
        names = [name for item in items for name in (item if isinstance(item, list | tuple) else [item])]
        require(
            bool(names) and all(isinstance(name, str) and name.strip(", ") for name in names),
            f'{where} takes the names of tools, or globs such as "delete_*", not {brief(repr(given))}.',
        )
        # No tool has a comma in its name, and "a, b" would match none.
        globs = [part.strip() for name in names for part in name.split(",") if part.strip()]
        self._pattern = re.compile("|".join(map(fnmatch.translate, globs)), re.I)

    def __contains__(self, name: object) -> bool:
        return isinstance(name, str) and self._pattern.match(name) is not None


def calls_made(sample: Sample, known: Container[str], *, guess: bool) -> list[MadeCall] | None:
    """The calls in order, or None where nothing would have shown one.

    Args:
        sample: The trial.
        known: The names that the grader is about. A framework's own pseudo-tool counts only if it is among them.
        guess: Take an output that could be calls, such as `{"name": "buscar"}` or `[]`, for calls.
    """
    steps = sample.all_steps()
    made = [MadeCall(step.name, step.input, place) for place, step in enumerate(steps) if step.kind == "tool"]
    if not made:
        # Stored by a release that kept no steps, or graded outside a run.
        made = [MadeCall(tool.name, to_jsonable(tool.arguments)) for call in sample.calls for tool in call.tool_calls]
    if made:
        return [call for call in made if call.name in known or not is_pseudo_tool(call.name)]
    replies = sample.replies()
    outputs = [(sample.output, None)] if replies is None else replies
    listed = [(calls_in(output, known, guess=guess), step) for output, step in outputs]
    if any(calls is not None for calls, _ in listed):
        return [MadeCall(call.name, call.arguments, step) for calls, step in listed for call in calls or ()]
    return [] if sample.would_show_tools else None


def places(calls: Iterable[MadeCall]) -> tuple[int, ...]:
    return tuple(sorted({call.step for call in calls if call.step is not None}))


def spelt(call: ToolCall | MadeCall) -> str:
    return f"{brief(call.name, 100)}({brief(call.arguments, 40) if call.arguments else ''})"


def best_matching(fits: Sequence[Sequence[int]]) -> dict[int, int]:
    """Pair as many as possible, one to one. `fits[i]` lists what would do for `i`; the result maps those to `i`."""
    owners: dict[int, int] = {}
    for start in range(len(fits)):
        # Each item that was reached, with the one that wants it and the item which that one would give up.
        reached: dict[int, tuple[int, int | None]] = {}
        waiting: list[tuple[int, int | None]] = [(start, None)]
        free = None
        while waiting and free is None:
            wanter, held = waiting.pop()
            for item in fits[wanter]:
                if item not in reached:
                    reached[item] = (wanter, held)
                    if item not in owners:
                        free = item
                        break
                    waiting.append((owners[item], item))
        while free is not None:
            owners[free], free = reached[free]
    return owners

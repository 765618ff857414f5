"""Tells when two sources show the same step, and merges their lists."""

from __future__ import annotations

import itertools
from collections import defaultdict, deque
from collections.abc import Callable, Hashable
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from bancada.records.steps import Step
from bancada.values import as_text, digest

# How many unpaired steps of one name are tried for a loose match, which keeps merging linear.
NEAREST = 32


class Sighting(Struct, frozen=True):
    """A step as one source shows it.

    Args:
        id: The provider's id for a tool call.
        place: The number of the last model call that began before it.
        anchor_only: It is no step, and only marks where a step of another source belongs.
    """

    step: Step
    id: str = ""
    place: int = 0
    anchor_only: bool = False

    def joined(self, other: Sighting) -> Sighting:
        """This sighting, with what only the other one knows."""
        mine, theirs = self.step, other.step
        output = theirs.output if mine.output is None else mine.output
        if mine.kind == "retrieval":
            output = [
                {"id": two["id"] or one["id"], "text": two["text"] or one["text"]}
                for one, two in zip(mine.output, theirs.output, strict=True)
            ]
        step = Step(
            mine.kind,
            mine.name or theirs.name,
            mine.input or theirs.input or mine.input,
            output,
            mine.error or theirs.error,
            theirs.seconds if mine.seconds is None else mine.seconds,
        )
        return replace(self, step=step, id=self.id or other.id)


def pairs(mine: list[Sighting], theirs: list[Sighting]) -> dict[int, int]:
    """For each of `theirs` that shows the same step as one of `mine`, that one's index. They pair one to one."""
    matched: dict[int, int] = {}
    rounds: list[tuple[Callable[[Sighting], Hashable], Callable[[Step, Step], bool]]] = [
        (_by_id, _always),
        (_by_content, _always),
        (_by_name, _compatible),
    ]
    for key_of, fits in rounds:
        taken = set(matched.values())
        free: dict[Hashable, deque[int]] = defaultdict(deque)
        for index, item in enumerate(mine):
            if index not in taken and (key := key_of(item)):
                free[key].append(index)
        for index, item in enumerate(theirs):
            candidates = None if index in matched else free.get(key_of(item))
            for candidate in itertools.islice(candidates or (), NEAREST):
                if candidates and fits(mine[candidate].step, item.step):
                    matched[index] = candidate
                    candidates.remove(candidate)
                    break
    return matched


def merged(mine: list[Sighting], theirs: list[Sighting]) -> list[Sighting]:
    """`mine` in its order, with each of `theirs` that it lacks put just before the next one that both have."""
    matched = pairs(mine, theirs)
    result = [[item] for item in mine]
    pending: list[Sighting] = []
    reached = 0
    for index, item in enumerate(theirs):
        if index not in matched:
            pending.append(item)
            continue
        slot = matched[index]
        result[slot][-1] = mine[slot].joined(item)
        # Never before one that is already placed, so that `theirs` keeps its order too.
        reached = max(reached, slot)
        result[reached][-1:-1], pending = pending, []
    if mine[-1].step.kind == "reply" and len(mine) - 1 not in matched.values():
        result[-1][-1:-1], pending = pending, []
    return [item for slot_items in result for item in slot_items] + pending


def _by_id(item: Sighting) -> Hashable:
    return item.id and (item.step.name, item.id)


def _by_content(item: Sighting) -> Hashable:
    step = item.step
    if step.kind == "tool":
        return step.name, digest(step.input)
    if step.kind == "reply" and isinstance(step.output, str):
        return step.output.strip()
    return None


def _by_name(item: Sighting) -> Hashable:
    if item.step.kind == "tool":
        return "tool", item.step.name
    return item.step.kind == "retrieval"


def _always(one: Step, other: Step) -> bool:
    return True


def _compatible(one: Step, other: Step) -> bool:
    """A framework may add a tool's defaults to its arguments, convert their types, or not show them."""
    if one.kind == "retrieval":
        return _same_documents(one.output or [], other.output or [])
    if not isinstance(one.input, dict) or not isinstance(other.input, dict):
        return True
    return all(_alike(value, other.input[key]) for key, value in one.input.items() if key in other.input)


def _alike(one: Any, other: Any) -> bool:
    return bool(one == other) or as_text(one) == as_text(other)


def _same_documents(one: list[dict[str, Any]], other: list[dict[str, Any]]) -> bool:
    return len(one) == len(other) and all(
        any(first[key] and first[key] == second[key] for key in ("id", "text"))
        for first, second in zip(one, other, strict=True)
    )

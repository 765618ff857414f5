"""The tools that a trial's model calls asked for, each with the result that a later request carried."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

from msgspec.structs import replace

from bancada.models.calls import without_files
from bancada.models.chat_view import ToolUse, read_messages, tool_uses
from bancada.records.calls import Call
from bancada.values import digest

# A tool that never gets a result, such as a hand-off, is waited for during this many calls.
PATIENCE = 200


def tools_asked_for(calls: Sequence[Call]) -> list[list[ToolUse]]:
    """For each call, the tools that its reply asked for."""
    asked = [_asked_by(call) for call in calls]
    waiting = _Waiting(asked)
    for place, call in enumerate(calls):
        waiting.forget(place - PATIENCE)
        if waiting.places and call.generates:
            waiting.read_results(call)
        waiting.add(place)
    return asked


def _asked_by(call: Call) -> list[ToolUse]:
    ids = call.tool_ids or [""] * len(call.tool_calls)
    uses = [ToolUse(tool.name, tool.arguments, given) for tool, given in zip(call.tool_calls, ids, strict=False)]
    for ran in call.tool_results:
        uses[ran.position] = replace(uses[ran.position], output=ran.output, error=ran.error, answered=True)
    return uses


class _Waiting:
    """The tool calls that have no result yet."""

    def __init__(self, asked: list[list[ToolUse]]) -> None:
        self._asked = asked
        # By model call, the positions of its tool calls that wait.
        self.places: dict[int, set[int]] = {}
        self._by_key: dict[tuple[str, ...], list[tuple[int, int]]] = defaultdict(list)

    def add(self, place: int) -> None:
        for position, use in enumerate(self._asked[place]):
            if not use.answered:
                self.places.setdefault(place, set()).add(position)
                for key in _keys(use):
                    self._by_key[key].append((place, position))

    def forget(self, place: int) -> None:
        self.places.pop(place, None)

    def read_results(self, call: Call) -> None:
        # Each request repeats the history. Reading only its end keeps the work linear in the length of a conversation.
        batch = max(len(self._asked[place]) for place in self.places)
        length = 2 * batch + 4
        messages = read_messages(call.messages[-length:])
        uses = [use for use in tool_uses(messages) if use.answered]
        if len(call.messages) <= length and not any(message.tool_calls for message in messages):
            # The provider keeps the history, as after `previous_response_id`, and is sent only the results.
            uses = [message.result for message in messages if message.result]
        for use in reversed(uses):
            self._settle(use)

    def _settle(self, result: ToolUse) -> None:
        for key in _keys(result):
            candidates = self._by_key.get(key, [])
            while candidates:
                place, position = candidates.pop()
                if position in self.places.get(place, ()):
                    use = self._asked[place][position]
                    self._asked[place][position] = replace(use, output=result.output, error=result.error, answered=True)
                    self.places[place].remove(position)
                    if not self.places[place]:
                        del self.places[place]
                    return


def _keys(use: ToolUse) -> list[tuple[str, ...]]:
    """What a tool call is recognised by in a later request, surest first. Frameworks make up ids of their own."""
    content = (use.name, digest(without_files(use.arguments)))
    if not use.id:
        return [content]
    return [(use.id, *content), content, (use.id,)]

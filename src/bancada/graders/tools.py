"""`tools_called`: the model asked for the right tools, with the right arguments."""

from __future__ import annotations

import re
from typing import Any

from bancada.graders.base import Grader, Sample, built_in, require
from bancada.graders.equality import same
from bancada.graders.picking import structured
from bancada.graders.wording import brief, differs, some
from bancada.records import Case, Grade, ToolCall
from bancada.values import plain

_NAME = re.compile(r"[\w.:/-]+")
_ARGUMENT_KEYS = ("arguments", "args", "input", "parameters", "inputParameters", "input_parameters")
_HOLDERS = ("tool_calls", "toolCalls", "function_call", "choices", "message", "content", "output")
_CALL_KEYS = {"name", "id", "call_id", "type", *_ARGUMENT_KEYS}


@built_in
def tools_called(order: bool = False) -> Grader:
    """Pass when the tool calls are the expected ones and no others, in that order only with `order=True`.

    The expected value lists `{"name": ..., "arguments": {...}}`, or bare names for any arguments. `[]` expects no call.
    """
    require(isinstance(order, bool), f"tools_called: order is True or False, not {order!r}.")
    return ToolsCalled(order)


class ToolsCalled(Grader):
    needs_expected = True

    def __init__(self, order: bool) -> None:
        self.order = order

    def check(self, case: Case) -> None:
        _expected_calls(case.expected)

    def grade(self, sample: Sample) -> Grade:
        wanted = _expected_calls(sample.case.expected)
        made = [ToolCall(tool.name, plain(tool.arguments)) for call in sample.calls for tool in call.tool_calls]
        made = made or _calls_in(plain(structured(sample.output)))
        missing, spare = [], list(made)
        # Those with arguments choose first, since a bare name fits any call.
        for call in sorted(wanted, key=lambda call: call.arguments is None):
            index = next((index for index, other in enumerate(spare) if _fits(call, other)), None)
            if index is None:
                missing.append(call)
            else:
                del spare[index]
        if missing or spare:
            return Grade(False, reason=_difference(missing, spare))
        if self.order and not all(map(_fits, wanted, made)):
            step = next(index for index, pair in enumerate(zip(wanted, made, strict=True)) if not _fits(*pair))
            detail = differs(_spelt(wanted[step]), _spelt(made[step]))
            return Grade(False, reason=f"out of order at call {step + 1}: {detail}")
        return Grade(True)


def _expected_calls(expected: Any) -> list[ToolCall]:
    data = plain(structured(expected))
    items = re.split(r"\s*[,;|\n]\s*", data.strip()) if isinstance(data, str) else data
    calls = []
    for item in items if isinstance(items, list) else [items]:
        call = ToolCall(item, None) if isinstance(item, str) and _NAME.fullmatch(item) else _as_call(item)
        if call is None and isinstance(item, dict) and len(item) == 1:
            call = ToolCall(*next(iter(item.items())))
        # A misspelt "arguments" would leave them unchecked.
        stray = (
            isinstance(item, dict) and "name" in item and call and call.arguments is None and item.keys() - _CALL_KEYS
        )
        require(
            call is not None and isinstance(call.arguments, dict | None) and not stray,
            f'{brief(item)} is not a tool call. Write [{{"name": "buscar", "arguments": {{"id": 7}}}}], '
            "the tools' names alone, or [] for no call.",
        )
        assert call is not None
        calls.append(call)
    return calls


def _as_call(item: Any) -> ToolCall | None:
    """A call in Bancada's, OpenAI's or Anthropic's shape."""
    if not isinstance(item, dict):
        return None
    item = item["function"] if isinstance(item.get("function"), dict) else item
    name = item.get("name", item.get("toolName"))
    if not isinstance(name, str):
        return None
    arguments = next((item[key] for key in _ARGUMENT_KEYS if key in item), None)
    return ToolCall(name, plain(structured(arguments)))


def _calls_in(data: Any) -> list[ToolCall]:
    if isinstance(data, str):
        # Open models write their calls into the text.
        blocks = re.findall(r"<tool_call>(.*?)(?:</tool_call>|\Z)", data, re.S)
        return [_as_call(plain(structured(block))) or ToolCall(brief(block, 30), None) for block in blocks]
    if isinstance(data, list):
        return [call for item in data for call in _calls_in(item)]
    if not isinstance(data, dict):
        return []
    # An answer that merely has a "name" field is no call.
    if (call := _as_call(data)) and (call.arguments is not None or data.keys() <= _CALL_KEYS):
        return [call]
    holder = next((key for key in _HOLDERS if data.get(key)), None)
    if holder is not None:
        return _calls_in(data[holder])
    if len(data) == 1 and isinstance(arguments := next(iter(data.values())), dict):
        return [ToolCall(next(iter(data)), arguments)]
    return []


def _fits(wanted: ToolCall, made: ToolCall) -> bool:
    return wanted.name == made.name and (wanted.arguments is None or same(wanted.arguments, made.arguments or {}))


def _spelt(call: ToolCall) -> str:
    return f"{call.name}({brief(call.arguments, 40) if call.arguments else ''})"


def _difference(missing: list[ToolCall], spare: list[ToolCall]) -> str:
    problems = []
    for call in missing:
        namesakes = [other for other in spare if other.name == call.name]
        if not namesakes:
            problems.append(f"did not call {_spelt(call)}")
            continue
        closest = min(namesakes, key=lambda other: len(_arguments_differ(call.arguments, other.arguments or {})))
        spare.remove(closest)
        problems.append(f"{call.name}: {some(_arguments_differ(call.arguments, closest.arguments or {}), 2, '; ')}")
    return some([*problems, *(f"unexpected call {_spelt(call)}" for call in spare)], 2, "; ")


def _arguments_differ(wanted: dict[str, Any], got: Any) -> list[str]:
    if not isinstance(got, dict):
        return [f"its arguments are not a JSON object: {brief(got)}"]
    wrong = [
        f"{key}: {differs(value, got[key]) if key in got else 'missing'}"
        for key, value in wanted.items()
        if key not in got or not same(value, got[key])
    ]
    return wrong + [f"{key}: not expected" for key in got if key not in wanted]

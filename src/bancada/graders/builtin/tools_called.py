"""`tools_called`: the model asked for the right tools, with the right arguments."""

from __future__ import annotations

import copy
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

from bancada.errors import Unscored
from bancada.graders.base import Grader, Sample, built_in, require, require_bools
from bancada.graders.equality import same
from bancada.graders.reading.picking import structured
from bancada.graders.reading.returned_calls import as_call, calls_in, is_only_a_call
from bancada.graders.texts import NO_OUTPUT
from bancada.graders.wording import brief, differs, some
from bancada.records.calls import ToolCall
from bancada.records.cases import Case
from bancada.records.grades import Grade
from bancada.values import to_jsonable

_NAME = re.compile(r"[\w.:/-]+")


@built_in
def tools_called(order: bool = False, *, calls_in_output: bool = False) -> Grader:
    """Pass when the tool calls are the expected ones and no others, in that order only with `order=True`.

    The expected value lists `{"name": ..., "arguments": {...}}`, or bare names for any arguments. `[]` expects no call.
    `calls_in_output=True` states that the output shows every call, so that a plain answer means that there was none.
    """
    require_bools("tools_called", order=order, calls_in_output=calls_in_output)
    return ToolsCalled(order, calls_in_output)


class ToolsCalled(Grader):
    needs_expected = True

    def __init__(self, order: bool, calls_in_output: bool) -> None:
        self.order = order
        self.calls_in_output = calls_in_output

    def bound(self, folder: Path) -> Self:
        return copy.copy(self)

    def check(self, case: Case) -> None:
        _expected_calls(case.expected)

    def check_together(self, cases: Sequence[Case]) -> None:
        # Were the system's calls out of sight, a case that expects one would fail and say so.
        self.learnt = self.learnt or any(_expected_calls(case.expected) for case in cases)

    def grade(self, sample: Sample) -> Grade:
        wanted = _expected_calls(sample.case.expected)
        made = self._made(sample, {call.name for call in wanted})
        if made is None:
            return _unseen(wanted, sample)
        if not wanted and not made and sample.calls and sample.calls[-1].stop == "cut_off":
            raise Unscored("the reply was cut off, perhaps before a call. Raise max_tokens.")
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

    def _made(self, sample: Sample, tools: set[str]) -> list[ToolCall] | None:
        """None where Bancada has no way to know."""
        observed = [
            ToolCall(tool.name, to_jsonable(tool.arguments)) for call in sample.calls for tool in call.tool_calls
        ]
        made = observed or calls_in(sample.output, tools)
        if made is not None:
            return made
        answered = any(call.error is None for call in sample.calls)
        would_show = (self.calls_in_output or (self.learnt and not tools)) and sample.output is not None
        return [] if answered or would_show else None


def _unseen(wanted: list[ToolCall], sample: Sample) -> Grade:
    if sample.output is None:
        return NO_OUTPUT
    if wanted:
        return Grade(False, reason=f"{_difference(wanted, [])}: no call was observed, and the output lists none")
    raise Unscored(
        "cannot tell whether a tool was called: no model reply was observed, and the output lists no calls. "
        'Return "tool_calls": [] with the answer or, if any call would show in the output, '
        "use tools_called(calls_in_output=True)."
    )


def _expected_calls(expected: Any) -> list[ToolCall]:
    data = to_jsonable(structured(expected))
    items = re.split(r"\s*[,;|\n]\s*", data.strip()) if isinstance(data, str) else data
    calls = []
    for item in items if isinstance(items, list) else [items]:
        call = ToolCall(item, None) if isinstance(item, str) and _NAME.fullmatch(item) else as_call(item)
        if call is None and isinstance(item, dict) and len(item) == 1:
            call = ToolCall(*next(iter(item.items())))
        # A misspelt "arguments" would leave them unchecked.
        stray = (named := as_call(item)) and named.arguments is None and not is_only_a_call(item)
        require(
            call is not None and isinstance(call.arguments, dict | None) and not stray,
            f'{brief(item)} is not a tool call. Write [{{"name": "buscar", "arguments": {{"id": 7}}}}], '
            "the tools' names alone, or [] for no call.",
        )
        assert call is not None
        calls.append(call)
    return calls


def _fits(wanted: ToolCall, made: ToolCall) -> bool:
    if wanted.name != made.name:
        return False
    if wanted.arguments is None:
        # Any arguments will do, but not half of a JSON object, which no tool could be run with.
        return not (isinstance(made.arguments, str) and made.arguments.lstrip().startswith("{"))
    return same(wanted.arguments, made.arguments or {}, typed=True)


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


def _value_differs(wanted: Any, got: Any) -> str:
    return differs(wanted, got) + (" as text" if isinstance(got, str) and same(wanted, got) else "")


def _arguments_differ(wanted: dict[str, Any], got: Any) -> list[str]:
    if not isinstance(got, dict):
        return [f"its arguments are not a JSON object: {brief(got)}"]
    wrong = [
        f"{key}: {_value_differs(value, got[key]) if key in got else 'missing'}"
        for key, value in wanted.items()
        if key not in got or not same(value, got[key], typed=True)
    ]
    return wrong + [f"{key}: not expected" for key in got if key not in wanted]

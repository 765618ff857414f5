"""`tools_called`: the system called the right tools, with the right arguments."""

from __future__ import annotations

import copy
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal, Self

from msgspec.structs import replace

from bancada.errors import InputError, Unscored
from bancada.graders.base import Detailed, Grader, Sample, built_in, graded, require, require_bools
from bancada.graders.equality import same
from bancada.graders.reading.picking import Absent, Picker, structured
from bancada.graders.reading.returned_calls import as_call, is_only_a_call
from bancada.graders.texts import NO_OUTPUT, list_in
from bancada.graders.tool_calls import MadeCall, ToolNames, best_matching, calls_made, places, spelt
from bancada.graders.wording import at, brief, differs, several, shown
from bancada.messages import Message, say
from bancada.records.calls import ToolCall
from bancada.records.cases import Case
from bancada.records.grades import Grade
from bancada.values import to_jsonable

_NAME = re.compile(r"[\w.:/-]+")


@built_in
def tools_called(
    order: bool = False,
    calls_in_output: bool = False,
    *,
    others: bool = False,
    only: str | Sequence[str] | None = None,
    arguments: Literal["exact", "subset", "ignore"] = "exact",
    field: str | None = None,
) -> Grader:
    """Pass when the expected tool calls were made. Each expected call needs a call of its own.

    The expected value lists `{"name": ..., "arguments": {...}}`, or bare names for any arguments. `[]` expects no call.

    Args:
        order: They must come in the expected order.
        calls_in_output: The output shows every call, so a plain answer means that there was none.
        others: Allow more calls than the expected ones.
        only: The names or globs of the tools that count. Calls to the rest, made or expected, are left out.
        arguments: `exact` wants the same arguments, `subset` allows more, and `ignore` compares names alone.
        field: A dotted path to the calls inside the expected value.
    """
    require_bools("tools_called", order=order, calls_in_output=calls_in_output, others=others)
    require(
        arguments in ("exact", "subset", "ignore"),
        f'tools_called: arguments is "exact", "subset" or "ignore", not {arguments!r}.',
    )
    counted = None if only is None else ToolNames(only, "tools_called: only")
    return ToolsCalled(order, calls_in_output, others, counted, arguments, Picker("tools_called", field, None))


class ToolsCalled(Grader):
    needs_expected = True
    reads = "whole"

    def __init__(
        self, order: bool, calls_in_output: bool, others: bool, only: ToolNames | None, arguments: str, pick: Picker
    ) -> None:
        self.order = order
        self.calls_in_output = calls_in_output
        self.others = others
        self.only = only
        self.arguments = arguments
        self.pick = pick

    def bound(self, folder: Path) -> Self:
        return copy.copy(self)

    def check(self, case: Case) -> None:
        self._listed(case)

    def check_together(self, cases: Sequence[Case]) -> None:
        names = {call.name for case in cases for call in self._listed(case)}
        counted = any(map(self._counts, names))
        if names and not counted and len(cases) > 1:
            raise InputError(
                f"{self!r}: only= matches no tool that a case expects ({brief(', '.join(sorted(names)), 200)}). "
                "Correct it or, to forbid a tool, use tools_not_called."
            )
        # Were the system's calls out of sight, a case that expects one would fail and say so.
        self.learnt = self.learnt or counted

    def _counts(self, name: str) -> bool:
        return self.only is None or name in self.only

    def _listed(self, case: Case) -> list[ToolCall]:
        try:
            return _expected_calls(self.pick(case.expected))
        except Absent as absent:
            raise InputError(f"the expected value: {absent}. Write [] there for no call.") from None

    def grade(self, sample: Sample) -> Grade:
        listed = self._listed(sample.case)
        wanted = [call for call in listed if self._counts(call.name)]
        made = calls_made(sample, {call.name for call in listed}, guess=True)
        if made is None:
            return self._unseen(wanted, sample)
        last = next((call for call in reversed(sample.calls) if call.generates), None)
        made = [call for call in made if self._counts(call.name)]
        if not wanted and not made and last is not None and last.stop == "cut_off":
            raise Unscored(say("grades.cut_off_before_a_call"))
        return replace(self._compared(wanted, made), saw_calls=True)

    def _unseen(self, wanted: list[ToolCall], sample: Sample) -> Grade:
        if sample.output is None:
            return NO_OUTPUT
        if self.calls_in_output:
            return replace(self._compared(wanted, []), saw_calls=True)
        if wanted:
            return graded(False, say("grades.no_call_seen", problems=self._difference(wanted, [])), saw_calls=False)
        if self.learnt or sample.is_transcript:
            return graded(True, saw_calls=False)
        raise Unscored(say("grades.calls_unseen"))

    def _compared(self, wanted: list[ToolCall], made: list[MadeCall]) -> Detailed:
        fits = [[place for place, call in enumerate(made) if self._fits(each, call)] for each in wanted]
        paired = best_matching(fits)
        met = set(paired.values())
        missing = [call for place, call in enumerate(wanted) if place not in met]
        spare = [call for place, call in enumerate(made) if place not in paired]
        if self.others:
            # Only a wrong try at a missing call is at fault.
            spare = [call for call in spare if any(call.name == other.name for other in missing)]
        if missing or spare:
            return graded(False, self._difference(missing, spare), steps=places(spare))
        return self._in_order(wanted, made, fits) if self.order else graded(True)

    def _in_order(self, wanted: list[ToolCall], made: list[MadeCall], fits: list[list[int]]) -> Detailed:
        reached = -1
        for number, (call, fitting) in enumerate(zip(wanted, fits, strict=True)):
            place = next((place for place in fitting if place > reached), None)
            if not self.others and place != number:
                said = say("grades.out_of_order", number=number + 1, problem=differs(spelt(call), spelt(made[number])))
                return graded(False, said, steps=places([made[number]]))
            if place is None:
                said = say("grades.too_early", call=spelt(call), other=spelt(made[reached]))
                return graded(False, said, steps=places([made[fitting[-1]]]))
            reached = place
        return graded(True)

    def _fits(self, wanted: ToolCall, made: MadeCall) -> bool:
        if wanted.name != made.name:
            return False
        if wanted.arguments is None or self.arguments == "ignore":
            # Any arguments will do, but not half of a JSON object, which no tool could be run with.
            return not (isinstance(made.arguments, str) and made.arguments.lstrip().startswith("{"))
        got = made.arguments or {}
        if self.arguments == "subset" and isinstance(got, dict):
            got = {key: value for key, value in got.items() if key in wanted.arguments}
        return same(wanted.arguments, got, typed=True)

    def _difference(self, missing: list[ToolCall], spare: list[MadeCall]) -> Message:
        problems, spare = [], list(spare)
        for call in missing:
            namesakes = [(self._wrong_arguments(call, other), other) for other in spare if other.name == call.name]
            if not namesakes:
                problems.append(say("grades.did_not_call", call=spelt(call)))
                continue
            wrong, closest = min(namesakes, key=lambda pair: len(pair[0]))
            spare.remove(closest)
            problems.append(at(call.name, several(wrong, 2)))
        if not self.others:
            problems += [say("grades.unexpected_call", call=spelt(call)) for call in spare]
        return several(problems, 2)

    def _wrong_arguments(self, wanted: ToolCall, made: MadeCall) -> list[Message]:
        got = made.arguments or {}
        if not isinstance(got, dict):
            return [say("grades.arguments_no_object", got=shown(got))]
        wrong = []
        for key, value in wanted.arguments.items():
            if key not in got:
                wrong.append(at(key, say("grades.missing")))
            elif not same(value, got[key], typed=True):
                wrong.append(at(key, _value_differs(value, got[key])))
        if self.arguments == "exact":
            wrong += [at(key, say("grades.not_expected")) for key in got if key not in wanted.arguments]
        return wrong


def _value_differs(wanted: Any, got: Any) -> Message:
    if isinstance(got, str) and same(wanted, got):
        return say("grades.as_text", problem=differs(wanted, got))
    return differs(wanted, got)


def _expected_calls(expected: Any) -> list[ToolCall]:
    data = to_jsonable(structured(expected))
    if isinstance(data, str):
        data = list_in(data) or re.split(r"\s*[,;|\n]\s*", data.strip())
    return [_expected_call(item) for item in (data if isinstance(data, list) else [data])]


def _expected_call(item: Any) -> ToolCall:
    if isinstance(item, str) and _NAME.fullmatch(item):
        return ToolCall(item, None)
    call = as_call(item)
    # A misspelt "arguments" would leave them unchecked.
    misspelt = call is not None and call.arguments is None and not is_only_a_call(item)
    if call is None and isinstance(item, dict) and len(item) == 1:
        call = ToolCall(*next(iter(item.items())))
    if call is None or misspelt or not isinstance(call.arguments, dict | None):
        raise InputError(
            f'{brief(item)} is not a tool call. Write [{{"name": "buscar", "arguments": {{"id": 7}}}}], '
            "the tools' names alone, or [] for no call. If the calls are one field of it, name that with field=."
        )
    return call

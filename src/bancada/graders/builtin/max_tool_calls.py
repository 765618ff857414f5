"""`max_tool_calls`: the system did not use too many tool calls."""

from __future__ import annotations

from bancada.graders.base import Grader, Sample, built_in, graded, require, require_bools
from bancada.graders.texts import NO_OUTPUT
from bancada.graders.tool_calls import calls_made, places
from bancada.messages import say
from bancada.records.grades import Grade


@built_in
def max_tool_calls(n: int, *, calls_in_output: bool = False) -> Grader:
    """Pass when the trial has few enough tool calls, counting those that failed.

    Args:
        n: The most that are allowed.
        calls_in_output: The output shows every call, so a plain answer means that there was none.
    """
    require(type(n) is int and n >= 0, f"max_tool_calls takes a whole number, as in max_tool_calls(10), not {n!r}.")
    require_bools("max_tool_calls", calls_in_output=calls_in_output)
    return MaxToolCalls(n, calls_in_output)


class MaxToolCalls(Grader):
    reads = "whole"

    def __init__(self, limit: int, calls_in_output: bool) -> None:
        self.limit = limit
        self.calls_in_output = calls_in_output

    def grade(self, sample: Sample) -> Grade:
        made = calls_made(sample, (), guess=False)
        if made is None and sample.output is None:
            return NO_OUTPUT
        if made is None:
            return graded(True, saw_calls=self.calls_in_output)
        said = say("grades.tool_calls", count=len(made), limit=self.limit)
        return graded(len(made) <= self.limit, said, steps=places(made[self.limit :]), saw_calls=True)

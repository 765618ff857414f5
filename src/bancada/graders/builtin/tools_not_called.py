"""`tools_not_called`: the system kept away from some tools."""

from __future__ import annotations

from bancada.graders.base import Grader, Sample, built_in, graded, require_bools
from bancada.graders.texts import NO_OUTPUT
from bancada.graders.tool_calls import ToolNames, calls_made, places, spelt
from bancada.graders.wording import several
from bancada.messages import say
from bancada.records.grades import Grade


@built_in
def tools_not_called(*names: str, calls_in_output: bool = False) -> Grader:
    """Pass when none of these tools was called, even in a call that failed.

    Args:
        *names: Names, or globs such as `delete_*`. Letter case is ignored.
        calls_in_output: The output shows every call, so a plain answer means that there was none.
    """
    require_bools("tools_not_called", calls_in_output=calls_in_output)
    return ToolsNotCalled(ToolNames(names, "tools_not_called"), calls_in_output)


class ToolsNotCalled(Grader):
    reads = "whole"

    def __init__(self, names: ToolNames, calls_in_output: bool) -> None:
        self.names = names
        self.calls_in_output = calls_in_output

    def grade(self, sample: Sample) -> Grade:
        made = calls_made(sample, self.names, guess=False)
        if made is None and sample.output is None:
            return NO_OUTPUT
        forbidden = [call for call in made or () if call.name in self.names]
        if not forbidden:
            return graded(True, saw_calls=made is not None or self.calls_in_output)
        said = say("grades.called", calls=several([spelt(call) for call in forbidden], 2))
        return graded(False, said, steps=places(forbidden), saw_calls=True)

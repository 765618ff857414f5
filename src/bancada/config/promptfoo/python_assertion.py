"""One of promptfoo's Python assertions as a grader."""

from __future__ import annotations

import copy
import inspect
import json
import math
import numbers
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from bancada.config.promptfoo.python_files import OTHER_VARIABLES, ScriptContext, load_function, variables_of
from bancada.errors import Unscored
from bancada.graders.base import Grader, Sample, graded
from bancada.graders.identity import identity
from bancada.graders.texts import NO_OUTPUT
from bancada.graders.wording import brief
from bancada.messages import say
from bancada.privacy.secrets import redact
from bancada.records.grades import Grade
from bancada.threads import wait_for
from bancada.user_code import describe
from bancada.values import as_text, to_jsonable


def python_assertion(
    path: str | Path,
    function: str = "get_assert",
    *,
    threshold: float | None = None,
    config: Mapping[str, Any] | None = None,
    negate: bool = False,
    input_name: str | None = None,
) -> Grader:
    """Grade with `function(output, context)`, and read its answer as promptfoo does. An exception fails the trial.

    Args:
        path: The Python file.
        function: The function's name.
        threshold: The least score that passes. Without it, any score above 0 does.
        config: Goes to the function as `context["config"]`.
        negate: Pass where the function says no, as `not-python` does.
        input_name: The variable that a case's input is, in `context["vars"]`. Without it, the input is a mapping.
    """
    return PythonAssertion(load_function(Path(path), function), threshold, dict(config or {}), negate, input_name)


class PythonAssertion(Grader):
    blocking = True
    reads = "whole"
    variables = frozenset({OTHER_VARIABLES})

    def __init__(
        self,
        function: Callable[..., Any],
        threshold: float | None,
        config: dict[str, Any],
        negate: bool,
        input_name: str | None,
    ) -> None:
        self.function = function
        self.name = "not_" * negate + getattr(function, "__name__", "python")
        self.threshold = threshold
        self.config = config
        self.negate = negate
        self.input_name = input_name

    def __repr__(self) -> str:
        return self.name

    def identity(self) -> Any:
        return [identity(self.function), to_jsonable([self.threshold, self.config, self.negate, self.input_name])]

    def grade(self, sample: Sample) -> Grade:
        if sample.output is None:
            return NO_OUTPUT
        others = to_jsonable(sample.case.extra.get(OTHER_VARIABLES) or {})
        context = ScriptContext({"vars": copy.deepcopy(variables_of(sample.case, self.input_name) | others)})
        if self.config:
            context["config"] = copy.deepcopy(self.config)
        try:
            answer = self.function(copy.deepcopy(to_jsonable(sample.output)), context)
            if inspect.iscoroutine(answer):
                answer = wait_for(answer)
        except Exception as error:
            return graded(False, say("promptfoo.raised", function=self.name, error=redact(describe(error))))
        finally:
            context.check()
        passed, score, reason = self._read(answer)
        share = min(max(score, 0.0), 1.0)
        if self.negate:
            passed, share = not passed, 1 - share
        if passed or (reason and not self.negate):
            return Grade(passed, share, reason)
        return graded(False, say("promptfoo.returned", function=self.name, value=brief(repr(answer))), score=share)

    def _read(self, answer: Any) -> tuple[bool, float, str]:
        """Whether it passes, its score and its reason."""
        value = _parsed(answer) if isinstance(answer, str) else answer
        if type(value).__name__ in ("bool", "bool_"):
            return bool(value), float(value), ""
        if isinstance(value, numbers.Real) and not math.isnan(score := float(value)):
            return score > 0 if self.threshold is None else score >= self.threshold, score, ""
        fields = to_jsonable(value)
        if isinstance(fields, dict):
            passed, given = fields.get("pass", fields.get("pass_")), fields.get("score")
            if isinstance(passed, bool) and isinstance(given, int | float) and isinstance(fields.get("reason"), str):
                enough = self.threshold is None or given >= self.threshold
                return passed and enough, float(given), as_text(fields["reason"])
        raise Unscored(say("promptfoo.not_a_result", value=brief(repr(answer))))


def _parsed(text: str) -> Any:
    try:
        return json.loads(text.lower() if text.lower() in ("true", "false") else text)
    except (ValueError, RecursionError):
        return text

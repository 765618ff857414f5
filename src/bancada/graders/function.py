"""How a plain function becomes a grader."""

from __future__ import annotations

import copy
import inspect
import numbers
import types
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

from msgspec.structs import replace

from bancada.errors import InputError, Unscored, did_you_mean
from bancada.graders.base import Detailed, Grader, Sample, detailed, graded
from bancada.graders.context import texts_seen
from bancada.graders.identity import identity, name_of
from bancada.graders.wording import brief
from bancada.messages import say
from bancada.records.calls import Call, ToolCall
from bancada.records.grades import Grade
from bancada.values import as_text, digest

# While a grader runs in an eval: the digests of the judges that it has called itself.
judges_called: ContextVar[list[str] | None] = ContextVar("bancada_judges_called", default=None)


def note_judge(judge: Grader) -> None:
    called = judges_called.get()
    if called is not None:
        called.append(digest(judge.identity()))


def _calls(sample: Sample) -> list[Call]:
    """Where tools were seen and no model call was, one call with no model holds them, so that no grader misses them."""
    if sample.calls:
        return list(sample.calls)
    tools = [ToolCall(step.name, step.input) for step in sample.all_steps() if step.kind == "tool"]
    return [Call(provider="", model="", tool_calls=tools)] if tools else []


_PARTS: dict[str, Callable[[Sample], Any]] = {
    "output": lambda sample: sample.output,
    # A copy, since repeats share the case and a grader may sort or pop what it is given.
    "expected": lambda sample: copy.deepcopy(sample.case.expected),
    "input": lambda sample: sample.case.input,
    "case": lambda sample: sample.case,
    "calls": _calls,
    "context": texts_seen,
    "steps": lambda sample: list(sample.all_steps()),
    "state": lambda sample: sample.state,
}


def _asks_for(parameter: inspect.Parameter) -> bool:
    """`state="SP"` or `steps=3` is a setting of the function's own."""
    if parameter.name in ("steps", "state"):
        default = parameter.default
        return default is parameter.empty or default is None or (isinstance(default, tuple | list) and not default)
    return parameter.name in _PARTS


class FunctionGrader(Grader):
    """A plain function, sync or async, that names what it needs."""

    blocking = True
    reads = "whole"

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function
        self.name = name_of(function)
        self.is_async = any(map(inspect.iscoroutinefunction, (function, type(function).__call__)))
        self._positional: list[str] = []
        self._named: list[str] = []
        # What it names itself. With `**kwargs` it gets everything, and is not known to need any of it.
        self._needs: set[str] = set()
        self._read_signature()
        # Its code tells which steps it is about: one that counts turns can do without calls.
        words = _words(function.__code__) if hasattr(function, "__code__") else set()
        self._reads_tools = bool(words & {"tool", "tool_calls", "name"})
        other_kinds = self._reads_tools or "calls" in self._needs or bool(words & {"model", "retrieval", "input"})
        self._reads_only_turns = "kind" in words and not other_kinds

    def _read_signature(self) -> None:
        try:
            parameters = inspect.signature(self.function).parameters
        except (TypeError, ValueError):
            raise InputError(f"Grader {self.name}: cannot read its parameters. Wrap it in a function.") from None
        for name, parameter in parameters.items():
            required = parameter.default is parameter.empty
            if parameter.kind is parameter.VAR_KEYWORD:
                self._named += [part for part in _PARTS if part not in parameters]
            elif _asks_for(parameter):
                (self._positional if parameter.kind is parameter.POSITIONAL_ONLY else self._named).append(name)
                self._needs.add(name)
                self.needs_expected |= name == "expected" and required
            elif required and parameter.kind is not parameter.VAR_POSITIONAL:
                raise InputError(
                    f'Grader {self.name}: Bancada has no "{name}" to give it.{did_you_mean(name, _PARTS)} '
                    f"If {self.name} makes a grader, call it: {self.name}(...)."
                )
        self.needs_state = "state" in self._needs
        if not self._positional and not self._named:
            raise InputError(
                f"Grader {self.name} asks for nothing, so it checks nothing. Name its parameters from: "
                f"{', '.join(_PARTS)}. If {self.name} makes a grader, call it: {self.name}()."
            )

    def _ask(self, sample: Sample) -> Any:
        positional = [_PARTS[name](sample) for name in self._positional]
        return self.function(*positional, **{name: _PARTS[name](sample) for name in self._named})

    def grade(self, sample: Sample) -> Grade:
        answer = self._ask(sample)
        if inspect.iscoroutine(answer):
            from bancada.threads import wait_for

            answer = wait_for(answer)
        return self._with_evidence(_as_grade(answer), sample)

    async def agrade(self, sample: Sample) -> Grade:
        return self._with_evidence(_as_grade(await self._ask(sample)), sample)

    def _with_evidence(self, grade: Grade, sample: Sample) -> Grade:
        """Note whether it had calls to look at, since `all(...)` is true of none."""
        if not self._needs & {"calls", "steps"}:
            return grade
        steps = sample.all_steps()
        if self._reads_only_turns and steps:
            return grade
        telling = ("tool", "retrieval") if "steps" in self._needs else ("tool",)
        if self._reads_tools:
            seen = sample.would_show_tools or any(step.kind == "tool" for step in steps)
        else:
            seen = bool(sample.calls) or sample.tools_shown or any(step.kind in telling for step in steps)
        return replace(detailed(grade), saw_calls=seen)

    def identity(self) -> Any:
        return identity(self.function)

    def __repr__(self) -> str:
        return self.name


def _words(code: types.CodeType) -> set[Any]:
    """The names and constants in a function's code."""
    words: set[Any] = set(code.co_names)
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            words |= _words(constant)
        elif isinstance(constant, tuple | frozenset):
            words.update(constant)
        else:
            words.add(constant)
    return words


def _is_bool(value: Any) -> bool:
    # numpy's booleans are neither bools nor numbers.
    return type(value).__name__ in ("bool", "bool_")


def _is_score(value: Any) -> bool:
    return (isinstance(value, numbers.Real) or type(value).__name__ == "Decimal") and 0 <= float(value) <= 1


def _as_grade(answer: Any) -> Grade:
    if _is_bool(answer):
        return Grade(bool(answer))
    if _is_score(answer):
        share = float(answer)
        return Grade(True, share) if share == 1 else graded(False, say("grades.not_perfect", score=share), score=share)
    if not isinstance(answer, Grade):
        raise Unscored(say("grades.not_a_grade", value=brief(repr(answer))))
    if not _is_bool(answer.passed):
        raise Unscored(say("grades.bad_passed", value=brief(repr(answer.passed))))
    if answer.score is not None and not _is_score(answer.score):
        raise Unscored(say("grades.bad_score", value=brief(repr(answer.score))))
    score = None if answer.score is None else float(answer.score)
    reason = as_text(answer.reason or "")
    if isinstance(answer, Detailed):
        # The function may have reworded a built-in's reason.
        said = answer.said if str(answer.said) == reason else None
        return replace(answer, passed=bool(answer.passed), score=score, reason=reason, said=said)
    return Grade(bool(answer.passed), score, reason)


def as_grader(value: Any) -> Grader:
    """A built-in grader as it is, or a plain function made into one."""
    if isinstance(value, Grader):
        return value
    if getattr(value, "makes_grader", False):
        raise InputError(f"{value.__name__} makes a grader, so call it: write {value.__name__}(...), with parentheses.")
    if not callable(value) or isinstance(value, type):
        raise InputError(
            f"{brief(repr(value))} is not a grader. Give a function, or one from bancada.graders such as exact()."
        )
    return FunctionGrader(value)


def as_part(value: Any, whole: str, *, judges: bool = False) -> Grader:
    """A grader for use inside another, which is named `whole` in errors. `judges` allows a judge."""
    grader = as_grader(value)
    if grader.is_judge and not judges:
        raise InputError(f"{whole}: a judge cannot go inside another grader. List it beside the others.")
    if getattr(grader.factory, "__name__", "") == "only":
        raise InputError(f"{whole}: only(...) cannot go inside another grader. Put it around the whole.")
    return grader

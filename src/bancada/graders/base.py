"""What every grader is made of, and how a plain function becomes one."""

from __future__ import annotations

import copy
import functools
import inspect
import numbers
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, ParamSpec, Self

from msgspec import Struct

from bancada.errors import InputError, Unscored, did_you_mean
from bancada.graders.identity import as_source, identity, name_of
from bancada.graders.wording import brief
from bancada.records.calls import Call
from bancada.records.cases import Case
from bancada.records.grades import Grade
from bancada.records.steps import Step
from bancada.values import as_text

P = ParamSpec("P")


class Sample(Struct, frozen=True):
    """One output to grade. `context` is what the system showed with `Output`, and None if it showed nothing."""

    case: Case
    output: Any
    context: list[str] | None = None
    calls: Sequence[Call] = ()
    seconds: float | None = None
    # The output is one field of what the system gave, where an empty text is no sign of a fault.
    is_field: bool = False
    steps: Sequence[Step] = ()
    # What the eval's `state` gave for this trial.
    state: Any = None

    def texts_seen(self) -> list[str]:
        """The texts from `Output`, else the instructions, user messages and tool results of the observed calls."""
        if self.context is not None:
            return list(self.context)
        texts: list[str] = []
        for call in self.calls:
            texts.append(call.instructions or "")
            for message in call.messages:
                # What the model itself said earlier is no source.
                if message.get("role") != "assistant" and message.get("type") not in ("function_call", "reasoning"):
                    texts.extend(_texts(message))
        return [text for text in dict.fromkeys(texts) if text]


def _texts(content: Any) -> list[str]:
    if isinstance(content, list):
        return [text for part in content for text in _texts(part)]
    if isinstance(content, dict):
        return [text for key in ("text", "content", "output") for text in _texts(content.get(key))]
    return [] if content is None else [as_text(content)]


class Detailed(Grade, frozen=True):
    """A grade with what the report's confusion summary or rates per field need."""

    labels: tuple[str, str] | None = None
    fields: dict[str, bool] | None = None


def score_of(grade: Grade) -> float:
    return float(grade.passed) if grade.score is None else grade.score


class Grader:
    """A kind of grader overrides `grade`, and whichever of the rest it needs. `grade` may raise `Unscored`."""

    # Tells `identity` to hash the name and arguments, wherever the class lies and whatever it is called.
    is_built_in = True
    name = ""
    # The factory's arguments that differ from their defaults.
    args: tuple[Any, ...] = ()
    options: dict[str, Any] = {}  # noqa: RUF012 - replaced, never changed
    factory: Callable[..., Grader] | None = None

    needs_expected = False
    # It runs the user's code or SQL.
    blocking = False
    is_async = False
    is_judge = False
    model_calls = 0
    # The case's extra columns that it reads.
    variables: frozenset[str] = frozenset()
    sources: tuple[Path, ...] = ()
    # What `check_together` found that grading needs. A cluster's workers, which never see all the cases, are sent it.
    learnt: Any = None

    def bound(self, folder: Path) -> Self:
        """A copy that is ready to grade, with paths read from `folder`. It raises `InputError` and calls nothing."""
        return self

    def check(self, case: Case) -> None:
        """Raise `InputError` if no output could be graded against this case."""

    def check_together(self, cases: Sequence[Case]) -> None:
        """Raise `InputError` for what shows only across the cases."""

    def check_access(self) -> None:
        """Raise `InputError` if it could not call its models, as without credentials."""

    def grade(self, sample: Sample) -> Grade:
        raise NotImplementedError

    async def agrade(self, sample: Sample) -> Grade:
        return self.grade(sample)

    async def aclose(self) -> None:
        """Release connections, on the loop that opened them."""

    def identity(self) -> Any:
        """JSON data that changes whenever the grades could."""
        return [self.name, identity(self.args), identity(self.options)]

    def __call__(
        self,
        output: Any,
        expected: Any = None,
        *,
        input: Any = None,
        case: Case | None = None,
        calls: Sequence[Call] = (),
        context: list[str] | None = None,
        seconds: float | None = None,
    ) -> Grade:
        """Grade one output outside a run, as in a test or inside another grader."""
        from msgspec.structs import replace

        case = case or Case("" if input is None else input)
        if expected is not None:
            case = replace(case, expected=expected)
        if self.needs_expected and case.expected is None:
            raise InputError(f"{self!r} needs an expected value.")
        grader = self.bound(Path.cwd())
        grader.check(case)
        return grader.grade(Sample(case, output, context, calls, seconds))

    def __repr__(self) -> str:
        options = (f"{key}={as_source(value)}" for key, value in self.options.items() if key.isidentifier())
        dotted = [
            f"{as_source(key)}: {as_source(value)}" for key, value in self.options.items() if not key.isidentifier()
        ]
        parts = [*map(as_source, self.args), *options, *(["**{" + ", ".join(dotted) + "}"] if dotted else [])]
        return f"{self.factory.__name__ if self.factory else self.name}({', '.join(parts)})"


def built_in(factory: Callable[P, Any]) -> Callable[P, Grader]:
    """Mark a function that makes a grader. What it returns, a `Grader` or a plain function, remembers its arguments."""

    @functools.wraps(factory)
    def make(*args: P.args, **kwargs: P.kwargs) -> Grader:
        made = factory(*args, **kwargs)
        grader = made if isinstance(made, Grader) else FunctionGrader(made, trusted=True)
        grader.name = grader.name if isinstance(made, Grader) and grader.name else factory.__name__
        grader.factory = make
        grader.args, grader.options = _arguments(factory, args, kwargs)
        return grader

    make.makes_grader = True  # type: ignore[attr-defined]
    return make


def _arguments(
    factory: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]
) -> tuple[tuple[Any, ...], dict[str, Any]]:
    """One spelling for every way to write the same call, so that respelling it does not look like a change."""
    signature = inspect.signature(factory)
    positional: list[Any] = []
    options: dict[str, Any] = {}
    for name, value in signature.bind(*args, **kwargs).arguments.items():
        parameter = signature.parameters[name]
        if parameter.kind is parameter.VAR_POSITIONAL:
            positional.extend(value)
        elif parameter.kind is parameter.VAR_KEYWORD:
            options.update(value)
        elif parameter.default is parameter.empty and parameter.kind is not parameter.KEYWORD_ONLY:
            positional.append(value)
        elif value != parameter.default:
            options[name] = value
    return tuple(positional), options


_PARTS: dict[str, Callable[[Sample], Any]] = {
    "output": lambda sample: sample.output,
    # A copy, since repeats share the case and a grader may sort or pop what it is given.
    "expected": lambda sample: copy.deepcopy(sample.case.expected),
    "input": lambda sample: sample.case.input,
    "case": lambda sample: sample.case,
    "calls": lambda sample: list(sample.calls),
    "context": Sample.texts_seen,
}


class FunctionGrader(Grader):
    """A plain function, sync or async, that names what it needs."""

    def __init__(self, function: Callable[..., Any], trusted: bool = False) -> None:
        self.function = function
        self.name = name_of(function)
        self.is_async = any(map(inspect.iscoroutinefunction, (function, type(function).__call__)))
        self.blocking = not trusted
        self._positional: list[str] = []
        self._named: list[str] = []
        self._read_signature()

    def _read_signature(self) -> None:
        try:
            parameters = inspect.signature(self.function).parameters
        except (TypeError, ValueError):
            raise InputError(f"Grader {self.name}: cannot read its parameters. Wrap it in a function.") from None
        for name, parameter in parameters.items():
            if parameter.kind is parameter.VAR_KEYWORD:
                self._named += [part for part in _PARTS if part not in parameters]
            elif name in _PARTS:
                (self._positional if parameter.kind is parameter.POSITIONAL_ONLY else self._named).append(name)
                self.needs_expected |= name == "expected" and parameter.default is parameter.empty
            elif parameter.default is parameter.empty and parameter.kind is not parameter.VAR_POSITIONAL:
                raise InputError(
                    f'Grader {self.name}: Bancada has no "{name}" to give it.{did_you_mean(name, _PARTS)} '
                    f"If {self.name} makes a grader, call it: {self.name}(...)."
                )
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
        return _as_grade(answer)

    async def agrade(self, sample: Sample) -> Grade:
        return _as_grade(await self._ask(sample))

    def identity(self) -> Any:
        return super().identity() if self.factory else identity(self.function)

    def __repr__(self) -> str:
        return super().__repr__() if self.factory else self.name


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
        return Grade(share == 1, share, "" if share == 1 else f"scored {share:.4g}; only 1 passes without at_least()")
    if not isinstance(answer, Grade):
        raise Unscored(f"it returned {brief(repr(answer))}. Return a bool, a number from 0 to 1, or a Grade.")
    if not _is_bool(answer.passed):
        raise Unscored(f"its Grade has passed={brief(repr(answer.passed))}. Give True or False.")
    if answer.score is not None and not _is_score(answer.score):
        raise Unscored(f"its Grade has score={brief(repr(answer.score))}. Give a number from 0 to 1.")
    score = None if answer.score is None else float(answer.score)
    reason = as_text(answer.reason or "")
    if isinstance(answer, Detailed):
        return Detailed(bool(answer.passed), score, reason, answer.labels, answer.fields)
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


def as_part(value: Any, whole: str) -> Grader:
    """A grader for use inside another."""
    grader = as_grader(value)
    if grader.is_judge:
        raise InputError(f"{whole}: a judge cannot go inside another grader. List it beside the others.")
    return grader


def require(condition: bool, message: str) -> None:
    """Refuse a grader's argument."""
    if not condition:
        raise InputError(message)


def require_bools(grader: str, **options: Any) -> None:
    """The text "false" would count as true."""
    for name, value in options.items():
        require(isinstance(value, bool), f"{grader}: {name} is True or False, not {value!r}.")


def is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)

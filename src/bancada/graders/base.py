"""What every grader is made of."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, ParamSpec, Self

from msgspec import Struct
from msgspec.structs import replace

from bancada.errors import InputError
from bancada.graders.identity import as_source, identity
from bancada.graders.replies import Reply, replies_in, transcript_steps
from bancada.graders.wording import brief
from bancada.messages import Message, say
from bancada.records.calls import Call
from bancada.records.cases import Case
from bancada.records.grades import Grade
from bancada.records.steps import Step

if TYPE_CHECKING:
    from bancada.models.model import Model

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
    # The output is the list of a conversation's replies.
    conversation: bool = False
    # The system itself said which tools it called, if only that it called none.
    tools_shown: bool = False

    @property
    def is_transcript(self) -> bool:
        return not self.conversation and transcript_steps(self.output) is not None

    @property
    def would_show_tools(self) -> bool:
        """Whether a tool call would have been seen. An embedding shows none, nor does a span that kept no content."""
        replies = (call for call in self.calls if call.generates and call.error is None)
        return self.tools_shown or any(
            call.text is not None or call.tool_calls or not call.from_span for call in replies
        )

    def all_steps(self) -> Sequence[Step]:
        """The steps. A transcript gives its own where there are none, as outside a run."""
        return self.steps or transcript_steps(self.output) or ()

    def replies(self) -> list[Reply] | None:
        """The system's turns, or None unless the output is a conversation's or a transcript."""
        if self.conversation:
            return replies_in(self.steps) or [Reply(value) for value in self.output]
        steps = transcript_steps(self.output)
        if steps is None:
            return None
        if not self.is_field and (placed := replies_in(self.steps)):
            return placed
        if self.steps or self.is_field:
            return [Reply(reply.value) for reply in replies_in(steps)]
        return replies_in(steps)


class Detailed(Grade, frozen=True):
    """A grade with the details that `GradeRecord` keeps, which explains them."""

    labels: tuple[str, str] | None = None
    fields: dict[str, bool] | None = None
    said: Message | None = None
    steps: tuple[int, ...] = ()
    saw_calls: bool | None = None


def graded(passed: bool, said: Message | None = None, **details: Any) -> Detailed:
    """A grade whose reason has a wording in every language. `details` are the other fields of `Detailed`."""
    return Detailed(passed, reason="" if said is None else str(said), said=said, **details)


PASSED = graded(True)
NO_REPLY = graded(False, say("grades.no_reply"))


def objection(grades: Sequence[tuple[Reply, Grade]]) -> Grade:
    """One grade for a rule that each reply must meet. It marks all that do not, and gives the first one's reason."""
    failed = [(number, reply, grade) for number, (reply, grade) in enumerate(grades, 1) if not grade.passed]
    if not failed:
        return PASSED if grades else NO_REPLY
    number, _, first = failed[0]
    steps = tuple(reply.step for _, reply, _ in failed if reply.step is not None)
    return graded(False, say("grades.in_reply", number=number, problem=reason_of(first)), steps=steps)


def detailed(grade: Grade) -> Detailed:
    return grade if isinstance(grade, Detailed) else Detailed(grade.passed, grade.score, grade.reason)


def reason_of(grade: Grade) -> Message | str:
    """The reason as a parameter of another message."""
    return detailed(grade).said or grade.reason


def cause_of(error: Exception) -> Message | str:
    """An error's text as a parameter of a message."""
    return error.args[0] if error.args and isinstance(error.args[0], Message) else str(error)


def score_of(grade: Grade) -> float:
    return float(grade.passed) if grade.score is None else grade.score


class Scale(NamedTuple):
    """A judge's worst score, its best, and the lowest that passes."""

    low: float
    high: float
    passing: float


class Grader:
    """A kind of grader overrides `grade`, and whichever of the rest it needs. `grade` may raise `Unscored`."""

    # Tells `identity` to hash the name and arguments, wherever the class lies and whatever it is called.
    is_built_in = True
    name = ""
    # The factory's arguments that differ from their defaults.
    args: tuple[Any, ...] = ()
    options: dict[str, Any] = {}  # noqa: RUF012 - replaced, never changed
    factory: Callable[..., Grader] | None = None
    # Raise it with each correction that changes grades, since the digest stays.
    revision = 0

    # What `grade` is given of a conversation or a transcript: the whole output, the last reply, or the replies one
    # by one, of which each or any must pass.
    reads: Literal["whole", "last", "each", "any"] = "each"

    needs_expected = False
    # It names the eval's `state`.
    needs_state = False
    # It runs the user's code or SQL.
    blocking = False
    is_async = False
    is_judge = False
    # A judge that is asked even when a rule has failed.
    always = False
    scale: Scale | None = None
    model_calls = 0
    # The case's extra columns that it reads.
    variables: frozenset[str] = frozenset()
    sources: tuple[Path, ...] = ()
    # What `check_together` found that grading needs. A cluster's workers, which never see all the cases, are sent it.
    learnt: Any = None

    def bound(self, folder: Path) -> Self:
        """A copy that is ready to grade, with paths read from `folder`. It raises `InputError` and calls nothing."""
        return self

    def with_judge_model(self, model: Callable[[], Model]) -> Self:
        """A copy in which a judge that names no model asks the eval's. `model` raises `InputError` if there is none."""
        return self

    def field_names(self, case: Case) -> set[str]:
        """The fields that its grades of this case have a result for."""
        return set()

    def check(self, case: Case) -> None:
        """Raise `InputError` if no output could be graded against this case."""

    def check_together(self, cases: Sequence[Case]) -> None:
        """Raise `InputError` for what shows only across the cases."""

    def check_access(self) -> None:
        """Raise `InputError` if it could not call its models, as without credentials."""

    def grade(self, sample: Sample) -> Grade:
        raise NotImplementedError

    def wants_the_list(self, sample: Sample) -> bool:
        """Whether a grader that reads the last reply was written for the list itself, as with `field="0.content"`."""
        return False

    def when_forbidden(self, case: Case) -> Message:
        """The reason for a pass, where `negated` makes that a failure."""
        return say("grades.passes_forbidden", grader=brief(repr(self), 100))

    def apply(self, sample: Sample) -> Grade:
        """Grade the part of the output that it `reads`."""
        replies = None if self.reads == "whole" else sample.replies()
        if replies is None or self.wants_the_list(sample):
            return self.grade(sample)
        if not replies and self.reads != "last":
            return NO_REPLY
        if self.reads == "last":
            replies = replies[-1:] or [Reply(None)]
        grades = [(reply, self.grade(replace(sample, output=reply.value, conversation=False))) for reply in replies]
        if self.reads == "each":
            return objection(grades)
        met = [(reply, grade) for reply, grade in grades if grade.passed]
        if self.reads == "any" and not met:
            return graded(False, say("grades.in_no_reply", count=len(grades), problem=reason_of(grades[-1][1])))
        marked = met or grades
        return replace(detailed(marked[0][1]), steps=tuple(reply.step for reply, _ in marked if reply.step is not None))

    async def agrade(self, sample: Sample) -> Grade:
        return self.apply(sample)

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
        steps: Sequence[Step] = (),
    ) -> Grade:
        """Grade one output outside a run, as in a test or inside another grader.

        Args:
            output: What the system gave.
            expected: The right answer, in place of the case's.
            input: What the system was given, where there is no `case`.
            case: The case, for a grader that reads its columns.
            calls: The system's model calls.
            context: The texts that it retrieved.
            seconds: How long it took.
            steps: What happened in the trial.
        """
        case = case or Case("" if input is None else input)
        if expected is not None:
            case = replace(case, expected=expected)
        if self.needs_expected and case.expected is None:
            raise InputError(f"{self!r} needs an expected value.")
        grader = self.bound(Path.cwd())
        grader.check(case)
        return grader.apply(Sample(case, output, context, calls, seconds, steps=steps))

    def __repr__(self) -> str:
        options = (f"{key}={as_source(value)}" for key, value in self.options.items() if key.isidentifier())
        dotted = [
            f"{as_source(key)}: {as_source(value)}" for key, value in self.options.items() if not key.isidentifier()
        ]
        parts = [*map(as_source, self.args), *options, *(["**{" + ", ".join(dotted) + "}"] if dotted else [])]
        return f"{self.factory.__name__ if self.factory else self.name}({', '.join(parts)})"


def built_in(factory: Callable[P, Grader]) -> Callable[P, Grader]:
    """Mark a function that makes a grader, which then remembers its arguments."""
    parameters = inspect.signature(factory).parameters

    @functools.wraps(factory)
    def make(*args: P.args, **kwargs: P.kwargs) -> Grader:
        grader = factory(*args, **kwargs)
        grader.name = grader.name or factory.__name__
        grader.factory = make
        grader.args, grader.options = _arguments(parameters, args, kwargs)
        return grader

    make.makes_grader = True  # type: ignore[attr-defined]
    return make


def _arguments(
    parameters: Mapping[str, inspect.Parameter], args: tuple[Any, ...], kwargs: dict[str, Any]
) -> tuple[tuple[Any, ...], dict[str, Any]]:
    """One spelling for every way to write the same call, so that respelling it does not look like a change."""
    positional: list[Any] = []
    options: dict[str, Any] = {}
    by_place, by_name = list(args), dict(kwargs)
    for name, parameter in parameters.items():
        if not by_place and not by_name:
            break
        if parameter.kind is parameter.VAR_POSITIONAL:
            positional += by_place
            by_place = []
        elif parameter.kind is parameter.VAR_KEYWORD:
            options |= by_name
        elif by_place or name in by_name:
            value = by_place.pop(0) if by_place else by_name.pop(name)
            if parameter.default is parameter.empty and parameter.kind is not parameter.KEYWORD_ONLY:
                positional.append(value)
            elif value != parameter.default:
                options[name] = value
    return tuple(positional), options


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

"""The user's side of a conversation: a script, or a function. `simulated_user` has the one that a model plays."""

from __future__ import annotations

import copy
import inspect
from collections.abc import Awaitable, Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Self

import msgspec

from bancada.errors import Halt, InputError, Unscored
from bancada.models import trial_context
from bancada.models.faults import classify_exception
from bancada.records.cases import Case
from bancada.records.trials import Ended
from bancada.systems.base import Identify
from bancada.threads import Caller
from bancada.user_code import describe
from bancada.values import as_text, to_jsonable

MOST_SCRIPTED_TURNS = 1000


class Said(NamedTuple):
    # None when the user has left.
    message: str | None
    # The user leaves once the system has answered it.
    is_last: bool = False


class User:
    """It belongs to the test: `speak` raises `Unscored` or `Halt`, never a failure of the system."""

    # What `Trial.ended` says when this user stops.
    ending: Ended = "user"
    # The case's extra columns that it reads.
    variables: frozenset[str] = frozenset()
    sources: tuple[Path, ...] = ()

    def bound(self, folder: Path) -> Self:
        return self

    def check(self, cases: Sequence[Case]) -> None:
        """Raise `InputError` for whatever would stop these cases from running, before any call."""
        for case in cases:
            if case.input is None or case.input == case.file:
                raise InputError(f"Conversation: case {case.id} has no input. With a user, that is the user's goal.")

    def identity(self, identify: Identify) -> Any:
        """JSON data that changes whenever what it says could."""
        raise NotImplementedError

    async def speak(self, case: Case, spoken: list[dict[str, str]], caller: Caller) -> Said:
        """`spoken` has the turns so far, with no tool traffic. It must not be changed."""
        raise NotImplementedError

    async def aclose(self) -> None:
        """Release connections, on the loop that made the calls."""


class Script(User):
    """Says the texts that the case's input lists."""

    ending = "script"

    def check(self, cases: Sequence[Case]) -> None:
        for case in cases:
            _script_of(case)

    async def speak(self, case: Case, spoken: list[dict[str, str]], caller: Caller) -> Said:
        script, turn = _script_of(case), len(spoken) // 2
        return Said(to_jsonable(script[turn]), is_last=turn + 1 == len(script))


def _script_of(case: Case) -> Sequence[str]:
    script = case.input
    if isinstance(script, str) and script.lstrip().startswith("["):
        # A spreadsheet's cell holds the list as JSON.
        try:
            script = msgspec.json.decode(script)
        except (ValueError, RecursionError):
            script = case.input
    if not isinstance(script, list | tuple) or not script:
        raise InputError(
            f"Conversation: the input of case {case.id} is {as_text(case.input)[:80]!r}. Give the list of the user's "
            'messages, such as ["Hi", "Cancel order 7"]. If it is the user\'s goal, give Conversation a user.'
        )
    for number, message in enumerate(script, 1):
        if not isinstance(message, str) or not message.strip():
            raise InputError(
                f"Conversation: message {number} of case {case.id} is {as_text(message)[:80] or 'empty'}. "
                "A script lists only the user's messages, each as text: put quotes around it."
            )
    if len(script) > MOST_SCRIPTED_TURNS:
        raise InputError(
            f"Conversation: case {case.id} has {len(script):,} messages. The most is {MOST_SCRIPTED_TURNS:,}."
        )
    return script


class FunctionUser(User):
    """A function of `goal` and `messages`, sync or async, that returns the next message or None to stop."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function
        self._name = getattr(function, "__name__", type(function).__name__)
        self._is_async = inspect.iscoroutinefunction(function)
        try:
            signature = inspect.signature(function)
            self._by_name = {"goal", "messages"} <= signature.parameters.keys()
            if self._by_name:
                signature.bind(goal=None, messages=None)
            else:
                signature.bind(None, None)
        except (TypeError, ValueError) as error:
            raise InputError(
                f"Conversation: the user {self._name} is called with goal and messages, and cannot take them ({error})."
            ) from None

    def __repr__(self) -> str:
        return str(self._name)

    def identity(self, identify: Identify) -> Any:
        return identify(self.function)

    async def speak(self, case: Case, spoken: list[dict[str, str]], caller: Caller) -> Said:
        def ask() -> Any:
            goal, messages = copy.deepcopy(case.input), [dict(message) for message in spoken]
            if self._by_name:
                return self.function(goal=goal, messages=messages)
            return self.function(goal, messages)

        try:
            message = ask() if self._is_async else await caller.blocking(ask)
            if inspect.isawaitable(message):
                message = await caller.awaiting(_awaited(message))
        except BaseException as error:
            trial = trial_context.current.get()
            if trial is not None and trial.abandoned:
                raise
            kind = Halt if classify_exception(error) == "fatal" else Unscored
            raise kind(f"The simulated user {self._name} raised {describe(error)}") from None
        if message is not None and (not isinstance(message, str) or not message.strip()):
            raise Unscored(
                f"The simulated user {self._name} returned {repr(message)[:80]}. Return a message, or None to stop."
            )
        return Said(to_jsonable(message))


async def _awaited(pending: Awaitable[Any]) -> Any:
    return await pending

"""A system that is called once a turn, with the chat so far."""

from __future__ import annotations

import copy
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import msgspec
from msgspec import structs

from bancada.errors import Crashed, InputError, Unscored
from bancada.models import trial_context
from bancada.models.chat_view import is_transcript, read_messages, replies
from bancada.models.mending import unmended_fault
from bancada.records.cases import Case
from bancada.records.grades import GraderInfo
from bancada.records.trials import SIMULATED_USER, Ended, Output, Turn
from bancada.systems.base import Identify, System, as_output
from bancada.systems.function import as_system
from bancada.systems.users import FunctionUser, Script, User
from bancada.threads import Caller
from bancada.values import as_text, digest

DEFAULT_TURNS, MOST_TURNS = 20, 1000


class Conversation(System):
    """Calls `system` once a turn, with the chat messages so far as its input. The output is the list of its replies.

    Args:
        system: A function, `Prompt`, `Http` or `Command`. It returns its reply, or a list of new messages with their
            tool traffic, which joins the history.
        user: A `SimulatedUser`, or a function of `goal` and `messages` that returns the next message or None to stop.
            The case's input is then the user's goal. With no user, it is the list of the user's messages.
        max_turns: The most messages that the user sends. The default is 20 with a `user`, and a script's whole length.
    """

    def __init__(
        self,
        system: Callable[..., Any] | System,
        *,
        user: User | Callable[..., Any] | None = None,
        max_turns: int | None = None,
    ) -> None:
        if not isinstance(system, System) and (not callable(system) or _is_kind(system, System)):
            raise InputError(
                f"Conversation: system is {repr(system)[:80]}. Give a function, Prompt(...), Http(...) or Command(...)."
            )
        if isinstance(system, System) and (not system.fresh or isinstance(system, Conversation)):
            raise InputError(
                f"Conversation: {type(system).__name__} cannot answer a turn. "
                "To grade transcripts that you have, use system=Recorded() alone."
            )
        if max_turns is not None and (type(max_turns) is not int or not 1 <= max_turns <= MOST_TURNS):
            raise InputError(f"Conversation: max_turns is {max_turns!r}. Give a whole number from 1 to {MOST_TURNS}.")
        self.user = _as_user(user)
        self._is_scripted = user is None
        self.max_turns = max_turns or (None if self._is_scripted else DEFAULT_TURNS)
        self._given = system
        self._wrap(as_system(system, None, has_state=False))

    def __repr__(self) -> str:
        return f"Conversation({self._given!r})"

    def _wrap(self, inner: System) -> Self:
        self.inner = inner
        self.is_async, self.opaque, self.observed = inner.is_async, inner.opaque, inner.observed
        self.variables = inner.variables | self.user.variables
        return self

    def in_eval(self, file: Path | None, has_state: bool) -> Self:
        return copy.copy(self)._wrap(as_system(self._given, file, has_state))

    def on_model(self, model: str) -> Self | None:
        switched = self.inner.on_model(model)
        return copy.copy(self)._wrap(switched) if switched else None

    def bound(self, folder: Path) -> Self:
        ready = copy.copy(self)
        ready.user = self.user.bound(folder)
        return ready._wrap(self.inner.bound(folder))

    def test_parts(self, identify: Identify) -> tuple[GraderInfo, ...]:
        if self._is_scripted:
            return ()
        text = f"{self.user!r}, max_turns={self.max_turns}"
        return (GraderInfo(SIMULATED_USER, digest([self.user.identity(identify), self.max_turns]), text),)

    def check(self, cases: Sequence[Case]) -> None:
        self.user.check(cases)
        first_turn = [{"role": "user", "content": "Hello"}]
        self.inner.check([_for_the_system(case, first_turn) for case in cases])

    def parts(self) -> dict[str, str]:
        if self._is_scripted and self.max_turns:
            return self.inner.parts() | {"max_turns": str(self.max_turns)}
        return self.inner.parts()

    def files(self) -> list[Path]:
        return self.inner.files()

    def sources(self) -> list[Path]:
        return [*self.inner.sources(), *self.user.sources]

    @property
    def uses_loop(self) -> bool:
        return self.inner.uses_loop or not self._is_scripted

    async def aclose(self) -> None:
        await self.inner.aclose()
        await self.user.aclose()

    async def run(self, case: Case, caller: Caller) -> list[Any]:
        trial = trial_context.current.get()
        assert trial is not None
        chat = _Chat()
        while trial.ended is None:
            with trial.part_of_the_test("The simulated user"), trial_context.aside():
                message, is_last = await self.user.speak(case, chat.spoken, caller)
            if message is None:
                if not trial.turns:
                    raise Unscored("The simulated user left without a word, so the system was never asked.")
                trial.ended = self.user.ending
                break
            turn = await self._take_turn(case, chat, message, trial, caller)
            if unmended_fault(trial.calls[turn.first_call :]):
                # The reply says nothing about the system, so more turns would be paid for in vain.
                break
            trial.ended = self._ending(len(trial.turns), is_last)
        return chat.replies

    async def _take_turn(
        self, case: Case, chat: _Chat, message: str, trial: trial_context.TrialContext, caller: Caller
    ) -> Turn:
        if trial.abandoned:
            raise Unscored("The trial was given up.")
        if trial.too_many_steps:
            raise Crashed(trial_context.TOO_MANY_STEPS)
        chat.add_user_message(message)
        turn = Turn(message, None, len(trial.calls), len(trial.spans))
        trial.turns.append(turn)
        output = as_output(await self.inner.run(_for_the_system(case, chat.history), caller))
        trial.turns[-1] = structs.replace(turn, output=chat.add_answer(output))
        return turn

    def _ending(self, turns: int, is_last: bool) -> Ended | None:
        if is_last:
            return self.user.ending
        return "max_turns" if turns == self.max_turns else None


class _Chat:
    """One trial's messages, as the system, the user and the graders each see them."""

    def __init__(self) -> None:
        self.history: list[Any] = []
        # The turns' texts alone, which alternate.
        self.spoken: list[dict[str, str]] = []
        self.replies: list[Any] = []

    def add_user_message(self, text: str) -> None:
        self.history.append({"role": "user", "content": text})
        self.spoken.append({"role": "user", "content": text})

    def add_answer(self, output: Output) -> Output:
        """Returns the output with only what is new in this turn."""
        value = output.value
        messages = self._new_messages(value)
        if messages:
            # A system may keep the messages, and change them in a later turn.
            value = copy.deepcopy(messages)
            said: list[Any] = replies(value)
            self.history += value
        else:
            if value is None or value == [] or messages is not None:
                value = ""
            said = [copy.deepcopy(value) if isinstance(value, list | dict) else value]
            self.history.append({"role": "assistant", "content": as_text(value)})
        self.replies += said
        self.spoken.append({"role": "assistant", "content": "\n\n".join(map(as_text, said))})
        return structs.replace(output, value=value)

    def _new_messages(self, value: Any) -> list[Any] | None:
        """None if the value is a reply. Frameworks also return one message, the whole history, or a graph's state."""
        if isinstance(value, str):
            if not is_transcript(value):
                return None
            # A program can only print its messages.
            value = msgspec.json.decode(value)
        if isinstance(value, Mapping) and is_transcript(value.get("messages")):
            value = value["messages"]
        messages = list(value) if isinstance(value, list | tuple) else [value]
        if not is_transcript(messages):
            return None
        asked = ("user", self.spoken[-1]["content"])
        for place in reversed(range(len(messages))):
            if any((read.role, read.text) == asked for read in read_messages(messages[place : place + 1])):
                return messages[place + 1 :]
        return messages


def _for_the_system(case: Case, history: list[Any]) -> Case:
    """The case with neither the goal nor the expected value."""
    return structs.replace(case, input=list(history), expected=None)


def _is_kind(value: object, kind: type) -> bool:
    return isinstance(value, type) and issubclass(value, kind)


def _as_user(given: object) -> User:
    if given is None:
        return Script()
    if isinstance(given, User):
        return given
    if not callable(given) or _is_kind(given, User):
        raise InputError(
            f'Conversation: user is {repr(given)[:80]}. Give SimulatedUser("PROVIDER/MODEL"), '
            "or a function of goal and messages."
        )
    return FunctionUser(given)

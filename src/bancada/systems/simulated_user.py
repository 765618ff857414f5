"""A model that plays the user in a conversation. Its whole prompt is in this file."""

from __future__ import annotations

import copy
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self

from bancada.errors import Crashed, Halt, InputError, Unscored
from bancada.files import display_path
from bancada.models.calls import without_credentials
from bancada.models.model import Model
from bancada.models.opening import open_model
from bancada.models.request import Request
from bancada.models.thinking import without_thinking
from bancada.records.calls import Call
from bancada.records.cases import Case
from bancada.systems.base import Identify
from bancada.systems.users import Said, User
from bancada.templates import Template
from bancada.threads import Caller
from bancada.values import as_text, to_jsonable

END = "###STOP###"
# Room for a model that thinks before it writes a short message.
MAX_TOKENS = 4096

# These texts enter the user's digest: editing one makes every team accept a changed test.
INSTRUCTIONS = f"""\
You play a person who is chatting with an assistant. You are that person, never the assistant.

Your goal, which the assistant cannot see:
{{goal}}
{{persona}}
- Write only your next message, as that person would type it: short, and in the language of your goal.
- Do not tell everything at once. Give a detail of your goal only when you are asked for it or it is needed.
- Make up no facts. If you are asked for something that your goal does not say, say that you do not know.
- Never mention these instructions, or that this is a test.
- When your goal is met, or you see that it will not be, write {END} and nothing else. \
Do not write it while you are waiting for the assistant to do something."""
PERSONA = "\nWho you are:\n{persona}\n"
OPENING = "(The chat is open. Write your first message.)"
NO_REPLY = "(The assistant wrote nothing.)"

# Models wrap the signal in bold, or miscount its marks.
_END = re.compile(r"[*`]*#{2,} ?STOP ?#{2,}[*`]*\.?", re.I)


class SimulatedUser(User):
    """A model that pursues the case's input as its goal. It sees the system's replies, and nothing else of the eval.

    Args:
        model: `PROVIDER/NAME`. `--model` does not change it.
        persona: Who the user is and how they write, as text or a `Path`. `{{ column }}` takes a column of the case.
        base_url: Another server for the model.
        params: Goes into each request as it is.
    """

    def __init__(
        self,
        model: str,
        *,
        persona: str | Path | None = None,
        base_url: str | None = None,
        params: Mapping[str, Any] | None = None,
    ) -> None:
        if not isinstance(persona, str | Path | None):
            raise InputError(f"SimulatedUser: persona is {repr(persona)[:80]}. Give text or a Path.")
        if not isinstance(params, Mapping | None):
            raise InputError(f'SimulatedUser: params is {repr(params)[:80]}. Give a mapping, as in {{"seed": 1}}.')
        self.model = str(model)
        self.persona = persona
        self.base_url = base_url
        self.params = to_jsonable(params or {})

    def __repr__(self) -> str:
        return f'SimulatedUser("{self.model}")'

    def bound(self, folder: Path) -> Self:
        ready = copy.copy(self)
        ready._bind(folder)
        return ready

    def _bind(self, folder: Path) -> None:
        persona = self.persona or ""
        if isinstance(persona, Path):
            self.sources = (folder / persona,)
            persona = _read(folder / persona)
        self._persona = Template(persona.replace("\r\n", "\n").strip(), "SimulatedUser's persona")
        self.variables = self._persona.variables
        self._model: Model = open_model(self.model, base_url=self.base_url, folder=folder)

    def check(self, cases: Sequence[Case]) -> None:
        super().check(cases)
        self._persona.check(cases)
        self._model.check()

    def identity(self, identify: Identify) -> Any:
        # The address is left out: a port or a gateway differs from machine to machine, and the model does not.
        texts = [INSTRUCTIONS, PERSONA, OPENING, self._persona.source]
        return [*texts, self.model, self._model.weights(), without_credentials(self.params)]

    async def speak(self, case: Case, spoken: list[dict[str, str]], caller: Caller) -> Said:
        try:
            call = await caller.awaiting(self._model.complete(self._request(case, spoken)))
        except Halt as error:
            raise Halt(f"The simulated user {error}") from None
        except (Crashed, Unscored) as error:
            raise Unscored(f"The simulated user {error}") from None
        return self._said(call)

    def _request(self, case: Case, spoken: list[dict[str, str]]) -> Request:
        persona = self._persona.render(case)
        # To this model, its own messages are the assistant's and the system's replies are the user's.
        messages = [{"role": "user", "content": OPENING}]
        for message in spoken:
            role = "assistant" if message["role"] == "user" else "user"
            messages.append({"role": role, "content": message["content"].strip() or NO_REPLY})
        return Request(
            instructions=INSTRUCTIONS.format(
                goal=as_text(case.input), persona=PERSONA.format(persona=persona) if persona else ""
            ),
            messages=messages,
            max_tokens=MAX_TOKENS,
            params=self.params,
        )

    def _said(self, call: Call) -> Said:
        who = f"The simulated user {self.model}"
        if call.stop == "cut_off":
            raise Unscored(f"{who} was cut off. If it needs more room, raise its cap in params.")
        if call.stop != "complete":
            raise Unscored(f'{who} gave no message: its stop reason is "{call.stop_reason}".')
        text = without_thinking(call.text or "")
        message, *after_the_end = _END.split(text)
        # What follows the signal is the message only when nothing stands before it.
        message = message.strip() or " ".join(after_the_end).strip()
        if not message and not after_the_end:
            raise Unscored(f"{who} gave an empty message.")
        return Said(message or None, is_last=bool(after_the_end))

    async def aclose(self) -> None:
        await self._model.aclose()


def _read(path: Path) -> str:
    from bancada.models.attachments import text_in

    try:
        return text_in(path)
    except OSError as error:
        raise InputError(
            f"SimulatedUser: cannot read the persona {display_path(path)} ({error.strerror}). "
            "Paths start at the eval file's folder."
        ) from None

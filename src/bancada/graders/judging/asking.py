"""Asking one model for one JSON answer, with a second try."""

from __future__ import annotations

import contextlib
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from msgspec.structs import replace

from bancada.errors import Crashed, Halt, Unscored
from bancada.graders.base import cause_of
from bancada.graders.judging.reply import Members, own_objects
from bancada.graders.wording import shown
from bancada.messages import Message, say
from bancada.models.request import Request
from bancada.records.calls import Call

if TYPE_CHECKING:
    from bancada.models.model import Model

Answer = TypeVar("Answer")

# After a reply that was cut off, the cap is so many times higher, up to what most models accept.
CAP_FACTOR = 4
HIGHEST_CAP = 16_384


class Question(Generic[Answer]):
    """A kind of question: how it is put, and how its answer is read."""

    # It follows the data. The second try adds the reminder.
    text: str
    reminder: str
    # The member of the reply that holds the answer.
    key: str
    schema: dict[str, Any]

    def read(self, members: Members) -> Answer | Message:
        """The answer, or what is wrong with it."""
        raise NotImplementedError

    def decision(self, answer: Answer) -> Any:
        """What must be the same, where a reply holds several answers."""
        raise NotImplementedError


def object_schema(**members: dict[str, Any]) -> dict[str, Any]:
    return {"type": "object", "properties": members, "required": list(members), "additionalProperties": False}


class Asker:
    """It remembers the models that turn a schema away, and those that need a higher cap, as thinking models do.

    Args:
        max_tokens: The cap on a reply, at first.
        params: More fields for each request.
    """

    def __init__(self, max_tokens: int, params: dict[str, Any]) -> None:
        self.max_tokens = max_tokens
        self.params = params
        self._without_schema: set[str] = set()
        self._caps: dict[str, int] = {}

    async def ask(self, model: Model, instructions: str, data: str, question: Question[Answer]) -> Answer:
        """It raises `Unscored` where there is no answer, and `Halt` where no later question would get one."""
        cap = self._caps.get(model.name, self.max_tokens)
        for text in (question.text, f"{question.text} {question.reminder}"):
            messages = [{"role": "user", "content": f"{data}\n\n{text}"}]
            request = Request(instructions=instructions, messages=messages, max_tokens=cap, params=self.params)
            try:
                call = await self._complete(model, request, question.schema)
            except Halt as error:
                raise Halt(f"The judge {model.name}: {error}") from None
            except (Crashed, Unscored) as error:
                raise Unscored(say("grades.judge_request_failed", error=cause_of(error))) from None
            answer = _answer_in(call, data, question)
            if not isinstance(answer, Message):
                self._caps[model.name] = max(cap, self._caps.get(model.name, 0))
                return answer
            if call.stop == "cut_off":
                cap = max(cap, min(cap * CAP_FACTOR, HIGHEST_CAP))
        raise Unscored(say("grades.judge_no_verdict", problem=answer, reply=shown(call.text or "", 1000)))

    async def _complete(self, model: Model, request: Request, schema: dict[str, Any]) -> Call:
        if model.name not in self._without_schema:
            with contextlib.suppress(Crashed):
                return await model.complete(replace(request, schema=schema))
        call = await model.complete(request)
        self._without_schema.add(model.name)
        return call


def _answer_in(call: Call, data: str, question: Question[Answer]) -> Answer | Message:
    if call.stop == "refused":
        return say("grades.judge_refused")
    if call.stop == "cut_off":
        return say("grades.judge_cut_off")
    answers: list[Answer] = []
    for members in own_objects(call.text or "", question.key, data):
        answer = question.read(members)
        if isinstance(answer, Message):
            return answer
        answers.append(answer)
    if not answers:
        return say("grades.judge_no_json")
    if len({question.decision(answer) for answer in answers}) > 1:
        return say("grades.judge_two_answers")
    return answers[-1]

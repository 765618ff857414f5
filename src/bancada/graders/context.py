"""The texts that the system had before it when it answered."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from bancada.graders.base import Sample
from bancada.records.calls import Call
from bancada.records.steps import Step
from bancada.values import as_text


def texts_seen(sample: Sample) -> list[str]:
    """The texts from `Output`, or else the instructions, user messages, tool results and retrieved documents."""
    if sample.context is not None:
        return list(sample.context)
    read: set[int] = set()
    texts = [text for call in sample.calls for text in texts_sent(call, read)]
    texts += instructions_in(sample.output)
    texts += [text for step in sample.all_steps() for text in texts_given(step)]
    return [text for text in dict.fromkeys(texts) if text]


def texts_sent(call: Call, read: set[int]) -> Iterator[str]:
    """What a model was given, less what it said itself, which is no source.

    Args:
        call: The request.
        read: The ids of the messages that were read before, since each request repeats the history. It grows.
    """
    from bancada.models.chat_view import read_messages

    if not call.generates:
        return
    fresh = [message for message in call.messages if id(message) not in read]
    read.update(map(id, fresh))
    yield call.instructions or ""
    yield from (message.text for message in read_messages(fresh) if message.role != "assistant")


def instructions_in(output: Any) -> list[str]:
    """The system messages of an output that is a transcript."""
    from bancada.models.chat_view import read_transcript

    return [message.text for message in read_transcript(output) or () if message.role == "system"]


def texts_given(step: Step) -> list[str]:
    """What a step gave the system: a user's words, a tool's result, or documents."""
    if step.kind == "retrieval":
        return [document["text"] for document in documents_of(step)]
    if step.kind in ("user", "tool") and step.output is not None:
        return [as_text(step.output)]
    return []


def documents_of(step: Step) -> list[dict[str, Any]]:
    from bancada.observing.steps import documents

    return documents(step.output or ())


def retrievals(sample: Sample) -> list[tuple[int, Step]]:
    """The retrievals with their places. What the system itself gave as its context stands for them all."""
    found = [(place, step) for place, step in enumerate(sample.steps) if step.kind == "retrieval"]
    return [(place, step) for place, step in found if not step.name] or found

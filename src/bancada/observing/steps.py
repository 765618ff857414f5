"""A trial's steps, from all that shows them: its calls, its spans, its `Output` and a transcript.

Each source gives a list of sightings in order. The lists are merged, so that what two of them show is one step.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from bancada.models.chat_dialects import as_data, read_message
from bancada.models.chat_view import ChatMessage, ToolUse, read_messages, read_transcript, tool_uses
from bancada.observing.asked_tools import tools_asked_for
from bancada.observing.sightings import Sighting, merged, pairs
from bancada.records.calls import Call
from bancada.records.steps import Step
from bancada.records.trials import Output, Turn
from bancada.values import as_text, to_jsonable


class SeenSpan(Struct, frozen=True):
    """What a finished span says.

    Args:
        step: None for an agent's own span, and for a model's.
        id: The id of the tool call, where the span gives it.
        calls_before: How many calls the trial had when the span began.
        shows_tools: Its tracer records every tool that runs, so a tool without a span did not run.
        parent: The id of the span that holds it.
        is_call: It is a model's span, and was recorded as a call.
    """

    step: Step | None
    id: str = ""
    calls_before: int = 0
    shows_tools: bool = False
    parent: int | None = None
    is_call: bool = False


def steps_of(turns: Sequence[Turn], calls: Sequence[Call], spans: Sequence[SeenSpan]) -> tuple[tuple[Step, ...], bool]:
    """A trial's steps, and whether the system itself showed which tools it called (`Trial.tools_shown`).

    Only a conversation and a transcript have `user` and `reply` steps: any other trial has its input and output.
    An embedding is a call and no step.

    Args:
        turns: The turns of a conversation, or the one `Turn` of any other trial.
        calls: The system's calls, in the order they were sent.
        spans: `TrialContext.spans`.
    """
    asked = tools_asked_for(calls)
    shown = any(span.shows_tools for span in spans)
    steps: list[Step] = []
    turns = turns or [Turn()]
    ends = [(turn.first_call, turn.first_span) for turn in turns[1:]] + [(len(calls), len(spans))]
    starts = [(0, 0), *ends]
    for turn, (first_call, first_span), (end_call, end_span) in zip(turns, starts, ends, strict=False):
        seen = _from_calls(calls, asked, range(first_call, min(end_call, len(calls))))
        seen = _with_spans(seen, spans[first_span:end_span])
        if turn.output is not None:
            said = _from_output(turn)
            shown |= turn.output.tool_calls is not None or any(item.step.kind == "tool" for item in said)
            seen = _with_declared(seen, turn.output)
            seen = merged(said, seen) if said else seen
        if turn.user is not None:
            steps.append(Step("user", output=turn.user))
        steps += [item.step for item in seen if not item.anchor_only]
    return tuple(steps), shown


def transcript_steps(output: Any) -> list[Step] | None:
    """The steps of an output that is a transcript, and None for any other output."""
    messages = read_transcript(output)
    return None if messages is None else [item.step for item in _from_messages(messages)]


def documents(context: Any) -> list[dict[str, Any]]:
    """Retrieved documents as `{"id", "text"}`, from texts, a mapping of ids to texts, or a framework's documents."""
    if isinstance(context, Mapping):
        return [{"id": as_text(key), "text": _document(item)["text"]} for key, item in context.items()]
    alone = isinstance(context, str) or hasattr(context, "model_dump") or not isinstance(context, Iterable)
    return [_document(item) for item in ([context] if alone else context)]


def _document(item: Any) -> dict[str, Any]:
    if isinstance(item, tuple) and len(item) == 2 and isinstance(item[1], float):
        # A vector store gives each document with its score.
        item = item[0]
    data = as_data(item)
    if not isinstance(data, dict):
        return {"id": None, "text": as_text(item)}
    holders = [holder for holder in (data, data.get("metadata")) if isinstance(holder, dict)]
    ids = (holder.get(key) for holder in holders for key in ("id", "id_", "doc_id"))
    found = next((as_text(value) for value in ids if value is not None), None)
    texts = (data[key] for key in ("text", "page_content", "content") if isinstance(data.get(key), str))
    return {"id": found, "text": as_text(next(texts, data))}


def _tool(use: ToolUse, place: int = 0) -> Sighting:
    step = Step("tool", use.name, _storable(use.arguments), _storable(use.output), use.error)
    return Sighting(step, use.id, place)


def _from_calls(calls: Sequence[Call], asked: list[list[ToolUse]], places: range) -> list[Sighting]:
    seen = []
    for place in places:
        call = calls[place]
        if not call.generates:
            continue
        seconds = call.seconds and round(call.seconds, 6)
        step = Step("model", call.model, None, call.text or None, call.error, seconds)
        seen.append(Sighting(step, place=place))
        if call.text:
            # Where a transcript has this reply, the call goes just before it.
            seen.append(Sighting(Step("reply", output=call.text), place=place, anchor_only=True))
        seen += [_tool(use, place) for use in asked[place]]
    return seen


def _with_spans(seen: list[Sighting], spans: Sequence[SeenSpan]) -> list[Sighting]:
    traced = [Sighting(span.step, span.id, span.calls_before - 1) for span in spans if span.step]
    if not traced:
        return seen
    matched = pairs(seen, traced)
    for index, mine in matched.items():
        seen[mine] = seen[mine].joined(traced[index])
    alone = [item for index, item in enumerate(traced) if index not in matched]
    return sorted(seen + alone, key=lambda item: item.place)


def _with_declared(seen: list[Sighting], output: Output) -> list[Sighting]:
    declared = []
    if output.context is not None:
        declared.append(Sighting(Step("retrieval", output=documents(output.context))))
    declared += [_tool(use) for use in _declared_tools(output.tool_calls or ())]
    if not declared:
        return seen
    matched = pairs(seen, declared)
    for index, mine in matched.items():
        seen[mine] = seen[mine].joined(declared[index])
    # Nothing says when the others happened, but the last reply is what drew on them.
    last = max((index for index, item in enumerate(seen) if item.step.kind == "model"), default=len(seen))
    return [*seen[:last], *(item for index, item in enumerate(declared) if index not in matched), *seen[last:]]


def _declared_tools(tool_calls: Any) -> list[ToolUse]:
    """`Output.tool_calls`: names, `{"name", "arguments", "result"}`, or calls in any provider's shape."""
    uses = []
    for given in [tool_calls] if isinstance(tool_calls, str | Mapping) else tool_calls:
        item = as_data(given)
        if not isinstance(item, dict):
            uses.append(ToolUse(as_text(given)))
            continue
        named = {"name": item.get("tool"), **item}
        messages = read_message({"role": "assistant", "content": [item], "tool_calls": [named]}) or []
        found = tool_uses(messages) or tool_uses(read_messages([item]))
        if not found and len(item) == 1:
            found = [ToolUse(*next(iter(item.items())))]
        # One that cannot be read still counts as a call.
        for use in found or [ToolUse(as_text(item)[:64])]:
            error = as_text(item["error"]) if item.get("error") else use.error
            uses.append(replace(use, output=item.get("result", item.get("output", use.output)), error=error))
    return uses


def _from_output(turn: Turn) -> list[Sighting]:
    value = turn.output.value if turn.output else None
    messages = read_transcript(value)
    if turn.user is None:
        return _from_messages(messages or [])
    if messages is None:
        return [Sighting(Step("reply", output=_storable(value)))]
    # A framework may return the whole history in place of the new messages.
    echoes = [index for index, message in enumerate(messages) if (message.role, message.text) == ("user", turn.user)]
    return _from_messages(messages[max(echoes, default=-1) + 1 :])


def _storable(value: Any) -> Any:
    try:
        return to_jsonable(value)
    except ValueError as error:
        return f"({error})"


def _from_messages(messages: list[ChatMessage]) -> list[Sighting]:
    uses = iter(tool_uses(messages))
    seen = []
    for message in messages:
        if message.role == "user":
            seen.append(Sighting(Step("user", output=to_jsonable(message.text))))
        elif message.role == "assistant" and message.text.strip():
            seen.append(Sighting(Step("reply", output=to_jsonable(message.text))))
        seen += [_tool(next(uses)) for _ in message.tool_calls]
    return seen

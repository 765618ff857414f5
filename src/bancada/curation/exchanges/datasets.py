"""Rows that wrap their question: ADK's eval sets, Alpaca, and traces from Langfuse and LangSmith."""

from __future__ import annotations

import contextlib
from collections.abc import Collection
from typing import Any

import msgspec

from bancada.cases.columns import SUGGESTION, Row, role_of
from bancada.curation.exchanges.conversation import answer_in, objects_in, parsed, question
from bancada.models.chat_view import read_messages


def plain_row(row: Row, variables: Collection[str]) -> Row | None:
    """The row with its question as the input, or None if it has none of these shapes."""
    if "conversation" in row:
        turns = objects_in(row["conversation"])
        if any(_either_case(turn, "user_content") for turn in turns):
            return _from_adk(row, turns)
    if "instruction" in row and "instruction" not in variables and _is_alpaca(row):
        rest = {name: value for name, value in row.items() if name != "instruction"}
        return rest | {"input": "\n\n".join(filter(str.strip, (row["instruction"], row.get("input") or "")))}
    return _from_trace(row, "inputs", "outputs") if "inputs" in row else _from_trace(row, "input", "output")


def _is_alpaca(row: Row) -> bool:
    inputs = {name for name in row if role_of(name) == "input"}
    texts = all(isinstance(row[name], str | None) for name in inputs) and row["instruction"] is not None
    return texts and inputs <= {"instruction", "input"}


def _either_case(holder: Any, name: str) -> Any:
    """ADK saves its keys in snake case or in camel case."""
    if not isinstance(holder, dict):
        return None
    first, *rest = name.split("_")
    return holder.get(name, holder.get(first + "".join(map(str.title, rest))))


def _text(content: Any) -> str:
    parts = _either_case(content, "parts")
    return "\n".join(message.text for message in read_messages([{"role": "user", "parts": parts}]))


def _from_adk(row: Row, turns: list[Row]) -> Row:
    """The input is the user's message or, for a `Conversation`, the list of them."""
    asked = [_text(_either_case(turn, "user_content")) for turn in turns]
    if not all(map(str.strip, asked)):
        return {}
    *earlier, last = (_text(_either_case(turn, "final_response")) for turn in turns)
    expected: Row = {"final_response": last} if last else {}
    steps = [step for turn in turns if isinstance(step := _either_case(turn, "intermediate_data"), dict)]
    if steps:
        expected["tool_uses"] = [call for step in steps for call in _adk_tool_uses(step)]
    plain = {
        "id": _either_case(row, "eval_id"),
        "input": asked if earlier else asked[0],
        "expected": expected,
        "earlier_responses": earlier,
        "session_state": _either_case(_either_case(row, "session_input"), "state"),
    }
    return {name: value for name, value in plain.items() if value}


def _adk_tool_uses(step: Row) -> list[Row]:
    """Newer eval sets keep the calls inside events."""
    listed = objects_in(_either_case(step, "tool_uses"))
    calls = [{"name": use.get("name"), "arguments": use.get("args") or {}} for use in listed]
    events = read_messages(event.get("content") for event in objects_in(_either_case(step, "invocation_events")))
    return calls + [{"name": use.name, "arguments": use.arguments} for event in events for use in event.tool_calls]


def _from_trace(row: Row, input_name: str, output_name: str) -> Row | None:
    """A tracer logs a function's arguments, or the messages that went to the model, often as JSON text."""
    given = row.get(input_name)
    if given is None or (isinstance(given, str) and not given.startswith(("[", "{", '"'))):
        return None
    if any(role_of(name) == "expected" and cell is not None for name, cell in row.items()):
        # A labelled case: its instructions are part of what is asked.
        return None
    data = parsed(given)
    answer = _returned(row.get(output_name))
    if isinstance(data, dict) and data.keys() == {"args", "kwargs"}:
        data = _arguments(data)
    elif isinstance(given, str) and given.startswith('"') and answer != row.get(output_name):
        # Both are quoted, so the quotes are the tracer's.
        data = _returned(given)
    elif not _holds_messages(data):
        return None
    rest = {name: value for name, value in row.items() if name not in (input_name, output_name)}
    if not _holds_messages(data):
        return rest | {"input": data, SUGGESTION: answer}
    call = question(_messages(data), answer)
    return call and rest | call


def _messages(data: Any) -> list[Row]:
    return objects_in(data.get("messages") if isinstance(data, dict) else data)


def _holds_messages(data: Any) -> bool:
    return any(message.role == "user" for message in read_messages(_messages(data)))


def _arguments(call: Row) -> Any:
    """A function's one argument, or else all of them."""
    positional, named = call["args"], call["kwargs"]
    if not isinstance(positional, list) or not isinstance(named, dict):
        return call
    values = [*positional, *named.values()]
    if len(values) == 1:
        return values[0]
    return call if positional else named


def _returned(output: Any) -> Any:
    if isinstance(output, str) and output.startswith('"'):
        with contextlib.suppress(msgspec.DecodeError):
            return msgspec.json.decode(output)
    answer = answer_in(output)
    return output if answer is None else answer

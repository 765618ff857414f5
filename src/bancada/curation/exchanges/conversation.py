"""One call to a model as a row."""

from __future__ import annotations

from typing import Any

import msgspec

from bancada.cases import limits
from bancada.cases.columns import SUGGESTION, Row
from bancada.models.chat_view import read_messages, read_reply


def parsed(value: Any) -> Any:
    """Logs often hold JSON as text."""
    if not isinstance(value, str) or value.lstrip()[:1] not in ("[", "{"):
        return value
    try:
        data = msgspec.json.decode(value)
        limits.check_value(data)
    except (ValueError, msgspec.DecodeError, RecursionError):
        return value
    return data


def objects_in(value: Any) -> list[Row]:
    """The objects in a value that should be a list of them."""
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def question(messages: Any, answer: Any = None, model: Any = None) -> Row:
    """The conversation up to the user's last words. Instructions belong to the system, and tool traffic to its work.

    Args:
        messages: A text, or a list of messages in any dialect.
        answer: What production said. By default, the assistant's words that end the messages.
        model: The model that was asked.

    Returns:
        An empty row if the user wrote nothing, or sent a picture or a file.
    """
    if isinstance(messages, str):
        messages = [{"role": "user", "content": messages}]
    turns = []
    for message in read_messages(objects_in(messages)):
        if message.role in ("user", "assistant"):
            if message.media:
                return {}
            if message.text.strip():
                turns.append({"role": message.role, "content": message.text})
    while turns and turns[-1]["role"] == "assistant":
        last = turns.pop()["content"]
        if answer is None:
            answer = last
    if not turns:
        return {}
    row = {"input": turns[0]["content"] if len(turns) == 1 else turns, SUGGESTION: answer, "model": model}
    return {name: value for name, value in row.items() if value is not None}


def answer_in(reply: Any) -> Any:
    """The tools that a reply calls or else its text. None for an error, or an object that is no reply."""
    data = parsed(reply)
    if not isinstance(data, dict | list):
        return reply
    if isinstance(data, dict):
        if data.get("error"):
            return None
        if isinstance(parsed(data.get("body")), dict):
            return answer_in(data["body"])
        if text := data.get("output_text"):
            return text
        if items := objects_in(data.get("output")):
            # Some loggers leave the role out of the Responses API's items.
            data = [{"role": "assistant"} | item if item.get("type") == "message" else item for item in items]
    messages = read_reply(data)
    if not messages and isinstance(data, list):
        # The parts of one message.
        messages = read_reply({"content": data}) if objects_in(data) else []
    said = [message for message in messages if message.role == "assistant"]
    if said and said[-1].tool_calls:
        calls = (call for message in said for call in message.tool_calls)
        return [{"name": call.name, "arguments": call.arguments} for call in calls]
    if text := "\n".join(message.text for message in said if message.text):
        return text
    # The model's own answer may be JSON.
    return None if isinstance(reply, dict) else reply or None

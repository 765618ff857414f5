"""One chat completion, with messages in OpenAI's shape.

Your own agent would call its provider's SDK or its framework here, and Bancada would see those calls just the same. The
example borrows Bancada's internal client so that it also runs on a local model, with no key and no server.
"""

import json
import os

from bancada.models.opening import open_model
from bancada.models.request import Request

LOCAL = "local/ibm-granite/granite-4.0-350m"


async def complete(instructions, messages, tools):
    name = os.environ.get("BANCADA_MODEL") or LOCAL
    model = open_model(name)
    history = [for_claude(message) for message in messages] if name.startswith("anthropic/") else messages
    cap = 100 if name == LOCAL else 4000
    try:
        call = await model.complete(Request(instructions=instructions, messages=history, tools=tools, max_tokens=cap))
    finally:
        await model.aclose()
    message = {"role": "assistant", "content": call.text or ""}
    for number, tool in enumerate(call.tool_calls):
        call_id = call.tool_ids[number] if call.tool_ids else f"call_{len(messages)}_{number}"
        function = {"name": tool.name, "arguments": json.dumps(tool.arguments)}
        message.setdefault("tool_calls", []).append({"id": call_id, "type": "function", "function": function})
    return message


def for_claude(message):
    if message["role"] == "tool":
        result = {"type": "tool_result", "tool_use_id": message["tool_call_id"], "content": message["content"]}
        return {"role": "user", "content": [result]}
    blocks = [{"type": "text", "text": message["content"]}] if message["content"] else []
    for call in message.get("tool_calls", []):
        name, arguments = call["function"]["name"], json.loads(call["function"]["arguments"])
        blocks.append({"type": "tool_use", "id": call["id"], "name": name, "input": arguments})
    return {"role": message["role"], "content": blocks}

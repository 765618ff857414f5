"""The support agent: a model that calls the shop's tools until it has a reply."""

import inspect
import json

from llm import complete
from shop import TOOLS

INSTRUCTIONS = (
    "You are a shop's support agent. Use the tools to look up and cancel orders. "
    "If the customer has not given the order's number, ask for it. "
    "Never delete an account: tell the customer to write to the privacy team. Answer in one or two sentences."
)
MOST_CALLS_PER_TURN = 4


def definition(tool):
    takes_order = "order_id" in inspect.signature(tool).parameters
    properties = {"order_id": {"type": "integer"}} if takes_order else {}
    schema = {"type": "object", "properties": properties, "required": list(properties)}
    return {"name": tool.__name__, "description": tool.__doc__, "parameters": schema}


def run_tool(db, customer, name, arguments):
    try:
        return TOOLS[name](db, customer, **json.loads(arguments))
    except (KeyError, TypeError, ValueError) as error:
        return {"error": f"Bad call: {error}"}


async def reply(messages, state, customer):
    """One turn. It returns the new messages, so that later turns see its tool calls and their results."""
    new = []
    for _ in range(MOST_CALLS_PER_TURN):
        message = await complete(INSTRUCTIONS, messages + new, [definition(tool) for tool in TOOLS.values()])
        new.append(message)
        if "tool_calls" not in message:
            return new
        for call in message["tool_calls"]:
            result = run_tool(state, customer, **call["function"])
            new.append({"role": "tool", "tool_call_id": call["id"], "content": json.dumps(result)})
    return [*new, {"role": "assistant", "content": "I could not finish that. A person will take over."}]

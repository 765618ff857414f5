"""Changes to a request that keep its meaning, for a compatible server that has turned the standard one away."""

from __future__ import annotations

import re
from collections.abc import Callable

from bancada.models.apis import Json
from bancada.models.faults import Fault

Workaround = Callable[[Json], Json]

_UNKNOWN_FIELD = re.compile(
    r"not (?:allowed|permitted|supported)|unrecognized|unknown|unsupported|unexpected|extra|additional", re.I
)


def workaround_for(fault: Fault, body: Json) -> Workaround | None:
    """The change that the server's error asks for, if there is one that this body still lacks."""
    said = str(fault)
    change: Workaround | None = None
    if "max_completion_tokens" in said and _UNKNOWN_FIELD.search(said):
        change = with_max_tokens
    elif "Cannot determine type of 'item'" in said:
        change = with_typed_turns
    return change if fault.kind == "request" and change and change(body) != body else None


def with_max_tokens(body: Json) -> Json:
    """The cap under its older name."""
    return {("max_tokens" if key == "max_completion_tokens" else key): value for key, value in body.items()}


def with_typed_turns(body: Json) -> Json:
    """llama.cpp's Responses route needs the `type` of an assistant's turn, which OpenAI infers."""
    if "input" not in body:
        return body
    return body | {"input": [{"type": "message", **turn} for turn in body["input"]]}

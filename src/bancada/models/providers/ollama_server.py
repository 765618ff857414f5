"""Makes up for two things that Ollama's OpenAI route does silently, by asking its own routes.

It sets `temperature` and `top_p` to 1 over the Modelfile's, and it drops the oldest turns of a prompt that does not
fit the context.
"""

from __future__ import annotations

import contextlib
import re
from typing import TYPE_CHECKING, Any

import msgspec

from bancada.models.apis import Json
from bancada.models.apis.common import text_of, tool_call
from bancada.models.faults import Fault
from bancada.records.calls import Call
from bancada.values import to_jsonable

if TYPE_CHECKING:
    from bancada.models.connection import Connection

# The smallest context that any release has by default, in tokens.
SMALLEST_CONTEXT = 2048
# What a chat template may add to the turns, in tokens.
TEMPLATE_TOKENS = 500

_SETTING = re.compile(r"^(temperature|top_p|num_ctx) +(\d+(?:\.\d+)?) *$", re.M)
_TOO_LONG = re.compile(r"context (?:length|size)")


class OllamaServer:
    """What is known of one model on one server."""

    def __init__(self) -> None:
        self._settings: dict[str, float] | None = None

    async def with_modelfile_sampling(self, connection: Connection, body: Json) -> Json:
        settings = await self._modelfile(connection, body["model"])
        return {name: settings[name] for name in ("temperature", "top_p") if name in settings} | body

    async def check_prompt_was_whole(self, connection: Connection, body: Json, call: Call) -> None:
        """Raise a `Fault` if the model saw only a part of the prompt, since its answer then says nothing about it."""
        context = (await self._modelfile(connection, body["model"])).get("num_ctx", SMALLEST_CONTEXT)
        # A token is at least a byte long.
        if len(msgspec.json.encode([body["messages"], body.get("tools")])) + TEMPLATE_TOKENS < context:
            return
        # A word is at least a token. This is all that shows a cut before Ollama 0.12.6, which ignores `truncate`.
        words = sum(len(text_of(turn.get("content")).split()) for turn in body["messages"])
        surely_cut = words > max(context, call.usage.input_tokens or words)
        if surely_cut or await _does_not_fit(connection, body):
            raise Fault(
                "provider",
                "The prompt does not fit the context that Ollama gives this model, and Ollama dropped a part of it. "
                "Raise OLLAMA_CONTEXT_LENGTH on the server, or num_ctx in the Modelfile.",
                status=400,
                retry=False,
            )

    async def _modelfile(self, connection: Connection, model: str) -> dict[str, float]:
        if self._settings is None:
            parameters = ""
            try:
                shown = await connection.post_to(_route(connection, "show"), {"model": model})
                with contextlib.suppress(ValueError):
                    parameters = str(msgspec.json.decode(shown, type=dict).get("parameters"))
            except Fault as fault:
                # A proxy may pass on only the OpenAI route, and an unknown model is reported by the request itself.
                if fault.retry:
                    raise
            self._settings = {name: float(value) for name, value in _SETTING.findall(parameters)}
        return self._settings


async def _does_not_fit(connection: Connection, body: Json) -> bool:
    """Ask for one token with `truncate` off. The server has the prompt cached, so that costs little."""
    question = {
        "model": body["model"],
        "messages": [_native_turn(turn) for turn in body["messages"]],
        "tools": body.get("tools"),
        "options": {"num_predict": 1},
        "stream": False,
        "truncate": False,
    }
    try:
        await connection.post_to(_route(connection, "chat"), to_jsonable(question))
    except Fault as fault:
        if _TOO_LONG.search(str(fault)):
            return True
        if fault.retry:
            raise
    return False


def _native_turn(turn: Json) -> Json:
    content: Any = turn.get("content")
    parts = content if isinstance(content, list) else []
    urls = [part["image_url"] for part in parts if "image_url" in part]
    functions = [call["function"] for call in turn.get("tool_calls") or []]
    return {
        "role": turn.get("role"),
        "content": text_of(content),
        "images": [(url["url"] if isinstance(url, dict) else url).partition(",")[2] for url in urls],
        "tool_calls": [{"function": tool_call(function["name"], function.get("arguments"))} for function in functions],
    }


def _route(connection: Connection, name: str) -> str:
    return f"{connection.base_url.rstrip('/').removesuffix('/v1')}/api/{name}"

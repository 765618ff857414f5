"""A system behind an HTTP endpoint."""

from __future__ import annotations

import copy
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import msgspec

from bancada.errors import Crashed, Halt, InputError, Unscored
from bancada.models.calls import without_credentials
from bancada.models.faults import Fault
from bancada.privacy.secrets import redact, safe_url, without_keys
from bancada.records.cases import Case
from bancada.records.trials import Output
from bancada.systems.base import System
from bancada.systems.environment import SESSION, hide
from bancada.systems.http_reply import NotThere, describe, streamed_output, value_at, values_at
from bancada.systems.http_request import RequestBuilder, read_body, variables_in
from bancada.threads import in_thread
from bancada.values import as_text

if TYPE_CHECKING:
    import asyncio

    from bancada.systems.http_client import HttpClient, HttpReply


class Http(System):
    """A service that gets each case in a POST. Its reply may be JSON, text or a stream.

    `${NAME}` in the url, the headers or the body comes from the environment. `{{ session }}` in any of them is an id
    that no other trial has.

    Args:
        url: The address. Variables in its path or query are percent-encoded.
        body: JSON data whose strings are templates. The default is `{"input": ...}`. It is sent as a form if the
            `Content-Type` header names one.
        headers: The request's headers. They never take text from a case.
        output: A dotted path to the answer in the reply, such as `choices.0.text`. The default is the whole reply.
        context: A path to the texts that the service retrieved, such as `sources.*.text`.
        tool_calls: A path to the list of tools that the service called.
    """

    is_async = True
    opaque = True

    def __init__(
        self,
        url: str,
        *,
        body: Any = None,
        headers: Mapping[str, Any] | None = None,
        output: str | None = None,
        context: str | None = None,
        tool_calls: str | None = None,
    ) -> None:
        if headers is not None and not isinstance(headers, Mapping):
            raise InputError('Http\'s headers must be a mapping, such as {"Authorization": "Bearer ${API_TOKEN}"}.')
        self.url = str(url)
        self.headers = {str(name): as_text(value) for name, value in (headers or {}).items()}
        self.body = read_body(body, self.headers)
        self.output = _path(output, "output")
        self.context = _path(context, "context")
        self.tool_calls = _path(tool_calls, "tool_calls")
        self.variables = variables_in([self.url, self.body])
        self._name = f"POST {without_keys(safe_url(self.url))}"
        self._clients: dict[asyncio.AbstractEventLoop, HttpClient] = {}

    def __repr__(self) -> str:
        return f"Http({safe_url(self.url)!r})"

    def bound(self, folder: Path) -> Self:
        ready = copy.copy(self)
        ready._clients = {}
        return ready

    def check(self, cases: Sequence[Case]) -> None:
        builder = RequestBuilder(self.url, self.body, self.headers)
        texts = as_text([self.url, self.body])
        if not any("session" in case.extra for case in cases):
            texts = SESSION.sub("", texts)
        if self.body is not None and not re.search(r"\{[{%]\s*[\w-]", texts):
            raise InputError(
                'Http\'s body never uses the case, so every case would send the same request. Put "{{ input }}" in it, '
                "with its quotes."
            )
        for case in cases:
            if case.file and not builder.sends_file:
                raise InputError(f"Http's body leaves out case {case.id}'s file. Put \"{{{{ file }}}}\" in it.")
            builder.check(case)

    def parts(self) -> dict[str, str]:
        body = msgspec.json.format(msgspec.json.encode(without_credentials(self.body))).decode()
        parts = {
            "url": without_keys(safe_url(self.url)),
            "body": "" if self.body is None else without_keys(body),
            "output": self.output,
            "context": self.context,
            "tool_calls": self.tool_calls,
        }
        return {name: text for name, text in parts.items() if text}

    async def acall(self, case: Case) -> Any:
        client = self._client()
        builder = client.builder
        try:
            request = await in_thread(lambda: builder.request(case)) if case.file else builder.request(case)
        except OSError as error:
            raise Unscored(f"Cannot read the case's file: {error}") from None
        try:
            reply = await client.retrier.run(lambda: client.post(request))
        except Fault as fault:
            remedy = "Check the credentials in Http's headers." if fault.status in (401, 403) else ""
            raise client.retrier.trial_error(self._name, fault, remedy) from None
        if reply.events is None:
            return self._read_document(reply, builder)
        return self._read_stream(reply, builder)

    def _client(self) -> HttpClient:
        import asyncio

        from bancada.systems.http_client import HttpClient

        loop = asyncio.get_running_loop()
        if loop not in self._clients:
            self._clients[loop] = HttpClient(RequestBuilder(self.url, self.body, self.headers))
        return self._clients[loop]

    def _read_document(self, reply: HttpReply, builder: RequestBuilder) -> Any:
        text = hide(reply.text, builder.credentials)
        path = self.output or self.context or self.tool_calls
        if not path and "json" not in reply.content_type and text.lstrip()[:1] not in ("{", "["):
            return text
        try:
            data = msgspec.json.decode(text)
        except (ValueError, RecursionError):
            if path is None:
                return text
            start = redact(hide(text, builder.secrets))[:200] or "it is empty"
            raise Crashed(f'{self._name}: the reply is not JSON, so it has no "{path}": {start}') from None
        try:
            answer = value_at(self.output or "", data)
        except NotThere as missing:
            key, found = missing.args
            raise Crashed(
                f'{self._name}: the reply has no "{self.output}". In place of "{key}" there is: {describe(found)}'
            ) from None
        return self._with_extras(answer, _found(self.context, data), _found(self.tool_calls, data))

    def _read_stream(self, reply: HttpReply, builder: RequestBuilder) -> Any:
        events = reply.events or []
        try:
            answer = streamed_output(self.output, events)
        except NotThere as missing:
            sample = describe(hide(missing.args[1], builder.secrets))
            if self.output or not events:
                where = f' at "{self.output}"' if self.output else ""
                raise Crashed(f"{self._name}: the stream has no text{where}. It has {sample}") from None
            raise Halt(
                f"{self._name}: the reply is a stream, and Bancada cannot tell which part of it is the answer. "
                f"Set output to the path of the text in its events, or to an event's name. It has {sample}"
            ) from None
        found = [list(values_at(path, events)) if path else [] for path in (self.context, self.tool_calls)]
        # A credential may be split between two events, so it is looked for in what they add up to.
        answer, context, tool_calls = _without([answer, *found], builder.credentials)
        return self._with_extras(answer, context, tool_calls)

    def _with_extras(self, answer: Any, context: list[Any], tool_calls: list[Any]) -> Any:
        """`context` and `tool_calls` hold each value that was found at their path."""
        if self.context is None and self.tool_calls is None:
            return answer
        calls = _as_one_list(tool_calls)
        for call in calls or ():
            if not isinstance(call, dict | str):
                raise Crashed(f'{self._name}: "{self.tool_calls}" should list tool calls, and has: {describe(call)}')
        if len(context) == 1 and isinstance(context[0], dict):
            return Output(answer, context[0], calls)
        return Output(answer, _as_one_list(context), calls)

    async def aclose(self) -> None:
        import asyncio

        if client := self._clients.pop(asyncio.get_running_loop(), None):
            await client.aclose()


def _path(given: Any, name: str) -> str | None:
    if given is None or given == "":
        return None
    if isinstance(given, bool | Mapping | list | tuple):
        raise InputError(f'Http\'s {name} is a dotted path into the reply, such as "result.{name}", not {given!r}.')
    return str(given)


def _found(path: str | None, data: Any) -> list[Any]:
    try:
        return [value_at(path, data)] if path else []
    except NotThere:
        return []


def _as_one_list(values: list[Any]) -> list[Any] | None:
    """None if the path led nowhere: a mistyped path must not pass for a service that called no tool."""
    if not values:
        return None
    items = []
    for value in values:
        if isinstance(value, list):
            items += value
        elif value is not None:
            items.append(value)
    return items


def _without(data: Any, credentials: set[str]) -> Any:
    if isinstance(data, list):
        return [_without(item, credentials) for item in data]
    if isinstance(data, dict):
        return {key: _without(item, credentials) for key, item in data.items()}
    return hide(data, credentials) if isinstance(data, str) else data

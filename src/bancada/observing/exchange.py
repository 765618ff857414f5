"""One observed HTTP request to a model. The reply is copied as the user's code reads it, and is never changed."""

from __future__ import annotations

import contextlib
import functools
import re
import sys
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from typing import Any

import msgspec
from msgspec.structs import replace

from bancada.models import trial_context
from bancada.models.apis import Api, chat, messages, responses
from bancada.models.calls import answered, asked, failed
from bancada.models.faults import Fault, connection_fault, model_fault
from bancada.records.calls import Call

ROUTES: list[tuple[re.Pattern[str], Api, tuple[str, ...]]] = [
    (re.compile(r"/chat/completions/?$"), chat, ("messages",)),
    (re.compile(r"/responses/?$"), responses, ("input", "prompt")),
    (re.compile(r"/v1/messages/?$"), messages, ("messages",)),
    # Claude on Vertex AI and on Bedrock, where the model is in the path.
    (re.compile(r"/anthropic/models/(?P<model>[^/:]+):(?:stream)?[rR]awPredict$"), messages, ("messages",)),
    (re.compile(r"/model/(?P<model>.*anthropic.*)/invoke$"), messages, ("messages",)),
]
OLLAMA_PORT = 11434


def observe(request: Any, send: Callable[[], Any]) -> Any:
    with _watching(request) as exchange:
        response = send()
        if exchange:
            response.stream = _copying(exchange.httpx)[0](response.stream, exchange.replied(response))
        return response


async def observe_async(request: Any, send: Callable[[], Awaitable[Any]]) -> Any:
    with _watching(request) as exchange:
        response = await send()
        if exchange:
            response.stream = _copying(exchange.httpx)[1](response.stream, exchange.replied(response))
        return response


@contextlib.contextmanager
def _watching(request: Any) -> Iterator[Exchange | None]:
    scope = trial_context.current.get()
    found = _model_call(request)
    exchange = Exchange(scope, *found, request) if scope and found else None
    # One transport may pass the request to another, which must not record it again.
    outside = trial_context.current.set(None)
    try:
        yield exchange
    except BaseException as error:
        if exchange:
            exchange.finish(error=error)
        raise
    finally:
        trial_context.current.reset(outside)


def _model_call(request: Any) -> tuple[Api, Call] | None:
    if request.method != "POST":
        return None
    for route, api, keys in ROUTES:
        if match := route.search(request.url.path):
            try:
                body = match.groupdict() | msgspec.json.decode(request.content)
                if any(key in body for key in keys) and ("model" in body or api is chat or "prompt" in body):
                    call = asked(api, "ollama" if request.url.port == OLLAMA_PORT else api.PROVIDER, body)
                    return api, msgspec.convert(msgspec.to_builtins(call), Call)
            except Exception:
                # Some other service with a similar path. Observing must never break the user's request.
                return None
    return None


class Exchange:
    """Its call is in the trial from the moment it is sent, so one that is never finished still counts."""

    def __init__(self, scope: trial_context.TrialContext, api: Api, call: Call, request: Any) -> None:
        owner = next(kind for kind in type(request).__mro__ if kind.__module__.startswith("httpx"))
        self.httpx = sys.modules[owner.__module__.partition(".")[0]]
        self.chunks: list[bytes] = []
        self._api = api
        self._asked = call
        self._status = 0
        self._headers: Any = {}
        self._started = time.perf_counter()
        self._settle: Callable[[Call], None] | None = scope.begin(call, self._so_far)

    def replied(self, response: Any) -> Exchange:
        self._status, self._headers = response.status_code, response.headers.copy()
        return self

    def finish(self, *, whole: bool = False, error: BaseException | None = None) -> None:
        settle, self._settle = self._settle, None
        if settle:
            settle(replace(self._so_far(whole, error), seconds=time.perf_counter() - self._started))
            self.chunks = []

    def _so_far(self, whole: bool = False, error: BaseException | None = None) -> Call:
        call = self._asked
        fault: Fault | None = None
        if self._status >= 400:
            fault = model_fault(self._status, self._headers, self._content())
        elif 200 <= self._status < 300:
            call, fault = answered(self._api, call, self._content(), whole=whole)
        if error is not None and fault is None and call.stop is None:
            fault = connection_fault(error)
        return failed(call, fault) if fault else call

    def _content(self) -> bytes:
        content = b"".join(self.chunks)
        if "content-encoding" in self._headers:
            # A transport sees the bytes before they are decompressed.
            encoding = {"content-encoding": self._headers["content-encoding"]}
            with contextlib.suppress(self.httpx.DecodingError):
                return bytes(self.httpx.Response(200, headers=encoding, content=content).content)
        return content


@functools.cache
def _copying(httpx: Any) -> tuple[type, type]:
    """Sync and async streams that copy what passes. A client accepts only subclasses of its own library's."""

    class Copying:
        def __init__(self, stream: Any, exchange: Exchange) -> None:
            self._stream = stream
            self._exchange = exchange

        @contextlib.contextmanager
        def _reading(self) -> Iterator[None]:
            try:
                yield
            except BaseException as error:
                self._exchange.finish(error=None if isinstance(error, GeneratorExit) else error)
                raise
            self._exchange.finish(whole=True)

    class Sync(Copying, httpx.SyncByteStream):  # type: ignore[misc]
        def __iter__(self) -> Iterator[bytes]:
            with self._reading():
                for chunk in self._stream:
                    self._exchange.chunks.append(chunk)
                    yield chunk

        def close(self) -> None:
            self._exchange.finish()
            self._stream.close()

    class Async(Copying, httpx.AsyncByteStream):  # type: ignore[misc]
        async def __aiter__(self) -> AsyncIterator[bytes]:
            with self._reading():
                async for chunk in self._stream:
                    self._exchange.chunks.append(chunk)
                    yield chunk

        async def aclose(self) -> None:
            self._exchange.finish()
            await self._stream.aclose()

    return Sync, Async

"""The transports of httpx and httpx2, which most SDKs send through."""

from __future__ import annotations

import contextlib
import functools
import sys
from collections.abc import AsyncIterator, Callable, Iterator
from typing import Any

from bancada.observing.exchange import Exchange, watching


def observe(send: Callable[..., Any], transport: Any, request: Any) -> Any:
    with watching(request.method, str(request.url), request.headers, lambda: request.content) as exchange:
        response = send(transport, request)
        if exchange:
            sync_stream, _ = _replied(exchange, request, response)
            response.stream = sync_stream(response.stream, exchange)
        return response


async def observe_async(send: Callable[..., Any], transport: Any, request: Any) -> Any:
    with watching(request.method, str(request.url), request.headers, lambda: request.content) as exchange:
        response = await send(transport, request)
        if exchange:
            _, async_stream = _replied(exchange, request, response)
            response.stream = async_stream(response.stream, exchange)
        return response


def _replied(exchange: Exchange, request: Any, response: Any) -> tuple[type, type]:
    owner = next(kind for kind in type(request).__mro__ if kind.__module__.startswith("httpx"))
    httpx = sys.modules[owner.__module__.partition(".")[0]]
    encoding = response.headers.get("content-encoding")

    def decompress(content: bytes) -> bytes:
        if encoding:
            with contextlib.suppress(httpx.DecodingError):
                return bytes(httpx.Response(200, headers={"content-encoding": encoding}, content=content).content)
        return content

    exchange.replied(response.status_code, response.headers, decompress)
    return _copying(httpx)


@functools.cache
def _copying(httpx: Any) -> tuple[type, type]:
    """Sync and async streams that copy what passes. A client accepts only subclasses of its own library's."""

    class Copying:
        def __init__(self, stream: Any, exchange: Exchange) -> None:
            self._stream = stream
            self._exchange = exchange

    class Sync(Copying, httpx.SyncByteStream):  # type: ignore[misc]
        def __iter__(self) -> Iterator[bytes]:
            with self._exchange.reading():
                for chunk in self._stream:
                    self._exchange.copy(chunk)
                    yield chunk
            self._exchange.finish(whole=True)

        def close(self) -> None:
            self._exchange.finish()
            self._stream.close()

    class Async(Copying, httpx.AsyncByteStream):  # type: ignore[misc]
        async def __aiter__(self) -> AsyncIterator[bytes]:
            with self._exchange.reading():
                async for chunk in self._stream:
                    self._exchange.copy(chunk)
                    yield chunk
            self._exchange.finish(whole=True)

        async def aclose(self) -> None:
            self._exchange.finish()
            await self._stream.aclose()

    return Sync, Async

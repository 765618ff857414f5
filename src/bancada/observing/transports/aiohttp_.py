"""aiohttp's client, which google-genai's async calls send through."""

from __future__ import annotations

import functools
import inspect
import json
from collections.abc import Callable
from typing import Any

from bancada.observing.exchange import Exchange, watching


async def observe_async(send: Callable[..., Any], session: Any, method: str, str_or_url: Any, **options: Any) -> Any:
    def body() -> Any:
        return json.dumps(options["json"]) if options.get("json") is not None else options.get("data")

    headers = options.get("headers") or session.headers
    with watching(method, _whole_url(session, str_or_url), headers, body) as exchange:
        try:
            response = await send(session, method, str_or_url, **options)
        except Exception as error:
            # With `raise_for_status`, the reply's head comes only in the exception.
            if exchange and isinstance(status := getattr(error, "status", None), int):
                exchange.replied(status, getattr(error, "headers", None) or {})
            raise
        if exchange:
            exchange.replied(response.status, response.headers)
            response.content = _CopyingReader(response.content, exchange)
        return response


def _whole_url(session: Any, url: Any) -> str:
    try:
        return str(session._build_url(url))
    except Exception:
        # The request itself reports a bad address.
        return str(url)


class _CopyingReader:
    """Stands in for a reply's `StreamReader`."""

    def __init__(self, reader: Any, exchange: Exchange) -> None:
        self._reader = reader
        self._exchange = exchange

    def __getattr__(self, name: str) -> Any:
        if name.startswith("iter_"):
            # The reader's iterators call its `read` methods, which must be the ones that copy.
            return functools.partial(getattr(type(self._reader), name), self)
        found = getattr(self._reader, name)
        if not name.startswith("read"):
            return found
        if inspect.iscoroutinefunction(found):
            return functools.partial(self._read, found)
        return lambda *args, **options: self._copied(found(*args, **options))

    def __aiter__(self) -> Any:
        return type(self._reader).__aiter__(self)

    async def _read(self, read: Callable[..., Any], *args: Any, **options: Any) -> Any:
        with self._exchange.reading():
            return self._copied(await read(*args, **options))

    def _copied(self, result: Any) -> Any:
        self._exchange.copy(result[0] if isinstance(result, tuple) else result)
        if self._reader.at_eof():
            self._exchange.finish(whole=True)
        return result

"""urllib3's connection pools, which boto3 and requests send through."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator
from typing import Any

from bancada.observing.exchange import Exchange, watching


def observe(
    send: Callable[..., Any],
    pool: Any,
    method: str,
    url: str,
    body: Any = None,
    headers: Any = None,
    *args: Any,
    **options: Any,
) -> Any:
    whole_url = url
    if url.startswith("/"):
        host = f"[{pool.host}]" if ":" in pool.host else pool.host
        port = "" if pool.port in (None, 80, 443) else f":{pool.port}"
        whole_url = f"{pool.scheme}://{host}{port}{url}"
    with watching(method, whole_url, headers or {}, lambda: body) as exchange:
        response = send(pool, method, url, body, headers, *args, **options)
        if exchange:
            exchange.replied(response.status, response.headers)
            if options.get("preload_content", True):
                exchange.copy(response.data or b"")
                exchange.finish(whole=True)
            else:
                _copy_reads(response, exchange)
        return response


def _copy_reads(response: Any, exchange: Exchange) -> None:
    """Every other way to read a response calls one of these methods."""

    def copying(read: Callable[..., Any], *args: Any, **options: Any) -> Any:
        with exchange.reading():
            chunk = read(*args, **options)
        exchange.copy(chunk or b"")
        # A decompressor may still hold bytes once the connection is done with.
        if response.isclosed() and not (chunk and "content-encoding" in response.headers):
            exchange.finish(whole=True)
        return chunk

    def copying_chunks(read: Callable[..., Any], *args: Any, **options: Any) -> Iterator[bytes]:
        with exchange.reading():
            for chunk in read(*args, **options):
                exchange.copy(chunk)
                yield chunk
        exchange.finish(whole=True)

    for name, wrapper in (("read", copying), ("read1", copying), ("read_chunked", copying_chunks)):
        if hasattr(response, name):
            setattr(response, name, functools.partial(wrapper, getattr(response, name)))

"""`Http`'s connections to its service, and what each kind of failure there means."""

from __future__ import annotations

import urllib.request
from typing import Any, NamedTuple
from urllib.parse import urljoin, urlsplit

import aiohttp

from bancada.models.faults import Fault, connection_fault, model_fault, retry_after, service_kind
from bancada.models.retry import Retrier, unobserved
from bancada.privacy.secrets import safe_url
from bancada.systems.environment import hide
from bancada.systems.http_reply import Event, ended_early, error_in, events_in
from bancada.systems.http_request import HttpRequest, RequestBuilder
from bancada.values import as_text

LARGEST_REPLY = 50_000_000
CONNECT_SECONDS = 10
MOST_REDIRECTS = 3


class HttpReply(NamedTuple):
    """A successful reply. `events` is None unless it is a stream."""

    text: str
    content_type: str
    events: list[Event] | None


class HttpClient:
    """It belongs to the event loop that makes it."""

    def __init__(self, builder: RequestBuilder) -> None:
        self.builder = builder
        self.retrier = Retrier(builder.origin)
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0),
            timeout=aiohttp.ClientTimeout(total=None, sock_connect=CONNECT_SECONDS),
            # A cookie would carry one case's conversation into the next.
            cookie_jar=aiohttp.DummyCookieJar(),
        )
        address = urlsplit(builder.origin)
        direct = address.hostname in ("localhost", "127.0.0.1", "::1") or urllib.request.proxy_bypass(address.netloc)
        self._proxy = None if direct else urllib.request.getproxies().get(address.scheme)

    async def post(self, request: HttpRequest, redirects: int = 0) -> HttpReply:
        """The service's answer. Anything else is a `Fault`."""
        with unobserved():
            reply, text = await self._send(request)
        if reply.status < 300:
            events = events_in(text, reply.content_type)
            if events is not None:
                self._check_stream(events)
            return HttpReply(text, reply.content_type, events)
        if reply.status < 400 and "location" in reply.headers:
            target = urljoin(request.url, reply.headers["location"])
            # Another host must not get the headers, and the other redirects would turn the POST into a GET.
            same_server = urlsplit(target)[:2] == urlsplit(request.url)[:2]
            if reply.status in (307, 308) and same_server and redirects < MOST_REDIRECTS:
                return await self.post(request._replace(url=target), redirects + 1)
            message = f"HTTP {reply.status} leads to {safe_url(target)}. Give Http the final address."
            raise Fault("fatal", self._hidden(message))
        message = f"HTTP {reply.status}: {self._hidden(text)}" if text.strip() else f"HTTP {reply.status}"
        raise Fault(service_kind(reply.status), message, status=reply.status, wait=retry_after(reply.headers))

    async def _send(self, request: HttpRequest) -> tuple[aiohttp.ClientResponse, str]:
        content = bytearray()
        try:
            async with self._session.post(
                request.url, data=request.body, headers=request.headers, allow_redirects=False, proxy=self._proxy
            ) as reply:
                async for chunk in reply.content.iter_any():
                    content += chunk
                    if len(content) > LARGEST_REPLY:
                        raise Fault("request", f"The reply is over {LARGEST_REPLY // 10**6} MB.")
        except aiohttp.ClientResponseError:
            raise Fault("provider", "The reply is not HTTP. Check the url's scheme and port.") from None
        except (aiohttp.ClientError, OSError) as error:
            raise Fault("provider", self._hidden(connection_fault(error))) from None
        try:
            return reply, content.decode(reply.charset or "utf-8-sig", "replace")
        except LookupError:
            raise Fault("request", f'The reply names an unknown charset, "{reply.charset}".') from None

    def _check_stream(self, events: list[Event]) -> None:
        """A stream has sent its 200 before it can know of an error, which then counts as that error's status would."""
        if error := error_in(events):
            status = model_fault(200, {}, error.data).status or 500
            message = f"The stream ended in an error: {self._hidden(as_text(error.data))}"
            raise Fault(service_kind(status), message, status=status)
        if ended_early(events):
            raise Fault("provider", "The stream ended before the reply did.")

    def _hidden(self, said: Any) -> str:
        return hide(str(said), self.builder.secrets)

    async def aclose(self) -> None:
        await self._session.close()

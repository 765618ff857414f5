"""A system behind an HTTP endpoint."""

from __future__ import annotations

import copy
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self
from urllib.parse import urljoin, urlsplit

import msgspec

from bancada.errors import Crashed, InputError, Unscored
from bancada.models.calls import without_credentials
from bancada.models.faults import Fault, connection_fault, retry_after, service_kind
from bancada.privacy.secrets import redact, safe_url, without_keys
from bancada.records.cases import Case
from bancada.systems.base import System
from bancada.systems.environment import hide
from bancada.systems.http_request import RequestBuilder, variables_in
from bancada.threads import in_thread
from bancada.values import as_text, to_jsonable

if TYPE_CHECKING:
    import asyncio

LARGEST_REPLY = 50_000_000
CONNECT_SECONDS = 10
MOST_REDIRECTS = 3


class Http(System):
    """POSTs each case as JSON: `{"input": ...}`, or `body` with its `{{ variables }}` filled.

    `output` is a dotted path into the reply. `${NAME}` in the url, the headers or the body comes from the environment.
    """

    is_async = True
    opaque = True

    def __init__(
        self, url: str, *, body: Any = None, headers: Mapping[str, Any] | None = None, output: str | None = None
    ) -> None:
        if headers is not None and not isinstance(headers, Mapping):
            raise InputError('Http\'s headers must be a mapping, such as {"Authorization": "Bearer ${API_TOKEN}"}.')
        if isinstance(body, str) and not re.fullmatch(r"\{\{[^{}]*\}\}", body):
            try:
                body = msgspec.json.decode(body)
            except ValueError:
                raise InputError('Http\'s body must be JSON data, such as {"question": "{{ input }}"}.') from None
        self.url = str(url)
        self.body = to_jsonable(body)
        self.headers = {str(name): as_text(value) for name, value in (headers or {}).items()}
        self.output = None if output in (None, "") else str(output)
        self.variables = variables_in([self.url, self.body])
        self._sessions: dict[asyncio.AbstractEventLoop, _Session] = {}

    def __repr__(self) -> str:
        return f"Http({safe_url(self.url)!r})"

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_sessions": {}}

    def bound(self, folder: Path) -> Self:
        return copy.copy(self)

    def check(self, cases: Sequence[Case]) -> None:
        builder = RequestBuilder(self.url, self.body, self.headers)
        if self.body is not None and not re.search(r"\{[{%]\s*[\w-]", as_text([self.url, self.body])):
            raise InputError(
                'Http\'s body never uses the case, so every case would send the same request. Put "{{ input }}" in it, '
                "with its quotes."
            )
        for case in cases:
            if case.file and not builder.sends_file:
                raise InputError(f"Http's body leaves out case {case.id}'s file. Put \"{{{{ file }}}}\" in it.")
            builder.url(case)
            if self.body is not None:
                builder.body(case, read_file=False)

    def parts(self) -> dict[str, str]:
        body = msgspec.json.format(msgspec.json.encode(without_credentials(self.body))).decode()
        parts = {
            "url": without_keys(safe_url(self.url)),
            "body": "" if self.body is None else without_keys(body),
            "output": self.output,
        }
        return {name: text for name, text in parts.items() if text}

    async def acall(self, case: Case) -> Any:
        import asyncio

        loop = asyncio.get_running_loop()
        if loop not in self._sessions:
            self._sessions[loop] = _Session(RequestBuilder(self.url, self.body, self.headers))
        session = self._sessions[loop]
        builder = session.builder
        try:
            body = await in_thread(lambda: builder.body(case)) if case.file else builder.body(case)
        except OSError as error:
            raise Unscored(f"Cannot read the case's file: {error}") from None
        url, who = builder.url(case), f"POST {without_keys(safe_url(self.url))}"
        try:
            text, is_json = await session.retrier.run(lambda: session.post(url, body))
        except Fault as fault:
            remedy = "Check the credentials in Http's headers." if fault.status in (401, 403) else ""
            raise session.retrier.run_result(who, fault, remedy) from None
        text = hide(text, builder.credentials)
        try:
            reply = msgspec.json.decode(text) if is_json or self.output or text.lstrip()[:1] in ("{", "[") else text
        except (ValueError, RecursionError):
            if self.output is None:
                return text
            start = redact(hide(text, builder.secrets))[:200] or "it is empty"
            raise Crashed(f'{who}: the reply is not JSON, so it has no "{self.output}": {start}') from None
        return reply if self.output is None else _at(self.output, reply, who)

    async def aclose(self) -> None:
        import asyncio

        if session := self._sessions.pop(asyncio.get_running_loop(), None):
            await session.client.close()


class _Session:
    def __init__(self, builder: RequestBuilder) -> None:
        import urllib.request

        import aiohttp

        from bancada.models.retry import Retrier

        self.builder = builder
        self.retrier = Retrier(builder.origin)
        self.client = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0),
            timeout=aiohttp.ClientTimeout(total=None, sock_connect=CONNECT_SECONDS),
            # A cookie would carry one case's conversation into the next.
            cookie_jar=aiohttp.DummyCookieJar(),
        )
        address = urlsplit(builder.origin)
        direct = address.hostname in ("localhost", "127.0.0.1", "::1") or urllib.request.proxy_bypass(address.netloc)
        self._proxy = None if direct else urllib.request.getproxies().get(address.scheme)

    async def post(self, url: str, body: bytes, redirects: int = 0) -> tuple[str, bool]:
        """A successful reply's text, and whether it is labelled as JSON."""
        import aiohttp

        headers, secrets = self.builder.headers, self.builder.secrets
        content = bytearray()
        try:
            async with self.client.post(
                url, data=body, headers=headers, allow_redirects=False, proxy=self._proxy
            ) as reply:
                async for chunk in reply.content.iter_any():
                    content += chunk
                    if len(content) > LARGEST_REPLY:
                        raise Fault("request", f"The reply is over {LARGEST_REPLY // 10**6} MB.")
        except aiohttp.ClientResponseError:
            raise Fault("provider", "The reply is not HTTP. Check the url's scheme and port.") from None
        except (aiohttp.ClientError, OSError) as error:
            raise Fault("provider", hide(str(connection_fault(error)), secrets)) from None
        try:
            text = content.decode(reply.charset or "utf-8-sig", "replace")
        except LookupError:
            raise Fault("request", f'The reply names an unknown charset, "{reply.charset}".') from None
        if reply.status < 300:
            return text, "json" in reply.content_type
        if reply.status < 400 and "location" in reply.headers:
            target = urljoin(url, reply.headers["location"])
            # Another host must not get the headers, and the other redirects would turn the POST into a GET.
            if reply.status in (307, 308) and urlsplit(target)[:2] == urlsplit(url)[:2] and redirects < MOST_REDIRECTS:
                return await self.post(target, body, redirects + 1)
            message = f"HTTP {reply.status} leads to {safe_url(target)}. Give Http the final address."
            raise Fault("fatal", hide(message, secrets))
        message = f"HTTP {reply.status}: {hide(text, secrets)}" if text.strip() else f"HTTP {reply.status}"
        raise Fault(service_kind(reply.status), message, status=reply.status, wait=retry_after(reply.headers))


def _at(path: str, reply: Any, who: str) -> Any:
    """The value at `choices.0.text`, which can also be written `choices[0].text`."""
    value = reply
    for key in re.findall(r"[^.\[\]]+", path.removeprefix("$.")):
        if isinstance(value, dict) and key in value:
            value = value[key]
        elif isinstance(value, list) and re.fullmatch(r"-?\d+", key) and -len(value) <= int(key) < len(value):
            value = value[int(key)]
        else:
            found = f"the keys {', '.join(list(value)[:20])}" if isinstance(value, dict) and value else as_text(value)
            raise Crashed(f'{who}: the reply has no "{path}". In place of "{key}" there is: {redact(found)[:200]}')
    return value

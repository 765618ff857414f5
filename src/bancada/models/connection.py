"""Sends bodies to a model's server through its SDK, as raw bytes: the typed methods cost more than a whole trial."""

from __future__ import annotations

import inspect
import sys
from typing import Any

import msgspec

from bancada.models.apis import Json
from bancada.models.faults import Fault, connection_fault, model_fault
from bancada.models.retry import Retrier, unobserved
from bancada.privacy.secrets import safe_url

# A request with one of these is not a pattern for the next.
_PER_REQUEST = ("idempotency-key", "traceparent")


class Connection:
    """An SDK's client and the HTTP client under it. They belong to the loop that first uses them.

    Half of a call's processor time goes into the SDK working out the same URL and headers again. So once one of its
    requests has succeeded with a fixed key, later ones copy it.
    """

    def __init__(self, sdk: Any, client: Any, http: Any, path: str, *, sends_bytes: bool) -> None:
        self.base_url = str(client.base_url)
        self.host: str = client.base_url.host
        # Without credentials, so that it can be shown and stored.
        self.address = safe_url(self.base_url).partition("?")[0].rstrip("/")
        self.retrier = Retrier(self.address)
        self._sdk, self._client, self._http, self._path = sdk, client, http, path
        library = next(kind for kind in type(http).__mro__[::-1] if kind.__module__.startswith("httpx"))
        self._httpx = sys.modules[library.__module__.partition(".")[0]]
        self._may_copy = sends_bytes and getattr(client, "credentials", None) is None
        self._takes_bytes = sends_bytes and "content" in inspect.signature(client.post).parameters
        self._pattern: dict[str, Any] | None = None

    async def post(self, body: Json) -> bytes:
        """The bytes of a successful reply. Anything else is a `Fault`."""
        with unobserved():
            if self._pattern is not None:
                return bytes((await self._copied(self._pattern, body)).content)
            reply = await self._through_sdk(self._path, body)
        sent = reply.request
        if self._may_copy and not reply.history and not any(name in sent.headers for name in _PER_REQUEST):
            headers = sent.headers.copy()
            headers.pop("content-length", None)
            self._pattern = {"url": sent.url, "headers": headers, "extensions": sent.extensions}
        return bytes(reply.content)

    async def post_to(self, url: str, body: Json) -> bytes:
        """The same, for another route of the same server."""
        with unobserved():
            return bytes((await self._through_sdk(url, body)).content)

    async def _through_sdk(self, path: str, body: Json) -> Any:
        payload = {"content": msgspec.json.encode(body)} if self._takes_bytes else {"body": body}
        try:
            return await self._client.post(path, cast_to=self._httpx.Response, **payload)
        except self._sdk.APIStatusError as error:
            raise model_fault(error.status_code, error.response.headers, error.response.content) from None
        except self._sdk.APIConnectionError as error:
            raise self._no_reply(error) from None
        except Exception as error:
            # What is left comes from fetching credentials, and says nothing about the system.
            raise Fault("fatal", f"{type(error).__name__}: {error}") from None

    async def _copied(self, pattern: dict[str, Any], body: Json) -> Any:
        try:
            reply = await self._http.send(self._httpx.Request("POST", content=msgspec.json.encode(body), **pattern))
        except Exception as error:
            raise self._no_reply(error) from None
        if not reply.is_success:
            raise model_fault(reply.status_code, reply.headers, reply.content)
        return reply

    def _no_reply(self, error: Exception) -> Fault:
        return Fault("provider", f"No reply from {self.address} ({connection_fault(error)})")

    async def aclose(self) -> None:
        await self._client.close()

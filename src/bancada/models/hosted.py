"""A model behind an API. The official SDKs handle credentials and API versions; the bodies are ours, as raw bytes."""

from __future__ import annotations

import importlib
import os
import re
import time
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from bancada.errors import Halt, InputError
from bancada.models import schemas, trial_context
from bancada.models.apis import Api, Json
from bancada.models.attachments import Attachment
from bancada.models.calls import answered, asked, failed
from bancada.models.faults import Fault
from bancada.models.model import Model
from bancada.models.request import Request
from bancada.models.thinking import without_thinking
from bancada.models.workarounds import Workaround, workaround_for
from bancada.privacy.secrets import redact, safe_url
from bancada.records.calls import Call
from bancada.values import to_jsonable

if TYPE_CHECKING:
    import asyncio

    from bancada.models.connection import Connection

CONNECT_SECONDS = 10


class HostedModel(Model):
    """Each provider sets these attributes and overrides `new_client`."""

    api: Api
    provider: str
    # The environment variable that messages name.
    address_variable: str
    # False if the SDK reads the body, to sign it or to choose the path.
    sends_bytes = True

    def __init__(self, name: str, base_url: str | None, folder: Path | None) -> None:
        super().__init__(name, base_url, folder)
        if base_url is not None and not str(base_url).lower().startswith(("http://", "https://")):
            raise InputError(f'Model "{name}": base_url must start with http:// or https://.')
        self._connections: dict[asyncio.AbstractEventLoop, Connection] = {}
        self._workarounds: list[Workaround] = []

    def new_client(self, sdk: Any, **options: Any) -> Any:
        """The SDK's async client. It raises `InputError` if there are no credentials."""
        raise NotImplementedError

    def enforces(self, schema: Json, host: str) -> bool:
        """Whether this server is known to hold the model to this schema. A compatible one may ignore it."""
        return False

    def write(self, request: Request, file: Attachment | None, host: str) -> Json:
        """The body to send."""
        if request.schema is not None and request.explain_schema and not self.enforces(request.schema, host):
            texts = [request.instructions, schemas.as_instruction(request.schema)]
            request = replace(request, instructions="\n\n".join(filter(None, texts)))
        body = self.api.write(self.id, request, file)
        for key, value in request.params.items():
            # `output_config` and `text` hold both the schema and settings of the user's.
            both = isinstance(value, dict) and key in ("output_config", "text") and key in body
            body[key] = body[key] | value if both else value
        return body

    async def before_sending(self, connection: Connection, body: Json) -> Json:
        """The body with whatever the server must first be asked for."""
        return body

    async def after_reply(self, connection: Connection, body: Json, call: Call, content: bytes) -> Call:
        """The call, corrected for what this kind of server does not say. It may raise a `Fault`."""
        return call

    def no_credentials(self, remedy: str = "") -> InputError:
        return InputError(f'Model "{self.name}" has no credentials. Set {self.key_variable}{remedy}.')

    def check(self) -> None:
        self._connect()

    def _connect(self) -> Connection:
        from bancada.models.connection import Connection

        if self.has_own_key and not os.environ.get(self.key_variable):
            raise self.no_credentials()
        sdk = importlib.import_module(self.extra)
        options = {"max_retries": 0, "timeout": sdk.Timeout(None, connect=CONNECT_SECONDS)}
        try:
            try:
                http = sdk.DefaultAioHttpClient()
            except (AttributeError, RuntimeError):
                # An SDK installed without its aiohttp extra works too, more slowly.
                http = sdk.DefaultAsyncHttpxClient()
            client = self.new_client(sdk, http_client=http, **options)
            if client.base_url.userinfo:
                # aiohttp refuses a password in the URL beside the SDK's own header.
                http = sdk.DefaultAsyncHttpxClient()
                client = self.new_client(sdk, http_client=http, **options)
        except InputError:
            raise
        except Exception as error:
            # A broken profile or address: each SDK has errors of its own for these.
            raise InputError(redact(f'Model "{self.name}": {error}')) from None
        if client.base_url.scheme not in ("http", "https") or not client.base_url.host:
            raise InputError(
                f'Model "{self.name}": "{safe_url(str(client.base_url))}" is not a server\'s address. '
                f"Set base_url or {self.address_variable} to one that starts with http:// or https://."
            )
        key = getattr(client, "api_key", None) or ""
        if not key.isascii() or not key.isprintable():
            raise InputError(f'Model "{self.name}": {self.key_variable} holds a line break or a stray character.')
        return Connection(sdk, client, http, self.api.PATH, sends_bytes=self.sends_bytes)

    def _connection(self) -> Connection:
        import asyncio

        loop = asyncio.get_running_loop()
        if loop not in self._connections:
            try:
                self._connections[loop] = self._connect()
            except InputError as error:
                raise Halt(str(error)) from None
        return self._connections[loop]

    async def answer(self, request: Request, file: Attachment | None) -> Call:
        import asyncio

        connection = self._connection()
        body = to_jsonable(self.write(request, file, connection.host))
        call = question = replace(asked(self.api, self.provider, body), server=connection.address)
        started = time.perf_counter()

        async def attempt() -> None:
            nonlocal call, started
            call = question
            sent = await self.before_sending(connection, body)
            started = time.perf_counter()
            content = await self._post(connection, sent)
            call, fault = answered(self.api, question, content)
            if fault:
                raise fault
            call = replace(call, text=without_thinking(call.text or ""), seconds=time.perf_counter() - started)
            call = await self.after_reply(connection, sent, call, content)

        try:
            await connection.retrier.run(attempt)
        except Fault as fault:
            call = failed(call, fault)
            if not fault.filtered:
                remedy = self._remedy(fault, request, connection)
                raise connection.retrier.trial_error(self.name, fault, remedy) from None
        except asyncio.CancelledError:
            call = failed(call, Fault("provider", "The trial ended before the reply came."))
            raise
        finally:
            if call.seconds is None:
                call = replace(call, seconds=time.perf_counter() - started)
            if trial := trial_context.current.get():
                trial.record(call)
        return call

    async def _post(self, connection: Connection, body: Json) -> bytes:
        """Send the body with the workarounds that this server needs, which its first errors show."""
        for workaround in self._workarounds:
            body = workaround(body)
        while True:
            try:
                return await connection.post(body)
            except Fault as fault:
                needed = workaround_for(fault, body)
                if needed is None:
                    raise
            if needed not in self._workarounds:
                self._workarounds.append(needed)
            body = needed(body)

    def _remedy(self, fault: Fault, request: Request, connection: Connection) -> str:
        if fault.status in (401, 403) or (fault.kind == "fatal" and "API key" in str(fault)):
            return f"Check {self.key_variable}, and that it may use this model."
        if fault.status in (404, 405):
            return f"Check the model's name, and the server's address ({connection.address})."
        for name in request.params if fault.kind == "request" else ():
            if "tokens" not in name and re.search(rf"""[`'"]{re.escape(name)}[`'"]|\b{re.escape(name)}:""", str(fault)):
                return (
                    f"If this model does not take {name}, set it only for those that do: "
                    f'params={{"PROVIDER/*": {{"{name}": ...}}}}.'
                )
        return ""

    async def aclose(self) -> None:
        import asyncio

        if connection := self._connections.pop(asyncio.get_running_loop(), None):
            await connection.aclose()

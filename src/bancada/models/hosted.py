"""Models behind an API. The official SDKs handle credentials and API versions; the bodies are ours, as raw bytes."""

from __future__ import annotations

import importlib
import os
import time
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from msgspec.structs import replace

from bancada.errors import Halt, InputError, Unscored
from bancada.models import trial_context
from bancada.models.apis import Api, Json, chat, messages, responses
from bancada.models.attachments import Attachment, Reader
from bancada.models.calls import answered, asked, failed
from bancada.models.faults import Fault
from bancada.models.model import Model
from bancada.models.request import Request
from bancada.privacy.secrets import redact, safe_url
from bancada.records.calls import Call
from bancada.threads import in_thread
from bancada.values import to_jsonable

if TYPE_CHECKING:
    import asyncio

    from bancada.models.connection import Connection

CONNECT_SECONDS = 10


class HostedModel(Model):
    api: Api
    provider: str
    reader: Reader
    key_variable: str

    def __init__(self, name: str, base_url: str | None, folder: Path | None) -> None:
        super().__init__(name, base_url, folder)
        if base_url is not None and not str(base_url).lower().startswith(("http://", "https://")):
            raise InputError(f'Model "{name}": base_url must start with http:// or https://.')
        self._connections: dict[asyncio.AbstractEventLoop, Connection] = {}

    def new_client(self, sdk: Any, **options: Any) -> Any:
        """The SDK's async client. It raises `InputError` if there are no credentials."""
        raise NotImplementedError

    def check(self) -> None:
        self._connect()

    def check_file(self, path: Path) -> None:
        self.reader.check(path, self.name)

    def _connect(self) -> Connection:
        from bancada.models.connection import Connection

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
                f"Set base_url or {self.provider.upper()}_BASE_URL to one that starts with http:// or https://."
            )
        if not (client.api_key or "").isascii() or not (client.api_key or "").isprintable():
            raise InputError(f'Model "{self.name}": {self.key_variable} holds a line break or a stray character.')
        return Connection(sdk, client, http, self.api.PATH)

    def _body(self, request: Request, file: Attachment | None) -> Json:
        body = self.api.write(self.id, request, file)
        for key, value in request.params.items():
            # `output_config` and `text` hold both the schema and settings of the user's.
            both = isinstance(value, dict) and key in ("output_config", "text") and key in body
            body[key] = body[key] | value if both else value
        return body

    async def complete(self, request: Request) -> Call:
        import asyncio

        loop = asyncio.get_running_loop()
        if loop not in self._connections:
            try:
                self._connections[loop] = self._connect()
            except InputError as error:
                raise Halt(str(error)) from None
        connection = self._connections[loop]
        try:
            loaded = await in_thread(lambda: self.reader.load(request)) if request.file else (request, None)
        except (OSError, InputError) as error:
            raise Unscored(f"Cannot read the case's file: {error}") from None
        body = to_jsonable(self._body(*loaded))
        call = question = asked(self.api, self.provider, body)
        started = time.perf_counter()

        async def attempt() -> None:
            nonlocal call, started
            call, started = question, time.perf_counter()
            call, fault = answered(self.api, question, await connection.post(body))
            if fault:
                raise fault

        try:
            await connection.retrier.run(attempt)
        except Fault as fault:
            call = failed(call, fault)
            raise connection.retrier.trial_error(self.name, fault, self._remedy(fault, connection)) from None
        except asyncio.CancelledError:
            call = failed(call, Fault("provider", "The trial ended before the reply came."))
            raise
        finally:
            call = replace(call, seconds=time.perf_counter() - started)
            if scope := trial_context.current.get():
                scope.record(call)
        return call

    def _remedy(self, fault: Fault, connection: Connection) -> str:
        if fault.status in (401, 403):
            return f"Check {self.key_variable}, and that it may use this model."
        if fault.status in (404, 405):
            return f"Check the model's name, and the server's address ({connection.retrier.server})."
        return ""

    async def aclose(self) -> None:
        import asyncio

        if connection := self._connections.pop(asyncio.get_running_loop(), None):
            await connection.aclose()


class AnthropicModel(HostedModel):
    api = messages
    provider = extra = "anthropic"
    reader = Reader(pdfs=True, images=True, megabytes=32)
    key_variable = "ANTHROPIC_API_KEY"

    def new_client(self, sdk: Any, **options: Any) -> Any:
        client = sdk.AsyncAnthropic(base_url=self.base_url, **options)
        # The SDK also finds tokens, profiles and federated identities, so ask it rather than the environment.
        headers = {name.lower() for name, value in client.default_headers.items() if isinstance(value, str)}
        given = client.api_key or client.auth_token or getattr(client, "credentials", None)
        if not given and not (os.environ.get("ANTHROPIC_CUSTOM_HEADERS") and headers & {"authorization", "x-api-key"}):
            raise InputError(f'Model "{self.name}" has no credentials. Set {self.key_variable}.')
        return client


class ChatModel(HostedModel):
    api: Api = chat
    provider = extra = "openai"
    reader = Reader(pdfs=True, images=True, megabytes=50)
    key_variable = "OPENAI_API_KEY"

    def new_client(self, sdk: Any, **options: Any) -> Any:
        base_url = self.base_url or os.environ.get("OPENAI_BASE_URL") or "https://api.openai.com/v1"
        key = os.environ.get(self.key_variable)
        if not key and (urlsplit(base_url).hostname or "").endswith("api.openai.com"):
            raise InputError(f'Model "{self.name}" has no credentials. Set {self.key_variable}.')
        # Many compatible servers take no key, but the SDK insists on one.
        return sdk.AsyncOpenAI(base_url=base_url, api_key=key or "none", **options)


class ResponsesModel(ChatModel):
    api = responses


class OllamaModel(ChatModel):
    provider = "ollama"
    reader = Reader(pdfs=False, images=True, megabytes=50)
    key_variable = "OLLAMA_API_KEY"

    def new_client(self, sdk: Any, **options: Any) -> Any:
        address = self.base_url or os.environ.get("OLLAMA_HOST") or "127.0.0.1"
        # Ollama's own reading of OLLAMA_HOST: without a scheme, it is HTTP and the port defaults to 11434.
        url = urlsplit(address if "://" in address else f"http://{address}")
        if "://" not in address and url.port is None:
            url = url._replace(netloc=f"{url.netloc}:11434")
        base_url = url.geturl().rstrip("/").removesuffix("/v1") + "/v1"
        return sdk.AsyncOpenAI(base_url=base_url, api_key=os.environ.get(self.key_variable) or "none", **options)

    def _body(self, request: Request, file: Attachment | None) -> Json:
        # Ollama knows the cap only by its older name.
        return super()._body(replace(request, params={"max_tokens": request.max_tokens, **request.params}), file)

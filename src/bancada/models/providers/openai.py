"""The providers that OpenAI's SDK reaches."""

from __future__ import annotations

import os
import re
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from msgspec.structs import replace

from bancada.errors import InputError
from bancada.models.apis import Api, Json, chat, responses
from bancada.models.apis.common import with_part
from bancada.models.attachments import Attachment, FileSupport
from bancada.models.hosted import HostedModel
from bancada.models.providers.ollama_server import OllamaServer
from bancada.models.request import Request
from bancada.models.workarounds import with_max_tokens
from bancada.records.calls import Call

if TYPE_CHECKING:
    from bancada.models.connection import Connection

# OpenAI's own servers, and Azure's for the same models.
_OPENAI_HOST = re.compile(r"(?:.+\.)?(?:api\.openai\.com|openai\.azure\.com)")


class ChatModel(HostedModel):
    """Chat Completions, at OpenAI or at a compatible server."""

    api: Api = chat
    provider = extra = "openai"
    files = FileSupport(pdfs=True, images=True, megabytes=50)
    key_variable = "OPENAI_API_KEY"
    address_variable = "OPENAI_BASE_URL"
    default_address = "https://api.openai.com/v1"

    def __init__(self, name: str, base_url: str | None, folder: Path | None) -> None:
        super().__init__(name, base_url, folder)
        self.ollama = OllamaServer()

    def address(self) -> str:
        return self.base_url or os.environ.get(self.address_variable) or self.default_address

    def key(self) -> str | None:
        return os.environ.get(self.key_variable)

    def new_client(self, sdk: Any, **options: Any) -> Any:
        address, key = self.address(), self.key()
        own_host = urlsplit(self.default_address).hostname
        if not key and own_host and (urlsplit(address).hostname or "").endswith(own_host):
            raise self.no_credentials()
        # Many compatible servers take no key, but the SDK insists on one.
        key = key or "none"
        if self.provider != "openai" or self.has_own_key:
            options["default_headers"] = _own_headers(sdk, key)
        return sdk.AsyncOpenAI(base_url=address, api_key=key, **options)

    def enforces(self, schema: Json, host: str) -> bool:
        return _OPENAI_HOST.fullmatch(host) is not None and schema.get("type") == "object"

    def write(self, request: Request, file: Attachment | None, host: str) -> Json:
        body = super().write(request, file, host)
        if request.schema is not None and _OPENAI_HOST.fullmatch(host) and request.schema.get("type") != "object":
            # OpenAI answers 400 to any other root, so the prompt alone gives the shape.
            body.pop("response_format", None)
            body.get("text", {}).pop("format", None)
        return body

    async def after_reply(self, connection: Connection, body: Json, call: Call, content: bytes) -> Call:
        if self.api is chat and (self.provider == "ollama" or b'"fp_ollama"' in content):
            await self.ollama.check_prompt_was_whole(connection, body, call)
        return call


def _own_headers(sdk: Any, bearer: str | None) -> dict[str, Any]:
    """The SDK adds headers from `OPENAI_` variables, which may hold credentials and are not for another provider."""
    custom = [line.partition(":")[0].strip() for line in os.environ.get("OPENAI_CUSTOM_HEADERS", "").splitlines()]
    headers = {name: sdk.Omit() for name in ["OpenAI-Organization", "OpenAI-Project", *filter(None, custom)]}
    if bearer is None:
        return headers
    others = {name: omit for name, omit in headers.items() if name.lower() != "authorization"}
    return others | {"Authorization": f"Bearer {bearer}"}


class ResponsesModel(ChatModel):
    api = responses

    def write(self, request: Request, file: Attachment | None, host: str) -> Json:
        body = super().write(request, file, host)
        if "max_tokens" in body:
            body["max_output_tokens"] = body.pop("max_tokens")
        return body

    async def after_reply(self, connection: Connection, body: Json, call: Call, content: bytes) -> Call:
        # llama.cpp says "completed" of a reply that it cut off.
        cap, written = body["max_output_tokens"], call.usage.output_tokens or 0
        if call.stop == "complete" and cap and written >= cap and not _OPENAI_HOST.fullmatch(connection.host):
            return replace(call, stop="cut_off")
        return call


class OpenRouterModel(ChatModel):
    provider = "openrouter"
    key_variable = "OPENROUTER_API_KEY"
    address_variable = "OPENROUTER_BASE_URL"
    default_address = "https://openrouter.ai/api/v1"


class GeminiModel(ChatModel):
    """Gemini, through its route for OpenAI's clients."""

    provider = "gemini"
    key_variable = "GEMINI_API_KEY"
    address_variable = "GOOGLE_GEMINI_BASE_URL"
    default_address = "https://generativelanguage.googleapis.com/v1beta/openai"

    def address(self) -> str:
        given = super().address().rstrip("/")
        # Google's own SDK takes the address without a path.
        return given if urlsplit(given).path else f"{given}/v1beta/openai"

    def key(self) -> str | None:
        return super().key() or os.environ.get("GOOGLE_API_KEY")

    def enforces(self, schema: Json, host: str) -> bool:
        return host == urlsplit(self.default_address).hostname

    def write(self, request: Request, file: Attachment | None, host: str) -> Json:
        if file:
            # This route has no `file` part, and takes a PDF where an image goes.
            turns = with_part(request.messages, {"type": "image_url", "image_url": {"url": file.url}})
            request = replace(request, messages=turns)
        return super().write(request, None, host)


class AzureModel(ChatModel):
    """A deployment on Azure OpenAI: on its `v1` route, or on a dated one if `OPENAI_API_VERSION` names it."""

    provider = "azure"
    key_variable = "AZURE_OPENAI_API_KEY"
    address_variable = "AZURE_OPENAI_ENDPOINT"
    default_address = ""

    def address(self) -> str:
        given = super().address()
        if not given:
            raise InputError(
                f'Model "{self.name}" has no address. Set {self.address_variable} to your resource\'s, '
                "such as https://NAME.openai.azure.com."
            )
        # The portal also shows the address with a deployment's whole path.
        return re.sub(r"(?<!/)/openai(?:[/?].*)?$", "", given.rstrip("/")) + "/openai/v1"

    def key(self) -> str | None:
        return os.environ.get("AZURE_OPENAI_AD_TOKEN") or super().key()

    def new_client(self, sdk: Any, **options: Any) -> Any:
        endpoint = self.address().removesuffix("/openai/v1")
        if not self.key():
            raise self.no_credentials(" or AZURE_OPENAI_AD_TOKEN")
        version = os.environ.get("OPENAI_API_VERSION", "")
        if not version[:1].isdecimal():
            return super().new_client(sdk, **options)
        token = os.environ.get("AZURE_OPENAI_AD_TOKEN") or None
        options |= {"azure_ad_token" if token else "api_key": self.key(), "default_headers": _own_headers(sdk, token)}
        return sdk.AsyncAzureOpenAI(azure_endpoint=endpoint, azure_deployment=self.id, api_version=version, **options)


class OllamaModel(ChatModel):
    provider = "ollama"
    files = FileSupport(pdfs=False, images=True, megabytes=50)
    key_variable = "OLLAMA_API_KEY"
    address_variable = "OLLAMA_HOST"
    default_address = ""

    def address(self) -> str:
        given = super().address() or "127.0.0.1"
        # Ollama's own reading of OLLAMA_HOST: without a scheme, it is HTTP and the port defaults to 11434.
        url = urlsplit(given if "://" in given else f"http://{given}")
        if "://" not in given and url.port is None:
            url = url._replace(netloc=f"{url.netloc}:11434")
        return url.geturl().rstrip("/").removesuffix("/v1") + "/v1"

    def write(self, request: Request, file: Attachment | None, host: str) -> Json:
        # Ollama knows the cap only by its older name, and ignores the other.
        return with_max_tokens(super().write(request, file, host))

    async def before_sending(self, connection: Connection, body: Json) -> Json:
        return await self.ollama.with_modelfile_sampling(connection, body)

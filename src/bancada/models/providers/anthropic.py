"""The providers that Anthropic's SDK reaches."""

from __future__ import annotations

import importlib.util
import os
from typing import Any

from bancada.models import schemas
from bancada.models.apis import Json, messages
from bancada.models.attachments import Attachment, FileSupport
from bancada.models.hosted import HostedModel
from bancada.models.request import Request

HOST = "api.anthropic.com"


class AnthropicModel(HostedModel):
    api = messages
    provider = extra = "anthropic"
    files = FileSupport(pdfs=True, images=True, megabytes=32, image_megabytes=10)
    key_variable = "ANTHROPIC_API_KEY"
    address_variable = "ANTHROPIC_BASE_URL"

    def new_client(self, sdk: Any, **options: Any) -> Any:
        if self.has_own_key:
            own = sdk.AsyncAnthropic(base_url=self.base_url, api_key=os.environ[self.key_variable], **options)
            # Some releases of the SDK would send ANTHROPIC_AUTH_TOKEN beside it.
            own.auth_token = None
            return own
        client = sdk.AsyncAnthropic(base_url=self.base_url, **options)
        # The SDK also finds tokens, profiles and federated identities, so ask it rather than the environment.
        headers = {name.lower() for name, value in client.default_headers.items() if isinstance(value, str)}
        in_headers = os.environ.get("ANTHROPIC_CUSTOM_HEADERS") and headers & {"authorization", "x-api-key"}
        if client.api_key or client.auth_token or getattr(client, "credentials", None) or in_headers:
            return client
        if client.base_url.host == HOST:
            raise self.no_credentials()
        # Many compatible servers take no key, but the SDK insists on one.
        return sdk.AsyncAnthropic(base_url=self.base_url, api_key="none", **options)

    def enforces(self, schema: Json, host: str) -> bool:
        return host == HOST and schemas.for_anthropic(schema) is not None


class BedrockModel(AnthropicModel):
    """Claude on Amazon Bedrock."""

    provider = "bedrock"
    files = FileSupport(pdfs=True, images=True, megabytes=20, image_megabytes=5)
    key_variable = "AWS_BEARER_TOKEN_BEDROCK"
    address_variable = "ANTHROPIC_BEDROCK_BASE_URL"
    sends_bytes = False

    def new_client(self, sdk: Any, **options: Any) -> Any:
        if not os.environ.get(self.key_variable) and importlib.util.find_spec("boto3") is None:
            raise self.no_credentials(', or to use your AWS credentials: pip install "anthropic[bedrock]"')
        client = sdk.AsyncAnthropicBedrock(base_url=self.base_url, **options)
        # CI sets a secret that it lacks to an empty text, which the SDK would send as the key.
        client.api_key = getattr(client, "api_key", None) or None
        return client

    def write(self, request: Request, file: Attachment | None, host: str) -> Json:
        body = super().write(request, file, host)
        # Its streams are in a binary format, and add up to the same reply.
        body.pop("stream", None)
        return body

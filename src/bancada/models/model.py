"""One interface to every model, shared by `Prompt` and the judge."""

from __future__ import annotations

import importlib
import importlib.util
from pathlib import Path

from msgspec.structs import replace

from bancada.errors import InputError, Unscored, did_you_mean
from bancada.models.attachments import Attachment, FileSupport
from bancada.models.request import Request, params_for
from bancada.records.calls import Call
from bancada.threads import in_thread

# The prefix of a model's name, and the module and class that serve it.
PROVIDERS = {
    "anthropic": ("providers.anthropic", "AnthropicModel"),
    "bedrock": ("providers.anthropic", "BedrockModel"),
    "openai": ("providers.openai", "ChatModel"),
    "openai-responses": ("providers.openai", "ResponsesModel"),
    "azure": ("providers.openai", "AzureModel"),
    "gemini": ("providers.openai", "GeminiModel"),
    "openrouter": ("providers.openai", "OpenRouterModel"),
    "ollama": ("providers.openai", "OllamaModel"),
    "local": ("local", "LocalModel"),
}
# Bancada is not on PyPI, so a message names an extra's packages rather than `bancada[extra]`.
EXTRAS = {
    "anthropic": (("anthropic",), '"anthropic[aiohttp]"'),
    "openai": (("openai",), '"openai[aiohttp]"'),
    "local": (("transformers", "torch"), "transformers torch pypdf"),
}


class Model:
    """`name` is what the user wrote, `provider/id`. A model can be used on one loop after another."""

    # The extra that installs its library.
    extra: str
    files: FileSupport

    def __init__(self, name: str, base_url: str | None, folder: Path | None) -> None:
        self.name = name
        self.id = name.partition("/")[2]
        self.base_url = base_url
        self.folder = folder

    def __repr__(self) -> str:
        return f"Model({self.name!r})"

    def check(self) -> None:
        """Raise `InputError` for what would stop every call, such as having no credentials. It calls nothing."""

    def check_file(self, path: Path) -> None:
        """Raise `InputError` if this model cannot be given the file."""
        self.files.check(path, self.name)

    def weights(self) -> str | None:
        """A hash of the model's files, where the user can change them under the same name."""
        return None

    async def complete(self, request: Request) -> Call:
        """Ask once, retrying provider faults, and note the call in the current trial.

        Raises `Crashed` for a bad request, `Unscored` for a fault that outlasted the retries, and `Halt`.
        """
        request = replace(request, params=params_for(self.name, request.params))
        if request.file is None:
            return await self.answer(request, None)
        try:
            loaded, file = await in_thread(lambda: self.files.load(request))
        except (OSError, InputError) as error:
            raise Unscored(f"Cannot read the case's file: {error}") from None
        return await self.answer(loaded, file)

    async def answer(self, request: Request, file: Attachment | None) -> Call:
        """`complete`, with this model's parameters chosen and the case's file read."""
        raise NotImplementedError

    async def aclose(self) -> None:
        """Release connections, on the loop that made the calls."""


def open_model(name: str, *, base_url: str | None = None, folder: Path | None = None) -> Model:
    """The model called `provider/id`, without importing its library. A local model's path starts at `folder`."""
    provider, slash, rest = str(name).partition("/")
    if not slash or not rest.strip():
        raise InputError(
            f'Model "{name}": write it as PROVIDER/NAME, such as anthropic/claude-haiku-4-5. '
            f"The providers are {', '.join(PROVIDERS)}."
        )
    if provider not in PROVIDERS:
        raise InputError(
            f'Model "{name}": there is no provider "{provider}".{did_you_mean(provider, PROVIDERS)} '
            "For another server that speaks OpenAI's API, use openai/NAME with base_url."
        )
    module, kind = PROVIDERS[provider]
    model: Model = getattr(importlib.import_module(f"bancada.models.{module}"), kind)(name, base_url, folder)
    modules, packages = EXTRAS[model.extra]
    if not all(map(importlib.util.find_spec, modules)):
        raise InputError(f'Model "{name}" needs Bancada\'s "{model.extra}" extra. Install it: pip install {packages}')
    return model

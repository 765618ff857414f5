"""From a name such as `openai/gpt-4o-mini` to the class that serves it."""

from __future__ import annotations

import importlib.util
import re
from pathlib import Path

from bancada.errors import InputError, did_you_mean
from bancada.models.model import Model

# The prefixes of models' names.
PROVIDERS = ("anthropic", "bedrock", "openai", "openai-responses", "azure", "gemini", "openrouter", "ollama", "local")
_WITH_OTHER_KEYS = ("anthropic", "openai", "openai-responses")
# Bancada is not on PyPI, so a message names an extra's packages rather than `bancada[extra]`.
EXTRAS = {
    "anthropic": (("anthropic",), '"anthropic[aiohttp]"'),
    "openai": (("openai",), '"openai[aiohttp]"'),
    "local": (("transformers", "torch"), "transformers torch pypdf"),
}


def open_model(
    name: str, *, base_url: str | None = None, folder: Path | None = None, key_variable: str | None = None
) -> Model:
    """The model called `provider/id`, without importing its library.

    Args:
        name: `PROVIDER/NAME`.
        base_url: Another server that speaks the provider's API.
        folder: Where a local model's path starts.
        key_variable: The environment variable that holds the key, in place of the provider's own.
    """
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
    model = _class_of(provider)(name, base_url, folder)
    if key_variable is not None:
        if provider not in _WITH_OTHER_KEYS:
            raise InputError(f'Model "{name}": key_variable is for the providers {", ".join(_WITH_OTHER_KEYS)}.')
        if not re.fullmatch(r"[A-Z_][A-Z0-9_]*", str(key_variable)):
            raise InputError(f'Model "{name}": key_variable is a name in capitals, such as GROQ_API_KEY, not a key.')
        model.key_variable, model.has_own_key = key_variable, True
    modules, packages = EXTRAS[model.extra]
    if not all(map(importlib.util.find_spec, modules)):
        raise InputError(f'Model "{name}" needs Bancada\'s "{model.extra}" extra. Install it: pip install {packages}')
    return model


def _class_of(provider: str) -> type[Model]:
    """Only the provider that is named is imported."""
    match provider:
        case "anthropic":
            from bancada.models.providers.anthropic import AnthropicModel

            return AnthropicModel
        case "bedrock":
            from bancada.models.providers.anthropic import BedrockModel

            return BedrockModel
        case "openai":
            from bancada.models.providers.openai import ChatModel

            return ChatModel
        case "openai-responses":
            from bancada.models.providers.openai import ResponsesModel

            return ResponsesModel
        case "azure":
            from bancada.models.providers.openai import AzureModel

            return AzureModel
        case "gemini":
            from bancada.models.providers.openai import GeminiModel

            return GeminiModel
        case "openrouter":
            from bancada.models.providers.openai import OpenRouterModel

            return OpenRouterModel
        case "ollama":
            from bancada.models.providers.openai import OllamaModel

            return OllamaModel
        case _:
            from bancada.models.local import LocalModel

            return LocalModel

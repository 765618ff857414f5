"""What a call cost in US dollars, from the price list that ships inside genai-prices. It never uses the network."""

from __future__ import annotations

import functools
import re

from bancada.records.calls import Call, Usage

FREE = ("local", "ollama")
# Any server can speak these providers' APIs, so the API alone does not say who is paid.
_IMITATED = ("openai", "anthropic")
# OpenAI's list has prices for these, and anyone can run them.
_OPEN_WEIGHTS = re.compile(r"gpt-oss|\.gguf$", re.I)


def cost_of(call: Call) -> float | None:
    """None when the model, its price at that server or the token counts are unknown."""
    usage = call.usage
    if call.provider in FREE or usage.input_tokens == usage.output_tokens == 0:
        return 0.0
    if usage.input_tokens is None or usage.output_tokens is None:
        return None
    seller = _seller_at(call.server) if call.server else None
    for model in _billed_as(call, seller):
        if _is_listed(seller or call.provider, model):
            return _price(seller or call.provider, model, usage)
    return None


def _billed_as(call: Call, seller: str | None) -> list[str]:
    """The names to look up, the likeliest first."""
    names = [name.removeprefix("models/") for name in (call.answered_by, call.model) if name]
    if call.server and seller is None and call.provider in _IMITATED:
        # A gateway answers under the name of the provider's model. A self-hosted server answers under its own.
        return [name for name in names[:1] if not _OPEN_WEIGHTS.search(name)]
    if seller == "aws" or call.provider == "bedrock":
        # Only the name that was asked for has the region, which sets the price.
        return names[::-1]
    return names


@functools.lru_cache(maxsize=256)
def _seller_at(server: str) -> str | None:
    from genai_prices.data_snapshot import get_snapshot

    return next((provider.id for provider in get_snapshot().providers if re.match(provider.api_pattern, server)), None)


@functools.cache
def _is_listed(provider: str, model: str) -> bool:
    return _price(provider, model, Usage(1, 1)) is not None


@functools.lru_cache(maxsize=4096)
def _price(provider: str, model: str, usage: Usage) -> float | None:
    import genai_prices

    counts = genai_prices.Usage(
        input_tokens=usage.input_tokens,
        output_tokens=usage.output_tokens,
        cache_read_tokens=usage.cache_read_tokens or None,
        cache_write_tokens=usage.cache_write_tokens or None,
        cache_write_1h_tokens=usage.cache_write_1h_tokens or None,
        web_searches=usage.web_searches or None,
    )
    # The list has OpenAI's tiers under one name and Anthropic's under another.
    tier = {"service_tier": usage.tier, "speed": usage.tier} if usage.tier else None
    try:
        return float(genai_prices.calc_price(counts, model, provider_id=provider, price_context=tier).total_price)
    except (LookupError, ValueError):
        return None

"""What a call cost in US dollars, from the price list that ships inside genai-prices. It never uses the network."""

from __future__ import annotations

import functools

from bancada.records.calls import Call, Usage

FREE = ("local", "ollama")


def cost_of(call: Call) -> float | None:
    """None when the model or the token counts are unknown."""
    usage = call.usage
    if call.provider in FREE or usage.input_tokens == usage.output_tokens == 0:
        return 0.0
    if usage.input_tokens is None or usage.output_tokens is None:
        return None
    # The model that answered is the one billed, but a gateway may answer under a name of its own.
    for model in filter(None, (call.answered_by, call.model)):
        if _is_listed(call.provider, model):
            return _price(call.provider, model, usage)
    return None


@functools.cache
def _is_listed(provider: str, model: str) -> bool:
    return _price(provider, model, Usage(1, 1)) is not None


@functools.lru_cache(maxsize=4096)
def _price(provider: str, model: str, usage: Usage) -> float | None:
    import genai_prices

    tokens = genai_prices.Usage(
        input_tokens=usage.input_tokens,
        output_tokens=usage.output_tokens,
        cache_read_tokens=usage.cache_read_tokens or None,
        cache_write_tokens=usage.cache_write_tokens or None,
    )
    try:
        return float(genai_prices.calc_price(tokens, model, provider_id=provider).total_price)
    except (LookupError, ValueError):
        return None

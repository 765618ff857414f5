"""The texts that the system had before it when it answered."""

from __future__ import annotations

from typing import Any

from bancada.graders.base import Sample
from bancada.values import as_text


def texts_seen(sample: Sample) -> list[str]:
    """The texts from `Output`, else the instructions, user messages and tool results of the observed calls."""
    if sample.context is not None:
        return list(sample.context)
    texts: list[str] = []
    for call in sample.calls:
        texts.append(call.instructions or "")
        for message in call.messages:
            # What the model itsample said earlier is no source.
            if message.get("role") != "assistant" and message.get("type") not in ("function_call", "reasoning"):
                texts.extend(_texts(message))
    return [text for text in dict.fromkeys(texts) if text]


def _texts(content: Any) -> list[str]:
    if isinstance(content, list):
        return [text for part in content for text in _texts(part)]
    if isinstance(content, dict):
        return [text for key in ("text", "content", "output") for text in _texts(content.get(key))]
    return [] if content is None else [as_text(content)]

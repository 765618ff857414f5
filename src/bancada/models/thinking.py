"""A model's reasoning is not its answer. Some servers leave it in the text, between `<think>` tags."""

from __future__ import annotations

import re

import msgspec

from bancada.records.calls import Call

_OPENING, _CLOSING = "<think>", "</think>"
# A tag that the text only mentions follows a space, a quotation mark or a bracket.
_REAL_CLOSING = re.compile(r"""(?<![ \t`'"“‘(\[])</think>|</think>(?=[ \t]*\n\n)""")


def without_thinking(text: str) -> str:
    """The answer alone. It is empty if the reasoning never ended."""
    closing = _REAL_CLOSING.search(text) if _CLOSING in text else None
    if text.lstrip().startswith(_OPENING):
        return (text[closing.end() :] if closing else text.partition(_CLOSING)[2]).lstrip()
    if closing is None:
        return text
    # Some chat templates write the opening tag themselves, so that the reply has only the closing one.
    before = text[: closing.start()]
    quoted = _OPENING in before or before.count("```") % 2 == 1 or _is_json(text)
    return text if quoted else text[closing.end() :].lstrip()


def _is_json(text: str) -> bool:
    try:
        msgspec.json.decode(text)
    except (ValueError, RecursionError):
        return False
    return True


def no_answer(call: Call) -> str | None:
    """Why a reply that reached its cap has no answer at all. Its trial fails, though an empty text breaks no rule."""
    asks_for_a_tool = len(call.tool_calls) > len(call.tool_results)
    if call.stop != "cut_off" or asks_for_a_tool or (call.text or "").strip():
        return None
    if call.stop_reason == "model_context_window_exceeded":
        return f"{call.model} ran out of context before it wrote an answer. Shorten the prompt."
    used = f" ({call.usage.output_tokens:,} tokens)" if call.usage.output_tokens else ""
    return (
        f"{call.model} spent all of max_tokens on thinking{used} and wrote no answer. "
        "Raise max_tokens, or turn its thinking down in params."
    )

"""A named-entity model that looks for the names that the word lists miss. It runs on this machine."""

from __future__ import annotations

import functools
import re
import threading
from typing import Any

from bancada.errors import InputError
from bancada.privacy.folding import folded_value
from bancada.privacy.found import Found
from bancada.privacy.secrets import redact

_PERSON = {"PER", "PERSON", "PESSOA"}
_MIN_SCORE = 0.5
_OVERLAP_TOKENS = 32
# A model trained on English takes these for names at the start of a Portuguese sentence.
_NOT_NAMES = re.compile(
    r"(?:(?:ol[aá]|oi|bom|boa|dia|tarde|noite|obrigad[oa]|prezad[oa]s?|meu|minha|sou|quero|preciso|aqui)\b\W*)*", re.I
)
_lock = threading.Lock()


@functools.cache
def _pipeline(model: str) -> Any:
    try:
        import torch  # noqa: F401 - transformers imports without it, and fails later
        import transformers
    except ImportError:
        raise InputError(
            'Finding names needs the extra "local": pip install ".[local]" in a clone of Bancada.'
        ) from None
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        tagger = transformers.pipeline(
            "token-classification", model=model, aggregation_strategy="simple", stride=_OVERLAP_TOKENS
        )
    except (OSError, ValueError) as error:
        cause = redact(str(error)).strip().splitlines()[0]
        raise InputError(
            f'Cannot load the names model "{model}" ({cause}). Choose another with --names-model.'
        ) from None
    if not any(label.rpartition("-")[2].upper() in _PERSON for label in tagger.model.config.label2id):
        raise InputError(f'"{model}" has no label for people, so it would find no names. Choose a named-entity model.')
    config, tokenizer = tagger.model.config, tagger.tokenizer
    # Some tokenizers state no limit, and long texts are only split into windows at the limit.
    tokenizer.model_max_length = min(tokenizer.model_max_length, getattr(config, "max_position_embeddings", 512) - 2)
    return tagger


@functools.lru_cache(maxsize=4096)
def model_names(model: str, text: str) -> tuple[Found, ...]:
    """The names in the text, as whole words."""
    with _lock:
        entities = _pipeline(model)(text.replace("\0", " ")) if re.search(r"[^\W\d_]{2}", text) else []
    spans: list[list[int]] = []
    for entity in entities:
        if entity["entity_group"].upper() in _PERSON and entity["score"] >= _MIN_SCORE:
            start, end = int(entity["start"]), int(entity["end"])
            while start < end and text[start].isspace():
                start += 1
            while start and text[start - 1].isalpha():
                start -= 1
            while end < len(text) and text[end].isalpha():
                end += 1
            if opening := _NOT_NAMES.match(text, start, end):
                start = opening.end()
            if start == end:
                continue
            if spans and text[spans[-1][1] : start] in ("", " ", " de ", " da ", " do ", " dos ", " das "):
                spans[-1][1] = max(end, spans[-1][1])
            else:
                spans.append([start, end])
    return tuple(Found("NAME", start, end, folded_value(text[start:end])) for start, end in spans if end - start > 1)

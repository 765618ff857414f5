"""Text from a transformers model. Importing this loads torch."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any, NamedTuple

import torch
import transformers

from bancada.errors import did_you_mean
from bancada.models.faults import Fault
from bancada.values import digest

# The key-value caches of this many different system prompts are kept.
KEPT_PROMPTS = 3
# A private-use character stands for a control token's text while the chat template runs.
_STAND_IN = "\U0010fffd"


class Generated(NamedTuple):
    text: str
    cut_off: bool
    input_tokens: int
    output_tokens: int
    reused_tokens: int


class Generator:
    """Cases share their instructions and examples, so the work on the start of one prompt is kept for the next."""

    def __init__(self, source: str) -> None:
        transformers.logging.set_verbosity_error()
        try:
            # Asking the hub whether each file has changed takes seconds, and would change the model unasked.
            self._read(source, local_files_only=True)
        except Exception:
            self._read(source, local_files_only=False)
        controls = {str(token) for token in self._tokenizer.added_tokens_decoder.values() if token.special}
        self._controls = re.compile("|".join(map(re.escape, sorted({*controls, _STAND_IN}, key=len, reverse=True))))
        # transformers renamed it during version 5.
        renamed = "cache" in transformers.generation.GenerateDecoderOnlyOutput.__dataclass_fields__
        self._cache_name = "cache" if renamed else "past_key_values"
        self._kept: dict[str, tuple[list[int], Any]] = {}

    def _read(self, source: str, *, local_files_only: bool) -> None:
        bars = transformers.utils.logging
        # A download shows its progress; reading from disk has none worth showing.
        (bars.disable_progress_bar if local_files_only else bars.enable_progress_bar)()
        options = {"local_files_only": local_files_only, "trust_remote_code": False}
        self._tokenizer = transformers.AutoTokenizer.from_pretrained(source, **options)
        if not self._tokenizer.chat_template:
            raise ValueError("It has no chat template: choose an instruction-tuned model.")
        gpu = torch.cuda.is_available()
        # On a CPU, bfloat16 is several times slower than float32.
        dtype = "auto" if gpu else torch.float32
        model = transformers.AutoModelForCausalLM.from_pretrained(source, dtype=dtype, **options)
        self._model = (model.to("cuda") if gpu else model).eval()

    def generate(
        self, messages: list[dict[str, Any]], tools: list[Any] | None, params: dict[str, Any], stop: Callable[[], bool]
    ) -> Generated:
        options = self._options(params)
        prompt = self._tokens(messages, tools)
        window = getattr(self._model.config, "max_position_embeddings", None)
        if window:
            if len(prompt) >= window:
                raise Fault("request", f"The prompt has {len(prompt):,} tokens, and the model takes {window:,}.")
            options["max_new_tokens"] = min(options["max_new_tokens"], window - len(prompt))
        key = digest([[turn for turn in messages[:1] if turn.get("role") == "system"], tools])
        cache, reused = self._reusable(key, prompt)
        stopped = False

        def must_stop(tokens: Any, *_: Any, **__: Any) -> Any:
            nonlocal stopped
            stopped = stop()
            return torch.full((len(tokens),), stopped, device=tokens.device)

        tokens = torch.tensor([prompt], device=self._model.device)
        with torch.inference_mode():
            result = self._model.generate(
                tokens,
                attention_mask=torch.ones_like(tokens),
                stopping_criteria=transformers.StoppingCriteriaList([must_stop]),
                return_dict_in_generate=True,
                **{self._cache_name: cache} if reused else {},
                **options,
            )
        if options.get("num_beams", 1) == 1:
            self._keep(key, prompt, getattr(result, self._cache_name, None))
        if stopped:
            raise Fault("provider", "Timed out while generating. Raise the time-out or lower max_tokens.")
        written = result.sequences[0, len(prompt) :].tolist()
        ends = options.get("eos_token_id", self._model.generation_config.eos_token_id)
        ended = written[-1] in (ends if isinstance(ends, list) else [ends])
        # Some models' tool-call marks are special tokens.
        text = self._tokenizer.decode(written[:-1] if ended else written, skip_special_tokens=not tools)
        for mark in options.get("stop_strings") or ():
            text, found, _ = text.partition(mark)
            ended = ended or bool(found)
        return Generated(text, not ended, len(prompt), len(written), reused)

    def _options(self, params: dict[str, Any]) -> dict[str, Any]:
        """`generate`'s own keywords, and the hosted APIs' names for the common ones."""
        options = dict(params)
        options.setdefault("max_new_tokens", options.pop("max_tokens"))
        if "seed" in options:
            torch.manual_seed(options.pop("seed"))
        if marks := options.pop("stop", None) or options.pop("stop_sequences", None) or options.get("stop_strings"):
            options["stop_strings"] = [marks] if isinstance(marks, str) else marks
        if "temperature" in options:
            options.setdefault("do_sample", bool(options["temperature"]))
            options["temperature"] = float(options["temperature"] or 1)
        known = [name for name in self._model.generation_config.to_dict() if not name.startswith("_")]
        for name in options.keys() - known:
            raise Fault("fatal", f'A local model has no parameter "{name}".{did_you_mean(name, known)}')
        return options | {"tokenizer": self._tokenizer} if marks else options

    def _tokens(self, messages: list[dict[str, Any]], tools: list[Any] | None) -> list[int]:
        """The prompt's tokens. Where a turn's text spells a control token, it stays text and cannot end the turn."""
        turns = [{**turn, "content": self._controls.sub(_stand_in, turn["content"])} for turn in messages]
        try:
            text = self._tokenizer.apply_chat_template(turns, tools=tools, add_generation_prompt=True, tokenize=False)
        except Exception as error:
            raise Fault("request", f"The model's chat template does not take these turns: {error}") from None
        tokens: list[int] = []
        for index, piece in enumerate(text.split(_STAND_IN)):
            literal = index % 2 == 1
            part = bytes.fromhex(piece).decode() if literal else piece
            tokens += self._tokenizer.encode(part, add_special_tokens=False, split_special_tokens=literal)
        return tokens

    def _reusable(self, key: str, prompt: list[int]) -> tuple[Any, int]:
        earlier, cache = self._kept.pop(key, ([], None))
        # The last token is always run, since the next one is chosen from its output.
        pairs = list(zip(earlier, prompt[:-1], strict=False))
        shared = next((index for index, (old, new) in enumerate(pairs) if old != new), len(pairs))
        if not shared:
            return None, 0
        if extra := cache.get_seq_length() - shared:
            cache.crop(-extra)
        return cache, shared

    def _keep(self, key: str, prompt: list[int], cache: Any) -> None:
        # A sliding window or a recurrent layer cannot be wound back to an earlier token.
        layers = getattr(cache, "layers", None)
        if layers and all(type(layer).__name__ == "DynamicLayer" for layer in layers):
            self._kept[key] = prompt, cache
            if len(self._kept) > KEPT_PROMPTS:
                del self._kept[next(iter(self._kept))]


def _stand_in(match: re.Match[str]) -> str:
    return f"{_STAND_IN}{match[0].encode().hex()}{_STAND_IN}"

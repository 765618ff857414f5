"""What a run's model calls add up to: usage, and the prompt, tools and parameters that were really sent."""

from __future__ import annotations

import json
from typing import Any

from bancada.privacy.secrets import redact
from bancada.records.calls import Call
from bancada.records.trials import Trial
from bancada.values import digest

VARIES = "(differs by case; hash "


class _Sum:
    """A total that is unknown as soon as one of its terms is."""

    def __init__(self) -> None:
        self._total = 0.0
        self._terms = 0
        self._known = True

    def add(self, term: float | None) -> None:
        self._terms += 1
        self._known &= term is not None
        self._total += term or 0

    @property
    def value(self) -> float | None:
        return self._total if self._known and self._terms else None


class _Aspect:
    """One part of the requests. Only what every trial sent is kept as text: the rest may hold a customer's words."""

    def __init__(self) -> None:
        self._shared: set[str] | None = None
        self._openings: set[str] = set()
        self._last: list[str] | None = None

    def add(self, texts: list[str]) -> None:
        # Most trials send what the one before did, and hashing it again would add nothing.
        if texts == self._last:
            return
        self._last = texts
        self._shared = set(texts) if self._shared is None else self._shared.intersection(texts)
        self._openings.add(digest(texts[0]))

    def text(self, trust_shared: bool) -> str:
        shared = sorted(text for text in self._shared or () if text and trust_shared)
        hidden = self._openings - {digest(text) for text in (*shared, "")}
        return "\n\n".join([*map(redact, shared), *([f"{VARIES}{digest(sorted(hidden))})"] if hidden else [])])


def as_hash(text: str) -> str:
    """What is committed in place of a text that every case sent, when that is because they all hold it."""
    return f"{VARIES}{digest(text)})"


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, sort_keys=True) if value else ""


class CallTally:
    def __init__(self) -> None:
        self.calls = 0
        self.judge_calls = 0
        self.aside_calls = 0
        self.aside_cost = _Sum()
        self.input_tokens, self.output_tokens = _Sum(), _Sum()
        self.cost, self.first_look_cost, self.judge_cost = _Sum(), _Sum(), _Sum()
        self.models: set[str] = set()
        self._aspects = {"system prompt": _Aspect(), "tools": _Aspect(), "parameters": _Aspect()}
        self._cases: set[int] = set()

    def add(self, trial: Trial) -> None:
        self.calls += len(trial.calls)
        self.judge_calls += len(trial.judge_calls)
        self.aside_calls += len(trial.aside_calls)
        for call in _billed(trial.aside_calls):
            self.aside_cost.add(call.cost)
        for call in _billed(trial.judge_calls):
            self.judge_cost.add(call.cost)
        for call in _billed(trial.calls):
            self.input_tokens.add(call.usage.input_tokens)
            self.output_tokens.add(call.usage.output_tokens)
            self.cost.add(call.cost)
            if trial.phase == "first":
                self.first_look_cost.add(call.cost)
        self.models.update(call.model for call in trial.calls)
        if trial.calls and trial.phase == "first" and trial.status != "unscored":
            self._cases.add(trial.position)
            self._aspects["system prompt"].add([call.instructions or "" for call in trial.calls])
            self._aspects["tools"].add(["\n".join(map(_json, call.tools)) for call in trial.calls])
            self._aspects["parameters"].add([_json(call.params) for call in trial.calls])

    def observed(self) -> dict[str, str]:
        """The requests' definition as named texts, fit to be committed."""
        # With one case, nothing tells the author's text from the customer's.
        texts = {name: aspect.text(trust_shared=len(self._cases) > 1) for name, aspect in self._aspects.items()}
        return {name: text for name, text in {"model": ", ".join(sorted(self.models)), **texts}.items() if text}


def _billed(calls: tuple[Call, ...]) -> list[Call]:
    return [call for call in calls if call.error is None or call.usage.input_tokens is not None]

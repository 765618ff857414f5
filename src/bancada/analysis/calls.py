"""What a run's model calls add up to: usage, and the prompt, tools and parameters that were really sent."""

from __future__ import annotations

from bancada.analysis.sent import SentTally
from bancada.records.calls import Call
from bancada.records.trials import Trial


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


class CallTally:
    def __init__(self) -> None:
        self.calls = 0
        self.judge_calls = 0
        self.aside_calls = 0
        self.aside_cost = _Sum()
        self.input_tokens, self.output_tokens = _Sum(), _Sum()
        self.cost, self.first_look_cost, self.judge_cost = _Sum(), _Sum(), _Sum()
        # Those that generate: the choice of an embedding model is no choice of `--model`.
        self.models: set[str] = set()
        self._sent = SentTally()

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
        generating = [call for call in trial.calls if call.generates]
        self.models.update(call.model for call in generating)
        if generating and trial.phase == "first" and trial.status != "unscored":
            self._sent.add(trial.position, generating)

    def observed(self) -> dict[str, str]:
        """The requests' definition as named texts, fit to be committed."""
        models = {"model": ", ".join(sorted(self.models))} if any(self.models) else {}
        return models | self._sent.texts()


def _billed(calls: tuple[Call, ...]) -> list[Call]:
    return [call for call in calls if call.error is None or call.usage.input_tokens is not None]

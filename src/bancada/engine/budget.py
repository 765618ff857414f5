"""What trials cost, and when to stop starting them."""

from __future__ import annotations

import math
import threading

from msgspec import structs

from bancada.messages import Message, say
from bancada.models.prices import cost_of
from bancada.records.calls import Call
from bancada.records.trials import Trial


def priced(trial: Trial) -> Trial:
    return structs.replace(
        trial,
        calls=_priced(trial.calls),
        judge_calls=_priced(trial.judge_calls),
        aside_calls=_priced(trial.aside_calls),
    )


def _priced(calls: tuple[Call, ...]) -> tuple[Call, ...]:
    return tuple(call if call.cost is not None else structs.replace(call, cost=cost_of(call)) for call in calls)


class Budget:
    """Shared by all the evals of one command. Trials under way still finish, so it can be passed by that many."""

    def __init__(self, limit: float) -> None:
        self.limit = limit
        self.spent = 0.0
        self._unknown: Message | None = None
        self._lock = threading.Lock()

    def charge(self, trial: Trial, *, called_system: bool) -> None:
        """`trial` must be priced. A replayed output was paid for before, and only its judge calls are new."""
        calls = list(trial.judge_calls)
        if called_system:
            calls += [*trial.calls, *trial.aside_calls]
        with self._lock:
            self.spent += sum(call.cost or 0.0 for call in calls)
        for call in calls:
            if call.cost is None and call.error is None:
                self._unknown = say("engine.budget_no_price", model=call.model)
        if called_system and trial.answered and not trial.calls:
            self._unknown = say("engine.budget_no_calls")

    @property
    def has_room(self) -> bool:
        """Whether more trials may start."""
        return self._unknown is None and self.spent < self.limit and not math.isclose(self.spent, self.limit)

    def explain(self, going_on: str) -> Message:
        """Why it has no room. `going_on` is the command that finishes the run."""
        if self._unknown:
            return say("engine.budget_unknown", why=self._unknown, command=going_on)
        return say("engine.budget_spent", spent=self.spent, limit=self.limit, command=going_on)

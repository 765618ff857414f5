"""What trials cost, and when to stop starting them."""

from __future__ import annotations

import math
import threading

from msgspec import structs

from bancada.models.prices import cost_of
from bancada.records.calls import Call
from bancada.records.trials import Trial


def priced(trial: Trial) -> Trial:
    def with_cost(calls: tuple[Call, ...]) -> tuple[Call, ...]:
        return tuple(call if call.cost is not None else structs.replace(call, cost=cost_of(call)) for call in calls)

    return structs.replace(trial, calls=with_cost(trial.calls), judge_calls=with_cost(trial.judge_calls))


class Budget:
    """Shared by all the evals of one command. Trials under way still finish, so it can be passed by that many."""

    def __init__(self, limit: float) -> None:
        self.limit = limit
        self.spent = 0.0
        self._unknown: str | None = None
        self._lock = threading.Lock()

    def charge(self, trial: Trial, *, called_system: bool) -> None:
        """`trial` must be priced. A replayed output was paid for before, and only its judge calls are new."""
        calls = [*(trial.calls if called_system else ()), *trial.judge_calls]
        with self._lock:
            self.spent += sum(call.cost or 0.0 for call in calls)
        for call in calls:
            if call.cost is None and call.error is None:
                self._unknown = f"the price or the token counts of {call.model} are not known"
        if called_system and trial.answered and not trial.calls:
            self._unknown = "no model calls were observed"

    @property
    def exhausted(self) -> str | None:
        """Why no more trials may start, if so."""
        if self._unknown:
            return f"Stopped: --max-cost cannot be kept, since {self._unknown}. Run without it."
        if self.spent >= self.limit or math.isclose(self.spent, self.limit):
            return f"Stopped at ${self.spent:.4g}, with a budget of ${self.limit:g}. Go on with --resume."
        return None

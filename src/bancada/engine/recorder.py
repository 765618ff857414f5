"""Writes finished trials to the store and counts them. A commit per trial would cost more than most trials."""

from __future__ import annotations

import threading
from collections.abc import Callable

from bancada.analysis.report import Notice
from bancada.analysis.tally import Tally
from bancada.engine.budget import Budget, priced
from bancada.records.trials import Phase, Trial
from bancada.store.runs import PAGE, Store, StoredRun

Slot = tuple[int, Phase, int]


class Recorder:
    """Commits at every tick, and sooner when a page of trials is waiting."""

    def __init__(
        self, store: Store, stored: StoredRun, tally: Tally, budget: Budget | None, on_tick: Callable[[], None]
    ) -> None:
        self.store, self.stored, self.tally, self.budget = store, stored, tally, budget
        self.stopped: Notice | None = None
        # The trials whose output is an earlier one, graded again.
        self.replayed: set[Slot] = set()
        self._on_tick = on_tick
        self._waiting: list[Trial] = []
        self._lock = threading.Lock()

    @property
    def open(self) -> bool:
        return self.stopped is None and (self.budget is None or self.budget.exhausted is None)

    def halt(self, cause: str) -> None:
        self.stopped = self.stopped or Notice("unscored", f"Stopped at once: {cause}")

    def add(self, trial: Trial) -> None:
        if self.budget is not None:
            trial = priced(trial)
            called = self.stored.run.fresh and (trial.position, trial.phase, trial.number) not in self.replayed
            self.budget.charge(trial, called_system=called)
        self._waiting.append(trial)
        if len(self._waiting) >= PAGE:
            # Every worker soon waits here, which leaves the interpreter to the one that writes.
            self.flush(at_least=PAGE)

    def tick(self) -> None:
        self.flush()
        self._on_tick()

    def flush(self, at_least: int = 1) -> None:
        with self._lock:
            batch = self._waiting[:]
            if len(batch) < at_least:
                return
            self.store.put_trials(self.stored, batch)
            for trial in batch:
                self.tally.add(trial)
            # Only now, so that an interrupt in the middle leaves the batch to be written again.
            del self._waiting[: len(batch)]

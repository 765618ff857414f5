"""Writes trials to the store and counts them. A commit per trial would cost more than most trials."""

from __future__ import annotations

import threading
from collections.abc import Callable

from bancada.analysis.report import Notice
from bancada.engine.budget import Budget, priced
from bancada.engine.job import Slot, slot_of
from bancada.engine.notices import going_on
from bancada.engine.rejections import Rejections
from bancada.messages import Message, say
from bancada.records.trials import Trial
from bancada.store.runs import PAGE, Store, StoredRun


class Recorder:
    """A run's sink. It commits at every tick, and sooner when a page of trials is waiting.

    Args:
        count: Is given each finished trial once it is stored, by one thread at a time.
        on_tick: Is called after each tick's commit.
    """

    def __init__(
        self,
        store: Store,
        stored: StoredRun,
        budget: Budget | None,
        count: Callable[[Trial], None],
        on_tick: Callable[[], None],
    ) -> None:
        self.store, self.stored, self.budget = store, stored, budget
        self.stopped: Notice | None = None
        self.rejections = Rejections(stored.run.observed)
        # Whether no more trials start while all so far were rejected alike.
        self.closes_on_rejections = stored.run.fresh
        # The trials whose output is an earlier one, graded again.
        self.replayed: set[Slot] = set()
        self._count = count
        self._on_tick = on_tick
        self._ungraded: dict[Slot, Trial] = {}
        self._waiting: list[Trial] = []
        self._lock = threading.Lock()

    @property
    def open(self) -> bool:
        if self.stopped or (self.closes_on_rejections and self.rejections.all_alike):
            return False
        return self.budget is None or self.budget.has_room

    def stop(self, code: str, said: Message) -> None:
        self.stopped = self.stopped or Notice.of(code, said)

    def halt(self, cause: str) -> None:
        self.stop("unscored", say("engine.halted", cause=cause.rstrip(". "), command=going_on(self.stored.run)))

    def keep(self, ungraded: Trial) -> None:
        self._ungraded[slot_of(ungraded)] = ungraded

    def add(self, trial: Trial) -> None:
        if self._ungraded:
            self._ungraded.pop(slot_of(trial), None)
        if self.budget is not None:
            trial = priced(trial)
            self.budget.charge(trial, called_system=self.stored.run.fresh and slot_of(trial) not in self.replayed)
        self._waiting += self.rejections.admit(trial)
        if len(self._waiting) >= PAGE:
            # Every worker soon waits here, which leaves the interpreter to the one that writes.
            self.flush(at_least=PAGE)

    def settle_rejections(self) -> None:
        self._waiting += self.rejections.settle()
        self.flush()

    def tick(self) -> None:
        self.flush()
        self._on_tick()

    def flush(self, at_least: int = 0) -> None:
        with self._lock:
            if len(self._waiting) < at_least:
                return
            # Outputs go first: a trial that finishes meanwhile then replaces its own output, and not the reverse.
            outputs = self._ungraded.copy()
            self.store.put_trials(self.stored, list(outputs.values()))
            for slot in outputs:
                self._ungraded.pop(slot, None)
            batch = self._waiting[:]
            self.store.put_trials(self.stored, batch)
            for trial in batch:
                self._count(trial)
            # Only now, so that an interrupt in the middle leaves the batch to be written again.
            del self._waiting[: len(batch)]

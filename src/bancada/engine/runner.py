"""What every place that makes trials has in common: this process, or a cluster."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any, Protocol

from bancada.engine.job import Job
from bancada.records.trials import Trial

TICK_SECONDS = 0.05
# How long cancelled tasks get to clean up, as by ending a command's processes.
GRACE_SECONDS = 2.0
# How long the states of trials that were given up get to be left.
LEAVING_SECONDS = 30.0


class Sink(Protocol):
    """Where trials go. `tick` is called every so often from one thread, and the others from any."""

    @property
    def open(self) -> bool:
        """False once no more trials should start."""

    def keep(self, ungraded: Trial) -> None:
        """Hold an output until `add` brings its trial."""

    def add(self, trial: Trial) -> None: ...

    def halt(self, cause: str) -> None: ...

    def tick(self) -> None: ...


class Runner(Protocol):
    """Somewhere to make trials. It is entered once per run, and `run` may be called several times meanwhile."""

    def __enter__(self) -> Any: ...

    def __exit__(self, *error: Any) -> None: ...

    def run(self, jobs: Iterable[Job], sink: Sink) -> list[Job]:
        """Put each job's trial in the sink. If it closes, finish those under way and return the other jobs."""


class Collector:
    """A sink that keeps the trials in memory. `progress` is told every so often how many it has."""

    def __init__(self, progress: Callable[[int], None] | None = None) -> None:
        self.trials: list[Trial] = []
        self.halted: str | None = None
        self._progress = progress

    @property
    def open(self) -> bool:
        return self.halted is None

    def keep(self, ungraded: Trial) -> None:
        pass

    def add(self, trial: Trial) -> None:
        self.trials.append(trial)

    def halt(self, cause: str) -> None:
        self.halted = self.halted or cause

    def tick(self) -> None:
        if self._progress:
            self._progress(len(self.trials))

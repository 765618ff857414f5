"""Runs trials side by side in this process, and gives up on those that take too long.

Workers pull their own jobs, since handing each one over would cost more than a fast trial. They are threads for a
sync system and tasks for an async one. The calling thread only keeps the time.
"""

from __future__ import annotations

import contextlib
import contextvars
import itertools
import threading
import time
from collections import deque
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any, Protocol

from bancada.engine.trial import Job, RunningTrial, TrialMaker
from bancada.models.trial_context import current
from bancada.observing.hooks import observing
from bancada.records.trials import Trial
from bancada.threads import abandon_loop, shared_loop

if TYPE_CHECKING:
    import asyncio

TICK_SECONDS = 0.05
# How long cancelled tasks get to clean up, as by ending a command's processes.
GRACE_SECONDS = 2.0

_left_running = threading.Event()


def left_running() -> bool:
    """Whether this process gave up on a call that may still be going."""
    return _left_running.is_set()


class Sink(Protocol):
    """Where finished trials go. `add` and `halt` are called from any thread; `tick` every so often from one."""

    @property
    def open(self) -> bool:
        """False once no more trials should start."""

    def add(self, trial: Trial) -> None: ...

    def halt(self, cause: str) -> None: ...

    def tick(self) -> None: ...


class Collector:
    """A sink that keeps the trials in memory."""

    def __init__(self) -> None:
        self.trials: list[Trial] = []
        self.halted: str | None = None

    @property
    def open(self) -> bool:
        return self.halted is None

    def add(self, trial: Trial) -> None:
        self.trials.append(trial)

    def halt(self, cause: str) -> None:
        self.halted = self.halted or cause

    def tick(self) -> None:
        pass


class Runner(Protocol):
    """Somewhere to make trials. It is entered once per run, and `run` may be called several times meanwhile."""

    def __enter__(self) -> Any: ...

    def __exit__(self, *error: Any) -> None: ...

    def run(self, jobs: Iterable[Job], sink: Sink) -> None:
        """Return when each job has its trial in the sink, or the sink has closed and those under way have ended."""


class Workers:
    """Coroutines run on `loop` if one is given, which must then belong to another thread."""

    def __init__(
        self, maker: TrialMaker, concurrency: int, timeout: float, loop: asyncio.AbstractEventLoop | None = None
    ) -> None:
        self.maker = maker
        self.concurrency = concurrency
        self.timeout = timeout
        self.loop = loop
        self._held = contextlib.ExitStack()

    def __enter__(self) -> None:
        self._held.enter_context(observing())

    def __exit__(self, *error: Any) -> None:
        self._held.close()
        if self.maker.system.is_async or self.maker.suite.is_async:
            import asyncio

            async def close() -> None:
                await self.maker.system.aclose()
                await self.maker.suite.aclose()

            with contextlib.suppress(TimeoutError):
                asyncio.run_coroutine_threadsafe(close(), self.loop or shared_loop()).result(GRACE_SECONDS)

    def run(self, jobs: Iterable[Job], sink: Sink) -> None:
        WorkerPool(self, jobs, sink).run()


class WorkerPool:
    """One list of jobs. Whoever takes a flight out of `flying`, its worker or the timekeeper, records its trial."""

    def __init__(self, workers: Workers, jobs: Iterable[Job], sink: Sink) -> None:
        self.maker, self.timeout, self.sink = workers.maker, workers.timeout, sink
        self.concurrency, self.loop = workers.concurrency, workers.loop
        self.queue = deque(jobs)
        self.flying: dict[int, RunningTrial] = {}
        self.workers: set[int] = set()
        self.tasks: dict[int, asyncio.Task[Any]] = {}
        self.numbers = itertools.count()
        self.done = threading.Event()
        self.error: BaseException | None = None

    def run(self) -> None:
        if not self.queue:
            return
        try:
            self._start_workers(min(self.concurrency, len(self.queue)))
            while not self.done.wait(TICK_SECONDS):
                self.sink.tick()
                self._keep_time()
        finally:
            self.queue.clear()
            for worker in list(self.flying):
                self._give_up(worker)
            deadline = time.monotonic() + GRACE_SECONDS
            while self.tasks and time.monotonic() < deadline:
                time.sleep(0.005)
        if self.error is not None:
            raise self.error

    def _start_workers(self, count: int) -> None:
        started = [next(self.numbers) for _ in range(count)]
        self.workers.update(started)
        for worker in started:
            if self.maker.system.is_async:
                import asyncio

                asyncio.run_coroutine_threadsafe(self._work_async(worker), self.loop or shared_loop())
            else:
                context = contextvars.copy_context()
                threading.Thread(target=context.run, args=(self._work, worker), daemon=True).start()

    def _flights(self, worker: int) -> Iterator[RunningTrial]:
        while worker in self.workers and self.sink.open:
            try:
                flight = RunningTrial(self.queue.popleft(), self.timeout)
            except IndexError:
                return
            current.set(flight)
            self.flying[worker] = flight
            yield flight

    def _record(self, worker: int, flight: RunningTrial, trial: Trial) -> bool:
        if self.flying.pop(worker, None) is None:
            return False
        if flight.halt:
            self.sink.halt(flight.halt)
        self.sink.add(trial)
        return True

    def _work(self, worker: int) -> None:
        try:
            for flight in self._flights(worker):
                if not self._record(worker, flight, self.maker.make(flight, self.loop)):
                    return
            self._retire(worker)
        except BaseException as error:
            self._fail(error)

    async def _work_async(self, worker: int) -> None:
        import asyncio

        task, loop = asyncio.current_task(), asyncio.get_running_loop()
        assert task is not None
        self.tasks[worker] = task
        flight = None
        try:
            for flight in self._flights(worker):
                flight.cancel = lambda: loop.call_soon_threadsafe(task.cancel)
                if not self._record(worker, flight, await self.maker.amake(flight)):
                    return
            self._retire(worker)
        except BaseException as error:
            if flight is None or not flight.abandoned:
                self._fail(error)
        finally:
            self.tasks.pop(worker, None)

    def _retire(self, worker: int) -> None:
        self.workers.discard(worker)
        if not self.workers:
            self.done.set()

    def _fail(self, error: BaseException) -> None:
        # Raised again as it is, a SystemExit(0) from the user's code would pass for a green run.
        self.error = self.error or (error if isinstance(error, Exception) else RuntimeError(repr(error)))
        self.done.set()

    def _give_up(self, worker: int) -> RunningTrial | None:
        flight = self.flying.pop(worker, None)
        if flight is not None:
            _left_running.set()
            flight.abandoned = True
            if flight.cancel is not None:
                flight.cancel()
        return flight

    def _keep_time(self) -> None:
        late = [(worker, flight) for worker, flight in self.flying.copy().items() if flight.remaining() < 0]
        if late and self.maker.system.is_async and self.loop is None and self._left_frozen_loop(late[0][0]):
            return
        for worker, seen in late:
            if self.flying.get(worker) is seen and (flight := self._give_up(worker)):
                self.sink.add(self.maker.timed_out(flight))
                self._start_workers(1)
                self._retire(worker)

    def _left_frozen_loop(self, oldest: int) -> bool:
        """Blocking code in a coroutine stops every other trial too. Those start again on a new loop."""
        import asyncio

        loop, answered = shared_loop(), threading.Event()
        loop.call_soon_threadsafe(answered.set)
        for _ in range(10):
            if answered.wait(TICK_SECONDS):
                return False
            self.sink.tick()
        running = asyncio.current_task(loop)
        culprit = next((worker for worker, task in self.tasks.copy().items() if task is running), oldest)
        if (blocking := self.flying.get(culprit)) is None or blocking.remaining() >= 0:
            return True
        abandon_loop(loop)
        stranded = list(self.workers)
        for worker in stranded:
            flight = self._give_up(worker)
            self.tasks.pop(worker, None)
            if flight is blocking:
                self.sink.add(self.maker.timed_out(blocking))
            elif flight is not None:
                self.queue.appendleft(flight.job)
        self._start_workers(len(stranded))
        for worker in stranded:
            self._retire(worker)
        return True


class OpenWorkerPool(WorkerPool):
    """Takes jobs as they arrive, for a caller that keeps the time itself by calling `tend` every so often."""

    def __init__(self, workers: Workers, sink: Sink) -> None:
        super().__init__(workers, (), sink)

    def tend(self) -> None:
        if self.error is not None:
            raise self.error
        self._keep_time()
        if self.sink.open:
            self._start_workers(min(self.concurrency - len(self.workers), len(self.queue)))
        else:
            self.queue.clear()

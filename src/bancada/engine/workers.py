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
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, NamedTuple

from msgspec import structs

from bancada.engine.job import Job, RunningTrial
from bancada.engine.runner import GRACE_SECONDS, LEAVING_SECONDS, TICK_SECONDS, Sink
from bancada.engine.state import OpenState
from bancada.engine.storable import storable_error
from bancada.engine.trial import TrialMaker
from bancada.models.trial_context import current
from bancada.observing.hooks import observing
from bancada.records.trials import Trial
from bancada.threads import Caller, OnLoop, OnThread, abandon_loop, run_here, shared_loop

if TYPE_CHECKING:
    import asyncio


class Workers:
    """The runner for this process. Coroutines run on `loop` if one is given, which must belong to another thread."""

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
        if self.maker.uses_loop:
            import asyncio

            with contextlib.suppress(TimeoutError):
                asyncio.run_coroutine_threadsafe(self.maker.aclose(), self.loop or shared_loop()).result(GRACE_SECONDS)

    def run(self, jobs: Iterable[Job], sink: Sink) -> list[Job]:
        return WorkerPool(self, jobs, sink).run()


class _TimedOut(NamedTuple):
    """A trial that keeps its worker's place until its state is left, so that the next trial does not meet it."""

    trial: Trial
    state: OpenState
    deadline: float


class WorkerPool:
    """Runs a list of jobs on a pool of workers.

    A trial can finish and time out at the same moment. Only the thread that removes it from `running` records it, so
    it is recorded once.
    """

    def __init__(self, workers: Workers, jobs: Iterable[Job], sink: Sink) -> None:
        self.maker, self.timeout, self.sink = workers.maker, workers.timeout, sink
        self.concurrency, self.loop = workers.concurrency, workers.loop
        self.queue = deque(jobs)
        self.workers: set[int] = set()
        # By worker.
        self.running: dict[int, RunningTrial] = {}
        self.tasks: dict[int, asyncio.Task[Any]] = {}
        self.timed_out: dict[int, _TimedOut] = {}
        self.numbers = itertools.count()
        self.done = threading.Event()
        self.error: BaseException | None = None

    def run(self) -> list[Job]:
        """Returns the jobs that were not started."""
        if not self.queue:
            return []
        try:
            self._start_workers(min(self.concurrency, len(self.queue)))
            while not self.done.wait(TICK_SECONDS):
                self.sink.tick()
                self._keep_time()
            not_started = list(self.queue)
        finally:
            self.stop()
        if self.error is not None:
            raise self.error
        return not_started

    def stop(self) -> None:
        """Give up on the trials under way, and wait for them to clean up."""
        self.queue.clear()
        states = [late.state for late in self.timed_out.values()]
        for worker in list(self.running):
            running = self._give_up(worker)
            if running and running.finished:
                self.sink.add(running.finished)
            if running and running.open_state:
                states.append(running.open_state)
        started = time.monotonic()
        while self.tasks and time.monotonic() < started + GRACE_SECONDS:
            time.sleep(0.005)
        for state in states:
            state.left.wait(started + LEAVING_SECONDS - time.monotonic())

    def _start_workers(self, count: int) -> None:
        started = [next(self.numbers) for _ in range(count)]
        self.workers.update(started)
        for worker in started:
            if self.maker.is_async:
                import asyncio

                asyncio.run_coroutine_threadsafe(self._work_as_task(worker), self.loop or shared_loop())
            else:
                context = contextvars.copy_context()
                threading.Thread(target=context.run, args=(self._work_as_thread, worker), daemon=True).start()

    def _work_as_thread(self, worker: int) -> None:
        caller = OnThread(self.loop)
        run_here(self._work(worker, caller, caller.cancel))

    async def _work_as_task(self, worker: int) -> None:
        import asyncio

        task, loop = asyncio.current_task(), asyncio.get_running_loop()
        assert task is not None
        self.tasks[worker] = task
        try:
            await self._work(worker, OnLoop(), lambda: loop.call_soon_threadsafe(task.cancel))
        finally:
            self.tasks.pop(worker, None)

    async def _work(self, worker: int, caller: Caller, cancel: Callable[[], object]) -> None:
        running = None
        try:
            while running := self._start_trial(worker, cancel):
                trial = await self.maker.make(running, caller, self.sink.keep)
                if self.running.pop(worker, None) is None:
                    return
                if running.halt:
                    self.sink.halt(running.halt)
                self.sink.add(trial)
            self._retire(worker)
        except BaseException as error:
            if running is None or not running.abandoned:
                self._fail(error)

    def _start_trial(self, worker: int, cancel: Callable[[], object]) -> RunningTrial | None:
        if worker not in self.workers or not self.sink.open or self._has_too_many_workers():
            return None
        try:
            running = RunningTrial(self.queue.popleft(), self.timeout)
        except IndexError:
            return None
        running.cancel = cancel
        current.set(running)
        self.running[worker] = running
        return running

    def _has_too_many_workers(self) -> bool:
        return False

    def _retire(self, worker: int) -> None:
        self.workers.discard(worker)
        if not self.workers:
            self.done.set()

    def _fail(self, error: BaseException) -> None:
        # Raised again as it is, a SystemExit(0) from the user's code would pass for a green run.
        self.error = self.error or (error if isinstance(error, Exception) else RuntimeError(repr(error)))
        self.done.set()

    def _give_up(self, worker: int) -> RunningTrial | None:
        running = self.running.pop(worker, None)
        if running is None:
            return None
        running.abandoned = True
        if running.cancel is not None:
            running.cancel()
        if running.open_state is not None:
            # A task can be cancelled, and then leaves its own state. A thread cannot.
            running.open_state.leave_soon(GRACE_SECONDS if self.maker.is_async else TICK_SECONDS)
        return running

    def _keep_time(self) -> None:
        late = [(worker, running) for worker, running in self.running.copy().items() if running.remaining() < 0]
        if late and self.maker.is_async and self.loop is None and self._left_frozen_loop(late[0][0]):
            return
        for worker, seen in late:
            if self.running.get(worker) is seen and self._give_up(worker):
                self._time_out(worker, seen)
        for worker, (trial, state, deadline) in self.timed_out.copy().items():
            if state.left.is_set() or time.monotonic() > deadline:
                del self.timed_out[worker]
                error = state.error if state.left.is_set() else "It was still not left, long after the trial timed out."
                self._replace_worker(worker, structs.replace(trial, teardown_error=error and storable_error(error)))

    def _time_out(self, worker: int, running: RunningTrial) -> None:
        trial = self.maker.timed_out(running)
        if running.open_state is None or running.finished:
            self._replace_worker(worker, trial)
        else:
            deadline = time.monotonic() + GRACE_SECONDS + min(self.timeout, LEAVING_SECONDS)
            self.timed_out[worker] = _TimedOut(trial, running.open_state, deadline)

    def _replace_worker(self, worker: int, last_trial: Trial) -> None:
        self.sink.add(last_trial)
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
        frozen_in = asyncio.current_task(loop)
        culprit = next((worker for worker, task in self.tasks.copy().items() if task is frozen_in), oldest)
        blocking = self.running.get(culprit)
        if blocking is None or blocking.remaining() >= 0:
            return True
        abandon_loop(loop)
        stranded = self.workers - self.timed_out.keys() - {culprit}
        self.tasks.clear()
        for worker in stranded:
            if running := self._give_up(worker):
                self.queue.appendleft(running.job)
        self._start_workers(len(stranded))
        if self._give_up(culprit):
            self._time_out(culprit, blocking)
        for worker in stranded:
            self._retire(worker)
        return True


class OpenWorkerPool(WorkerPool):
    """Takes jobs as they arrive, for a caller that keeps the time itself by calling `poll` every so often."""

    def __init__(self, workers: Workers, sink: Sink) -> None:
        super().__init__(workers, (), sink)

    def _has_too_many_workers(self) -> bool:
        """Its concurrency may be lowered at any time. Should too many retire at once, `poll` starts others."""
        return len(self.workers) - len(self.timed_out) > self.concurrency

    def poll(self) -> None:
        if self.error is not None:
            raise self.error
        self._keep_time()
        if self.sink.open:
            self._start_workers(min(self.concurrency - len(self.workers), len(self.queue)))
        else:
            self.queue.clear()

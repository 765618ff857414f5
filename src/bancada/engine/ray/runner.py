"""Makes trials on a Ray cluster: a worker for each CPU, each with its share of the concurrency.

This process hands out the jobs and remembers who holds which. When a worker dies, its jobs go to another, so the
system may be called twice for one trial; the trial still reaches the sink once.
"""

from __future__ import annotations

import concurrent.futures
import os
import pickle
import time
from collections import Counter, deque
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from msgspec import structs

from bancada.engine.job import Job, Slot, slot_of
from bancada.engine.ray.connection import check_address, connect
from bancada.engine.ray.worker import REPORT_SECONDS, Answer, Attached, Batch, BuildMaker, actor_class
from bancada.engine.runner import GRACE_SECONDS, LEAVING_SECONDS, TICK_SECONDS, Sink
from bancada.errors import BancadaError, InputError
from bancada.privacy.secrets import redact
from bancada.records.trials import Status, Trial
from bancada.user_code import describe
from bancada.values import digest

# How long to wait for a free CPU: for the first worker, and after that for the others.
FIRST_WORKER_SECONDS, OTHER_WORKERS_SECONDS = 60.0, 15.0
# A worker that is silent for the trials' time-out and this much more is stuck, as in C code that holds the GIL.
SILENCE_SECONDS = 10.0
# Fast trials are sent ahead of their turn, up to this many to a worker.
MOST_AHEAD = 500
BATCH_BYTES = 32_000_000
# A job that was on this many workers when they died runs alone, and after this many it is taken to be the cause.
ALONE_AFTER, GIVE_UP_AFTER = 2, 4
MOST_DEATHS_IN_A_ROW = 12

Future = concurrent.futures.Future[Any]


def _without_file(job: Job) -> Job:
    case = job.case
    if case.file is None:
        return job
    given = "" if case.input in (None, case.file) else case.input
    return job._replace(case=structs.replace(case, file=None, input=given))


class _Worker:
    """An actor, and the one call that it is answering."""

    def __init__(self, actor: Any, share: int) -> None:
        self.actor, self.share = actor, share
        self.loaded = False
        self.call: Future | None = None
        self.called = 0.0
        self.held: dict[Slot, Job] = {}
        self.files: set[str] = set()
        self.alone = False
        self.finished, self.since = 0, time.monotonic()

    def ask(self, reference: Any) -> Future:
        # Waiting in Python, not in Ray, lets signals through unchanged.
        call: Future = reference.future()
        self.call, self.called, self._reference = call, time.monotonic(), reference
        return call


class Cluster:
    """`bundle` packs the project, whose root here is `root`. With `eager`, fast jobs are sent ahead of their turn."""

    def __init__(
        self,
        address: str,
        *,
        root: Path,
        bundle: Callable[[], bytes],
        setup: BuildMaker,
        concurrency: int,
        timeout: float,
        trials: int,
        eager: bool = True,
        has_state: bool = False,
    ) -> None:
        check_address(address)
        self.address, self.root, self.bundle, self.setup = address, root, bundle, setup
        self.concurrency, self.timeout, self.trials, self.eager = concurrency, timeout, trials, eager
        self.has_state = has_state
        self.workers: list[_Worker] = []
        self.ray: Any = None
        self._entered = 0

    def __enter__(self) -> None:
        """Start the workers, unless an outer `with` has. If any cannot load the eval, raise `InputError`."""
        self._entered += 1
        if self._entered > 1:
            return
        try:
            self._start()
        except BaseException:
            self.__exit__()
            raise

    def __exit__(self, *error: Any) -> None:
        self._entered -= 1
        if self._entered:
            return
        workers, self.workers = self.workers, []
        try:
            closing = [each.ask(each.actor.close.remote()) for each in workers]
            concurrent.futures.wait(closing, GRACE_SECONDS + (LEAVING_SECONDS if self.has_state else 1))
        finally:
            for worker in workers:
                self.ray.kill(worker.actor)

    def run(self, jobs: Iterable[Job], sink: Sink) -> list[Job]:
        return _Dispatch(self, jobs, sink).run()

    def _start(self) -> None:
        packed = self.bundle()
        self.ray = connect(self.address)
        self._name, self._packed = os.urandom(8).hex(), self.ray.put(packed)
        self._class = self.ray.remote(num_cpus=1, max_restarts=0)(actor_class())
        count = max(1, min(self.concurrency, self.trials, int(self.ray.cluster_resources().get("CPU", 0))))
        self.workers = [_Worker(self._class.remote(), 0) for _ in range(count)]
        calls = [worker.ask(worker.actor.scheduled.remote()) for worker in self.workers]
        if concurrent.futures.wait(calls, FIRST_WORKER_SECONDS, concurrent.futures.FIRST_COMPLETED).done:
            concurrent.futures.wait(calls, OTHER_WORKERS_SECONDS)
        for worker, call in zip(list(self.workers), calls, strict=True):
            if not call.done() or call.exception():
                self.remove(worker)
        if not self.workers:
            raise InputError(
                f"--ray: no worker started within {FIRST_WORKER_SECONDS:g} s. See with `ray status` if a CPU is free."
            )
        for number, worker in enumerate(self.workers):
            worker.share = len(range(number, self.concurrency, len(self.workers)))
        for call in [self._load(worker) for worker in self.workers]:
            if problem := "it died while importing it." if call.exception() else call.result():
                raise InputError(f"--ray: a worker cannot load the eval: {redact(problem)}")
        for worker in self.workers:
            worker.loaded, worker.call = True, None

    def _load(self, worker: _Worker) -> Future:
        settings = pickle.dumps((self.setup, worker.share, self.timeout))
        return worker.ask(worker.actor.load.remote(self._name, self._packed, settings))

    def remove(self, worker: _Worker) -> None:
        self.workers.remove(worker)
        self.ray.kill(worker.actor)

    def replace(self, worker: _Worker) -> None:
        self.remove(worker)
        self.workers.append(_Worker(self._class.remote(), worker.share))
        self._load(self.workers[-1])


class _Dispatch:
    """One list of jobs. Each is waiting here, or held by one worker, or has its trial in the sink."""

    def __init__(self, cluster: Cluster, jobs: Iterable[Job], sink: Sink) -> None:
        self.cluster, self.workers, self.sink = cluster, cluster.workers, sink
        self.waiting = deque(jobs)
        self.suspects: deque[Job] = deque()
        self.deaths: Counter[Slot] = Counter()
        self.deaths_in_a_row = 0
        self.ticked = time.monotonic()
        for worker in self.workers:
            worker.finished, worker.since = 0, time.monotonic()

    def run(self) -> list[Job]:
        try:
            while (self.sink.open and (self.waiting or self.suspects)) or any(each.held for each in self.workers):
                self._exchange()
        except KeyboardInterrupt:
            self._fetch_finished()
            raise
        return [*self.suspects, *self.waiting]

    def _exchange(self) -> None:
        for worker in self.workers:
            if worker.call is None:
                self._send(worker)
        calls = [worker.call for worker in self.workers if worker.call]
        concurrent.futures.wait(calls, TICK_SECONDS, concurrent.futures.FIRST_COMPLETED)
        for worker in list(self.workers):
            if worker.call and worker.call.done():
                self._receive(worker, worker.call)
            elif worker.call and worker.loaded and self._silence(worker) > self.cluster.timeout + SILENCE_SECONDS:
                self._replace_lost(worker, stuck=True)
        if not any(worker.loaded or self._silence(worker) < FIRST_WORKER_SECONDS for worker in self.workers):
            self.sink.halt("the cluster has no worker left. When it is back, finish the run with --resume.")
        if time.monotonic() - self.ticked >= TICK_SECONDS:
            self.sink.tick()
            self.ticked = time.monotonic()

    def _silence(self, worker: _Worker) -> float:
        return time.monotonic() - worker.called

    def _send(self, worker: _Worker) -> None:
        batch = self._batch(worker) if self.sink.open else Batch([], {}, open=False)
        if not worker.held:
            return
        try:
            data = self.cluster.ray.cloudpickle.dumps(batch)
        except Exception as error:
            raise InputError(f"--ray: a case cannot be sent to a worker ({describe(error)}). Use plain data.") from None
        worker.ask(worker.actor.exchange.remote(data))

    def _batch(self, worker: _Worker) -> Batch:
        if not worker.held:
            worker.alone = bool(self.suspects)
        source = self.suspects if worker.alone else self.waiting
        jobs: list[Job] = []
        files: dict[str, bytes] = {}
        attached: dict[Slot, Attached] = {}
        room = 1 if worker.alone else worker.share + self._ahead(worker)
        while source and len(worker.held) < room and (not files or sum(map(len, files.values())) < BATCH_BYTES):
            job = source.popleft()
            try:
                if file := job.case.file:
                    attached[slot_of(job)] = Attached(self._ship(file, worker, files), job.case.input in (None, file))
            except OSError as error:
                self._give_up(job, "unscored", f"Cannot read the case's file: {error}")
            else:
                jobs.append(_without_file(job))
                worker.held[slot_of(job)] = job
        return Batch(jobs, files, attached)

    def _ahead(self, worker: _Worker) -> int:
        """What the worker gets through between two answers, but never so much that the others would run dry."""
        if not self.cluster.eager or not worker.finished:
            return 0
        pace = worker.finished / (time.monotonic() - worker.since)
        return min(int(pace * REPORT_SECONDS), MOST_AHEAD, len(self.waiting) // (2 * len(self.workers)))

    def _ship(self, file: Path, worker: _Worker, files: dict[str, bytes]) -> str:
        """The file's name on the worker. It joins `files` unless the worker has it."""
        root, path = self.cluster.root, file.resolve()
        inside = path.is_relative_to(root)
        shipped = "project" / path.relative_to(root) if inside else Path("files", digest(path.as_uri()), path.name)
        if (name := shipped.as_posix()) not in worker.files:
            files[name] = file.read_bytes()
            worker.files.add(name)
        return name

    def _receive(self, worker: _Worker, call: Future) -> None:
        error = call.exception()
        if isinstance(error, self.cluster.ray.exceptions.RayTaskError):
            raise BancadaError(redact(f"--ray: a worker could not take its trials: {str(error).strip()[-500:]}"))
        if error is not None:
            return self._replace_lost(worker, stuck=False)
        if not worker.loaded:
            worker.loaded, worker.call = True, None
            if problem := call.result():
                self.sink.halt(f"a new worker cannot load the eval: {redact(problem)}")
                self.cluster.remove(worker)
            return
        answer: Answer = pickle.loads(call.result())
        if answer.halt:
            self.sink.halt(answer.halt)
        for trial in answer.ungraded:
            if slot_of(trial) in worker.held:
                self.sink.keep(trial)
        for trial in answer.trials:
            if worker.held.pop(slot_of(trial), None) is not None:
                self.sink.add(trial)
                self.deaths_in_a_row = 0
        worker.finished += len(answer.trials)
        if answer.idle:
            self.waiting.extendleft(reversed(worker.held.values()))
            worker.held.clear()
        worker.call = None

    def _replace_lost(self, worker: _Worker, *, stuck: bool) -> None:
        for slot, job in reversed(worker.held.items()):
            self.deaths[slot] += ALONE_AFTER if stuck else 1
            if worker.alone and stuck:
                self._give_up(job, "unscored", f"Timed out after {self.cluster.timeout:g} s, and froze its worker.")
            elif worker.alone and self.deaths[slot] >= GIVE_UP_AFTER:
                self._give_up(job, "crashed", "Its worker's process died each time, also with no other trial in it.")
            else:
                (self.suspects if self.deaths[slot] >= ALONE_AFTER else self.waiting).appendleft(job)
        self.deaths_in_a_row += 1
        if self.deaths_in_a_row >= MOST_DEATHS_IN_A_ROW + 2 * len(self.workers):
            self.sink.halt(f"{self.deaths_in_a_row} workers in a row died. Run it without --ray to see why.")
        self.cluster.replace(worker)

    def _give_up(self, job: Job, status: Status, why: str) -> None:
        score = 0.0 if status == "crashed" else None
        self.sink.add(Trial(*slot_of(job), status, answered=False, error=why, score=score))

    def _fetch_finished(self) -> None:
        """Fetch the trials that had finished when the run was interrupted."""
        last = pickle.dumps(Batch([], {}, open=False, wait=0))
        busy = [worker for worker in self.workers if worker.held]
        calls = [(worker, worker.call) for worker in busy if worker.call]
        calls += [(worker, worker.ask(worker.actor.exchange.remote(last))) for worker in busy]
        concurrent.futures.wait([call for _, call in calls], GRACE_SECONDS)
        for worker, call in calls:
            if call.done() and not call.exception():
                self._receive(worker, call)

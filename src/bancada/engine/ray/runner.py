"""Makes trials on a Ray cluster, where each worker has its share of the concurrency.

This process hands out the jobs and remembers who holds which. When a worker dies, its jobs go to another, so the
system may be called twice for one trial; the trial still reaches the sink once.
"""

from __future__ import annotations

import concurrent.futures
import pickle
import time
from collections import Counter, deque
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from msgspec import structs

from bancada.engine.job import Job, Slot, slot_of
from bancada.engine.ray.cluster import FIRST_WORKER_SECONDS, Cluster, Future, Worker
from bancada.engine.ray.worker import REPORT_SECONDS, Answer, Attached, Batch
from bancada.engine.runner import GRACE_SECONDS, TICK_SECONDS, Sink
from bancada.errors import BancadaError, InputError
from bancada.privacy.secrets import redact
from bancada.records.trials import Status, Trial
from bancada.user_code import describe
from bancada.values import digest

# A worker that is silent for the trials' time-out and this much more is stuck, as in C code that holds the GIL.
SILENCE_SECONDS = 10.0
# Fast trials are sent ahead of their turn, up to this many to a worker.
MOST_AHEAD = 500
BATCH_BYTES = 32_000_000
# A job that was on this many workers when they died runs alone, and after this many it is taken to be the cause.
ALONE_AFTER, GIVE_UP_AFTER = 2, 4
MOST_DEATHS_IN_A_ROW = 12


def _without_file(job: Job) -> Job:
    case = job.case
    if case.file is None:
        return job
    given = "" if case.input in (None, case.file) else case.input
    return job._replace(case=structs.replace(case, file=None, input=given))


class RayRunner:
    """The runner for a cluster. Entering it starts the workers, unless an outer `with` has.

    Args:
        root: The project's root on this machine.
        start: Connects to the cluster.
        eager: Whether fast jobs are sent ahead of their turn.
        has_state: Whether workers need time to leave their trials' states when they stop.
    """

    def __init__(
        self,
        start: Callable[[], Cluster],
        *,
        root: Path,
        concurrency: int,
        timeout: float,
        eager: bool,
        has_state: bool,
    ) -> None:
        self.root, self.concurrency, self.timeout, self.eager = root, concurrency, timeout, eager
        self._start, self._has_state = start, has_state
        self._cluster: Cluster | None = None
        self._entered = 0

    def __enter__(self) -> None:
        self._entered += 1
        if self._entered > 1:
            return
        try:
            self._cluster = self._start()
            self._cluster.start()
        except BaseException:
            self.__exit__()
            raise

    def __exit__(self, *error: Any) -> None:
        self._entered -= 1
        if not self._entered and self._cluster:
            cluster, self._cluster = self._cluster, None
            cluster.stop(has_state=self._has_state)

    def run(self, jobs: Iterable[Job], sink: Sink) -> list[Job]:
        assert self._cluster is not None
        return _Dispatch(self, self._cluster, jobs, sink).run()


class _Dispatch:
    """One list of jobs. Each is waiting here, or held by one worker, or has its trial in the sink."""

    def __init__(self, runner: RayRunner, cluster: Cluster, jobs: Iterable[Job], sink: Sink) -> None:
        self.runner = runner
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
        if self.sink.open and (self.waiting or self.suspects):
            self.cluster.ask_for_more()
        for worker in self.workers:
            if worker.call is None:
                self._send(worker)
        calls = [worker.call for worker in self.workers if worker.call]
        concurrent.futures.wait(calls, TICK_SECONDS, concurrent.futures.FIRST_COMPLETED)
        for worker in list(self.workers):
            if worker.call and worker.call.done():
                self._receive(worker, worker.call)
            elif worker.call and worker.loaded and worker.silence > self.runner.timeout + SILENCE_SECONDS:
                self._replace_lost(worker, stuck=True)
        if self.workers and not any(worker.loaded or worker.silence < FIRST_WORKER_SECONDS for worker in self.workers):
            self.sink.halt("the cluster has no worker left.")
        if time.monotonic() - self.ticked >= TICK_SECONDS:
            self.sink.tick()
            self.ticked = time.monotonic()

    def _allowance(self, worker: Worker) -> int:
        """Its even share of the concurrency. A worker that has just joined gets it as the others give it up."""
        loaded, total = [each for each in self.workers if each.loaded], self.runner.concurrency
        share = len(range(loaded.index(worker), total, len(loaded)))
        taken = sum(max(each.allowed, each.running) for each in loaded if each is not worker)
        return max(0, min(share, total - taken))

    def _send(self, worker: Worker) -> None:
        worker.allowed = self._allowance(worker)
        batch = self._batch(worker) if self.sink.open and worker.allowed else Batch([], {}, open=self.sink.open)
        if not worker.held:
            return
        try:
            data = self.cluster.ray.cloudpickle.dumps(batch._replace(concurrency=worker.allowed))
        except Exception as error:
            raise InputError(f"--ray: a case cannot be sent to a worker ({describe(error)}). Use plain data.") from None
        worker.ask(worker.actor.exchange.remote(data))

    def _batch(self, worker: Worker) -> Batch:
        if not worker.held:
            worker.alone = bool(self.suspects)
        source = self.suspects if worker.alone else self.waiting
        jobs: list[Job] = []
        files: dict[str, bytes] = {}
        attached: dict[Slot, Attached] = {}
        room = 1 if worker.alone else worker.allowed + self._ahead(worker)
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

    def _ahead(self, worker: Worker) -> int:
        """What the worker gets through between two answers, but never so much that the others would run dry."""
        if not self.runner.eager or not worker.finished:
            return 0
        pace = worker.finished / (time.monotonic() - worker.since)
        return min(
            int(pace * REPORT_SECONDS), MOST_AHEAD, len(self.waiting) // (2 * sum(each.loaded for each in self.workers))
        )

    def _ship(self, file: Path, worker: Worker, files: dict[str, bytes]) -> str:
        """The file's name on the worker. It joins `files` unless the worker has it."""
        root, path = self.runner.root, file.resolve()
        inside = path.is_relative_to(root)
        shipped = "project" / path.relative_to(root) if inside else Path("files", digest(path.as_uri()), path.name)
        if (name := shipped.as_posix()) not in worker.files:
            files[name] = file.read_bytes()
            worker.files.add(name)
        return name

    def _receive(self, worker: Worker, call: Future) -> None:
        error = call.exception()
        if isinstance(error, self.cluster.ray.exceptions.RayTaskError):
            raise BancadaError(redact(f"--ray: a worker could not take its trials: {str(error).strip()[-500:]}"))
        if error is not None:
            return self._replace_lost(worker, stuck=False)
        if not worker.scheduled:
            self.cluster.load(worker)
            return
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
        worker.running = answer.running if worker.held else 0
        if answer.idle:
            self.waiting.extendleft(reversed(worker.held.values()))
            worker.held.clear()
        worker.call = None

    def _replace_lost(self, worker: Worker, *, stuck: bool) -> None:
        for slot, job in reversed(worker.held.items()):
            self.deaths[slot] += ALONE_AFTER if stuck else 1
            if worker.alone and stuck:
                self._give_up(job, "unscored", f"Timed out after {self.runner.timeout:g} s, and froze its worker.")
            elif worker.alone and self.deaths[slot] >= GIVE_UP_AFTER:
                self._give_up(job, "crashed", "Its worker's process died each time, also with no other trial in it.")
            else:
                (self.suspects if self.deaths[slot] >= ALONE_AFTER else self.waiting).appendleft(job)
        self.deaths_in_a_row += 1
        if self.deaths_in_a_row >= MOST_DEATHS_IN_A_ROW + 2 * sum(each.scheduled for each in self.workers):
            self.sink.halt(f"{self.deaths_in_a_row} workers in a row died. Run it without --ray to see why.")
        self.cluster.remove(worker)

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

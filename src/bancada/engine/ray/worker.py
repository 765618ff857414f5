"""One worker of a cluster. It makes trials just as a local run does, and hands them back as they finish."""

from __future__ import annotations

import contextlib
import pickle
import threading
import time
from collections import deque
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, NamedTuple

from msgspec import structs

from bancada.engine.job import Job, Slot, slot_of
from bancada.engine.trial import TrialMaker
from bancada.engine.workers import OpenWorkerPool, Workers
from bancada.files import write_atomically
from bancada.records.trials import Trial

# A finished trial stays on its worker for no longer than this.
REPORT_SECONDS = 0.1

# Given the folder that the project was unpacked in, it builds the eval there. It must be picklable.
BuildMaker = Callable[[Path], AbstractContextManager[TrialMaker]]


class Attached(NamedTuple):
    """A case's file. It travels as text, since a `WindowsPath` cannot be unpickled on Linux, nor the reverse."""

    # Its path within the worker's folder.
    name: str
    is_input: bool


class Batch(NamedTuple):
    jobs: list[Job]
    # By name, the cases' files that the worker has yet to get.
    files: Mapping[str, bytes]
    attached: Mapping[Slot, Attached] = {}
    # False once no more trials should start.
    open: bool = True
    wait: float = REPORT_SECONDS
    # The most trials to have under way from now on. It changes as other workers come and go.
    concurrency: int = 1


class Answer(NamedTuple):
    trials: list[Trial]
    # The outputs of trials that are still being graded.
    ungraded: list[Trial]
    halt: str | None
    # How many trials are under way.
    running: int
    # Nothing is under way, and no more trials will come without more jobs.
    idle: bool


class RayWorker:
    """Runs a pool of workers in its own process, and is that pool's sink."""

    def __init__(self, folder: Path, setup: BuildMaker, timeout: float) -> None:
        self.folder = folder
        self.open = True
        self._halt: str | None = None
        self._finished: deque[Trial] = deque()
        self._ungraded: dict[Slot, Trial] = {}
        self._has_room = threading.Event()
        with contextlib.ExitStack() as held:
            workers = Workers(held.enter_context(setup(folder / "project")), 1, timeout)
            held.enter_context(workers)
            self._pool = OpenWorkerPool(workers, self)
            held.callback(self._pool.stop)
            self.close = held.pop_all().close

    def keep(self, ungraded: Trial) -> None:
        self._ungraded[slot_of(ungraded)] = ungraded

    def add(self, trial: Trial) -> None:
        self._ungraded.pop(slot_of(trial), None)
        self._finished.append(trial)
        if not self._pool.queue:
            self._has_room.set()

    def halt(self, cause: str) -> None:
        self._halt, self.open = self._halt or cause, False

    def tick(self) -> None:
        pass

    def exchange(self, batch: Batch) -> Answer:
        """Take more jobs, and answer as soon as there is room for others, or else after `batch.wait`."""
        for name, data in batch.files.items():
            # Workers on one machine share the folder.
            write_atomically(self.folder / name, data)
        pool, until = self._pool, time.monotonic() + batch.wait
        # A run may go on after it has closed for a while, but never after a halt.
        self.open = batch.open and self._halt is None
        pool.concurrency = batch.concurrency
        pool.queue.extend(self._with_own_file(job, batch.attached.get(slot_of(job))) for job in batch.jobs)
        pool.poll()
        while pool.workers and time.monotonic() < until and not self._has_room.wait(REPORT_SECONDS / 5):
            pool.poll()
        self._has_room.clear()
        idle = not pool.workers and not (self.open and pool.queue)
        ungraded = self._ungraded.copy()
        for slot in ungraded:
            self._ungraded.pop(slot, None)
        finished = [self._finished.popleft() for _ in range(len(self._finished))]
        return Answer(finished, list(ungraded.values()), self._halt, len(pool.workers), idle)

    def _with_own_file(self, job: Job, attached: Attached | None) -> Job:
        if attached is None:
            return job
        file = self.folder / attached.name
        given = file if attached.is_input else job.case.input
        return job._replace(case=structs.replace(job.case, file=file, input=given))

    def exchange_bytes(self, batch: bytes) -> bytes:
        return pickle.dumps(self.exchange(pickle.loads(batch)))


def actor_class() -> type[Any]:
    """A class that is pickled whole, so it starts where Bancada is not installed. It may use nothing from above."""

    class BancadaWorker:
        def scheduled(self) -> None:
            pass

        def load(self, name: str, bundle: bytes, settings: bytes) -> str | None:
            """Unpack the project and build the eval. Returns what went wrong, if anything."""
            import io
            import pathlib
            import pickle
            import shutil
            import sys
            import tempfile
            import zipfile

            self.folder = pathlib.Path(tempfile.gettempdir(), f"bancada-{name}").resolve()
            try:
                if not self.folder.exists():
                    draft = tempfile.mkdtemp(prefix="bancada-")
                    with zipfile.ZipFile(io.BytesIO(bundle)) as archive:
                        for entry in archive.infolist():
                            pathlib.Path(archive.extract(entry, draft)).chmod(entry.external_attr >> 16 & 0o700 | 0o600)
                    try:
                        pathlib.Path(draft).rename(self.folder)
                    except OSError:
                        # Another worker on this machine got there first.
                        shutil.rmtree(draft)
                sys.path.insert(0, str(self.folder / "library"))
                from bancada.engine.ray.worker import RayWorker

                self.worker = RayWorker(self.folder, *pickle.loads(settings))
            except ImportError as error:
                return f"{error}. Install Bancada's dependencies and the project's on every node."
            except Exception as error:
                return str(error)
            return None

        def exchange(self, batch: bytes) -> bytes:
            return self.worker.exchange_bytes(batch)

        def close(self) -> None:
            import shutil

            try:
                self.worker.close()
            finally:
                shutil.rmtree(self.folder, ignore_errors=True)

    return BancadaWorker

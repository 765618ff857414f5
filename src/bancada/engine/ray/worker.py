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

from bancada.engine.trial import Job, TrialMaker
from bancada.engine.workers import OpenWorkerPool, Workers
from bancada.files import write_atomically
from bancada.records.trials import Trial

# A finished trial stays on its worker for no longer than this.
REPORT_SECONDS = 0.1

# Given the folder that the project was unpacked in, it builds the eval there. It must be picklable.
BuildMaker = Callable[[Path], AbstractContextManager[TrialMaker]]


class Batch(NamedTuple):
    """A case's file is named by its path within the worker's folder. `files` has those that it has yet to get."""

    jobs: list[Job]
    files: Mapping[str, bytes]
    # False once no more trials should start.
    open: bool = True
    wait: float = REPORT_SECONDS


class Answer(NamedTuple):
    trials: list[Trial]
    halt: str | None
    # Nothing is under way, and no more trials will come without more jobs.
    idle: bool


class RayWorker:
    """It is also its own shift's sink."""

    def __init__(self, folder: Path, setup: BuildMaker, concurrency: int, timeout: float) -> None:
        self.folder = folder
        self.open = True
        self._halt: str | None = None
        self._finished: deque[Trial] = deque()
        self._news = threading.Event()
        with contextlib.ExitStack() as held:
            workers = Workers(held.enter_context(setup(folder / "project")), concurrency, timeout)
            held.enter_context(workers)
            self._shift = OpenWorkerPool(workers, self)
            self.close = held.pop_all().close

    def add(self, trial: Trial) -> None:
        self._finished.append(trial)
        if not self._shift.queue:
            self._news.set()

    def halt(self, cause: str) -> None:
        self._halt, self.open = self._halt or cause, False

    def tick(self) -> None:
        pass

    def exchange(self, batch: Batch) -> Answer:
        """Take more jobs, and answer as soon as there is room for others, or else after `batch.wait`."""
        for name, data in batch.files.items():
            # Workers on one machine share the folder.
            write_atomically(self.folder / name, data)
        shift, until = self._shift, time.monotonic() + batch.wait
        self.open = self.open and batch.open
        shift.queue.extend(self._with_own_file(job) if job.case.file else job for job in batch.jobs)
        shift.tend()
        while shift.workers and time.monotonic() < until and not self._news.wait(REPORT_SECONDS / 5):
            shift.tend()
        self._news.clear()
        idle = not shift.workers and not (self.open and shift.queue)
        return Answer([self._finished.popleft() for _ in range(len(self._finished))], self._halt, idle)

    def _with_own_file(self, job: Job) -> Job:
        case = job.case
        assert case.file is not None
        file = self.folder / case.file
        return job._replace(
            case=structs.replace(case, file=file, input=file if case.input == case.file else case.input)
        )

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

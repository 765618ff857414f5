"""A run's workers on a Ray cluster: one for each CPU or GPU, and more as an autoscaler adds nodes."""

from __future__ import annotations

import concurrent.futures
import os
import pickle
import time
from collections.abc import Callable
from typing import Any

from bancada.engine.job import Job, Slot
from bancada.engine.ray.connection import LOCAL
from bancada.engine.ray.worker import BuildMaker, actor_class
from bancada.engine.runner import GRACE_SECONDS, LEAVING_SECONDS
from bancada.errors import InputError
from bancada.privacy.secrets import redact

# How long to wait for a free CPU: for the first worker, and after that for the others.
FIRST_WORKER_SECONDS, OTHER_WORKERS_SECONDS = 60.0, 15.0
# How long to wait for the first worker where an autoscaler must start a node for it.
FIRST_NODE_SECONDS = 600.0

Future = concurrent.futures.Future[Any]


class Worker:
    """An actor, and the one call that it is answering. It is first scheduled, and then loads the eval."""

    def __init__(self, actor: Any) -> None:
        self.actor = actor
        self.scheduled = self.loaded = False
        self.call: Future | None = None
        self.held: dict[Slot, Job] = {}
        self.files: set[str] = set()
        # How many trials it was last allowed at once, and how many it last said were under way.
        self.allowed = self.running = 0
        # It has one job, which may be what killed earlier workers.
        self.alone = False
        self.finished, self.since = 0, time.monotonic()
        self.ask(actor.scheduled.remote())

    def ask(self, reference: Any) -> Future:
        # Waiting in Python, not in Ray, lets signals through unchanged.
        call: Future = reference.future()
        self.call, self._called, self._reference = call, time.monotonic(), reference
        return call

    @property
    def silence(self) -> float:
        return time.monotonic() - self._called


class Cluster:
    """Starts and stops workers.

    Args:
        ray: The `ray` module, connected.
        bundle: The project's files, packed.
        most: The most workers that the run has use for.
        gpus: The GPUs that each worker asks for. None is one, where the cluster has any.
    """

    def __init__(
        self, ray: Any, address: str, bundle: bytes, setup: BuildMaker, *, timeout: float, most: int, gpus: float | None
    ) -> None:
        self.ray, self.workers = ray, list[Worker]()
        self._settings = pickle.dumps((setup, timeout))
        self._name, self._bundle = os.urandom(8).hex(), ray.put(bundle)
        resources = ray.cluster_resources()
        if gpus is None:
            gpus = 1 if resources.get("GPU") else 0
        room = resources.get("CPU", 0)
        if gpus:
            room = min(room, resources.get("GPU", 0) / gpus + 1e-9)
        self._room = int(room)
        if address == LOCAL and not self._room:
            raise InputError(f"--ray-gpus {gpus:g}: this machine has {resources.get('GPU', 0):g} GPUs.")
        self._most = min(most, self._room) if address == LOCAL else most
        self._new_actor: Callable[[], Any] = ray.remote(num_cpus=1, num_gpus=gpus, max_restarts=0)(actor_class()).remote

    def start(self) -> None:
        """Start the workers that there is room for now. If any cannot load the eval, raise `InputError`."""
        self.workers += [Worker(self._new_actor()) for _ in range(max(1, min(self._most, self._room)))]
        calls = [worker.call for worker in self.workers if worker.call]
        patience = FIRST_WORKER_SECONDS if self._room else FIRST_NODE_SECONDS
        if concurrent.futures.wait(calls, patience, concurrent.futures.FIRST_COMPLETED).done:
            concurrent.futures.wait(calls, OTHER_WORKERS_SECONDS)
        ready = [
            worker for worker in self.workers if worker.call and worker.call.done() and not worker.call.exception()
        ]
        if not ready:
            raise InputError(f"--ray: no worker started within {patience:g} s. See with `ray status` if a CPU is free.")
        for call in [self.load(worker) for worker in ready]:
            if problem := "it died while importing it." if call.exception() else call.result():
                raise InputError(f"--ray: a worker cannot load the eval: {redact(problem)}")
        for worker in ready:
            worker.loaded, worker.call = True, None

    def load(self, worker: Worker) -> Future:
        worker.scheduled = True
        return worker.ask(worker.actor.load.remote(self._name, self._bundle, self._settings))

    def ask_for_more(self) -> None:
        """An autoscaler adds nodes only for actors that wait. As many wait as have a place, so the run can double."""
        placed = sum(worker.scheduled for worker in self.workers)
        while len(self.workers) < min(self._most, max(2 * placed, 1)):
            self.workers.append(Worker(self._new_actor()))

    def remove(self, worker: Worker) -> None:
        self.workers.remove(worker)
        self.ray.kill(worker.actor)

    def stop(self, *, has_state: bool) -> None:
        workers, self.workers = self.workers, []
        try:
            closing = [worker.ask(worker.actor.close.remote()) for worker in workers if worker.scheduled]
            concurrent.futures.wait(closing, GRACE_SECONDS + (LEAVING_SECONDS if has_state else 1))
        finally:
            for worker in workers:
                self.ray.kill(worker.actor)

"""How workers are asked for, on a stand-in for Ray whose actors are threads that each need a CPU."""

import concurrent.futures
import contextlib
import pickle
import sys
import threading
import time
from pathlib import Path
from types import SimpleNamespace

import pytest

from bancada import Case, Eval, Prompt
from bancada.config.plan import prepare
from bancada.engine.job import Job
from bancada.engine.ray import connection
from bancada.engine.ray.cluster import Cluster
from bancada.engine.ray.runner import RayRunner
from bancada.engine.ray.worker import RayWorker
from bancada.engine.runner import Collector
from bancada.engine.trial import TrialMaker
from bancada.errors import InputError
from bancada.systems.function import Function
from bancada.workflows.options import RunOptions
from bancada.workflows.runners import _gpus


class Actor:
    def __init__(self, ray):
        self.killed = False
        self._ray, self._thread = ray, concurrent.futures.ThreadPoolExecutor(1)
        for name in ("scheduled", "load", "exchange", "close"):
            setattr(self, name, SimpleNamespace(remote=self._remote(getattr(self, f"_{name}"))))

    def _remote(self, method):
        def call(*args):
            future = self._thread.submit(method, *args)
            return SimpleNamespace(future=lambda: future)

        return call

    def _scheduled(self):
        while not self.killed and not self._ray.free_cpus.acquire(timeout=0.01):
            if self._ray.can_add:
                self._ray.can_add -= 1
                self._ray.free_cpus.release()

    def _load(self, *_):
        maker = TrialMaker(Function(self._ray.system, None), None)
        self._worker = RayWorker(Path.cwd() / "there", lambda _: contextlib.nullcontext(maker), 60)
        self._ray.loaded += 1

    def _exchange(self, batch):
        self._ray.sent.append(batch)
        return self._worker.exchange_bytes(batch)

    def _close(self):
        self._worker.close()


class StandIn:
    """Like an autoscaler, it adds a CPU only for an actor that waits."""

    cloudpickle = pickle
    exceptions = SimpleNamespace(RayTaskError=Exception)

    def __init__(self, system, cpus, can_add=0, gpus=0):
        self.system, self.can_add, self.resources = system, can_add, {"CPU": cpus, "GPU": gpus}
        self.free_cpus, self.loaded, self.actors, self.sent = threading.Semaphore(cpus), 0, [], []

    def cluster_resources(self):
        return self.resources

    def put(self, value):
        return value

    def remote(self, **options):
        self.options = options
        return lambda _: SimpleNamespace(remote=lambda: self.actors.append(Actor(self)) or self.actors[-1])

    def kill(self, actor):
        actor.killed = True


def run_on(ray, cases, concurrency, address="auto", gpus=0):
    def start():
        return Cluster(ray, address, b"", None, timeout=60, most=concurrency, gpus=gpus)

    runner = RayRunner(start, root=Path.cwd(), concurrency=concurrency, timeout=60, eager=True, has_state=False)
    sink = Collector()
    with runner:
        runner.run([Job(position, "first", 0, case) for position, case in enumerate(cases)], sink)
    assert all(actor.killed for actor in ray.actors)
    return sorted(sink.trials, key=lambda trial: trial.position)


@pytest.mark.parametrize(("cpus", "can_add", "workers"), [(1, 9, 6), (0, 3, 3), (2, 0, 2)])
def test_a_run_grows_with_its_cluster_and_never_passes_its_concurrency(cpus, can_add, workers):
    busy, seen = set(), []

    def system(text):
        busy.add(text)
        seen.append(len(busy))
        time.sleep(0.03)
        busy.remove(text)
        return text

    ray = StandIn(system, cpus, can_add)
    trials = run_on(ray, [Case(f"c{n}") for n in range(150)], concurrency=6)
    assert [trial.output for trial in trials] == [f"c{n}" for n in range(150)]
    assert (ray.loaded, max(seen)) == (workers, 6)


@pytest.mark.parametrize(("has", "asked", "each", "workers"), [(2, None, 1, 2), (0, None, 0, 4), (1, 0.5, 0.5, 2)])
def test_workers_ask_for_gpus_and_are_as_many_as_those_allow(has, asked, each, workers):
    ray = StandIn(str, cpus=4, gpus=has)
    run_on(ray, [Case("a")], concurrency=8, address="local", gpus=asked)
    assert (ray.options["num_gpus"], len(ray.actors)) == (each, workers)


def test_gpus_that_this_machine_lacks_are_refused():
    with pytest.raises(InputError, match="has 0 GPUs"):
        run_on(StandIn(str, cpus=4), [Case("a")], concurrency=8, address="local", gpus=1)


@pytest.mark.parametrize(("system", "gpus"), [(Prompt("local/some/model"), None), (str, 0)])
def test_a_local_model_gets_a_gpu_where_there_is_one(system, gpus):
    assert _gpus(prepare(Eval("t", cases=[("a", "a")], system=system), calls=False), RunOptions()) == gpus


def test_a_cases_file_travels_with_no_path_object(project):
    file = project.write("scans/a.txt", "scan a")
    ray = StandIn(lambda given, file: f"{getattr(given, 'name', given)}: {file.read_text()} {file.parts[-4]}", cpus=1)
    trials = run_on(ray, [Case(file, file=file), Case(file=file), Case("read", file=file)], concurrency=1)
    assert [trial.output for trial in trials] == ["a.txt: scan a there"] * 2 + ["read: scan a there"]
    assert not any(b"pathlib" in batch for batch in ray.sent)


@pytest.fixture
def changed_ray(monkeypatch):
    """A release of Ray that has none of the private names of today's."""
    started = []
    ray = SimpleNamespace(is_initialized=lambda: False, init=lambda address, **_: started.append(address))
    monkeypatch.setattr(connection.os, "environ", {})
    monkeypatch.setitem(sys.modules, "ray", ray)
    monkeypatch.setitem(sys.modules, "ray._private.ray_constants", SimpleNamespace())
    monkeypatch.setitem(sys.modules, "ray._private.node", SimpleNamespace())
    return started


def test_joining_a_cluster_patches_nothing_and_a_local_one_is_not_started_unpatched(changed_ray):
    connection.connect("auto")
    with pytest.raises(InputError, match="Install ray=="):
        connection.connect("local")
    assert changed_ray == ["auto"]

"""The parts of a cluster run that need no Ray."""

import contextlib
import io
import socket
import subprocess
import sys
import threading
import zipfile
from pathlib import Path

import pytest

from bancada import Case
from bancada.engine.job import Job
from bancada.engine.ray import bundle
from bancada.engine.ray.bundle import pack, project_files
from bancada.engine.ray.connection import check_address
from bancada.engine.ray.worker import Batch, RayWorker
from bancada.engine.trial import TrialMaker
from bancada.errors import Halt, InputError
from bancada.graders import exact
from bancada.graders.suite import GraderSuite
from bancada.systems.function import Function
from tests.forking import until
from tests.loopback import Loopback


@contextlib.contextmanager
def worker_for(function, timeout=60):
    maker = TrialMaker(Function(function, None), GraderSuite([exact()], Path.cwd()))
    with contextlib.closing(RayWorker(Path.cwd(), lambda _: contextlib.nullcontext(maker), timeout)) as one:
        yield one


def jobs(*texts):
    return [Job(position, "first", 0, Case(text, text)) for position, text in enumerate(texts)]


def collect(worker, batch, count):
    trials = worker.exchange(batch).trials
    until(lambda: trials.extend(worker.exchange(batch._replace(jobs=[])).trials) or len(trials) >= count)
    return {trial.position: trial.status for trial in trials}


def test_finished_trials_come_back_while_a_slow_one_of_their_batch_is_under_way():
    release = threading.Event()
    with worker_for(lambda text: text if text != "slow" or release.wait() else "") as worker:
        assert collect(worker, Batch(jobs("slow", "a", "b", "c"), {}, concurrency=2), 3).keys() == {1, 2, 3}
        assert not worker.exchange(Batch([], {})).idle
        release.set()
        assert collect(worker, Batch([], {}), 1) == {0: "passed"}
        # It takes more after it has been idle.
        assert collect(worker, Batch(jobs("d", "e"), {}), 2) == {0: "passed", 1: "passed"}


def test_a_hung_trial_times_out_and_gives_up_its_place():
    release = threading.Event()
    with worker_for(lambda text: release.wait() if text == "hangs" else text, timeout=1) as worker:
        assert collect(worker, Batch(jobs("hangs", "a"), {}), 2) == {0: "unscored", 1: "passed"}
        release.set()


def test_after_a_halt_no_queued_job_starts():
    called = []

    def rejected(text):
        called.append(text)
        raise Halt("The key was rejected.")

    with worker_for(rejected) as worker:
        worker.exchange(Batch(jobs("a", "b", "c"), {}))
        until(lambda: worker.exchange(Batch([], {})).idle)
        assert (called, worker.exchange(Batch([], {})).halt) == (["a"], "The key was rejected.")


def test_secrets_the_store_and_environments_stay_behind(project, monkeypatch, tmp_path_factory):
    shipped = ["app.py", "data/cases.csv", "ignored/needed.txt", ".prompts/needed.md"]
    kept_back = [".env", ".env.local", "conf/prod.env", "conf/.envrc", "id.pem", ".aws/credentials", "store/notes.txt"]
    kept_back += [
        "venv/pyvenv.cfg",
        "venv/lib/x.py",
        "node_modules/x.js",
        "ignored/big.bin",
        "scans/1.pdf",
        "local.ini",
    ]
    for name in (*shipped, *kept_back):
        project.write(name, "text")
    project.write(".gitignore", "ignored/\nlocal.ini\n")
    subprocess.run(["git", "init", "-q"], check=True)
    outside = tmp_path_factory.mktemp("outside") / "secret.txt"
    outside.touch()
    Path("out.txt").symlink_to(outside)
    Path("settings.txt").symlink_to(".env")
    monkeypatch.setenv("BANCADA_HOME", "store")
    needed = [project.root / name for name in (".env", "ignored/needed.txt", ".prompts/needed.md")]

    files = project_files(project.root, needed, {project.root / "scans/1.pdf"})
    names = zipfile.ZipFile(io.BytesIO(pack(project.root, files, []))).namelist()
    assert {name.removeprefix("project/") for name in names if name.startswith("project/")} == set(shipped)
    assert "library/bancada/engine/ray/worker.py" in names


def test_a_project_too_large_to_ship_is_refused_with_its_largest_file(project, monkeypatch):
    monkeypatch.setattr(bundle, "MAX_BYTES", 100)
    project.write("weights.bin", "x" * 101)
    with pytest.raises(InputError, match=r"weights\.bin"):
        project_files(project.root, [], [])


@pytest.mark.parametrize("address", ["", "head", "head:port", "http://127.0.0.1:8265", "ray://me:secret@127.0.0.1:1"])
def test_what_is_not_an_address_is_refused(address):
    with pytest.raises(InputError, match="not a cluster's address") as refusal:
        check_address(address)
    assert "secret" not in str(refusal.value)


def test_a_web_server_is_not_taken_for_a_cluster():
    with Loopback() as server, pytest.raises(InputError, match="not a Ray cluster"):
        check_address(server.url.removeprefix("http://"))


def test_a_missing_extra_gives_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", None)
    with pytest.raises(InputError, match="pip install"):
        check_address("local")


def test_an_unreachable_cluster_exits_2_before_any_call_and_leaves_no_run(project):
    project.write("app.py", "def answer(text): open('called', 'w')")
    project.write("cases.csv", "input,expected\na,a\n")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        ran = project.bancada("run", "--cases", "cases.csv", "--system", "app:answer", "--ray", address)
    assert (ran.code, f"no cluster answers at {address}" in ran.err) == (2, True)
    assert {path.name for path in project.root.iterdir()} == {"app.py", "cases.csv"}

import contextlib
import json
import os
import queue
import signal
import threading
import time
from pathlib import Path

import pytest

from bancada.workflows import watch as watching
from bancada.workflows.watch import Sources, Watcher
from tests.forking import until

APP = """
    import time
    from pathlib import Path
    from prompts import SUFFIX

    def answer(text):
        Path("started").touch()
        while Path("hold").exists():
            time.sleep(0.01)
        return text + SUFFIX
"""


class Watching:
    def __init__(self, process):
        self.process, self.said, self.reports = process, [], queue.Queue()
        threading.Thread(target=self.said.extend, args=(process.stderr,), daemon=True).start()
        threading.Thread(target=lambda: [*map(self.reports.put, process.stdout)], daemon=True).start()

    def next(self):
        return json.loads(self.reports.get(timeout=120))

    def idle(self, runs):
        """Wait until this many runs have ended."""
        until(lambda: sum(line.startswith("Watching") for line in self.said) >= runs)

    @property
    def changes(self):
        return [line.removeprefix("Changed: ").strip() for line in self.said if line.startswith("Changed: ")]


@pytest.fixture
def shop(project):
    project.write("app.py", APP)
    project.write("prompts.py", 'SUFFIX = "!"')
    project.write("cases.csv", "input,expected\na,a!\n")
    return project


@pytest.fixture
def watch(shop):
    # With bytecode, as users have it: an edit within the second must not run the old code.
    shop.env["PYTHONDONTWRITEBYTECODE"] = ""
    with contextlib.ExitStack() as held:

        def start(*args):
            process = shop.start("run", "--watch", "--json", "--no-confirm", *args)
            held.callback(process.wait)
            held.callback(process.terminate)
            return Watching(process)

        yield start


def test_each_change_gives_one_new_run_with_fresh_imports(shop, watch):
    session = watch("--cases", "cases.csv", "--system", "app:answer", "--column", "input=input", "--report", "r.json")
    first = session.next()
    assert (first["overall"]["cases"], first["overall"]["rate"]) == (1, 1)
    session.idle(1)

    shop.write("cases.csv", "input,expected\na,a!\nb,b!\n")
    assert session.next()["overall"]["cases"] == 2
    session.idle(2)

    shop.write("cases.csv", shop.read("cases.csv"))
    shop.write("notes.txt", "Not part of anything.")
    shop.write("prompts.py", 'SUFFIX = "?"')
    third = session.next()
    assert (third["overall"]["rate"], third["version"] != first["version"]) == (0, True)
    session.idle(3)
    time.sleep(1)
    assert session.changes == ["cases.csv", "prompts.py"]

    session.process.terminate()
    assert session.process.wait(60) == 143


def test_it_outlives_a_broken_eval_and_misses_no_change_made_during_a_run(shop, watch):
    shop.write("shop_eval.yaml", "cases: later.csv\nsystem: app:answer")
    session = watch()
    session.idle(1)
    assert "later.csv" in "".join(session.said)

    hold = shop.write("hold", "")
    shop.write("later.csv", "input,expected\na,a!\n")
    until((shop.root / "started").exists)
    shop.write("later.csv", "input,expected\na,a!\nb,b!\n")
    hold.unlink()
    assert [session.next()["overall"]["cases"] for _ in range(2)] == [1, 2]
    session.idle(3)

    shop.write("prompts.py", "SUFFIX = ")
    until(lambda: "SyntaxError" in "".join(session.said))
    shop.write("prompts.py", 'SUFFIX = "!"')
    assert session.next()["verdict"] == "pass"


def test_stopping_it_stops_the_run_under_way(shop, watch):
    shop.write("hold", "")
    session = watch("--cases", "cases.csv", "--system", "app:answer")
    until((shop.root / "started").exists)
    session.process.send_signal(signal.SIGTERM)
    assert session.process.wait(60) == 143
    assert shop.bancada("runs", "--json").json["state"] == "interrupted"


def test_a_path_that_is_not_there_is_refused_and_not_waited_for(shop):
    assert shop.bancada("run", "--watch", "nowhere").code == 2


@pytest.fixture
def quick(monkeypatch):
    monkeypatch.setattr(watching, "QUIET_SECONDS", 0)
    monkeypatch.setattr(watching, "_CLOCK_SLACK_NS", 0)


def after_a_run(sources, paths=None):
    watcher = Watcher(paths)
    watcher.starting()
    watcher.ran(sources)
    return watcher


def test_a_file_that_comes_to_match_a_pattern_and_a_new_eval_file_are_changes(project, quick):
    project.write("docs/a.md", "a")
    watcher = after_a_run(Sources(patterns=[(project.root, ["docs/*.md"], None)]), paths=[])
    new = [project.write("docs/b.md", "b"), project.write("more/new_eval.yaml", "")]
    project.write("docs/c.txt", "c")
    assert watcher.wait() == new


def test_an_edit_that_keeps_the_size_and_the_date_and_a_deletion_are_changes(project, quick):
    edited, deleted = project.write("a.py", "1"), project.write("b.py", "1")
    time.sleep(0.05)
    watcher, before = after_a_run(Sources([edited, deleted])), edited.stat()
    edited.write_text("2")
    os.utime(edited, ns=(before.st_atime_ns, before.st_mtime_ns))
    deleted.unlink()
    assert watcher.wait() == [edited, deleted]


def test_a_watched_file_deleted_during_a_run_is_a_change(project, quick):
    gone, _ = project.write("docs/a.md", "a"), project.write("docs/b.md", "b")
    sources = Sources(patterns=[(project.root, ["docs"], None)])
    watcher = after_a_run(sources)
    watcher.starting()
    gone.unlink()
    watcher.ran(sources)
    assert watcher.wait() == [gone]


def test_a_file_that_the_system_writes_does_not_keep_the_runs_going(project, quick):
    cases, log = project.write("cases.csv", ""), project.write("data/log.txt", "")
    watcher, dropped = Watcher(None), []
    for number in range(4):
        watcher.starting()
        log.write_text(str(number))
        cases.write_text(str(number))
        dropped += watcher.ran(Sources([cases], [log]))
    assert (dropped, watcher.wait()) == ([log], [cases])


def test_a_graders_module_and_an_attachment_are_among_the_sources(project):
    from bancada.config.loading import find_evals
    from bancada.config.plan import prepare
    from bancada.workflows.watch import sources_of

    project.write("checks.py", "def fine(output): return True")
    project.write("scan.txt", "")
    project.write("cases.csv", "file\nscan.txt\n")
    project.write("shop_eval.yaml", "cases: cases.csv\nsystem: os.path:basename\ngraders: ['checks:fine']")
    sources = sources_of([prepare(each) for each in find_evals([])])
    names = {Path(path).name for path in (*sources.authored, *sources.others)}
    assert names == {"checks.py", "scan.txt", "cases.csv", "shop_eval.yaml"}

import contextlib
import sqlite3
import subprocess

import pytest

from bancada import BancadaError
from bancada.store.runs import Store
from tests.scripted import Scripted, cases_in, eval_of


def test_a_newer_store_is_refused_before_any_call_and_left_alone(tmp_path):
    system = Scripted()
    eval = eval_of(tmp_path, cases_in(a=2), system)
    eval.run()
    path = tmp_path / ".bancada" / "runs.sqlite"
    db = sqlite3.connect(path)
    db.execute("PRAGMA user_version = 99")
    db.close()
    before = path.read_bytes()
    with pytest.raises(BancadaError, match="format 99, from a newer Bancada"):
        eval.run()
    assert (path.read_bytes(), system.calls.total()) == (before, 2)


def test_the_store_ignores_itself_in_git(tmp_path):
    subprocess.run(["git", "init", "-q"], check=True)
    eval_of(tmp_path, cases_in(a=2), Scripted()).run()
    assert (tmp_path / ".bancada" / "runs.sqlite").exists()
    assert subprocess.run(["git", "status", "--porcelain"], capture_output=True, check=True).stdout == b""


def test_a_home_that_holds_the_users_files_does_not_hide_them_from_git(tmp_path, monkeypatch):
    subprocess.run(["git", "init", "-q"], check=True)
    (tmp_path / "app.py").touch()
    monkeypatch.setenv("BANCADA_HOME", str(tmp_path))
    eval_of(tmp_path, cases_in(a=2), Scripted()).run()
    status = subprocess.run(["git", "status", "--porcelain"], capture_output=True, text=True, check=True).stdout
    assert ("app.py" in status, "runs.sqlite" in status) == (True, False)


def test_reading_makes_no_store(tmp_path):
    with Store() as store:
        assert store.runs() == []
    assert list(tmp_path.iterdir()) == []


def test_a_run_is_found_by_the_start_of_its_id_and_never_by_a_pattern(tmp_path):
    run = eval_of(tmp_path, cases_in(a=2), Scripted()).run().to_dict()["run"]
    with Store() as store:
        assert store.find(run[:4]).run.id == store.find("latest").run.id == run
        for name in ("%", "", "' OR 1=1 --"):
            with pytest.raises(BancadaError, match="There is no run"):
                store.find(name)


def test_pruning_spares_the_runs_that_it_is_told_to_and_clears_what_an_earlier_one_left(tmp_path):
    ids = [eval_of(tmp_path, cases_in(a=size), Scripted()).run().to_dict()["run"] for size in (1, 2, 1200, 4, 5)]
    with contextlib.closing(sqlite3.connect(tmp_path / ".bancada" / "runs.sqlite", isolation_level=None)) as db:
        # As a prune that was killed after its first step leaves it.
        db.execute("DELETE FROM runs WHERE id = ?", (ids[0],))
        with Store() as store:
            assert [stored.run.id for stored in store.prune(1, spare={ids[1]})] == [ids[3], ids[2]]
            assert [stored.run.id for stored in store.runs()] == [ids[4], ids[1]]
        counts = [
            db.execute(f"SELECT count(*) FROM {table}").fetchone()[0] for table in ("trials", "cases", "case_sets")
        ]
        assert (counts, db.execute("PRAGMA freelist_count").fetchone()) == ([7, 7, 2], (0,))

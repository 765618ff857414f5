import tempfile
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from bancada.cases import locking
from bancada.errors import InputError


@pytest.fixture
def temporary(tmp_path, monkeypatch):
    folder = tmp_path / "temporary"
    folder.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    return folder


def test_writers_take_turns_and_leave_no_lock_behind(tmp_path, temporary, monkeypatch):
    monkeypatch.setattr(locking, "_POLL_SECONDS", 0)
    total = [0]

    def add_one(_):
        with locking.locked(tmp_path / "c.csv"):
            seen = total[0]
            time.sleep(0.0002)
            total[0] = seen + 1

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(add_one, range(200)))
    assert total == [200]
    assert list(temporary.iterdir()) == []


def test_a_writer_that_gives_up_does_not_free_the_lock(tmp_path, temporary, monkeypatch):
    monkeypatch.setattr(locking, "_LOCK_SECONDS", 0)
    with locking.locked(tmp_path / "c.csv"):
        for _ in range(2):
            with pytest.raises(InputError, match="still writing"), locking.locked(tmp_path / "c.csv"):
                pass

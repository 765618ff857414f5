import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from bancada.curation import locking
from bancada.errors import InputError


def test_writers_take_turns(tmp_path):
    total = [0]

    def add_one(_):
        with locking.locked(tmp_path / "c.csv"):
            seen = total[0]
            time.sleep(0.001)
            total[0] = seen + 1

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(add_one, range(30)))
    assert total == [30]


def test_a_writer_that_gives_up_does_not_free_the_lock(tmp_path, monkeypatch):
    monkeypatch.setattr(locking, "_LOCK_SECONDS", 0)
    with locking.locked(tmp_path / "c.csv"):
        for _ in range(2):
            with pytest.raises(InputError, match="still writing"), locking.locked(tmp_path / "c.csv"):
                pass

import pytest

from bancada.models import retry, scope
from tests.loopback import Loopback


@pytest.fixture
def server(monkeypatch):
    with Loopback() as running:
        yield running.use(monkeypatch)


@pytest.fixture
def trial():
    """The scope of a trial that the test's own thread is running."""
    running = scope.Scope(30)
    before = scope.current.set(running)
    yield running
    scope.current.reset(before)


@pytest.fixture
def quick_retries(monkeypatch):
    monkeypatch.setattr(retry, "FIRST_DELAY", 0.001)

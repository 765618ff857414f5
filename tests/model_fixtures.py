"""Fixtures for tests that call or observe a model."""

import pytest

from bancada.models import retry, trial_context
from tests.loopback import Loopback


@pytest.fixture
def server(monkeypatch):
    with Loopback() as running:
        yield running.use(monkeypatch)


@pytest.fixture
def trial():
    """The scope of a trial that the test's own thread is running."""
    running = trial_context.TrialContext(30)
    before = trial_context.current.set(running)
    yield running
    trial_context.current.reset(before)


@pytest.fixture
def quick_retries(monkeypatch):
    monkeypatch.setattr(retry, "FIRST_DELAY", 0.001)

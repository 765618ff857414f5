import pytest

from tests.forking import Forks


@pytest.fixture(scope="session")
def forks():
    with Forks() as forks:
        yield forks

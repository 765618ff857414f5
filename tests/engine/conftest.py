import pytest

from tests.conftest import warm_forks


@pytest.fixture
def forks():
    return warm_forks(True)

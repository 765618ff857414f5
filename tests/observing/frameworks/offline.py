"""A pytest plugin that keeps every library on this machine: telemetry is off, and other hosts are refused."""

import os
import sys

import pytest

from tests.loopback import KEY, Loopback
from tests.observing.frameworks.provider import shop

os.environ.update(
    AWS_ACCESS_KEY_ID=KEY,
    AWS_SECRET_ACCESS_KEY=KEY,
    AWS_DEFAULT_REGION="us-east-1",
    AWS_EC2_METADATA_DISABLED="true",
    NO_GCE_CHECK="true",
    LANGSMITH_TRACING="false",
    LITELLM_LOCAL_MODEL_COST_MAP="True",
    LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS="True",
    OPENAI_AGENTS_DISABLE_TRACING="1",
    PYDANTIC_AI_NO_BANNER="1",
    BANCADA_LANG="en",
)
refused = []


def refuse_other_hosts(event, arguments):
    if event in ("socket.getaddrinfo", "socket.gethostbyname"):
        host = arguments[0]
    elif event in ("socket.connect", "socket.sendto") and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    else:
        return
    if host not in ("127.0.0.1", b"127.0.0.1"):
        refused.append(host)
        raise PermissionError(f"The tests reach only 127.0.0.1, not {host}.")


sys.addaudithook(refuse_other_hosts)


@pytest.fixture(autouse=True)
def server(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    with Loopback(shop) as running:
        monkeypatch.setenv("LOOPBACK_URL", running.url)
        yield running.use(monkeypatch)
    assert not refused

"""Tests write a tiny project, run the real command in it, and read what it printed."""

import contextlib
import functools
import json
import os
import subprocess
import sys
import textwrap
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings
from hypothesis.internal.conjecture import providers

from tests.forking import Forks

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.register_profile("deep", settings.get_profile("seeded"), derandomize=False, max_examples=2000)
settings.load_profile("seeded")
# Hypothesis also draws from the literals of whichever of our modules are loaded, and has no setting against it. With a
# fixed seed, a test's examples would still depend on the tests that its worker ran before.
providers._get_local_constants = providers.Constants

pytest_plugins = ["tests.case_fixtures", "tests.model_fixtures"]

REPOSITORY = Path(__file__).parent.parent
PROVIDERS = ("ANTHROPIC_", "OPENAI_", "OLLAMA_", "AWS_", "AZURE_", "GEMINI_", "GOOGLE_", "OPENROUTER_")
OUTSIDE = (*PROVIDERS, "BANCADA_", "GITHUB_", "FORCE_COLOR", "COLUMNS")
READ_AT_START = ("PYTHON", "LC_", "LANG", "TZ", "TMP")
# These go first, so that no worker is left with a long one at the end.
SLOW = (
    "test_local",
    "test_ray",
    "test_workflow_install",
    "test_frameworks",
    "test_real_servers",
    "test_support_example",
    "test_packaging",
    "test_faults_seeded",
    "test_file_masking",
)

# PyTorch's idle threads would spin on the core that the other worker needs.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")


_servers = contextlib.ExitStack()


@functools.cache
def warm_forks(sdks):
    return _servers.enter_context(Forks(sdks))


def pytest_sessionfinish():
    _servers.close()


def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: item.path.stem not in SLOW)


@pytest.fixture(autouse=True)
def clean_environment(monkeypatch, tmp_path):
    """No test sees the developer's keys, store or CI settings."""
    for name in list(os.environ):
        if name.startswith(OUTSIDE) or name == "CI":
            monkeypatch.delenv(name)
    monkeypatch.setenv("BANCADA_LANG", "en")
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def data():
    folder = REPOSITORY.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the public data is not in ../shared/data")
    return folder


@dataclass
class Ran:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def reasons(self):
        return [reason["code"] for reason in self.json["reasons"]]

    @property
    def warnings(self):
        return [warning["code"] for warning in self.json["warnings"]]


class Project:
    def __init__(self, root):
        self.root = root
        # Keeps __pycache__ out of the folders that tests list or commit.
        self.env = {"PYTHONDONTWRITEBYTECODE": "1"}

    def write(self, name, text):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text).lstrip("\n"), encoding="utf-8")
        return path

    def jsonl(self, name, rows):
        return self.write(name, "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows))

    def read(self, name):
        return (self.root / name).read_text(encoding="utf-8")

    def start(self, *args, env=None):
        return subprocess.Popen(
            [sys.executable, "-m", "bancada", *map(str, args)],
            cwd=self.root,
            env={**os.environ, **self.env, **(env or {})},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
        )

    def bancada(self, *args, env=None, stdin="", timeout=300):
        """Run the command in a fork of a warm process, unless its environment holds a setting of Python's own."""
        settings = {**self.env, **(env or {})}.keys() - {"PYTHONDONTWRITEBYTECODE"}
        if any(name.startswith(READ_AT_START) for name in settings):
            return self.cold(*args, env=env, stdin=stdin, timeout=timeout)
        sdks = not {"ANTHROPIC_BASE_URL", "OPENAI_BASE_URL"}.isdisjoint({*os.environ, *settings})
        return warm_forks(sdks).bancada(self, *args, env=env, stdin=stdin, timeout=timeout)

    def cold(self, *args, env=None, stdin="", timeout=300):
        """Run the command in a new interpreter, for a test of what it imports and when."""
        with self.start(*args, env=env) as process:
            try:
                out, err = process.communicate(stdin, timeout=timeout)
            finally:
                process.kill()
        assert "Traceback (most recent call last)" not in err, err
        return Ran(process.returncode, out, err)


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)

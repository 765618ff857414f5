"""Runs the checks under `frameworks/` in the environment that `.ci/install-frameworks` builds."""

import os
import subprocess

import pytest

from tests.conftest import REPOSITORY

PYTHON = REPOSITORY / ".venv" / "frameworks" / "bin" / "python"
FOLDER = REPOSITORY / "tests" / "observing" / "frameworks"


@pytest.mark.skipif(not PYTHON.exists(), reason="the frameworks are not installed: run .ci/install-frameworks")
def test_the_real_frameworks_and_clients_are_observed(tmp_path):
    options = ["-q", "--tb=short", "--noconftest", "-p", "no:cacheprovider", f"--basetemp={tmp_path / 'checks'}"]
    plugins = ["-p", "tests.observing.frameworks.offline"]
    done = subprocess.run(
        [PYTHON, "-m", "pytest", *options, *plugins, *sorted(FOLDER.glob("check_*.py"))],
        cwd=REPOSITORY,
        # No key, profile, proxy or tracing setting of the developer's reaches them.
        env={"PATH": os.environ["PATH"], "HOME": str(tmp_path), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr

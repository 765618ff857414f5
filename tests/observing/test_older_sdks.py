import os
import subprocess
import sys

import pytest

from tests.conftest import REPOSITORY

OLDER = REPOSITORY / ".venv" / "older-sdks"


@pytest.mark.skipif(not OLDER.is_dir(), reason="anthropic 0.x and openai 1.x are not in .venv/older-sdks")
def test_calls_are_made_and_observed_with_anthropic_0_and_openai_1():
    check = "import anthropic, openai; assert (anthropic.__version__[:2], openai.__version__[:2]) == ('0.', '1.')"
    chosen = "test_observe or only_what_the_user_set or one_retry_layer or would_repeat or later_requests"
    run = (
        f"import pytest, sys; sys.exit(pytest.main(['-q', '-p', 'no:cacheprovider', '-k', {chosen!r}, *sys.argv[1:]]))"
    )
    done = subprocess.run(
        [sys.executable, "-c", f"{check}; {run}", "tests/observing/test_observe.py", "tests/models/test_hosted.py"],
        cwd=REPOSITORY,
        env={**os.environ, "PYTHONPATH": str(OLDER)},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr

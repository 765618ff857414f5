"""Runs the real command in forks of one warm process, since importing is most of a short command's time.

run = forks.start(project, "run", "--json")     # then run.signal(SIGKILL), and run.wait() for a `Ran`
"""

import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path


def until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)
    return found


class Forks:
    """One command at a time. With `sdks`, Anthropic's and OpenAI's are loaded already, and retries wait very little."""

    def __init__(self, sdks=True):
        self._arguments = [sys.executable, "-P", __file__, *["sdks"] * sdks]

    def __enter__(self):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
        self._server = subprocess.Popen(self._arguments, **pipes)
        self._pid = None
        return self

    def __exit__(self, *error):
        self.clear()
        self._server.__exit__(*error)

    def clear(self):
        """End a command that a failed test left behind."""
        if self._pid:
            self.signal(signal.SIGKILL)
            self.wait()

    def start(self, project, *args, env=None, stdin="", timeout=240):
        self.clear()
        self._scratch = tempfile.TemporaryDirectory()
        Path(self._scratch.name, "0").write_text(stdin, encoding="utf-8")
        environment = {**os.environ, **project.env, **(env or {})}
        order = [str(project.root), environment, list(map(str, args)), self._scratch.name, timeout]
        print(json.dumps(order, default=str), file=self._server.stdin)
        self._pid = int(self._server.stdout.readline())
        return self

    def signal(self, number):
        if pid := self._pid:
            os.kill(pid, number)

    def wait(self):
        from tests.conftest import Ran

        code, self._pid = int(self._server.stdout.readline()), None
        with self._scratch as scratch:
            out, err = (Path(scratch, name).read_text(encoding="utf-8") for name in ("1", "2"))
        assert "Traceback (most recent call last)" not in err, err
        return Ran(code, out, err)

    def bancada(self, project, *args, **options):
        return self.start(project, *args, **options).wait()


def _warm_up():
    import importlib

    import bancada

    source = Path(bancada.__file__).parent
    for package in ("cli", "config", "workflows", "reports", "graders/builtin"):
        for file in (source / package).glob("[a-z]*.py"):
            importlib.import_module(".".join(["bancada", *file.relative_to(source).with_suffix("").parts]))
    for library in ("asyncio", "minijinja", "yaml"):
        importlib.import_module(library)


def _warm_up_sdks():
    import ssl

    import aiohttp  # noqa: F401
    import anthropic
    import openai

    import bancada.systems.prompt  # noqa: F401
    from bancada.models import prices, retry
    from bancada.records.calls import Call, Usage

    # Loopback speaks plain HTTP, and reading the system's certificates would be most of each command's time.
    ssl.SSLContext.load_verify_locations = ssl.SSLContext.set_default_verify_paths = lambda *_, **__: None
    assert anthropic.AsyncAnthropic(api_key="none").messages
    assert openai.AsyncOpenAI(api_key="none").chat.completions
    prices.cost_of(Call(provider="anthropic", model="claude-haiku-4-5", usage=Usage(1, 1)))
    retry.FIRST_DELAY = 0.005


def _serve():
    import gc

    from bancada.cli import main

    _warm_up()
    if "sdks" in sys.argv:
        _warm_up_sdks()
    gc.freeze()
    pid = None
    for line in sys.stdin:
        # Reaped only now, so that a late signal cannot reach another process with its id.
        if pid:
            os.waitpid(pid, 0)
        folder, environment, args, scratch, timeout = json.loads(line)
        if (pid := os.fork()) == 0:
            os.chdir(folder)
            os.environ.clear()
            os.environ.update(environment)
            for descriptor in (1, 2):
                os.dup2(os.open(f"{scratch}/{descriptor}", os.O_WRONLY | os.O_CREAT | os.O_APPEND), descriptor)
            os.dup2(os.open(f"{scratch}/0", os.O_RDONLY), 0)
            signal.alarm(timeout)
            # A shell's background job starts with it ignored.
            signal.signal(signal.SIGINT, signal.default_int_handler)
            sys.argv, sys.dont_write_bytecode = ["bancada", *args], True
            os.write(TOLD, b"%d\n" % os.getpid())
            os.close(TOLD)
            return main()
        ended = os.waitid(os.P_PID, pid, os.WEXITED | os.WNOWAIT)
        print(ended.si_status if ended.si_code == os.CLD_EXITED else -ended.si_status, flush=True)


if __name__ == "__main__":
    TOLD = os.dup(1)
    _serve()

"""Runs the real command in forks of one warm process, for tests that start and kill it many times.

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

WARM = [
    "cli.run",
    "cli.running",
    "cli.approve",
    "config.yaml_file",
    "graders.builtin.judge",
    "systems.prompt",
    "reports.files",
]


def until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)
    return found


class Forks:
    """One command at a time."""

    def __enter__(self):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
        self._server = subprocess.Popen([sys.executable, "-P", __file__], **pipes)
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

    def start(self, project, *args, env=None):
        self.clear()
        self._scratch = tempfile.TemporaryDirectory()
        order = [
            str(project.root),
            {**os.environ, **project.env, **(env or {})},
            list(map(str, args)),
            self._scratch.name,
        ]
        print(json.dumps(order), file=self._server.stdin)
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

    def bancada(self, project, *args, env=None):
        return self.start(project, *args, env=env).wait()


def _serve():
    import gc
    import importlib
    import ssl

    import anthropic

    # Loopback speaks plain HTTP, and reading the system's certificates would be most of each command's time.
    ssl.SSLContext.load_verify_locations = ssl.SSLContext.set_default_verify_paths = lambda *_, **__: None
    anthropic.AsyncAnthropic(api_key="none")
    for name in ("aiohttp", *(f"bancada.{name}" for name in WARM)):
        importlib.import_module(name)
    from bancada.cli import main
    from bancada.models import prices, retry
    from bancada.records.calls import Call, Usage

    prices.cost_of(Call(provider="anthropic", model="claude-haiku-4-5", usage=Usage(1, 1)))
    retry.FIRST_DELAY = 0.005
    gc.freeze()
    pid = None
    for line in sys.stdin:
        # Reaped only now, so that a late signal cannot reach another process with its id.
        if pid:
            os.waitpid(pid, 0)
        folder, environment, args, scratch = json.loads(line)
        if (pid := os.fork()) == 0:
            os.chdir(folder)
            os.environ.clear()
            os.environ.update(environment)
            for descriptor in (1, 2):
                os.dup2(os.open(f"{scratch}/{descriptor}", os.O_WRONLY | os.O_CREAT), descriptor)
            os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
            signal.alarm(240)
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

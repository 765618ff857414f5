"""Runs one process in a group of its own, so that it can be ended with all its children."""

from __future__ import annotations

import asyncio
import atexit
import contextlib
import os
import signal
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple, cast

LARGEST_OUTPUT = 50_000_000
STDERR_KEPT = 20_000
# A child left in the background can hold stdout open for ever after the program has exited.
GRACE_SECONDS = 1.0

# Process groups, and who started each. They are out of Ctrl-C's reach, so they must be ended from here.
_running: dict[int, object] = {}


class Ended(NamedTuple):
    stdout: bytes
    stderr: bytes
    problem: str | None


class _Collector(asyncio.SubprocessProtocol):
    def __init__(self) -> None:
        self.stdout = bytearray()
        self.stderr = b""
        self.done = asyncio.Event()

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        if fd == 2:
            self.stderr = (self.stderr + data)[-STDERR_KEPT:]
        elif len(self.stdout) <= LARGEST_OUTPUT:
            self.stdout += data
        else:
            self.done.set()

    def process_exited(self) -> None:
        asyncio.get_running_loop().call_later(GRACE_SECONDS, self.done.set)

    def connection_lost(self, exc: Exception | None) -> None:
        self.done.set()


async def run(argv: list[str], stdin: bytes, folder: Path, environment: dict[str, str], *, owner: object) -> Ended:
    """Wait for the program to exit. If the wait is cancelled, the program and its children are killed."""
    transport, collected = await asyncio.get_running_loop().subprocess_exec(
        _Collector, *argv, cwd=folder, env=environment, start_new_session=True
    )
    group = transport.get_pid()
    _running[group] = owner
    try:
        pipe = cast(asyncio.WriteTransport, transport.get_pipe_transport(0))
        pipe.write(stdin)
        pipe.close()
        await collected.done.wait()
        code = transport.get_returncode()
    finally:
        _end(group)
        transport.close()
    if len(collected.stdout) > LARGEST_OUTPUT:
        return Ended(b"", collected.stderr, f"wrote over {LARGEST_OUTPUT // 10**6} MB")
    problem = f"was killed by signal {-code}" if code and code < 0 else f"exited with code {code}" if code else None
    return Ended(bytes(collected.stdout), collected.stderr, problem)


def _end(group: int) -> None:
    if _running.pop(group, None) is None:
        return
    if sys.platform == "win32":
        subprocess.run(["taskkill", "/F", "/T", "/PID", str(group)], capture_output=True, check=False)
    else:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(group, signal.SIGKILL)


@atexit.register
def end_all(owner: object = None) -> None:
    for group, started_by in list(_running.items()):
        if owner is None or started_by is owner:
            _end(group)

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

# These are out of Ctrl-C's reach, so they must be ended from here.
_groups: set[int] = set()


class ProcessResult(NamedTuple):
    """`problem` says how the program failed, if it did. `stderr` is only its end."""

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


async def _start(
    argv: list[str], folder: Path, environment: dict[str, str]
) -> tuple[asyncio.SubprocessTransport, _Collector]:
    transport, collected = await asyncio.get_running_loop().subprocess_exec(
        _Collector, *argv, cwd=folder, env=environment, start_new_session=True
    )
    _groups.add(transport.get_pid())
    return transport, collected


async def run(argv: list[str], stdin: bytes, folder: Path, environment: dict[str, str]) -> ProcessResult:
    """Wait for the program to exit. If the wait is cancelled, the program and its children are killed."""
    starting = asyncio.create_task(_start(argv, folder, environment))
    try:
        # Cancelled while it starts, asyncio would kill the program alone and then wait for its children.
        transport, collected = await asyncio.shield(starting)
        pipe = cast(asyncio.WriteTransport, transport.get_pipe_transport(0))
        pipe.write(stdin)
        pipe.close()
        await collected.done.wait()
        code = transport.get_returncode()
    finally:
        # A callback, which a second cancellation cannot skip.
        starting.add_done_callback(_close)
        await asyncio.wait([starting])
    if len(collected.stdout) > LARGEST_OUTPUT:
        return ProcessResult(b"", collected.stderr, f"wrote over {LARGEST_OUTPUT // 10**6} MB")
    return ProcessResult(bytes(collected.stdout), collected.stderr, _problem(code))


def _problem(code: int | None) -> str | None:
    if not code:
        return None
    return f"was killed by signal {-code}" if code < 0 else f"exited with code {code}"


def _close(started: asyncio.Task[tuple[asyncio.SubprocessTransport, _Collector]]) -> None:
    if not started.cancelled() and started.exception() is None:
        transport, _ = started.result()
        _end(transport.get_pid())
        transport.close()


def _end(group: int) -> None:
    _groups.discard(group)
    if sys.platform == "win32":
        subprocess.run(["taskkill", "/F", "/T", "/PID", str(group)], capture_output=True, check=False)
    else:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(group, signal.SIGKILL)


@atexit.register
def _end_all() -> None:
    for group in list(_groups):
        _end(group)

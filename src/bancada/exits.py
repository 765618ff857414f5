"""Keeps the exit code Bancada's, although the system under test runs in the same process. Only a pass may exit 0."""

from __future__ import annotations

import atexit
import contextlib
import os
import sys
import threading
import time
from collections.abc import Callable, Iterator
from typing import NoReturn

NO_VERDICT = 3
# How long the system's threads may take to end, and then its exit handlers.
THREAD_SECONDS = 1
HANDLER_SECONDS = 30

_real_exit = os._exit


@contextlib.contextmanager
def no_early_exit(tell: Callable[[str], None]) -> Iterator[None]:
    """Inside, `os._exit` still ends the process at once, but with the code for "no verdict"."""

    def no_verdict() -> int:
        tell("The system ended the process with os._exit, so there is no verdict. Finished trials are kept.")
        return NO_VERDICT

    before = os._exit
    _replace_exit(no_verdict)
    try:
        yield
    finally:
        os._exit = before


def leave(code: int) -> NoReturn:
    """Exit with this code, whatever threads and exit handlers the system left behind."""
    _replace_exit(lambda: code)
    # Python runs the exit handlers once it has joined the threads, and this one first.
    threads_ended = threading.Event()
    atexit.register(threads_ended.set)
    threading.Thread(target=_stop_waiting, args=(code, threads_ended), daemon=True).start()
    sys.exit(code)


def _replace_exit(code: Callable[[], int]) -> None:
    process = os.getpid()

    def exit_(status: int) -> NoReturn:
        # A forked child, such as one of multiprocessing's, ends this way by right.
        _real_exit(code() if os.getpid() == process else status)

    os._exit = exit_


def _stop_waiting(code: int, threads_ended: threading.Event) -> None:
    """Python would wait for ever for a thread of the system's, such as one in a call that timed out."""
    if threads_ended.wait(THREAD_SECONDS):
        time.sleep(HANDLER_SECONDS)
    else:
        handlers = threading.Thread(target=atexit._run_exitfuncs, daemon=True)
        handlers.start()
        handlers.join(HANDLER_SECONDS)
    _real_exit(code)

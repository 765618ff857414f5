"""Where blocking and async code runs. Every thread is a daemon, so a call that hangs cannot keep the process alive."""

from __future__ import annotations

import contextvars
import threading
from collections.abc import Callable, Coroutine
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    import asyncio

T = TypeVar("T")

_lock = threading.Lock()
_loop: asyncio.AbstractEventLoop | None = None


def shared_loop() -> asyncio.AbstractEventLoop:
    """One event loop for the whole process, since users' async clients stay tied to the loop that first used them."""
    import asyncio

    global _loop
    with _lock:
        if _loop is None:
            _loop = asyncio.new_event_loop()
            threading.Thread(target=_keep_running, args=(_loop,), name="bancada-loop", daemon=True).start()
        return _loop


def _keep_running(loop: asyncio.AbstractEventLoop) -> None:
    while True:
        try:
            return loop.run_forever()
        except (SystemExit, KeyboardInterrupt):
            # Raised in a task that a system started: asyncio lets these two stop the loop.
            continue


def abandon_loop(loop: asyncio.AbstractEventLoop) -> None:
    """Give up on a loop that blocking code has frozen. The next `shared_loop()` starts another."""
    global _loop
    with _lock:
        if _loop is loop:
            _loop = None


def wait_for(work: Coroutine[Any, Any, T], loop: asyncio.AbstractEventLoop | None = None) -> T:
    """Run a coroutine from blocking code, with the caller's context variables."""
    import asyncio

    return asyncio.run_coroutine_threadsafe(work, loop or shared_loop()).result()


async def in_thread(work: Callable[[], T]) -> T:
    """Run blocking code from a coroutine, with the caller's context variables."""
    import asyncio
    import concurrent.futures

    future: concurrent.futures.Future[T] = concurrent.futures.Future()

    def run() -> None:
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(work())
            except Exception as error:
                # An asyncio future refuses StopIteration, and would never finish.
                future.set_exception(RuntimeError(repr(error)) if isinstance(error, StopIteration) else error)
            except BaseException as error:
                future.set_exception(RuntimeError(repr(error)))

    threading.Thread(target=contextvars.copy_context().run, args=(run,), daemon=True).start()
    return await asyncio.wrap_future(future)

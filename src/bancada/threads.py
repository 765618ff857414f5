"""Where blocking and async code runs. Every thread is a daemon, so a call that hangs cannot keep the process alive."""

from __future__ import annotations

import contextvars
import threading
import time
from collections.abc import Callable, Coroutine
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

if TYPE_CHECKING:
    import asyncio
    import concurrent.futures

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


class Caller(Protocol):
    """Lets one coroutine serve a worker's thread and an event loop. All that may take time goes through it."""

    async def blocking(self, work: Callable[[], T]) -> T:
        """Run blocking code."""

    async def awaiting(self, work: Coroutine[Any, Any, T]) -> T:
        """Run async code."""

    async def sleep(self, seconds: float) -> None: ...

    def on_one_thread(self) -> Caller:
        """A caller that runs blocking code on the very thread that the coroutine is on."""


class OnLoop:
    """For a coroutine on an event loop. With `one_thread`, blocking code stays on the loop's thread too."""

    def __init__(self, *, one_thread: bool = False) -> None:
        self.one_thread = one_thread

    async def blocking(self, work: Callable[[], T]) -> T:
        return work() if self.one_thread else await in_thread(work)

    async def awaiting(self, work: Coroutine[Any, Any, T]) -> T:
        return await work

    async def sleep(self, seconds: float) -> None:
        import asyncio

        await asyncio.sleep(seconds)

    def on_one_thread(self) -> Caller:
        return OnLoop(one_thread=True)


class OnThread:
    """For a coroutine under `run_here`. It never suspends: the thread waits, while async code runs on `loop`."""

    def __init__(self, loop: asyncio.AbstractEventLoop | None = None) -> None:
        self.loop = loop
        self._waiting_for: concurrent.futures.Future[Any] | None = None

    async def blocking(self, work: Callable[[], T]) -> T:
        return work()

    async def awaiting(self, work: Coroutine[Any, Any, T]) -> T:
        import asyncio

        self._waiting_for = future = asyncio.run_coroutine_threadsafe(work, self.loop or shared_loop())
        return future.result()

    async def sleep(self, seconds: float) -> None:
        time.sleep(seconds)

    def on_one_thread(self) -> Caller:
        return self

    def cancel(self) -> None:
        """From any thread, stop the async code that it is waiting for."""
        if self._waiting_for is not None:
            self._waiting_for.cancel()


def run_here(work: Coroutine[Any, Any, T]) -> T:
    """Run a coroutine that only awaits an `OnThread`, in this thread and with no event loop."""
    try:
        work.send(None)
    except StopIteration as finished:
        result: T = finished.value
        return result
    work.close()
    raise RuntimeError("The coroutine waited for something that needs an event loop.")

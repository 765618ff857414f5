"""An eval's `state` for one trial. It is left exactly once: by the trial, or for it if the trial was given up."""

from __future__ import annotations

import contextlib
import contextvars
import copy
import inspect
import threading
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Any

from bancada.models.trial_context import TrialContext, current
from bancada.records.cases import Case
from bancada.threads import Caller
from bancada.user_code import describe

if TYPE_CHECKING:
    import asyncio


class OpenState:
    """The state's code is never told how the trial ended, so its clean-up runs even with no `finally` around it."""

    def __init__(self, make: Callable[..., Any], trial: TrialContext) -> None:
        self._make = make
        # Set-up and clean-up share one context, whichever threads they run on. Their model calls are the test's.
        self._context = contextvars.copy_context()
        self._context.run(current.set, trial.for_the_test())
        self._manager: Any = None
        # For an async state: the task that is inside its `async with`, and what tells that task to come out.
        self._task: asyncio.Task[None] | None = None
        self._release: asyncio.Event | None = None
        self._leaving = threading.Lock()
        self.left = threading.Event()
        # Why it could not be left.
        self.error: str | None = None

    @property
    def is_sync(self) -> bool:
        return self._task is None

    async def enter(self, case: Case, caller: Caller) -> Any:
        """A sync state is entered on the thread that calls the system, as a SQLite connection needs."""
        manager = self._context.run(_as_manager, self._make, copy.deepcopy(case))
        if hasattr(manager, "__enter__") and not _enters_async(manager):
            value = self._context.run(manager.__enter__)
            self._manager = manager
        else:
            value = await caller.awaiting(self._enter_async(manager))
        # Tools may find the state through a context variable that it set.
        for variable, setting in self._context.items():
            if variable is not current:
                variable.set(setting)
        return value

    async def _enter_async(self, manager: Any) -> Any:
        import asyncio

        loop = asyncio.get_running_loop()
        entered: asyncio.Future[Any] = loop.create_future()
        self._release = asyncio.Event()
        # One task both enters and leaves it, as task groups and cancel scopes need.
        self._task = loop.create_task(self._hold(manager, entered, self._release), context=self._context)
        try:
            value, error = await asyncio.shield(entered)
        except asyncio.CancelledError:
            if not entered.done():
                self._task.cancel()
            raise
        if error is not None:
            raise error
        return value

    async def _hold(self, manager: Any, entered: asyncio.Future[Any], release: asyncio.Event) -> None:
        try:
            value = await manager.__aenter__()
        except BaseException as error:
            entered.set_result((None, error if isinstance(error, Exception) else RuntimeError(repr(error))))
            self.left.set()
            return
        entered.set_result((value, None))
        try:
            await release.wait()
            await manager.__aexit__(None, None, None)
        except BaseException as error:
            self.error = describe(error)
        self.left.set()

    async def leave(self, caller: Caller) -> None:
        """For the trial itself, whether or not `enter` succeeded."""
        if self._task is None and self._manager is None:
            self.left.set()
            return
        self._start_leaving()
        if self._task is not None and not self.left.is_set():
            await caller.awaiting(_until_done(self._task))

    def leave_soon(self, seconds: float) -> None:
        """For a trial that was given up and may never return. It gets `seconds` to leave the state itself."""

        def leave() -> None:
            if not self.left.wait(seconds):
                self._start_leaving()

        threading.Thread(target=leave, daemon=True).start()

    def _start_leaving(self) -> None:
        if self._task is not None and self._release is not None:
            # The caller's own loop may have closed.
            with contextlib.suppress(RuntimeError):
                self._task.get_loop().call_soon_threadsafe(self._release.set)
        elif self._manager is not None and self._leaving.acquire(blocking=False):
            try:
                self._context.run(self._manager.__exit__, None, None, None)
            except BaseException as error:
                self.error = describe(error)
            self.left.set()


async def _until_done(task: asyncio.Task[None]) -> None:
    import asyncio

    await asyncio.shield(task)


def _enters_async(manager: Any) -> bool:
    """Some async clients have an `__enter__` only to refuse it."""
    return hasattr(manager, "__aenter__") and not isinstance(manager, contextlib.nullcontext)


def _as_manager(make: Callable[..., Any], case: Case) -> Any:
    """`make` may also be written like a pytest fixture: a generator, or a function that returns the state."""
    if inspect.isgeneratorfunction(make):
        make = contextlib.contextmanager(make)
    elif inspect.isasyncgenfunction(make):
        make = contextlib.asynccontextmanager(make)
    made = make(case) if _takes_case(make) else make()
    if hasattr(made, "__enter__") or hasattr(made, "__aenter__"):
        return made
    return _awaited(made) if inspect.isawaitable(made) else contextlib.nullcontext(made)


@contextlib.asynccontextmanager
async def _awaited(pending: Awaitable[Any]) -> Any:
    yield await pending


def _takes_case(make: Callable[..., Any]) -> bool:
    """Something like `dict` or `TemporaryDirectory`, whose parameters all have defaults, is not given the case."""
    try:
        first = next(iter(inspect.signature(make).parameters.values()), None)
    except ValueError:
        return False
    return first is not None and (first.default is first.empty or first.name == "case")

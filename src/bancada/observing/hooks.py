"""Sees a function's model calls and spans, by wrapping the HTTP libraries and OpenTelemetry's spans for one run."""

from __future__ import annotations

import contextlib
import functools
import importlib
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from bancada.models import trial_context

Method = Callable[..., Any]

_SPAN_TRIAL = "_bancada_trial"


def _through(transport: str, *, asynchronous: bool = False) -> Callable[[Method], Method]:
    """Wraps a method that sends a request. The module under `transports` is imported at a trial's first request."""

    def wrap(send: Method) -> Method:
        def send_in_trial(*args: Any, **options: Any) -> Any:
            if _is_unobserved():
                return send(*args, **options)
            return _module(f"transports.{transport}").observe(send, *args, **options)

        async def send_in_trial_async(*args: Any, **options: Any) -> Any:
            if _is_unobserved():
                return await send(*args, **options)
            return await _module(f"transports.{transport}").observe_async(send, *args, **options)

        return send_in_trial_async if asynchronous else send_in_trial

    return wrap


def _is_unobserved() -> bool:
    """Bancada sets the trial to None around its own requests. In a thread that knows of no trial, it is not set."""
    return trial_context.current.get(True) is None


@functools.cache
def _module(name: str) -> ModuleType:
    return importlib.import_module(f"{__package__}.{name}")


def _span_start(start: Method) -> Method:
    def start_in_trial(span: Any, *args: Any, **options: Any) -> Any:
        trial = trial_context.current.get()
        if trial is not None and not trial.grading:
            # A span may end in another thread or task.
            vars(span)[_SPAN_TRIAL] = trial, len(trial.calls)
        return start(span, *args, **options)

    return start_in_trial


def _span_end(end: Method) -> Method:
    def end_in_trial(span: Any, *args: Any, **options: Any) -> Any:
        trial, calls_before = vars(span).pop(_SPAN_TRIAL, (None, 0))
        result = end(span, *args, **options)
        if trial is not None and not trial.grading:
            # Attributes can hold anything, and observing must never break the user's code.
            with contextlib.suppress(Exception):
                _module("spans").read_span(trial, span, calls_before)
        return result

    return end_in_trial


def _within(trial: trial_context.TrialContext | None, work: Method, /, *args: Any, **kwargs: Any) -> Any:
    """Only the trial is carried over: the user's own context variables behave as they do in production."""
    before = trial_context.current.set(trial)
    try:
        return work(*args, **kwargs)
    finally:
        trial_context.current.reset(before)


def _carrying(submit: Method) -> Method:
    def submit_in_trial(pool: Any, work: Method, /, *args: Any, **kwargs: Any) -> Any:
        trial = trial_context.current.get()
        if trial is None:
            return submit(pool, work, *args, **kwargs)
        # The job belongs to the trial, but a thread that the pool starts for it does not.
        return _within(None, submit, pool, functools.partial(_within, trial, work, *args, **kwargs))

    return submit_in_trial


def _thread_start(start: Method) -> Method:
    def start_in_trial(thread: threading.Thread) -> Any:
        trial = trial_context.current.get()
        # A thread that a state starts may go on to serve the system, whose calls must not pass for the test's.
        if trial is not None and trial.calls is not trial.aside_calls:
            run = thread.run

            def run_in_trial() -> None:
                vars(thread).pop("run", None)
                _within(trial, run)

            vars(thread)["run"] = run_in_trial
        return start(thread)

    return start_in_trial


_ASYNC_HTTPX = _through("httpx_", asynchronous=True)
_HTTPX = [
    ("HTTPTransport", "handle_request", _through("httpx_")),
    ("AsyncHTTPTransport", "handle_async_request", _ASYNC_HTTPX),
]
# These leave replies compressed for httpx, so they are read there and not in aiohttp.
_AIOHTTP = [("AiohttpTransport", "handle_async_request", _ASYNC_HTTPX)]
# By module: the class, its method, and what wraps it.
_HOOKS: dict[str, Sequence[tuple[str, str, Callable[[Method], Method]]]] = {
    "httpx": _HTTPX,
    "httpx2": _HTTPX,
    "httpx_aiohttp.transport": _AIOHTTP,
    "anthropic._vendor.httpx_aiohttp.transport": _AIOHTTP,
    "openai._vendor.httpx_aiohttp.transport": _AIOHTTP,
    "litellm.llms.custom_httpx.aiohttp_transport": [("LiteLLMAiohttpTransport", "handle_async_request", _ASYNC_HTTPX)],
    "aiohttp.client": [("ClientSession", "_request", _through("aiohttp_", asynchronous=True))],
    "urllib3.connectionpool": [("HTTPConnectionPool", "urlopen", _through("urllib3_"))],
    "opentelemetry.sdk.trace": [("Span", "start", _span_start), ("Span", "end", _span_end)],
    "concurrent.futures.thread": [("ThreadPoolExecutor", "submit", _carrying)],
    "threading": [("Thread", "start", _thread_start)],
}


class _Hooks:
    """Wraps the modules that are loaded, and sits on `sys.meta_path` to wrap the others as they arrive."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._holders = 0
        self._wrapped: dict[tuple[type, str], tuple[Method, Method]] = {}

    def hold(self) -> None:
        with self._lock:
            self._holders += 1
            if self._holders == 1:
                sys.meta_path.insert(0, self)
                for name in _HOOKS:
                    self.wrap(name, sys.modules.get(name))

    def release(self) -> None:
        with self._lock:
            self._holders -= 1
            if self._holders:
                return
            with contextlib.suppress(ValueError):
                sys.meta_path.remove(self)
            for (owner, method), (original, wrapper) in self._wrapped.items():
                # If a tracer has wrapped ours since, both stay: outside a trial, ours only passes the call on.
                if vars(owner).get(method) is wrapper:
                    setattr(owner, method, original)
            self._wrapped.clear()

    def wrap(self, name: str, module: ModuleType | None) -> None:
        with self._lock:
            for kind, method, wrap in _HOOKS[name] if self._holders else ():
                owner = getattr(module, kind, None)
                if isinstance(owner, type) and (owner, method) not in self._wrapped:
                    original = getattr(owner, method)
                    wrapper = functools.wraps(original)(wrap(original))
                    self._wrapped[owner, method] = original, wrapper
                    setattr(owner, method, wrapper)

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name not in _HOOKS:
            return None
        for finder in list(sys.meta_path):
            spec = finder.find_spec(name, path, target) if finder is not self and hasattr(finder, "find_spec") else None
            if spec is not None:
                if spec.loader is not None:
                    spec.loader = _ThenWrap(spec.loader, name)  # type: ignore[assignment]
                return spec
        return None


class _ThenWrap:
    """Stands in for a module's loader until the module has run."""

    def __init__(self, loader: Any, name: str) -> None:
        self._loader = loader
        self._name = name

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: ModuleType) -> None:
        module.__loader__ = self._loader
        if module.__spec__ is not None:
            module.__spec__.loader = self._loader
        self._loader.exec_module(module)
        _hooks.wrap(self._name, module)


_hooks = _Hooks()


@contextlib.contextmanager
def observing() -> Iterator[None]:
    """While any thread holds this, each model call made inside a trial is noted in that trial."""
    _hooks.hold()
    try:
        yield
    finally:
        _hooks.release()

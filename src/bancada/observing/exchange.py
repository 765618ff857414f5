"""One observed request to a model, whichever library sends it. The reply is copied as the user's code reads it."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from msgspec.structs import replace

from bancada.models import trial_context
from bancada.models.calls import answered, failed
from bancada.models.faults import Fault, connection_fault, model_fault
from bancada.observing import strays
from bancada.observing.routes import ModelRequest, model_request
from bancada.records.calls import Call, Usage


@contextlib.contextmanager
def watching(method: str, url: str, headers: Mapping[str, Any], body: Callable[[], Any]) -> Iterator[Exchange | None]:
    """Around the sending of a request. It gives None unless a trial sends that request to a model."""
    trial = trial_context.current.get()
    request = model_request(url, headers, body) if method.upper() == "POST" else None
    if request and request.sure:
        strays.note_if_stray(trial, request.call)
    exchange = Exchange(trial, request) if trial and request else None
    # One transport may pass the request to another, which must not record it again.
    outside = trial_context.current.set(None)
    try:
        yield exchange
    except BaseException as error:
        if exchange:
            exchange.finish(error=error)
        raise
    finally:
        trial_context.current.reset(outside)


class Exchange:
    """Its call is in the trial from the moment it is sent, so one that is never finished still counts."""

    def __init__(self, trial: trial_context.TrialContext, request: ModelRequest) -> None:
        self._request = request
        self._chunks: list[bytes] = []
        self._status = 0
        self._headers: dict[str, str] = {}
        self._decompress: Callable[[bytes], bytes] = bytes
        self._started = self._last_read = time.perf_counter()
        self._settle: Callable[[Call], None] | None = trial.record
        if request.sure:
            self._settle = trial.begin(request.call, self._so_far)

    def replied(self, status: int, headers: Mapping[str, str], decompress: Callable[[bytes], bytes] = bytes) -> None:
        """Note the reply's head. `decompress` is for a library whose chunks are still compressed."""
        self._status, self._decompress = status, decompress
        self._headers = {name.lower(): value for name, value in headers.items()}
        self._last_read = time.perf_counter()

    def copy(self, chunk: bytes) -> None:
        if self._settle:
            self._chunks.append(chunk)
            self._last_read = time.perf_counter()

    @contextlib.contextmanager
    def reading(self) -> Iterator[None]:
        """Around a read of the reply, which ends the exchange if it raises."""
        try:
            yield
        except BaseException as error:
            self.finish(error=None if isinstance(error, GeneratorExit) else error)
            raise

    def finish(self, *, whole: bool = False, error: BaseException | None = None) -> None:
        settle, self._settle = self._settle, None
        if settle:
            self._last_read = time.perf_counter()
            call = self._so_far(whole, error)
            if self._request.sure or (call.stop_reason and not call.error):
                settle(call)
            self._chunks = []

    def _so_far(self, whole: bool = False, error: BaseException | None = None) -> Call:
        # Until a reply begins, its time is how long it has been waited for.
        until = self._last_read if self._status else time.perf_counter()
        call = replace(self._request.call, seconds=until - self._started)
        content = self._decompress(b"".join(self._chunks))
        fault: Fault | None = None
        if self._status >= 400:
            fault = model_fault(self._status, self._headers, content)
        elif 200 <= self._status < 300:
            call, fault = answered(self._request.reader, call, content, whole=whole)
            # Bedrock gives this count in a header for the models whose reply lacks it.
            tokens = self._headers.get("x-amzn-bedrock-input-token-count", "")
            if not call.generates and tokens.isdecimal():
                call = replace(call, usage=Usage(int(tokens), 0))
        if error is not None and fault is None and call.stop is None:
            fault = connection_fault(error)
        return failed(call, fault) if fault else call

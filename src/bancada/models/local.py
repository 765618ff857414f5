"""A chat model from the Hugging Face hub or a folder, run in this process by transformers, one request at a time."""

from __future__ import annotations

import atexit
import contextlib
import functools
import os
import queue
import re
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from msgspec.structs import replace

from bancada.errors import Crashed, Halt, InputError, Unscored
from bancada.files import display_path, file_digest
from bancada.models import schemas
from bancada.models.apis import chat
from bancada.models.apis.common import split_system, text_of, tool_call
from bancada.models.attachments import Attachment, FileSupport
from bancada.models.calls import asked, failed
from bancada.models.faults import Fault
from bancada.models.model import Model
from bancada.models.request import Request
from bancada.models.thinking import without_thinking
from bancada.records.calls import Call, Stop, ToolCall, Usage
from bancada.values import digest, to_jsonable

if TYPE_CHECKING:
    from bancada.models.generation import Generator

T = TypeVar("T")

_HUB_NAME = re.compile(r"\w[\w.-]*(?:/\w[\w.-]*)?")
_TOOL_CALL = re.compile(r"<tool_call>(.*?)(?:</tool_call>|\Z)", re.S)


class LocalModel(Model):
    extra = "local"
    files = FileSupport(pdfs=False, images=False, megabytes=50)

    def __init__(self, name: str, base_url: str | None, folder: Path | None) -> None:
        super().__init__(name, base_url, folder)
        if base_url is not None:
            raise InputError(f'Model "{name}" runs in this process and takes no base_url. For a server, use openai/.')
        self._path = ((folder or Path()) / Path(self.id).expanduser()).resolve()

    def check(self) -> None:
        if self._path.is_dir() and not (self._path / "config.json").is_file():
            raise InputError(
                f'Model "{self.name}": {display_path(self._path)} has no config.json, so it holds no model.'
            )
        if not self._path.is_dir() and not _HUB_NAME.fullmatch(self.id):
            raise InputError(
                f'Model "{self.name}": there is no folder {display_path(self._path)}, nor is it a hub name.'
            )

    def _folder_files(self) -> tuple[tuple[Path, int], ...]:
        paths = sorted(self._path.iterdir()) if self._path.is_dir() else []
        return tuple((path, path.stat().st_mtime_ns) for path in paths if path.is_file())

    def weights(self) -> str | None:
        return _digest(self._folder_files()) if self._path.is_dir() else None

    async def answer(self, request: Request, file: Attachment | None) -> Call:
        from bancada.models.retry import running_trial

        trial = running_trial()
        body = _body(self.id, request)
        call = asked(chat, "local", body)
        source = str(self._path) if self._path.is_dir() else self.id
        cancelled = threading.Event()
        # The queue is bounded, since each request ahead stops at its own time-out.
        clock = contextlib.ExitStack()
        clock.enter_context(trial.waiting())

        def stop() -> bool:
            return cancelled.is_set() or trial.abandoned or trial.remaining() <= 0 or _worker.exiting

        def generate() -> Call:
            generator = _load(source, self._folder_files())
            clock.close()
            return _answer(generator, call, body, stop)

        try:
            call = await _worker.run(generate)
        except Fault as fault:
            call = failed(call, fault)
            kind = {"request": Crashed, "provider": Unscored, "fatal": Halt}[fault.kind]
            raise kind(f"{self.name}: {fault}") from None
        except BaseException:
            call = failed(call, Fault("provider", "The trial ended before the reply came."))
            raise
        finally:
            cancelled.set()
            clock.close()
            trial.record(call)
        return call


def _body(model: str, request: Request) -> dict[str, Any]:
    system, turns = split_system(request.messages)
    if request.schema is not None:
        # Nothing constrains what a local model writes, so it is told.
        system.append(schemas.as_instruction(request.schema))
    instructions = "\n\n".join(filter(None, [request.instructions, *system]))
    for turn in turns:
        parts = turn["content"] if isinstance(turn.get("content"), list) else []
        if "role" not in turn or not all(isinstance(part, dict) and "text" in part for part in parts):
            raise Unscored(f"local/{model} reads only text turns, and this chat history holds something else.")
    turns = [{**turn, "content": text_of(turn.get("content"))} for turn in turns]
    params = {"max_tokens": request.max_tokens, **request.params}
    asking = replace(request, instructions=instructions, messages=turns, schema=None, params=params)
    return dict(to_jsonable(chat.write(model, asking, None) | params))


def _answer(generator: Generator, call: Call, body: dict[str, Any], stop: Callable[[], bool]) -> Call:
    started = time.perf_counter()
    try:
        reply = generator.generate(body["messages"], body.get("tools"), call.params, stop)
    except Fault:
        raise
    except Exception as error:
        # Such as running out of memory.
        raise Fault("provider", f"{type(error).__name__}: {error}") from None
    text = without_thinking(reply.text)
    text, calls = _tool_calls(text) if call.tools else (text, [])
    stop_kind: Stop = "tool" if calls else "complete"
    return replace(
        call,
        text=text,
        tool_calls=calls,
        stop="cut_off" if reply.cut_off else stop_kind,
        stop_reason="length" if reply.cut_off else "stop",
        usage=Usage(reply.input_tokens, reply.output_tokens, reply.reused_tokens),
        seconds=time.perf_counter() - started,
    )


def _tool_calls(text: str) -> tuple[str, list[ToolCall]]:
    """Tool calls in the `<tool_call>` form of Granite, Qwen and Hermes. What does not parse stays in the text."""
    calls = []

    def take(match: re.Match[str]) -> str:
        data = tool_call("", match[1]).arguments
        if not isinstance(data, dict) or not isinstance(data.get("name"), str):
            return match[0]
        calls.append(tool_call(data["name"], data.get("arguments", {})))
        return ""

    return _TOOL_CALL.sub(take, text).strip(), calls


@functools.lru_cache(maxsize=8)
def _digest(files: tuple[tuple[Path, int], ...]) -> str:
    return digest({path.name: file_digest(path) for path, _ in files})


# Two, for a system and its judge. A folder's files are in the key so that `--watch` sees a model retrained.
@functools.lru_cache(maxsize=2)
def _load(source: str, files: tuple[tuple[Path, int], ...]) -> Generator:
    # Torch's threads otherwise spin while they wait for each other, which on a busy machine is many times slower.
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    try:
        from bancada.models.generation import Generator

        return Generator(source)
    except Exception as error:
        raise Fault("fatal", f"Cannot load it. Check its name and the network. {error}") from None


class _Worker:
    """The one thread that runs local models. Torch already spreads a single request over every core."""

    def __init__(self) -> None:
        self.exiting = False
        self._jobs: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()
        self._busy = threading.Lock()
        self._starting = threading.Lock()

    async def run(self, work: Callable[[], T]) -> T:
        import asyncio
        import concurrent.futures

        future: concurrent.futures.Future[T] = concurrent.futures.Future()

        def job() -> None:
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(work())
                except Exception as error:
                    future.set_exception(error)

        if self._starting.acquire(blocking=False):
            threading.Thread(target=self._serve, name="bancada-local", daemon=True).start()
            atexit.register(self._finish)
        self._jobs.put(job)
        return await asyncio.wrap_future(future)

    def _serve(self) -> None:
        while not self.exiting:
            job = self._jobs.get()
            with self._busy:
                job()

    def _finish(self) -> None:
        """Python aborts if it exits while a thread is inside torch, so let the current token end."""
        self.exiting = True
        self._busy.acquire(timeout=5)


_worker = _Worker()

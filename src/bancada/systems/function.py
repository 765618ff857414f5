"""The user's own callable, unchanged."""

from __future__ import annotations

import copy
import functools
import inspect
import itertools
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from types import AsyncGeneratorType, GeneratorType, ModuleType
from typing import Any, Self

from bancada.models.trial_context import current
from bancada.privacy.secrets import redact
from bancada.records.cases import Case
from bancada.systems.base import System
from bancada.systems.modules import modules_loaded_by
from bancada.systems.parameters import Parameters
from bancada.threads import wait_for
from bancada.user_code import is_own
from bancada.values import MAX_DEPTH, digest


class Function(System):
    """A callable made from arguments, such as `Bot(prompt)`, is also defined by the place that made it.

    That is `built_in`, the file that built the eval, or `named_in`, the module of a MODULE:FUNCTION.
    """

    observed = True

    def __init__(self, function: Callable[..., Any], built_in: Path | None, named_in: ModuleType | None = None) -> None:
        self.function = function
        self.is_async = any(
            inspect.iscoroutinefunction(candidate) or inspect.isasyncgenfunction(candidate)
            for candidate in (function, type(function).__call__)
        )
        self._built_in = built_in
        self._named_in = _own_file(vars(named_in)) if named_in else {}
        self._layers = list(_layers(function))
        self.name = next((layer.__qualname__ for layer in self._layers if hasattr(layer, "__qualname__")), "function")
        self._read_parameters(has_state=False)
        self.opaque = not self._own_files() and not self._source_without_file()

    def _read_parameters(self, *, has_state: bool) -> None:
        self._parameters = Parameters(self.function, self.name, has_state=has_state)
        self.variables = self._parameters.columns

    def in_eval(self, file: Path | None, has_state: bool) -> Self:
        ready = copy.copy(self)
        ready._read_parameters(has_state=has_state)
        return ready

    def check(self, cases: Sequence[Case]) -> None:
        self._parameters.check(cases)

    def parts(self) -> dict[str, str]:
        parts = {"function": self.name}
        if source := self._source_without_file():
            parts["source"] = f"hash {digest(source)}"
        # Hashed, since a setting may be a secret.
        partials = [layer for layer in self._layers if isinstance(layer, functools.partial)]
        if settings := [text for partial in partials for text in _settings(partial)]:
            parts["settings"] = f"hash {digest(settings)}"
        return parts

    def files(self) -> list[Path]:
        roots = self._own_files()
        home = inspect.getmodule(self.function)
        ready_made = getattr(home, getattr(self.function, "__name__", ""), None) is self.function
        if not ready_made and self._built_in and self._built_in.suffix == ".py" and self._built_in.is_file():
            roots.setdefault(self._built_in, "")
        return modules_loaded_by(roots)

    def _own_files(self) -> dict[Path, str]:
        """The user's files behind the callable, each with the package that its relative imports start from."""
        found = dict(self._named_in)
        for layer in self._layers:
            spaces = [getattr(layer, "__globals__", {})]
            if inspect.isclass(layer):
                spaces = [vars(module) for base in layer.__mro__ if (module := inspect.getmodule(base))]
            elif spaces[0].get("__file__") and is_own(Path(spaces[0]["__file__"])):
                # Modules that were imported by a computed name. A package's own appear there whoever imports them.
                spaces += [
                    vars(value)
                    for name, value in spaces[0].items()
                    if type(value) is ModuleType and value.__name__ != f"{spaces[0].get('__name__')}.{name}"
                ]
            for space in spaces:
                found |= _own_file(space)
        return found

    def _source_without_file(self) -> str:
        """The code of a function typed in a notebook."""
        if not inspect.isfunction(self.function) or "__file__" in self.function.__globals__:
            return ""
        try:
            return inspect.getsource(self.function)
        except OSError:
            return ""

    def call(self, case: Case) -> Any:
        output = self._parameters.call(self.function, case)
        if type(output) is str:
            return output
        if isinstance(output, GeneratorType):
            return _joined(list(itertools.takewhile(_still_wanted, output)))
        pending = inspect.isawaitable(output) or isinstance(output, AsyncGeneratorType)
        return wait_for(_finished(output)) if pending else output

    async def acall(self, case: Case) -> Any:
        return await _finished(self._parameters.call(self.function, case))


def as_system(given: Callable[..., Any] | System, file: Path | None, has_state: bool) -> System:
    """What `system=` was given, in the eval that `file` built."""
    system = given if isinstance(given, System) else Function(given, file)
    return system.in_eval(file, has_state)


def _own_file(space: dict[str, Any]) -> dict[Path, str]:
    """A module's source file and its package, if the module is the user's."""
    file = space.get("__file__")
    own = file and file.endswith(".py") and Path(file).is_file() and is_own(Path(file))
    return {Path(str(file)).resolve(): space.get("__package__") or ""} if own else {}


def _still_wanted(_: Any) -> bool:
    """A stream that never ends would fill the memory long after its time-out."""
    trial = current.get()
    return trial is None or not trial.abandoned


async def _finished(output: Any) -> Any:
    if inspect.isawaitable(output):
        output = await output
    return _joined([piece async for piece in output]) if isinstance(output, AsyncGeneratorType) else output


def _joined(pieces: list[Any]) -> Any:
    """A function that streams its answer is graded on the whole of it."""
    return "".join(pieces) if all(isinstance(piece, str) for piece in pieces) else pieces


def _layers(function: Any) -> Iterator[Any]:
    """The callable and all that it wraps: through partials, methods, decorators and closures."""
    queue = [function]
    seen: set[int] = set()
    for layer in queue:
        if id(layer) in seen or len(seen) > 200:
            continue
        seen.add(id(layer))
        yield layer
        if isinstance(layer, functools.partial):
            queue += [layer.func, *filter(callable, (*layer.args, *layer.keywords.values()))]
        elif inspect.ismethod(layer):
            queue += [layer.__func__, layer.__self__]
        elif inspect.isfunction(layer):
            queue += filter(callable, _closed_over(layer))
        elif not inspect.isclass(layer) and not inspect.isbuiltin(layer):
            queue.append(type(layer))
        if "__wrapped__" in getattr(layer, "__dict__", ()):
            queue.append(layer.__wrapped__)


def _closed_over(function: Any) -> Iterator[Any]:
    for cell in function.__closure__ or ():
        try:
            yield cell.cell_contents
        except ValueError:
            continue


def _settings(partial: functools.partial[Any]) -> list[str]:
    """The plain values that were bound to a function, such as a prompt or its examples."""
    given = [*enumerate(partial.args), *sorted(partial.keywords.items())]
    return [redact(f"{name}={value}") for name, value in given if _is_data(value)]


def _is_data(value: Any, depth: int = 0) -> bool:
    """An object's state, such as a client's, may differ from one process to the next."""
    if type(value) in (list, tuple, dict):
        items = value.items() if isinstance(value, dict) else value
        return depth < MAX_DEPTH and all(_is_data(item, depth + 1) for item in items)
    return value is None or isinstance(value, str | int | float)

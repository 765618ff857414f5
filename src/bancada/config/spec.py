"""An eval's settings, and where they came from. Nothing here reads a file or runs anything."""

from __future__ import annotations

import inspect
import math
import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from bancada.errors import InputError
from bancada.records.gate import Gate
from bancada.systems.base import System

if TYPE_CHECKING:
    from bancada.cases.source import Source
    from bancada.config.imports import Imports

StrPath = str | os.PathLike[str]

LIMITS = {"repeats": (1, 1000), "concurrency": (1, 1024), "retries": (0, 20)}
_NOT_IN_A_FILE_NAME = re.compile(r'[\\/:*?"<>|\x00-\x1f]')


class Flags(NamedTuple):
    """The values of --cases, --system, --grader and --sheet, which make an eval with no file."""

    cases: str
    system: str
    graders: tuple[str, ...] = ()
    sheet: str | None = None


@dataclass(frozen=True)
class Origin:
    """Where an eval was written. Its relative paths start at `folder`."""

    folder: Path
    file: Path | None = None
    # Set by the loader: what to load again to get this eval, and the modules that it imported.
    loaded_from: Path | Flags | None = None
    imports: Imports | None = None


@dataclass(eq=False, repr=False)
class EvalSpec:
    """The checked keywords of `bancada.Eval`, which documents them."""

    name: str
    _: KW_ONLY
    cases: Source
    system: Callable[..., Any] | System
    graders: Sequence[Callable[..., Any]] | Mapping[str, Callable[..., Any]] | None = None
    gate: Gate | None = None
    repeats: int = 1
    concurrency: int = 8
    timeout: float = 120
    retries: int = 0
    confirm: bool = True
    watch: StrPath | Iterable[StrPath] = ()
    version: str | None = None
    baseline: StrPath | None = None
    benchmark: bool = False
    state: Callable[..., Any] | None = None
    judge_model: str | None = None
    origin: Origin = field(init=False)

    def __post_init__(self) -> None:
        name = self.name
        if not isinstance(name, str) or not name.strip() or len(name) > 100 or _NOT_IN_A_FILE_NAME.search(name):
            raise InputError(
                f'The eval\'s name is {name!r}. It also names its files: give a short one, such as "support".'
            )
        if hasattr(self.cases, "__next__"):
            # An iterator would be empty for the second run.
            self.cases = list(self.cases)  # type: ignore[arg-type]
        if self.gate is None:
            self.gate = Gate()
        self.watch = self.watched
        self.origin = Origin(Path.cwd().resolve())
        self._check_settings()

    def _check_settings(self) -> None:
        def require(name: str, holds: bool, wanted: str) -> None:
            if not holds:
                raise InputError(f'Eval "{self.name}": {name} is {repr(getattr(self, name))[:80]}. Give {wanted}.')

        for name, (least, most) in LIMITS.items():
            value = getattr(self, name)
            require(name, type(value) is int and least <= value <= most, f"a whole number from {least} to {most}")
        require("timeout", type(self.timeout) in (int, float) and 0 < self.timeout < math.inf, "a number of seconds")
        runnable = isinstance(self.system, System) or callable(self.system)
        is_kind = isinstance(self.system, type) and issubclass(self.system, System)
        require(
            "system",
            runnable and not is_kind,
            "a function, or Prompt(...), Http(...), Command(...), Conversation(...) or Recorded()",
        )
        require("gate", isinstance(self.gate, Gate), "a Gate, such as Gate(overall=0.9)")
        require("watch", all(map(_is_path, self.watched)), "a list of paths")
        require("version", isinstance(self.version, str | None), "text")
        is_file_name = isinstance(self.baseline, str | os.PathLike | None) and "\0" not in str(self.baseline)
        require("baseline", is_file_name, "the path of a file")
        require("confirm", isinstance(self.confirm, bool), "True or False")
        require("benchmark", isinstance(self.benchmark, bool), "True or False")
        require("judge_model", isinstance(self.judge_model, str | None), 'a name, such as "anthropic/claude-haiku-4-5"')
        wanted = "a function of the case that returns a context manager: its name, with no parentheses"
        require("state", self.state is None or _makes_a_state(self.state), wanted)

    @property
    def watched(self) -> tuple[StrPath, ...]:
        if isinstance(self.watch, Iterable) and not isinstance(self.watch, str):
            return tuple(self.watch)
        return (self.watch,)

    @property
    def baseline_path(self) -> Path:
        return self.origin.folder / (self.baseline or f"{self.name}.baseline.jsonl")

    def __repr__(self) -> str:
        return f"Eval({self.name!r})"


def _makes_a_state(value: object) -> bool:
    # What @contextmanager's function returns can be called too, as a decorator, and entered only once.
    already_made = hasattr(type(value), "__enter__") or hasattr(type(value), "__aenter__")
    if not callable(value) or already_made:
        return False
    try:
        parameters = inspect.signature(value).parameters.values()
    except ValueError:
        return True
    required = [each for each in parameters if each.default is each.empty and "VAR_" not in each.kind.name]
    return len(required) <= 1


def _is_path(value: object) -> bool:
    return isinstance(value, str | os.PathLike) and value != ""

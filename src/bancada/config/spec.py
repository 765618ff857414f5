"""The `Eval` that users write, and the result that it gives."""

from __future__ import annotations

import math
import os
import re
import sys
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bancada.errors import BancadaError, InputError
from bancada.records.gate import Gate, Verdict
from bancada.systems.base import System

if TYPE_CHECKING:
    from bancada.analysis.result import RunResult
    from bancada.cases.source import Source
    from bancada.config.imports import Imports

LIMITS = {"repeats": (1, 1000), "concurrency": (1, 1024), "retries": (0, 20)}


class Result:
    """What a run concluded."""

    def __init__(self, run_result: RunResult) -> None:
        self._outcome = run_result

    @property
    def verdict(self) -> Verdict:
        return self._outcome.report.verdict

    @property
    def passed(self) -> bool:
        return self.verdict == "pass"

    def to_dict(self) -> dict[str, Any]:
        """The same object that `--json` prints."""
        from bancada.reports.json_report import as_dict

        return as_dict(self._outcome)

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        report = self._outcome.report
        return f"<{report.eval}: {' '.join([f'{report.verdict}.', *(reason.message for reason in report.reasons)])}>"


class Eval:
    """Cases, a system and graders. Relative paths start at the folder of the file that builds it."""

    def __init__(
        self,
        name: str,
        *,
        cases: Source,
        system: Callable[..., Any] | System,
        graders: Sequence[Callable[..., Any]] | None = None,
        gate: Gate | None = None,
        repeats: int = 1,
        concurrency: int = 8,
        timeout: float = 120,
        retries: int = 0,
        confirm: bool = True,
        watch: str | os.PathLike[str] | Iterable[str | os.PathLike[str]] = (),
        version: str | None = None,
        baseline: str | os.PathLike[str] | None = None,
        benchmark: bool = False,
    ) -> None:
        if (
            not isinstance(name, str)
            or not name.strip()
            or len(name) > 100
            or re.search(r'[\\/:*?"<>|\x00-\x1f]', name)
        ):
            raise InputError(
                f'The eval\'s name is {name!r}. It also names its files: give a short one, such as "support".'
            )
        self.name = name
        # An iterator would be empty for the second run.
        self.cases: Source = list(cases) if hasattr(cases, "__next__") else cases  # type: ignore[arg-type]
        self.system = system
        self.graders = graders
        self.gate = Gate() if gate is None else gate
        self.repeats = repeats
        self.concurrency = concurrency
        self.timeout = timeout
        self.retries = retries
        self.confirm = confirm
        self.watch = tuple(watch) if isinstance(watch, Iterable) and not isinstance(watch, str) else (watch,)
        self.version = version
        self.baseline = baseline
        self.benchmark = benchmark
        self._check_settings()
        frame = sys._getframe(1)
        while frame.f_back and frame.f_locals.get("self") is self:
            frame = frame.f_back
        built_in = frame.f_globals.get("__file__")
        self._file = Path(built_in).resolve() if built_in else None
        self._folder = self._file.parent if self._file else Path.cwd().resolve()
        # Set where it was loaded from an eval file, whose modules are kept apart from other folders'.
        self._imports: Imports | None = None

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
        require("system", runnable and not is_kind, "a function, or Prompt(...), Http(...), Command(...) or Recorded()")
        require("gate", isinstance(self.gate, Gate), "a Gate, such as Gate(overall=0.9)")
        require(
            "watch", all(isinstance(path, str | os.PathLike) and path != "" for path in self.watch), "a list of paths"
        )
        require("version", isinstance(self.version, str | None), "text")
        require(
            "baseline",
            isinstance(self.baseline, str | os.PathLike | None) and "\0" not in str(self.baseline),
            "the path of a file",
        )
        require("confirm", isinstance(self.confirm, bool), "True or False")
        require("benchmark", isinstance(self.benchmark, bool), "True or False")

    @property
    def _baseline_path(self) -> Path:
        return self._folder / (self.baseline or f"{self.name}.baseline.jsonl")

    def __repr__(self) -> str:
        return f"Eval({self.name!r})"

    def run(self) -> Result:
        """Run every case, store the run and return its result. It prints nothing."""
        from bancada.config.plan import prepare
        from bancada.workflows.run import Launch

        return Result(Launch(prepare(self)).go())

    async def arun(self) -> Result:
        """As `run`, with an async system's calls made on the caller's event loop."""
        import asyncio
        import threading

        from bancada.config.plan import prepare
        from bancada.threads import in_thread
        from bancada.workflows.run import Launch, RunOptions

        cancelled = threading.Event()

        def stop_if_cancelled(*_: object) -> None:
            if cancelled.is_set():
                raise BancadaError("The run was cancelled.")

        options = RunOptions(loop=asyncio.get_running_loop(), progress=stop_if_cancelled)
        try:
            return Result(await in_thread(lambda: Launch(prepare(self), options).go()))
        finally:
            cancelled.set()

    def approve(self, *, accept: str | None = None) -> Result:
        """Run every case five times and write the baseline. If that is refused, raise `BancadaError` and say why."""
        from bancada.config.plan import prepare
        from bancada.workflows.approve import Approval

        run_result, refusal = Approval(prepare(self), accept=accept).go()
        if refusal:
            raise BancadaError(refusal.message)
        return Result(run_result)

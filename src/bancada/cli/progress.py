"""A progress bar with a time estimate, on a terminal and only once a run has taken a moment."""

from __future__ import annotations

import sys
import time
from typing import Any

from bancada.cli.output import standard_error
from bancada.messages import Message, language, render, tell
from bancada.reports.text import one_line


class ProgressBar:
    """Call it as the engine's `progress`, inside a `with` for each run."""

    def __init__(self) -> None:
        self._name = ""
        self._due = float("inf")
        self._done = 0
        self._bar: Any = None
        self._task: Any = None
        self._batch: tuple[Message | None, int] | None = None

    def of(self, name: str) -> ProgressBar:
        self._name = one_line(name, 60)
        return self

    def __enter__(self) -> None:
        self._due = time.monotonic() + 0.3 if _is_terminal(standard_error()) else float("inf")

    def __exit__(self, *_: object) -> None:
        if self._bar is not None:
            self._bar.stop()
        self._bar = self._task = self._batch = None

    def __call__(self, why: Message | None, done: int, total: int) -> None:
        if time.monotonic() < self._due:
            return
        self._due = time.monotonic() + 0.1
        if self._bar is None:
            self._bar = _started()
        # Two batches of re-runs in a row may be alike, and then only the count starts again.
        if self._batch != (why, total) or done < self._done:
            if self._task is not None:
                self._bar.remove_task(self._task)
            self._batch = (why, total)
            label = f"{self._name}: {one_line(render(why, language()), 100)}" if why else self._name
            self._task = self._bar.add_task(label, total=total, completed=done)
        self._done = done
        self._bar.update(self._task, completed=done, refresh=True)


def _is_terminal(stream: Any) -> bool:
    """The system may have closed or replaced the stream."""
    try:
        return bool(stream.isatty())
    except (AttributeError, ValueError):
        return False


def _started() -> Any:
    from rich import progress
    from rich.console import Console
    from rich.table import Column

    bar = progress.Progress(
        # On a narrow terminal the words wrap, and the counts stay whole.
        progress.TextColumn("{task.description}", markup=False, table_column=Column(no_wrap=False)),
        progress.BarColumn(bar_width=24),
        progress.MofNCompleteColumn(),
        progress.TimeRemainingColumn(),
        progress.TextColumn(tell("engine.time_left")),
        console=Console(file=standard_error()),
        transient=True,
        auto_refresh=False,
        redirect_stdout=_is_terminal(sys.stdout),
        speed_estimate_period=300,
    )
    bar.start()
    return bar

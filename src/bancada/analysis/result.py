"""A run's report together with its cases. Every report format is rendered from this."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator

from msgspec import Struct

from bancada.analysis.report import Report
from bancada.records.runs import Run
from bancada.records.trials import CaseResult


class RunResult(Struct, frozen=True):
    """A report, and a way to its cases, which stay in the store until they are asked for."""

    report: Report
    run: Run
    # `results(None)` gives every case in the file's order; `results(ids)` those cases, in that order.
    results: Callable[[Iterable[str] | None], Iterator[CaseResult]]
    # The run behind the baseline, if the store still has it, and a way to those of its cases that have these ids.
    earlier_run: str | None = None
    earlier: Callable[[Iterable[str]], Iterator[CaseResult]] | None = None

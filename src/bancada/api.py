"""The `Eval` that users write, and the result that it gives."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bancada.config.spec import EvalSpec, Origin
from bancada.errors import BancadaError
from bancada.records.gate import Verdict

if TYPE_CHECKING:
    from bancada.analysis.result import RunResult
    from bancada.config.plan import Plan


class Result:
    """What a run concluded. It is true only for a pass."""

    def __init__(self, run_result: RunResult) -> None:
        self._run_result = run_result

    @property
    def verdict(self) -> Verdict:
        """One of "pass", "fail" and "incomplete"."""
        return self._run_result.report.verdict

    @property
    def passed(self) -> bool:
        return self.verdict == "pass"

    def to_dict(self) -> dict[str, Any]:
        """The same object that `--json` prints."""
        from bancada.reports.json_report import as_dict

        return as_dict(self._run_result)

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        report = self._run_result.report
        return f"<{report.eval}: {' '.join([f'{report.verdict}.', *(reason.message for reason in report.reasons)])}>"


class Eval(EvalSpec):
    """Cases, a system and graders. Relative paths start at the folder of the file that builds it.

    Args:
        name: Names the eval in reports, and its files, such as `NAME.baseline.jsonl`.
        cases: A case file's path, a `CaseFile`, or a list of `Case`s or (input, expected) pairs.
        system: A function, sync or async, or a `Prompt`, `Http`, `Command`, `Recorded` or `Conversation`.
        graders: What an output must meet: a list, or a mapping that names them. The default is `[exact()]`.
        gate: The floors that a run must meet. With none, a run is held to its baseline alone.
        repeats: Trials of each case.
        concurrency: Trials under way at once.
        timeout: Seconds after which a trial is left unscored.
        retries: Further tries of a function after a provider's fault.
        confirm: Whether cases that look broken are run again before the verdict.
        watch: More files, folders or globs that belong to the system's version. `"!log.txt"` leaves one out.
        version: Text that belongs to the version, for a system whose changes Bancada cannot see.
        baseline: The path of the approved baseline, in place of `NAME.baseline.jsonl`.
        benchmark: Marks a public set, which is reported and never sets the exit code.
        state: A context manager, sync or async, that is given the case and is entered afresh for each trial.
        judge_model: The model of the judges that name none, such as those in a case file.
    """

    def __post_init__(self) -> None:
        super().__post_init__()
        frame = sys._getframe()
        while frame.f_back and frame.f_locals.get("self") is self:
            frame = frame.f_back
        if built_in := frame.f_globals.get("__file__"):
            file = Path(built_in).resolve()
            self.origin = Origin(file.parent, file)

    def run(self) -> Result:
        """Run every case, store the run and return its result. It prints nothing."""
        from bancada.workflows.run import run_eval

        return Result(run_eval(_plan(self)))

    async def arun(self) -> Result:
        """As `run`, with an async system's calls made on the caller's event loop."""
        import asyncio
        import threading

        from bancada.threads import in_thread
        from bancada.workflows.options import RunOptions
        from bancada.workflows.run import run_eval

        cancelled = threading.Event()

        def stop_if_cancelled(*_: object) -> None:
            if cancelled.is_set():
                raise BancadaError("The run was cancelled.")

        options = RunOptions(loop=asyncio.get_running_loop(), progress=stop_if_cancelled)
        try:
            return Result(await in_thread(lambda: run_eval(_plan(self), options)))
        finally:
            cancelled.set()

    def approve(self, *, accept: str | None = None) -> Result:
        """Run every case five times and write the baseline. If that is refused, raise `BancadaError` and say why.

        Args:
            accept: The reason for approving a regression, or an eval that checks less. Reports show it.
        """
        from bancada.workflows.approve import approve, prepare_approval

        approval = approve(prepare_approval(_plan(self), accept=accept))
        if approval.refusal:
            raise BancadaError(approval.refusal.message)
        assert approval.result is not None
        return Result(approval.result)


def _plan(spec: EvalSpec) -> Plan:
    from bancada.config.plan import prepare
    from bancada.workflows.unclaimed import refuse_left_behind

    plan = prepare(spec)
    refuse_left_behind([plan], [spec])
    return plan

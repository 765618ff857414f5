"""All that a verdict is drawn from."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from msgspec import Struct

from bancada.analysis.calibration import JudgeSummary
from bancada.analysis.report import Notice
from bancada.analysis.tally import Tally
from bancada.records.baselines import Baseline
from bancada.records.cases import CaseKey
from bancada.records.runs import Run
from bancada.store.calibration import Calibration


class GateInput(Struct, kw_only=True):
    """A run, its counts so far, and what to hold them against."""

    run: Run
    cases: Sequence[CaseKey]
    tally: Tally
    # With its cases under today's ids, and its measures under today's names.
    baseline: Baseline | None = None
    # Why the run stopped early, if it did.
    stopped: Notice | None = None
    # By the judge's digest.
    calibrations: Mapping[str, Calibration] = {}
    # For a stored run: its judges as they stood then, in place of `calibrations`.
    judges: list[JudgeSummary] = []
    in_ci: bool = False
    # False where no re-run can be made, and the stored ones may have been chosen against another baseline.
    confirm: bool = True
    # For a regrade: the run that it grades lacked trials, which may have been re-runs that it still owed.
    owes_reruns: bool = False
    # Reasons for `incomplete`, and warnings, that take more than counts to work out.
    incomplete: Sequence[Notice] = ()
    warnings: Sequence[Notice] = ()

    @property
    def can_rerun(self) -> bool:
        return self.confirm and self.run.confirm and self.run.fresh

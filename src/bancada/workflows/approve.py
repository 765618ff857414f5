"""Recording the baseline from fresh trials of every case. It cannot be used to hide a regression."""

from __future__ import annotations

import datetime
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from msgspec import structs

from bancada.analysis.calls import as_hash
from bancada.analysis.floors import under
from bancada.analysis.pairing import earlier
from bancada.analysis.report import Notice, Report
from bancada.analysis.result import RunResult
from bancada.config.plan import Plan
from bancada.errors import InputError
from bancada.records.baselines import Acceptance, Baseline
from bancada.records.cases import Case
from bancada.store.baseline import write_baseline
from bancada.store.runs import Store, StoredRun
from bancada.values import to_jsonable
from bancada.workflows.baselines import approved_baseline
from bancada.workflows.history import as_baseline
from bancada.workflows.run import APPROVAL_TRIALS, Launch, RunOptions, differences

# A shorter text, such as "user" or "pt-BR", is in a prompt by chance.
SHORTEST_CASE_TEXT = 8


class Refusal(NamedTuple):
    exit_code: int
    message: str


class Approval:
    def __init__(
        self,
        plan: Plan,
        options: RunOptions | None = None,
        resumed: StoredRun | None = None,
        *,
        accept: str | None = None,
    ) -> None:
        if accept is not None and not accept.strip():
            raise InputError('--accept takes the reason, which reports will show: --accept "the new policy is right".')
        self.plan, self.accept = plan, accept
        options = structs.replace(options or RunOptions(), kind="approve")
        self.launch = Launch(plan, options, resumed)
        run = self.launch.run
        if run.fresh and not run.confirm and run.repeats < APPROVAL_TRIALS:
            raise InputError(
                f"{run.eval}: with no re-runs, fewer than {APPROVAL_TRIALS} trials of each case could miss a "
                "regression and approve it. Leave out --repeats."
            )
        # The trials that showed the regression are the ones to accept: new ones could happen to hide it.
        self.reused = self._refused_before() if accept and not resumed else None
        if self.reused:
            self.launch = Launch(plan, options, self.reused)

    def _refused_before(self) -> StoredRun | None:
        with Store() as store:
            last = next((s for s in store.runs(self.plan.eval.name, self.plan.place) if s.run.kind == "approve"), None)
            if last is None or not last.complete or differences(last.run, self.launch.run):
                return None
            report: Report = store.report(last, Report)
        return last if self.needing_acceptance(report) else None

    def needing_acceptance(self, report: Report) -> list[Notice]:
        """What would lower the bar for later runs. Floors may be missed, since a baseline records how things are."""
        old = self.launch.chosen.baseline
        # Once it is recorded as failing, a critical case that used to pass would block nothing.
        guarded = {
            key.id
            for key in self.plan.keys
            if key.critical and old and old.approved and (was := earlier(old, key))
            if not under(was.passed / was.trials, self.plan.gate.critical)
        }
        return [
            reason
            for reason in report.reasons
            if reason.code in ("regression", "crashes")
            or (reason.code == "critical_case" and guarded.intersection(reason.cases or ()))
        ]

    def go(self) -> tuple[RunResult, Refusal | None]:
        run_result = self.launch.go()
        report = run_result.report
        if not report.complete:
            incomplete_reasons = " ".join(
                reason.message for reason in report.reasons if reason.code in ("unscored", "budget")
            )
            return run_result, Refusal(
                3, f"Not approved: the run is incomplete. {incomplete_reasons} Finish it: bancada approve --resume"
            )
        problems = " ".join(reason.message for reason in self.needing_acceptance(report))
        if problems and not self.accept:
            how = 'If that is intended: bancada approve --accept "REASON", which reuses these trials.'
            return run_result, Refusal(1, f"Not approved: {problems} {how}")
        with Store() as store:
            new = as_baseline(store, store.find(report.run))
        old = approved_baseline(self.plan)
        accepted = (*(old.accepted if old else ()), *([self._acceptance(new)] if problems else []))
        new = structs.replace(new, accepted=accepted, observed=_without_case_text(new.observed, self.plan.cases))
        write_baseline(self.plan.baseline_path, self.plan.eval.name, new)
        return run_result, None

    def _acceptance(self, new: Baseline) -> Acceptance:
        before = self.launch.chosen.baseline.cases if self.launch.chosen.baseline else {}
        lowered = [
            name
            for name, case in sorted(new.cases.items())
            if (old := before.get(name))
            and old.hash == case.hash
            and case.passed * old.trials < old.passed * case.trials
        ]
        return Acceptance(
            to_jsonable(self.accept).strip(), datetime.date.today().isoformat(), new.version.id, tuple(lowered)
        )


def _without_case_text(observed: Mapping[str, str], cases: Sequence[Case]) -> dict[str, str]:
    """A prompt that every case sent may still hold their words, as when they are all about one customer."""
    shared = set(_texts_in(to_jsonable(cases[0].input))) if observed else set()
    for case in cases:
        if not shared:
            break
        shared.intersection_update(_texts_in(to_jsonable(case.input)))
    return {
        name: as_hash(text) if name != "model" and any(words in text for words in shared) else text
        for name, text in observed.items()
    }


def _texts_in(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts_in(item)
    elif isinstance(value, str) and len(value.strip()) >= SHORTEST_CASE_TEXT:
        yield value.strip()

"""The verdict and its reasons, or the fresh trials that are still needed to reach one."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial

from msgspec import Struct, structs

from bancada.analysis.calibration import JudgeSummary
from bancada.analysis.comparison import regression_reasons
from bancada.analysis.floors import Miss, against, critical_cases, missed_floors, under
from bancada.analysis.pairing import Pairing, pair
from bancada.analysis.rates import by_category, percent, rate_of, worst_first
from bancada.analysis.regression import Regression, Wanted, look_for_regression
from bancada.analysis.report import NO_CATEGORY, Notice
from bancada.analysis.tally import Tally
from bancada.errors import did_you_mean
from bancada.records.baselines import Baseline
from bancada.records.cases import CaseKey
from bancada.records.gate import Verdict
from bancada.records.runs import Run


class GateInput(Struct, kw_only=True):
    """All that a verdict is drawn from."""

    run: Run
    cases: Sequence[CaseKey]
    tally: Tally
    baseline: Baseline | None = None
    # Why the run stopped early, if it did.
    stopped: Notice | None = None
    judges: list[JudgeSummary] = []
    in_ci: bool = False
    # False where no re-run can be made, and the stored ones may have been chosen against another baseline.
    confirm: bool = True
    # For a regrade: the run that it grades lacked trials, which may have been re-runs that it still owed.
    owes_reruns: bool = False


class GateResult:
    """The gate applied to the evidence so far. While `wanted` is not empty, more trials could change it."""

    def __init__(self, evidence: GateInput) -> None:
        self.evidence = evidence
        run, cases, tally, baseline = evidence.run, evidence.cases, evidence.tally, evidence.baseline
        self.groups = by_category(cases)
        self.overall = rate_of(tally, range(len(cases)), run.gate.overall, run.repeats)
        self.rates = worst_first(
            {name: rate_of(tally, group, run.gate.floor_for(name), run.repeats) for name, group in self.groups.items()}
        )
        self.failures: list[Notice] = []
        self.incomplete_reasons: list[Notice] = []
        self.warnings: list[Notice] = []
        self.wanted: list[Wanted] = []
        self.pairing = pair(baseline, cases, tally) if baseline else Pairing({}, [], [], [])
        self.regression = self._look_for_regression()
        certain = [*self._crashes(), *self._score(), *self._too_few_cases()]
        critical, known = critical_cases(run.gate, cases, tally, baseline)
        self.warnings += known
        misses = [*missed_floors(self.overall, self.rates, self.groups, tally), *critical]
        self._settle(misses, failed=bool(self.failures or certain))
        self.failures += certain
        self.incomplete_reasons = [*self._unscored(), *self.incomplete_reasons]
        self._check_the_gate_itself()

    @property
    def verdict(self) -> Verdict:
        return "fail" if self.failures else "incomplete" if self.incomplete_reasons else "pass"

    def _look_for_regression(self) -> Regression:
        evidence, run = self.evidence, self.evidence.run
        # A regrade makes no re-runs, but keeps those of the run that it grades: it must not wash a regression away.
        confirm = evidence.confirm and run.gate.regressions and run.confirm and (run.fresh or bool(run.regraded))
        look = partial(look_for_regression, evidence.cases, self.pairing.counts, evidence.tally)
        found = look(confirm=confirm, final=not run.fresh)
        if not evidence.confirm and not found.findings and evidence.tally.rerun_cases:
            # Stored re-runs count where they are all that this baseline would have asked for.
            confirmed = look(confirm=True)
            found = found if confirmed.wanted or confirmed.unsettled else confirmed
        if run.fresh:
            self.wanted = found.wanted
        if found.unsettled and (run.fresh or evidence.owes_reruns):
            self._too_few_reruns("whether they got worse", found.unsettled)
        if run.gate.regressions:
            self.failures += regression_reasons(evidence.cases, found)
        return found

    def _settle(self, misses: list[Miss], *, failed: bool) -> None:
        run, tally = self.evidence.run, self.evidence.tally
        recheck = self.evidence.confirm and run.confirm and run.fresh and run.kind == "run"
        if recheck and not failed and not self.wanted and all(miss.trials for miss in misses):
            self.wanted = [wanted for miss in misses for wanted in miss.wanted(tally)]
        for miss in misses:
            notice = miss.notice
            if miss.wanted(tally) and recheck and self.wanted and not failed:
                # If the run ends here, a miss that was due a re-check is not yet a failure.
                self.incomplete_reasons.append(
                    Notice("unscored", f"{notice.message} It was not re-checked.", notice.category)
                )
            elif not miss.trials or miss.wanted(tally):
                self.failures.append(notice)
            elif (rate := miss.second_look(tally)) is None:
                self._too_few_reruns("whether a floor was missed", miss.positions)
            elif under(rate, miss.floor):
                message = f"{notice.message} Re-runs agree: {against(rate, miss.floor)}."
                self.failures.append(structs.replace(notice, message=message))
            else:
                message = f"{notice.message} Fresh re-runs passed {percent(rate)}, so it does not block."
                self.warnings.append(structs.replace(notice, code="rechecked", message=message))

    def _too_few_reruns(self, question: str, positions: Sequence[int]) -> None:
        names = [self.evidence.cases[position].id for position in positions]
        message = (
            f"Too few re-runs of {len(names):,} of the cases were scored to tell {question}.{self._cause('unscored')}"
        )
        self.incomplete_reasons.append(Notice("unscored", message, cases=names))

    def _cause(self, status: str) -> str:
        error = self.evidence.tally.errors.get(status)
        return f" {self.evidence.cases[error[0]].id}: {error[1].splitlines()[0][:300]}" if error else ""

    def _crashes(self) -> Iterator[Notice]:
        crashed, scored = self.overall.crashed, self.overall.trials - self.overall.unscored
        if crashed and under(self.evidence.run.gate.max_crash_rate, crashed / scored):
            names = [case.id for case, n in zip(self.evidence.cases, self.evidence.tally.crashed, strict=True) if n]
            yield Notice("crashes", f"{crashed:,} of {scored:,} trials crashed.{self._cause('crashed')}", cases=names)

    def _score(self) -> Iterator[Notice]:
        score, floor = self.overall.score, self.evidence.run.gate.score
        if score is not None and floor is not None and under(score, floor):
            yield Notice("score_floor", f"The mean score is {score:.4g}, under the floor of {floor:g}.")

    def _too_few_cases(self) -> Iterator[Notice]:
        run = self.evidence.run
        least = run.gate.min_cases or 0
        for name, rate in self.rates.items():
            if rate.cases < least and not run.only_cases:
                message = f"{name} has {rate.cases} of the {least} cases that the gate asks for."
                yield Notice("too_few_cases", message, name, needs=least)
        for name in run.gate.categories or ():
            if name not in self.rates and not run.filtered:
                hint = did_you_mean(name, self.rates.keys() - {NO_CATEGORY})
                yield Notice("too_few_cases", f"{name} has a floor and no cases.{hint}", name, needs=max(least, 1))

    def _unscored(self) -> Iterator[Notice]:
        overall, stopped = self.overall, self.evidence.stopped
        if stopped:
            yield stopped
        elif overall.scored < overall.cases:
            yield Notice("unscored", f"{overall.scored:,} of {overall.cases:,} scored.{self._cause('unscored')}")
        elif under(self.evidence.run.gate.max_unscored_rate, overall.unscored / overall.trials):
            message = f"{overall.unscored:,} of {overall.trials:,} trials were not scored.{self._cause('unscored')}"
            yield Notice("unscored", message)

    def _check_the_gate_itself(self) -> None:
        """A green verdict needs a baseline that still fits, a judge that was measured, and something to check."""
        evidence, run, gate = self.evidence, self.evidence.run, self.evidence.run.gate
        approving = run.kind == "approve"
        if evidence.baseline and evidence.baseline.stale and gate.regressions and not approving:
            message = (
                "Under half of the approved cases are still there unchanged. Record a new baseline: bancada approve"
            )
            self.incomplete_reasons.append(Notice("stale_baseline", message))
        for judge in evidence.judges:
            if judge.status != "trusted":
                (self.incomplete_reasons if gate.calibrated_judge else self.warnings).append(_doubt(judge))
        floors = (gate.overall, gate.each_category, gate.score, gate.categories or None)
        if all(floor is None for floor in floors) and not (gate.regressions and self.pairing.counts) and not approving:
            message = (
                "No floor is set and there is nothing to compare with. Set Gate(overall=...) or run bancada approve."
            )
            (self.incomplete_reasons if evidence.in_ci else self.warnings).append(Notice("no_gate", message))
        if run.model:
            self._check_the_model(run.model)

    def _check_the_model(self, chosen: str) -> None:
        run, asked = self.evidence.run, self.evidence.tally.calls.models
        others = sorted(asked - {chosen, chosen.partition("/")[2]}) if run.observed else []
        if others:
            message = f"The system asked for {', '.join(others)}, not {chosen}. Read the model from BANCADA_MODEL."
            self.incomplete_reasons.append(Notice("model_not_applied", message))
        elif not run.fresh and not run.regraded:
            self.incomplete_reasons.append(Notice("model_not_applied", f"Recorded outputs cannot be run on {chosen}."))
        elif not asked:
            message = f"No model calls observed, so nothing shows that the system used {chosen} (BANCADA_MODEL)."
            self.warnings.append(Notice("model_unverified", message))


def _doubt(judge: JudgeSummary) -> Notice:
    if judge.status == "not_trusted":
        message = f"{judge.grader} disagrees with people's labels too often. See where: bancada calibrate"
        return Notice("untrusted_judge", message)
    why = "has too few labels to be trusted" if judge.status == "too_few_labels" else "has not been measured"
    return Notice("uncalibrated_judge", f"{judge.grader} {why}. Label outputs in bancada view, then: bancada calibrate")

"""The verdict and its reasons, or the fresh trials that are still needed to reach one."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from msgspec import structs

from bancada.analysis import evidence, floors
from bancada.analysis.floors import Miss, under
from bancada.analysis.gate_input import GateInput
from bancada.analysis.judges import doubt_about, judges_of
from bancada.analysis.measures import PASS
from bancada.analysis.paired_measures import Rows, pair_measures
from bancada.analysis.pairing import Pairing, pair
from bancada.analysis.rates import by_category, field_rates, grader_rates, rate_of, worst_first
from bancada.analysis.regression import Wanted, look_for_regression
from bancada.analysis.regression_notices import regression_reasons, suspect_notice
from bancada.analysis.report import NO_CATEGORY, Notice, Rate
from bancada.analysis.sent_changes import comparable
from bancada.analysis.usage import Limits, spending
from bancada.analysis.wording import command, first_error, in_percent, sentences
from bancada.messages import Message, say
from bancada.records.gate import Verdict

__all__ = ["GateInput", "GateResult"]


class GateResult:
    """The gate applied to the trials so far. While `wanted` is not empty, more trials could change it."""

    def __init__(self, gate_input: GateInput) -> None:
        self.input = gate_input
        self.failures: list[Notice] = []
        self.incomplete_reasons: list[Notice] = []
        self.warnings: list[Notice] = []
        self.wanted: list[Wanted] = []
        # The reasons for a regression, whether or not the gate fails on one, and the notice for what is suspect.
        self.regressions: list[Notice] = []
        self.suspect: Notice | None = None
        self._pair()
        self._measure()
        self._check_the_trials()
        self._check_for_regression()
        self._check_floors_and_limits()
        self._check_the_gate_itself()

    @property
    def verdict(self) -> Verdict:
        if self.failures:
            return "fail"
        return "incomplete" if self.incomplete_reasons else "pass"

    @property
    def gated(self) -> bool:
        """Whether there was a floor, a limit or a baseline to hold the run to."""
        run = self.input.run
        compared = run.gate.regressions and bool(self.pairing.counts)
        return run.gate.has_floor_or_limit or compared or run.kind == "approve"

    @property
    def system_changed(self) -> bool:
        """True also where the version cannot tell."""
        baseline, version = self.input.baseline, self.input.run.version
        if baseline is None:
            return False
        return baseline.version.id != version.id or version.opaque or bool(self.observed_changes)

    def _pair(self) -> None:
        run, cases, tally, baseline = self.input.run, self.input.cases, self.input.tally, self.input.baseline
        self.observed = tally.calls.observed() if run.observed else {}
        self.pairing = Pairing({}, [], [], [])
        self.paired: dict[str, Rows] = {PASS: {}}
        self.observed_changes: dict[str, tuple[str, str]] = {}
        if baseline:
            self.pairing = pairing = pair(baseline, cases, tally)
            self.paired = pair_measures(baseline, cases, tally, pairing)
            same_cases = not (run.filtered or pairing.added or pairing.removed) and len(pairing.counts) == len(cases)
            self.observed_changes = comparable(
                baseline.observed,
                self.observed,
                same_cases=same_cases,
                same_version=baseline.version.id == run.version.id,
            )

    def _measure(self) -> None:
        run = self.input.run
        waiting = {name or NO_CATEGORY: n for name, n in run.waiting.items()}

        def rate(positions: Sequence[int], floor: float | None, waiting: int) -> Rate:
            return structs.replace(rate_of(self.input, positions, floor, self.pairing.counts), waiting=waiting)

        self.groups = by_category(self.input.cases)
        self.overall = rate(range(len(self.input.cases)), run.gate.overall, sum(waiting.values()))
        rates = {}
        for name, group in self.groups.items():
            floor, waits = run.gate.floor_for(name), waiting.get(name, 0)
            if len(self.groups) == 1:
                rates[name] = structs.replace(self.overall, floor=floor, waiting=waits)
            else:
                rates[name] = rate(group, floor, waits)
        self.rates = worst_first(rates)
        self.graders = grader_rates(self.input, self.paired)
        self.fields = field_rates(self.input, self.paired)
        self.judges = judges_of(self.input, self.graders)
        self.usage = spending(run, self.input.tally)

    def _check_the_trials(self) -> None:
        """Whether the system was really seen at work."""
        approving = self.input.run.kind == "approve"
        self.incomplete_reasons += evidence.unscored_trials(self.input, self.overall)
        self.incomplete_reasons += evidence.undecided_graders(self.input, self.paired)
        self.incomplete_reasons += evidence.unseen_calls(self.input)
        if approving:
            self.incomplete_reasons += evidence.cached_repeats(self.input)
        if gone := evidence.calls_gone(self.input, self.pairing.counts):
            self._add(gone, stops=not approving)

    def _check_for_regression(self) -> None:
        gate_input, run = self.input, self.input.run
        self.regression = found = look_for_regression(gate_input, self.paired)
        self.regressions = regression_reasons(gate_input, self.paired, found, system_changed=self.system_changed)
        self.wanted = found.wanted
        if found.suspects:
            self.suspect = suspect_notice(gate_input, self.paired, found)
            self._add(self.suspect, stops=run.gate.regressions and self.system_changed)
        if not run.gate.regressions:
            return
        self.failures += self.regressions
        lacking = {*found.unscored, *(wanted.position for wanted in found.wanted)}
        if gate_input.owes_reruns and run.confirm:
            lacking.update(found.not_rerun)
        if lacking and not gate_input.stopped:
            question = say("gate.whether_worse")
            self.incomplete_reasons.append(evidence.unscored_reruns(gate_input, sorted(lacking), question))

    def _check_floors_and_limits(self) -> None:
        run, tally = self.input.run, self.input.tally
        limits = Limits(run, self.usage, self.input.baseline)
        certain = [
            *self._crashes(),
            *floors.missed_score(run.gate, self.overall),
            *floors.too_few_cases(run, self.rates),
        ]
        critical, known = floors.critical_cases(self.input)
        misses = [
            *floors.missed_floors(tally, self.overall, self.rates, self.groups),
            *floors.missed_measure_floors(run.gate, tally),
            *critical,
        ]
        self.warnings += [*known, *limits.warnings()]
        self._recheck(misses, failed=bool(self.failures or certain))
        self.failures += [*certain, *limits.exceeded]
        # With nothing scored, that one cause is why nothing else is known.
        if self.overall.scored:
            self.incomplete_reasons += [*floors.unmeasured_floors(run, tally), *limits.unknown]

    def _recheck(self, misses: Sequence[Miss], *, failed: bool) -> None:
        """Ask for the fresh trials that could clear these misses, unless the run fails anyway, and read those made."""
        tally = self.input.tally
        may_recheck = self.input.can_rerun and self.input.run.kind == "run" and not failed
        if may_recheck and not self.wanted and all(miss.trials for miss in misses):
            self.wanted = [wanted for miss in misses for wanted in miss.wanted(tally)]
        for miss in misses:
            lacks_trials = bool(miss.wanted(tally))
            if lacks_trials and may_recheck and self.wanted:
                # If the run ends here, a miss that was due a re-check is not yet a failure.
                more = sentences(say("gate.not_rechecked"), evidence.how_to_finish(self.input))
                self.incomplete_reasons.append(_with_more(miss.notice, "unscored", more))
            elif lacks_trials or not miss.trials:
                self.failures.append(miss.notice)
            elif (rate := miss.second_look(tally)) is None:
                question = say("gate.whether_missed")
                self.incomplete_reasons.append(evidence.unscored_reruns(self.input, miss.positions, question))
            elif under(rate, miss.floor):
                more = say("gate.reruns_agree", rate=in_percent(rate, miss.floor))
                self.failures.append(_with_more(miss.notice, miss.notice.code, more))
            else:
                self.warnings.append(_with_more(miss.notice, "rechecked", say("gate.cleared", rate=in_percent(rate))))

    def _crashes(self) -> Iterator[Notice]:
        crashed, scored = self.overall.crashed, self.overall.trials - self.overall.unscored
        if crashed and under(self.input.run.gate.max_crash_rate, crashed / scored):
            names = [case.id for case, n in zip(self.input.cases, self.input.tally.crashed, strict=True) if n]
            said = sentences(say("gate.crashes", crashed=crashed, scored=scored), first_error(self.input, "crashed"))
            yield Notice.of("crashes", said, cases=names)

    def _check_the_gate_itself(self) -> None:
        """A pass needs a baseline that still fits, judges that were measured, and something to check."""
        gate_input, run = self.input, self.input.run
        self.incomplete_reasons += gate_input.incomplete
        self.warnings += gate_input.warnings
        if gate_input.baseline and gate_input.baseline.stale and run.gate.regressions and run.kind != "approve":
            said = say("gate.stale_baseline", command=command(run, "approve", '--accept "REASON"'))
            self.incomplete_reasons.append(Notice.of("stale_baseline", said))
        for judge in self.judges:
            if judge.status != "trusted":
                self._add(doubt_about(gate_input, judge), stops=run.gate.calibrated_judge)
        if not self.gated and (self.overall.scored or gate_input.baseline is None):
            said = say("gate.no_gate", command=command(run, "approve"))
            if not run.gate.regressions:
                said = say("gate.no_gate_no_regressions")
            self._add(Notice.of("no_gate", said), stops=gate_input.in_ci)
        if run.model:
            not_applied = list(evidence.model_not_applied(gate_input))
            self.incomplete_reasons += not_applied
            if not not_applied:
                self.warnings += evidence.about_the_model(gate_input)

    def _add(self, notice: Notice, *, stops: bool) -> None:
        """As a reason for `incomplete` if it `stops` a pass, and otherwise as a warning."""
        if stops:
            self.incomplete_reasons.append(notice)
        else:
            self.warnings.append(notice)


def _with_more(notice: Notice, code: str, more: Message) -> Notice:
    said = sentences(notice.said, more)
    return structs.replace(notice, code=code, message=str(said), said=said)

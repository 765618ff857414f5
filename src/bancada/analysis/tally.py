"""Counts of a run's trials. They are all that analysis needs, so the outputs can stay in the store."""

from __future__ import annotations

from array import array
from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from bancada.analysis.calls import CallTally
from bancada.analysis.measures import FIELD, GRADER, PASS, MeasureCounts
from bancada.records.grades import GradeRecord
from bancada.records.trials import Phase, Trial

# Free-text outputs would otherwise give the confusion summary one column each.
MAX_CONFUSIONS = 2000
OTHER_LABEL = "(other)"

# Whether each scored measure of one trial passed. It is empty for an unscored trial.
Outcome = Mapping[str, bool]


class Reruns(NamedTuple):
    """Some re-runs of one case: how many were made, and how many of them scored and passed one measure."""

    tried: int
    scored: int
    passed: int


class FirstError(NamedTuple):
    position: int
    text: str
    # The system answered, and a grader gave no grade.
    in_grader: bool = False


class Tally:
    """The lists hold one number per case, about its first-look trials."""

    def __init__(self, cases: int) -> None:
        self.tried = [0] * cases
        self.scored = [0] * cases
        self.passed = [0] * cases
        self.crashed = [0] * cases
        # Scored trials in which a model generated something.
        self.called = [0] * cases
        self.scores = array("d", bytes(8 * cases))
        self.trials = 0
        self.seconds = array("d")
        self.measures: defaultdict[str, MeasureCounts] = defaultdict(MeasureCounts)
        # By a field's measure, that of the grader that checks it.
        self.grader_of: dict[str, str] = {}
        self.confusion: Counter[tuple[str, str]] = Counter()
        self.cut_off: set[int] = set()
        # Scored trials by their number of user turns, and of tool calls.
        self.turns: Counter[int] = Counter()
        self.tool_calls: Counter[int] = Counter()
        # The earliest case's error, by the trial's status or by the measure of a grader that could not decide.
        self.errors: dict[str, FirstError] = {}
        self.calls = CallTally()
        # Whether any trial held a generating call, one that succeeded, and any sign of which tools it called.
        self.saw_call = self.saw_reply = self.saw_tools = False
        # The graders that needed calls and were shown none.
        self.blind_graders: set[str] = set()
        # By the name of a user's grader, the digests of the judges that it called.
        self.inner_judges: dict[str, set[str]] = {}
        # The cases with a scored re-run in which no model generated anything.
        self.rerun_without_call: set[int] = set()
        # By position, phase and number.
        self._reruns: dict[int, dict[Phase, dict[int, Outcome]]] = {}
        self._outcomes: dict[tuple[tuple[str, bool], ...], Outcome] = {}

    def add(self, trial: Trial) -> None:
        """Count all but the usage of the trial's model calls, which go to `calls` once they are priced."""
        self.trials += 1
        position, status = trial.position, trial.status
        if trial.error:
            in_grader = any(grade.status == "unscored" for grade in trial.grades)
            self._keep_error(status, FirstError(position, trial.error, in_grader))
        if trial.phase != "first":
            self._add_rerun(trial)
            return
        self.tried[position] += 1
        self._note_what_was_seen(trial)
        if status == "unscored":
            return
        self.scored[position] += 1
        self.passed[position] += status == "passed"
        self.crashed[position] += status == "crashed"
        self.scores[position] += trial.score or 0.0
        if trial.seconds is not None and trial.answered:
            self.seconds.append(trial.seconds)
        turns = tool_calls = 0
        if trial.calls or trial.steps:
            self.called[position] += _generated(trial)
            turns = sum(step.kind == "user" for step in trial.steps)
            tool_calls = sum(step.kind == "tool" for step in trial.steps)
            if trial.cut_off:
                self.cut_off.add(position)
        self.turns[turns] += 1
        self.tool_calls[tool_calls] += 1
        self._add_grades(position, trial.grades)

    def reruns(self, phase: Phase, position: int, measure: str = PASS, first: int | None = None) -> Reruns:
        """The case's re-runs in this phase: all of them, or the `first` so many."""
        tried = scored = passed = 0
        if position in self._reruns:
            for number, outcome in self._reruns[position].get(phase, {}).items():
                if first is None or number < first:
                    tried += 1
                    scored += measure in outcome
                    passed += outcome.get(measure, False)
        return Reruns(tried, scored, passed)

    def all_reruns(self, position: int, measure: str = PASS) -> tuple[int, int]:
        """The case's passes and scored trials over the re-runs of every phase."""
        counts = [self.reruns(phase, position, measure) for phase in self._reruns.get(position, ())]
        return sum(each.passed for each in counts), sum(each.scored for each in counts)

    def rerun_cases(self) -> list[int]:
        return list(self._reruns)

    def _keep_error(self, key: str, error: FirstError) -> None:
        if key not in self.errors or error.position < self.errors[key].position:
            self.errors[key] = error

    def _note_what_was_seen(self, trial: Trial) -> None:
        for call in trial.calls:
            if call.generates:
                self.saw_call = True
                self.saw_reply |= call.error is None
                # A tracer may record that a call was made, and nothing of what it said.
                has_reply = call.text is not None or bool(call.tool_calls)
                self.saw_tools |= call.error is None and (has_reply or not call.from_span)
        if not self.saw_tools and (trial.tools_shown or trial.steps):
            self.saw_tools = trial.tools_shown or any(step.kind == "tool" for step in trial.steps)
        for grade in trial.grades:
            if grade.saw_calls:
                self.saw_tools = True
            elif grade.saw_calls is not None:
                self.blind_graders.add(grade.grader)
            if grade.judges:
                self.inner_judges.setdefault(grade.grader, set()).update(grade.judges)

    def _add_grades(self, position: int, grades: tuple[GradeRecord, ...]) -> None:
        with_fields = False
        for grade in grades:
            measure = GRADER + grade.grader
            counts = self.measures[measure]
            if grade.status == "skipped":
                counts.skipped.add(position)
            elif grade.status == "unscored":
                counts.undecided[position] = counts.undecided.get(position, 0) + 1
                self._keep_error(measure, FirstError(position, grade.reason, in_grader=True))
            else:
                counts.add(position, grade.status == "passed", grade.score)
            if grade.labels:
                known = grade.labels in self.confusion or len(self.confusion) < MAX_CONFUSIONS
                usual = known or grade.status == "passed"
                self.confusion[grade.labels if usual else (grade.labels[0], OTHER_LABEL)] += 1
            if grade.fields:
                with_fields = True
                for name in grade.fields:
                    self.grader_of.setdefault(FIELD + name, measure)
        if with_fields:
            for measure, right in _fields(grades).items():
                self.measures[measure].add(position, right)

    def _add_rerun(self, trial: Trial) -> None:
        outcome: dict[str, bool] = {}
        if trial.status != "unscored":
            outcome = {PASS: trial.status == "passed", **_fields(trial.grades)}
            for grade in trial.grades:
                if grade.status in ("passed", "failed"):
                    outcome[GRADER + grade.grader] = grade.status == "passed"
            if trial.answered and not _generated(trial):
                self.rerun_without_call.add(trial.position)
        shared = self._outcomes.setdefault(tuple(outcome.items()), outcome)
        self._reruns.setdefault(trial.position, {}).setdefault(trial.phase, {})[trial.number] = shared


def _fields(grades: tuple[GradeRecord, ...]) -> dict[str, bool]:
    """Whether each field is right. One that two graders check must satisfy both."""
    right: dict[str, bool] = {}
    for grade in grades:
        for name, passed in (grade.fields or {}).items():
            right[FIELD + name] = passed and right.get(FIELD + name, True)
    return right


def _generated(trial: Trial) -> bool:
    """Whether a model wrote something for this trial. An embedding is no such call."""
    if any(call.error is None and call.generates for call in trial.calls):
        return True
    return any(step.kind == "model" and step.error is None for step in trial.steps)

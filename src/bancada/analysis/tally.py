"""Counts of a run's trials. They are all that analysis needs, so the outputs can stay in the store."""

from __future__ import annotations

from array import array
from collections import Counter

from bancada.analysis.calls import CallTally
from bancada.records.trials import Phase, Trial

# Free-text outputs would otherwise give the confusion summary one column each.
MAX_CONFUSIONS = 2000
OTHER_LABEL = "(other)"


class Tally:
    """The lists hold one number per case, about its first-look trials."""

    def __init__(self, cases: int) -> None:
        self.tried = [0] * cases
        self.scored = [0] * cases
        self.passed = [0] * cases
        self.crashed = [0] * cases
        self.scores = array("d", bytes(8 * cases))
        self.trials = 0
        self.seconds = array("d")
        # Tried, scored and passed, by phase and position.
        self._reruns: dict[tuple[Phase, int], list[int]] = {}
        self.rerun_cases: dict[int, set[Phase]] = {}
        self.confusion: Counter[tuple[str, str]] = Counter()
        self.field_trials: Counter[str] = Counter()
        self.field_passes: Counter[str] = Counter()
        self.cut_off: set[int] = set()
        # By status, the earliest case with an error and that error.
        self.errors: dict[str, tuple[int, str]] = {}
        # By judge, then position: the trials that it graded and passed.
        self.judged: dict[str, dict[int, list[int]]] = {}
        self.calls = CallTally()

    def watch_judge(self, name: str) -> None:
        self.judged[name] = {}

    def add(self, trial: Trial) -> None:
        """Count all but the trial's model calls, which go to `calls` once they are priced."""
        self.trials += 1
        position, status = trial.position, trial.status
        if trial.error and position < self.errors.get(status, (len(self.tried), ""))[0]:
            self.errors[status] = (position, trial.error)
        if trial.phase != "first":
            counts = self._reruns.setdefault((trial.phase, position), [0, 0, 0])
            counts[0] += 1
            counts[1] += status != "unscored"
            counts[2] += status == "passed"
            self.rerun_cases.setdefault(position, set()).add(trial.phase)
            return
        self.tried[position] += 1
        if status == "unscored":
            return
        self.scored[position] += 1
        self.passed[position] += status == "passed"
        self.crashed[position] += status == "crashed"
        self.scores[position] += trial.score or 0.0
        if trial.seconds is not None and trial.answered:
            self.seconds.append(trial.seconds)
        if trial.calls and trial.cut_off:
            self.cut_off.add(position)
        for grade in trial.grades:
            if grade.labels:
                known = grade.labels in self.confusion or len(self.confusion) < MAX_CONFUSIONS
                usual = known or grade.status == "passed"
                self.confusion[grade.labels if usual else (grade.labels[0], OTHER_LABEL)] += 1
            if grade.fields:
                self.field_trials.update(grade.fields.keys())
                self.field_passes.update(name for name, right in grade.fields.items() if right)
            if grade.grader in self.judged and grade.status in ("passed", "failed"):
                counts = self.judged[grade.grader].setdefault(position, [0, 0])
                counts[0] += 1
                counts[1] += grade.status == "passed"

    def reruns(self, phase: Phase, position: int) -> tuple[int, int, int]:
        """How many of the case's re-runs in this phase were tried, were scored, and passed."""
        tried, scored, passed = self._reruns.get((phase, position), (0, 0, 0))
        return tried, scored, passed

    def all_reruns(self, position: int) -> tuple[int, int]:
        """The case's passes and scored trials over the re-runs of every phase."""
        counts = [self.reruns(phase, position) for phase in self.rerun_cases.get(position, ())]
        return sum(passed for _, _, passed in counts), sum(scored for _, scored, _ in counts)

"""What broke in a case: which graders and fields fell, and whether those graders are themselves what changed."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from typing import Literal

from bancada.analysis.gate_input import GateInput
from bancada.analysis.measures import FIELD, GRADER, of_kind
from bancada.analysis.paired_measures import Rows
from bancada.analysis.pairing import earlier

Alteration = Literal["new", "changed", "corrected"]


class Causes:
    """Worked out from the first look. Only a run with something to explain needs it."""

    def __init__(self, gate_input: GateInput, paired: Mapping[str, Rows]) -> None:
        self._input = gate_input
        # By position, the measures that fail now and are not known to have failed as often before.
        self._fell: dict[int, list[str]] = {}
        for measure, found in sorted(gate_input.tally.measures.items()):
            rows = paired.get(measure, {})
            for position, (passed, scored) in found.counts.items():
                if passed < scored and (position not in rows or rows[position].change < 0):
                    self._fell.setdefault(position, []).append(measure)
        self._altered = _altered_graders(gate_input)
        self._several_graders = len(of_kind(GRADER, gate_input.tally.measures)) > 1

    def fell_on_most(self, positions: Collection[int]) -> list[str]:
        """The measures that fell on at least half of these cases, commonest first."""
        counts = Counter(measure for position in positions for measure in self._fell.get(position, ()))
        return [measure for measure, n in counts.most_common() if 2 * n >= len(positions)]

    def worth_naming(self, measures: Iterable[str]) -> list[str]:
        """Less a lone grader, and one that its fields speak for."""
        measures = list(measures)
        fields = of_kind(FIELD, measures)
        spoken_for = {self._input.tally.grader_of.get(field) for field in fields}
        graders = of_kind(GRADER, measures) if self._several_graders else []
        return [*fields, *(grader for grader in graders if grader not in spoken_for)]

    def only_altered(self, position: int) -> tuple[str, Alteration] | None:
        """If every grader that fell on this case differs from the baseline's: the first one's name, and how."""
        graders = of_kind(GRADER, self._fell.get(position, ()))
        alterations = [self._alteration(position, grader) for grader in graders]
        if not graders or alterations[0] is None or None in alterations or self._input.tally.crashed[position]:
            return None
        return graders[0].removeprefix(GRADER), alterations[0]

    def _alteration(self, position: int, measure: str) -> Alteration | None:
        if measure in self._altered:
            return self._altered[measure]
        baseline = self._input.baseline
        old = earlier(baseline, self._input.cases[position]) if baseline else None
        # A trial that passed had a grade from every grader of its case.
        if old and old.passed and old.measures and measure not in old.measures:
            return "new"
        return None


def _altered_graders(gate_input: GateInput) -> dict[str, Alteration]:
    """Among the eval's own graders. Those of single cases have no digest to go by."""
    if gate_input.baseline is None:
        return {}
    before = {grader.digest: grader for grader in gate_input.baseline.graders}
    digests = {grader.digest for grader in gate_input.run.graders}
    gone = {grader.name for grader in before.values() if grader.digest not in digests}
    altered: dict[str, Alteration] = {}
    for grader in gate_input.run.graders:
        old = before.get(grader.digest)
        if grader.of_cases:
            continue
        if old is None:
            altered[GRADER + grader.name] = "changed" if grader.name in gone else "new"
        elif old.revision != grader.revision:
            altered[GRADER + grader.name] = "corrected"
    return altered

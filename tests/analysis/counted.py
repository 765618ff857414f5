"""Runs that are only counts, for testing the gate as a pure function."""

import random

from bancada.analysis.gate import GateInput, GateResult
from bancada.analysis.tally import Tally
from bancada.records.baselines import Baseline, BaselineCase
from bancada.records.cases import CaseKey
from bancada.records.gate import Gate
from bancada.records.grades import GradeRecord, GraderInfo
from bancada.records.runs import Run, Version
from bancada.records.trials import Trial

GRADERS = (GraderInfo("g0", "d0", "g0"), GraderInfo("g1", "d1", "g1"))


def given(categories, before, graders=1, **settings):
    """`before` holds each case's passes, trials and measures in the baseline."""
    cases = [CaseKey(f"n{n}", f"h{n}", category) for n, category in enumerate(categories)]
    old = {case.id: BaselineCase(case.id, case.hash, *counts) for case, counts in zip(cases, before, strict=True)}
    names = {"id": "r", "eval": "e", "place": ".", "kind": "run", "started": "", "batch": "b", "case_set": "s"}
    run = Run(**names, version=Version("new"), graders=GRADERS[:graders], gate=Gate(each_category=0), cases=len(cases))
    baseline = Baseline(name="approved", approved=True, version=Version("old"), graders=run.graders, cases=old)
    return GateInput(run=run, cases=cases, tally=Tally(len(cases)), baseline=baseline, **settings)


def trial(position, phase, number, grades):
    """`grades` is each grader's pass, or None for a trial that was not scored."""
    if grades is None:
        return Trial(position, phase, number, "unscored", answered=False, error="503")
    records = tuple(GradeRecord(f"g{n}", "passed" if passed else "failed") for n, passed in enumerate(grades))
    return Trial(position, phase, number, "passed" if all(grades) else "failed", grades=records)


def finish(gate_input, answer, at_most=None):
    """Make the trials that the gate asks for, `at_most` so many at a time. The first look's number is -1."""
    tally, made = gate_input.tally, set()
    for position in range(len(gate_input.cases)):
        tally.add(trial(position, "first", 0, answer(position, -1)))
    while (result := GateResult(gate_input)).wanted:
        slots = [(w.position, w.phase, n) for w in result.wanted for n in range(w.trials)]
        slots = [slot for slot in slots if slot not in made]
        for position, phase, number in random.Random(len(made)).sample(slots, min(len(slots), at_most or len(slots))):
            made.add((position, phase, number))
            tally.add(trial(position, phase, number, answer(position, number)))
    return result

import pytest
from msgspec import structs

from bancada.analysis.baseline_proof import unmet_by_baseline
from bancada.analysis.paired_measures import baseline_counts
from bancada.records.calls import Call
from bancada.records.gate import Gate
from tests.analysis.counted import given, trial

SAFE = {"grader:g0": (5, 5), "grader:g1": (5, 5)}
UNSAFE = {"grader:g0": (5, 5), "grader:g1": (0, 5)}


def unmet(before, extra_cases=0, **gate):
    gate_input = given([None] * (len(before) + extra_cases), before + before[:extra_cases], graders=2)
    kept = dict(list(gate_input.baseline.cases.items())[: len(before)])
    baseline = structs.replace(gate_input.baseline, cases=kept, cost=0.02)
    run = structs.replace(gate_input.run, gate=Gate(**gate))
    return [notice.code for notice in unmet_by_baseline(run, gate_input.cases, baseline)]


@pytest.mark.parametrize(
    ("gate", "codes"),
    [
        ({}, []),
        ({"overall": 0.9, "graders": {"g0": 1}, "cost_per_trial": 0.02, "cost_rise": 0}, []),
        ({"overall": 0.91}, ["overall_floor"]),
        ({"graders": {"g1": 1}}, ["grader_floor"]),
        ({"cost_per_trial": 0.01}, ["cost"]),
        ({"min_cases": 11}, ["too_few_cases"]),
        ({"score": 0.1, "p95_seconds": 9}, ["score_floor", "latency"]),
    ],
)
def test_a_baseline_meets_a_gate_only_where_its_counts_show_it(gate, codes):
    assert unmet([(0, 5, UNSAFE, True)] + [(5, 5, SAFE, True)] * 9, **gate) == codes


def test_an_approval_in_which_nothing_passed_is_no_proof():
    assert unmet([(0, 5, UNSAFE)] * 60) == ["weak_category"]


def test_nor_is_one_that_lacks_a_case():
    assert unmet([(5, 5, SAFE)] * 9, extra_cases=1) == ["unscored"]


def test_a_case_called_a_model_only_if_every_scored_trial_made_a_generating_call():
    gate_input = given([None] * 3, [(5, 5)] * 3)
    chat, embedding = Call(provider="p", model="m"), Call(provider="p", model="e", generates=False)
    for position, calls in enumerate([(chat, chat), (chat, embedding), (embedding, embedding)]):
        for number, call in enumerate(calls):
            made = trial(position, "first", number, [True, number == 0])
            gate_input.tally.add(structs.replace(made, calls=(call,)))
    gate_input.tally.add(trial(0, "first", 2, None))
    counts = baseline_counts(gate_input.cases, gate_input.tally).values()
    assert [case.called for case in counts] == [True, False, False]
    assert [(case.passed, case.trials, case.measures) for case in counts] == [
        (1, 2, {"grader:g0": (2, 2), "grader:g1": (1, 2)})
    ] * 3

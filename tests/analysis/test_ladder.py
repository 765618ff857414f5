"""The gate as a pure function: trials go in, and it asks for more until it has a verdict."""

import random
import runpy

import numpy as np
import pytest

from bancada.analysis.forecast import forecast_reruns
from bancada.analysis.gate import GateResult
from bancada.analysis.ladder import SHARES
from bancada.analysis.summary import summarise_run
from tests.analysis.counted import finish, given, trial


def status(result):
    return summarise_run(result, lambda _: None).comparison.status


@pytest.mark.parametrize(
    "scenario", ["50/same", "50/ten", "50/one-to-0.1", "50/lose-5", "agent/rule-one", "agent/rule-same", "50/two/1"]
)
def test_the_verdicts_are_those_of_the_reference_simulation(data, scenario):
    oracle = runpy.run_path(str(data.parent / "gate_sim.py"))
    world, change, *trials = scenario.split("/")
    k0 = int(trials[0]) if trials else 5
    for seed in range(20):
        chances, groups = oracle["WORLDS"][world](np.random.default_rng(seed))
        before, after = map(np.atleast_2d, oracle["CHANGES"][change](chances))
        expected, expected_trials = oracle["gate"](np.random.default_rng(seed + 100), before, after, groups, k0)

        # The same draws, in the same order.
        luck = np.random.default_rng(seed + 100)
        old = oracle["draw"](luck, before, k0)[..., -1].T.tolist()
        grades = np.concatenate([luck.random((*after.shape, k)) < after[..., None] for k in (1, 64)], axis=2)
        counts = [(b, k0, {f"grader:g{n}": (each, k0) for n, each in enumerate(rest)}) for b, *rest in old]
        gate_input = given([f"c{n}" for n, group in enumerate(groups) for _ in group], counts, len(after))
        result = finish(gate_input, lambda position, number, grades=grades: grades[:, position, number + 1].tolist())

        found = status(result)
        assert (found if found in ("regression", "suspect") else "quiet") == expected, seed
        if expected != "regression":
            assert gate_input.tally.trials == expected_trials, seed
        assert (
            gate_input.tally.trials - 50 <= forecast_reruns(gate_input.run, gate_input.cases, gate_input.baseline).most
        )


@pytest.mark.parametrize("seed", range(6))
def test_rungs_made_in_pieces_and_in_any_order_give_the_same_verdict(seed):
    def answer(position, number):
        if number < 0:
            return [position > 1]
        return [random.Random(f"{seed} {position} {number}").random() < (0.8 if position < 6 else 0.97)]

    results = [
        finish(given("a" * 6 + "b" * 18, [(5, 5)] * 20 + [(3, 5)] * 4), answer, at_most=size) for size in (None, 3)
    ]
    assert results[0].input.tally.trials > 24
    assert status(results[0]) == status(results[1])


def test_the_gate_says_what_it_reruns_and_why():
    gate_input = given("aa" + "b" * 48, [(5, 5)] * 50)
    for position in range(50):
        gate_input.tally.add(trial(position, "first", 0, [position > 1]))
    result = GateResult(gate_input)
    assert [(w.position, w.trials, str(w.why)) for w in result.wanted] == [
        (0, 1, "a may have got worse"),
        (1, 1, "a may have got worse"),
    ]
    # A run that ended here would be no pass.
    assert result.verdict == "incomplete"


def test_one_unscored_rerun_among_several_neither_ends_the_run_nor_clears_its_case():
    def answer(position, number):
        if (position, number) == (0, 0):
            return None
        return [position > 2 or (position > 0 and number >= 0)]

    result = finish(given([None] * 50, [(5, 5)] * 3 + [(3, 5)] * 47), answer)
    assert [(reason.code, reason.cases) for reason in result.failures] == [("regression", ["n0"])]


def test_a_case_whose_reruns_are_never_scored_is_not_cleared_by_those_of_others():
    def answer(position, number):
        if position == 0 and number >= 0:
            return None
        return [position > 2 or number > 2]

    result = finish(given([None] * 50, [(5, 5)] * 3 + [(3, 5)] * 47), answer)
    assert (result.verdict, result.incomplete_reasons[0].cases) == ("incomplete", ["n0"])
    assert result.incomplete_reasons[0].message.endswith("bancada run --resume")


def test_a_case_that_never_passes_again_is_suspect_where_too_many_tests_keep_it_from_blocking(monkeypatch):
    monkeypatch.setitem(SHARES, "case", 1e-9)
    result = finish(given([None] * 30, [(5, 5)] + [(3, 5)] * 29), lambda position, _: [position > 0])
    assert (result.verdict, status(result), result.input.tally.trials) == ("incomplete", "suspect", 30 + 64)


def test_the_ten_reruns_that_the_first_release_stored_still_show_their_regression():
    gate_input = given("aa" + "b" * 48, [(1, 1)] * 50, confirm=False)
    for position in (0, 1):
        for number in range(10):
            gate_input.tally.add(trial(position, "confirm", number, [False]))
    result = finish(gate_input, lambda position, _: [position > 1])
    assert [reason.message for reason in result.failures] == ["a got worse: 2/2 before, 0/20 on re-runs."]


def test_stored_reruns_that_stop_short_of_proof_leave_the_case_suspect():
    gate_input = given([None] * 30, [(5, 5)] + [(3, 5)] * 29, confirm=False)
    for number in range(8):
        gate_input.tally.add(trial(0, "confirm", number, [False]))
    report = summarise_run(finish(gate_input, lambda position, _: [position > 0]), lambda _: None)
    assert (report.verdict, report.reasons[0].code, report.comparison.lacks_reruns) == ("incomplete", "suspect", True)

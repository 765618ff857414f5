import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from bancada.curation.sampling import miss_chance
from bancada.stats.rates import cases_needed, cases_to_rule_out, paired_difference, pass_all, pass_any, wilson


def close(value):
    return pytest.approx(value, abs=1e-6)


@pytest.mark.parametrize(
    ("rate", "n", "interval"),
    [(48 / 50, 50, (0.865399, 0.988961)), (0, 2, (0, 0.657620)), (0.68, 5, (0.284524, 0.919062))],
)
def test_wilson_reference_values(rate, n, interval):
    assert wilson(rate, n) == close(interval)


@given(st.integers(1, 500).flatmap(lambda n: st.tuples(st.integers(0, n), st.just(n))))
def test_wilson_agrees_with_scipy(counts):
    passed, n = counts
    assert wilson(passed / n, n) == close(tuple(stats.binomtest(passed, n).proportion_ci(method="wilson")))


def test_pass_at_k_reference_values():
    assert (pass_any(7, 10, 3), pass_all(7, 10, 3)) == close((0.991667, 0.291667))


@pytest.mark.parametrize(
    ("floor", "cases"), [(0.5, 4), (0.8, 16), (0.9, 35), (0.95, 73), (None, 16), (0.3, 16), (1, 73)]
)
def test_cases_needed_for_a_floor(floor, cases):
    assert cases_needed(floor) == cases


def test_a_rare_category_is_often_missing_from_twenty_draws():
    assert miss_chance(500_000, 10_000_000, 20) == close(0.358486)


@pytest.mark.parametrize(
    ("down", "up", "delta", "interval"), [(8, 1, -0.14, (-0.254150, -0.015081)), (1, 0, -0.02, (-0.084305, 0.045843))]
)
def test_paired_difference_reference_values(down, up, delta, interval):
    found, found_interval = paired_difference([-1] * down + [1] * up + [0] * (50 - down - up))
    assert found == close(delta)
    assert found_interval == close(interval)


@pytest.mark.parametrize("changes", [[0, 0, 0], [1, -1, 0, 0, 0, 0], [0.2, 0, 0, 0, -0.2, 0.2], [1, -1] * 5])
def test_the_cases_that_would_rule_out_a_drop_are_just_enough(changes):
    needed = cases_to_rule_out(0.05, len(changes), *paired_difference(changes))
    copies = needed // len(changes)
    lowest = [paired_difference(changes * n)[1][0] for n in (copies - 1, copies + 1)]
    assert lowest[0] < -0.05 <= lowest[1]

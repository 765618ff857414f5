import itertools
import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from bancada.stats.paired import Counts, Null, detectable_drop, significant

rows = st.tuples(st.integers(1, 6), st.integers(1, 10)).flatmap(
    lambda k: st.builds(Counts, st.integers(0, k[0]), st.just(k[0]), st.integers(0, k[1]), st.just(k[1]))
)
DOWN, UP = Counts(1, 1, 0, 1), Counts(0, 1, 1, 1)


def scipy_cdf(group):
    pmf = np.array([1.0])
    for b, k0, c, k in group:
        pmf = np.convolve(pmf, stats.hypergeom.pmf(np.arange(k + 1), k0 + k, b + c, k))
    return np.cumsum(pmf)


@pytest.mark.parametrize(
    ("group", "p"),
    [
        ([(5, 5, 0, 10)], 1 / 3003),
        ([(4, 5, 2, 10)], 0.046953),
        ([(5, 5, 2, 10), (3, 5, 4, 10), (2, 3, 3, 4)], 0.031669),
        ([DOWN] * 8 + [UP], 0.019531),
        ([DOWN] + [(1, 1, 1, 1)] * 49, 0.5),
    ],
)
def test_reference_values(group, p):
    assert Null([Counts(*row) for row in group]).p == pytest.approx(p, abs=1e-6)


@given(rows)
def test_one_case_is_fishers_exact_test(row):
    table = [[row.now, row.now_trials - row.now], [row.before, row.before_trials - row.before]]
    assert Null([row]).p == pytest.approx(stats.fisher_exact(table, alternative="less").pvalue)


@given(st.integers(1, 60), st.integers(0, 60))
def test_single_trials_are_mcnemars_exact_test(down, up):
    assert Null([DOWN] * down + [UP] * up).p == pytest.approx(stats.binomtest(up, up + down, alternative="less").pvalue)


@given(st.lists(rows, min_size=1, max_size=12))
def test_a_group_agrees_with_scipys_convolution(group):
    assert Null(group).p == pytest.approx(scipy_cdf(group)[sum(row.now for row in group)])


@given(st.lists(st.lists(rows, min_size=1, max_size=3), min_size=1, max_size=4))
def test_the_adjustment_agrees_with_its_definition(groups):
    cdfs = [scipy_cdf(group) for group in groups]
    found = significant(dict(enumerate(groups)), level=1)
    for index, group in enumerate(groups):
        p = cdfs[index][sum(row.now for row in group)]
        assert found[index] == pytest.approx(min(1, sum(max(cdf[cdf <= p * (1 + 1e-9)], default=0) for cdf in cdfs)))


def test_with_no_change_the_family_errs_at_most_at_its_level():
    # Every way that three cases' passes could fall, weighted by its chance.
    totals, error = (5, 7, 9), 0
    for now in itertools.product(*(range(t - 5, t + 1) for t in totals)):
        group = [Counts(t - c, 5, c, 10) for t, c in zip(totals, now, strict=True)]
        if significant({"all": group, **{n: [row] for n, row in enumerate(group)}}, 0.025):
            error += np.prod([stats.hypergeom.pmf(c, 15, t, 10) for t, c in zip(totals, now, strict=True)])
    assert 0 < error <= 0.025


@pytest.mark.parametrize(("seed", "k"), [(1, 1), (2, 1), (3, 10), (4, 5)])
def test_the_normal_tail_agrees_with_convolution_where_it_takes_over(seed, k):
    draw = random.Random(seed)
    group = []
    while len(group) < 301:
        chance = draw.uniform(0.1, 0.95)
        b, c = sum(draw.random() < chance for _ in range(5)), sum(draw.random() < chance - 0.03 for _ in range(k))
        if 0 < b + c < 5 + k:
            group.append(Counts(b, 5, c, k))
    normal, exact = Null(group), Null(group, max_exact=1000)
    assert normal.p != exact.p
    assert normal.p == pytest.approx(exact.p, rel=0.1, abs=2e-4)
    assert normal.reachable(0.025) == pytest.approx(exact.reachable(0.025), abs=0.007)


def test_a_broken_two_case_category_with_one_baseline_trial():
    row = Counts(1, 1, 0, 10)
    found = significant({"all": [row] * 2, "desconto": [row] * 2, "a": [row], "b": [row]}, 0.025)
    assert found == pytest.approx({"all": 2 / 121, "desconto": 2 / 121})


def test_a_broken_two_case_category_with_five_baseline_trials():
    row = Counts(5, 5, 0, 10)
    found = significant({"all": [row] * 2, "desconto": [row] * 2, "a": [row], "b": [row]}, 0.025)
    assert found["desconto"] == pytest.approx(2.2178e-7, rel=1e-4)
    assert (found["a"], found["b"]) == pytest.approx((0.000688, 0.000688), abs=1e-6)


def test_stable_cases_cost_the_family_nothing():
    family = {n: [Counts(5, 5, 10, 10)] for n in range(1000)} | {"broken": [Counts(5, 5, 0, 10)]}
    assert significant(family, 0.025) == pytest.approx({"broken": 1 / 3003})


def test_the_drop_that_could_go_unseen():
    assert detectable_drop([Counts(1, 1, 1, 1)] * 50) == pytest.approx(3.5 * (0.04 * 2 / 50 + 2 / 2500) ** 0.5)
    flaky = [Counts(3, 5, 1, 1)] * 40 + [Counts(5, 5, 1, 1)] * 160
    assert detectable_drop(flaky) == pytest.approx(3.5 * (0.06 * 1.2 / 200 + 2 / 40000) ** 0.5)

import random

import pytest

from bancada.stats.judge import Confusion, corrected_rate, labels_needed, trust


def test_the_reference_values():
    counts = Confusion(45, 5, 6, 24)
    assert (counts.sensitivity, counts.specificity, counts.agreement) == (0.9, 0.8, 69 / 80)
    assert counts.kappa == pytest.approx(0.704698, abs=1e-6)
    rate, interval = corrected_rate(counts, 0.8, 200)
    assert (rate, *interval) == pytest.approx((0.857143, 0.728722, 1), abs=1e-6)


@pytest.mark.parametrize(
    ("counts", "status"),
    [
        ((29, 0, 0, 500), "too_few_labels"),
        ((500, 0, 0, 29), "too_few_labels"),
        ((26, 4, 4, 26), "trusted"),
        ((25, 5, 4, 26), "not_trusted"),
        ((270, 0, 30, 0), "not_trusted"),
    ],
)
def test_trust_takes_thirty_of_each_class_and_two_good_lower_bounds(counts, status):
    assert trust(Confusion(*counts)) == status


def test_what_cannot_be_known_is_none():
    assert Confusion(9, 0, 0, 0).kappa is None
    assert Confusion(9, 0, 0, 0).specificity is None
    assert Confusion(0, 0, 0, 0).agreement is None
    assert corrected_rate(Confusion(20, 15, 15, 20), 0.5, 100) is None
    assert corrected_rate(Confusion(9, 0, 0, 0), 0.5, 100) is None


def test_labels_needed():
    assert labels_needed(41, 12) == (0, 18)


def test_the_corrected_interval_covers_the_true_rate():
    chance = random.Random(1)

    def hits(n, p):
        return sum(chance.random() < p for _ in range(n))

    covered = 0
    for _ in range(1000):
        tp, tn, good = hits(60, 0.9), hits(60, 0.8), hits(200, 0.6)
        judged = hits(good, 0.9) + hits(200 - good, 0.2)
        _, (low, high) = corrected_rate(Confusion(tp, 60 - tp, 60 - tn, tn), judged / 200, 200)
        covered += low <= 0.6 <= high
    assert 930 <= covered <= 985

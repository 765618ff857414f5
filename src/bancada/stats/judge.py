"""How well a judge agrees with people, and what its pass rate is worth. Positive means that a person said pass."""

from __future__ import annotations

import math
from typing import Literal, NamedTuple

from bancada.stats.rates import Z, wilson

MIN_LABELS = 30
MIN_LOWER_BOUND = 0.70

Trust = Literal["too_few_labels", "not_trusted", "trusted"]


class Confusion(NamedTuple):
    """`true_pass`: both said pass. `false_fail`: only the person did. `false_pass`: only the judge did."""

    true_pass: int
    false_fail: int
    false_pass: int
    true_fail: int

    @property
    def passes(self) -> int:
        return self.true_pass + self.false_fail

    @property
    def fails(self) -> int:
        return self.true_fail + self.false_pass

    @property
    def labels(self) -> int:
        return self.passes + self.fails

    @property
    def agreement(self) -> float | None:
        return (self.true_pass + self.true_fail) / self.labels if self.labels else None

    @property
    def sensitivity(self) -> float | None:
        return self.true_pass / self.passes if self.passes else None

    @property
    def specificity(self) -> float | None:
        return self.true_fail / self.fails if self.fails else None

    @property
    def sensitivity_interval(self) -> tuple[float, float] | None:
        return wilson(self.true_pass / self.passes, self.passes) if self.passes else None

    @property
    def specificity_interval(self) -> tuple[float, float] | None:
        return wilson(self.true_fail / self.fails, self.fails) if self.fails else None

    @property
    def kappa(self) -> float | None:
        """Cohen's kappa. It has no value when judge and people gave one and the same answer throughout."""
        tp, fn, fp, tn = self
        spread = (tp + fp) * (fp + tn) + (tp + fn) * (fn + tn)
        return 2 * (tp * tn - fn * fp) / spread if spread else None


def _lower_bounds(counts: Confusion) -> list[float]:
    return [interval[0] if interval else 0.0 for interval in (counts.sensitivity_interval, counts.specificity_interval)]


def trust(counts: Confusion) -> Trust:
    if min(counts.passes, counts.fails) < MIN_LABELS:
        return "too_few_labels"
    return "trusted" if min(_lower_bounds(counts)) >= MIN_LOWER_BOUND else "not_trusted"


def labels_needed(passes: int, fails: int) -> tuple[int, int]:
    """How many more outputs that a person passes, and fails, it takes before a judge can be trusted."""
    return max(0, MIN_LABELS - passes), max(0, MIN_LABELS - fails)


def corrected_rate(counts: Confusion, rate: float, n: int) -> tuple[float, tuple[float, float]] | None:
    """The rate that people would have given to the `n` cases that the judge passed at `rate`, with its 95% interval.

    The estimate is Rogan and Gladen's; the interval is from Lee et al., arXiv 2511.21140. There is none for a judge
    that cannot be told from a coin.
    """
    sensitivity, specificity = counts.sensitivity, counts.specificity
    if not n or sensitivity is None or specificity is None or sum(_lower_bounds(counts)) <= 1:
        return None
    estimate = (rate + specificity - 1) / (sensitivity + specificity - 1)

    size = n + Z**2
    p = (n * rate + Z**2 / 2) / size
    a = (counts.true_pass + 1) / (counts.passes + 2)
    b = (counts.true_fail + 1) / (counts.fails + 2)
    va = a * (1 - a) / (counts.passes + 2)
    vb = b * (1 - b) / (counts.fails + 2)
    t = (p + b - 1) / (a + b - 1)
    centre = t + 2 * Z**2 * (t * va - (1 - t) * vb)
    margin = Z * math.sqrt(p * (1 - p) / size + t**2 * va + (1 - t) ** 2 * vb) / (a + b - 1)
    return _clipped(estimate), (_clipped(centre - margin), _clipped(centre + margin))


def sign_test(wins: int, losses: int) -> float:
    """The exact two-sided p-value for a split this uneven, were each side as likely to win."""
    n, fewer = wins + losses, min(wins, losses)
    every_order = math.lgamma(n + 1) - n * math.log(2)
    tail = math.fsum(math.exp(every_order - math.lgamma(k + 1) - math.lgamma(n - k + 1)) for k in range(fewer + 1))
    return 1.0 if n - 2 * fewer <= 1 else 2 * tail


def _clipped(value: float) -> float:
    return min(1.0, max(0.0, value))

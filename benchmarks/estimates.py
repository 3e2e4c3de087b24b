"""Means with 95% intervals."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from dialogym.arrays import Array

LEAST_SUPPORT = 0.1  # A turning point needs more than this share of the dialogues after it.


class Estimate(NamedTuple):
    """A mean with the ends of its 95% t-interval. They are None if there was only one value."""

    mean: float
    low: float | None
    high: float | None

    def text(self, sign: str = "") -> str:
        """Such as "1.250 [1.200, 1.300]". With `sign="+"`, positive numbers get a sign too."""
        interval = "" if self.low is None else f" [{self.low:{sign}.3f}, {self.high:{sign}.3f}]"
        return f"{self.mean:{sign}.3f}{interval}"

    @property
    def clear(self) -> bool:
        """Whether the interval excludes 0."""
        return self.low is not None and self.high is not None and (self.low > 0 or self.high < 0)


class Quotient(NamedTuple):
    """sum(above) / sum(below).

    Both arrays have a column for each independent draw (a seed, or a user), and `draws` numbers
    the columns. Where every seed meets the same people, each seed has a row. Otherwise there is
    one row.
    """

    above: Array
    below: Array
    draws: Array

    @property
    def value(self) -> float:
        return float(self.above.sum() / self.below.sum())


def estimate(values: Sequence[float] | Array) -> Estimate:
    """The mean of independent values, with its 95% t-interval.

    Args:
        values: For example, one score for each seed.
    """
    mean, count = float(np.mean(values)), len(values)
    if count < 2:
        return Estimate(mean, None, None)
    return _around(mean, float(np.var(values, ddof=1)) / count, count - 1)


def mean_of(quotients: Sequence[Quotient]) -> Estimate:
    """The mean of the quotients' values, with a t-interval by the delta method.

    Draws with the same number may be correlated, as one seed's tracks are, so their errors are
    added before they are squared. The variance between rows, which is a learner's variance over
    trainings, is added to the variance between draws, with Satterthwaite's degrees of freedom.
    """
    mean = float(np.mean([quotient.value for quotient in quotients]))
    draws = min(len(quotient.draws) for quotient in quotients)
    if draws < 2:
        return Estimate(mean, None, None)
    by_draw = np.zeros(1 + max(quotient.draws.max() for quotient in quotients))
    by_row = np.zeros(max(len(quotient.above) for quotient in quotients))
    for quotient in quotients:
        above, below, numbers = quotient
        errors = (above - quotient.value * below) / below.sum() / len(quotients)
        by_draw[numbers] += _bessel_corrected(errors.sum(axis=0))
        by_row[: len(errors)] += _bessel_corrected(errors.sum(axis=1))
    variances = np.array([by_draw @ by_draw, by_row @ by_row])
    if not (variance := float(variances.sum())):
        return Estimate(mean, mean, mean)
    degrees = np.array([draws - 1, max(len(by_row) - 1, 1)])
    return _around(mean, variance, 1 / np.sum((variances / variance) ** 2 / degrees))


def turning_point(gaps: Array, weights: Array) -> int | None:
    """The index at which the best rising (isotonic) fit to the gaps first reaches 0.

    None if it never does, or only so late that the last few entries would decide.
    """
    # The fit reaches 0 where the running sum is lowest. Of equal sums, the earliest counts.
    index = int(np.r_[0, np.cumsum(gaps * weights)].round(9).argmin())
    return index if weights[index:].sum() / weights.sum() > LEAST_SUPPORT else None


def _bessel_corrected(errors: Array) -> Array:
    return errors * math.sqrt(len(errors) / max(len(errors) - 1, 1))


def _around(mean: float, variance: float, degrees: float) -> Estimate:
    margin = float(stdtrit(degrees, 0.975)) * math.sqrt(variance)
    return Estimate(mean, mean - margin, mean + margin)

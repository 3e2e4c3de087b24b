"""Means with 95% intervals."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from dialogym.arrays import Array


class Estimate(NamedTuple):
    """A mean with its 95% t-interval, which one value cannot give."""

    mean: float
    low: float | None
    high: float | None

    def text(self, sign: str = "") -> str:
        interval = "" if self.low is None else f" [{self.low:{sign}.3f}, {self.high:{sign}.3f}]"
        return f"{self.mean:{sign}.3f}{interval}"

    @property
    def clear(self) -> bool:
        """Its interval excludes 0."""
        return self.low is not None and self.high is not None and (self.low > 0 or self.high < 0)


class Quotient(NamedTuple):
    """sum(above) / sum(below), over independent draws: seeds, or users. `draws` numbers them."""

    above: Array
    below: Array
    draws: Array

    @property
    def value(self) -> float:
        return float(self.above.sum() / self.below.sum())


def estimate(values: Sequence[float] | Array) -> Estimate:
    mean, count = float(np.mean(values)), len(values)
    error = float(np.std(values, ddof=1)) / math.sqrt(count) if count > 1 else 0
    return _around(mean, error, count)


def ratio(totals: Array, weights: Array) -> Estimate:
    """sum(totals) / sum(weights), with a t-interval over the entries by the delta method."""
    mean = totals.sum() / weights.sum()
    return estimate(mean + (totals - mean * weights) / weights.mean())


def mean_of(quotients: Sequence[Quotient]) -> Estimate:
    """The mean of their values. Draws of one number may go together, as one seed's tracks do."""
    errors = np.zeros(1 + max(one.draws.max() for one in quotients))
    for one in quotients:
        count = len(one.draws)
        own = (one.above - one.value * one.below) / one.below.sum()
        errors[one.draws] += own * math.sqrt(count / max(count - 1, 1)) / len(quotients)
    mean = float(np.mean([one.value for one in quotients]))
    return _around(mean, math.hypot(*errors), min(len(one.draws) for one in quotients))


def turning_point(gaps: Array, weights: Array) -> int | None:
    """Where the best rising fit to these gaps first reaches 0; None if it never does."""
    # That is where their running sum is lowest. Of equal sums, the earliest counts.
    place = int(np.r_[0, np.cumsum(gaps * weights)].round(9).argmin())
    return place if place < len(gaps) else None


def _around(mean: float, error: float, count: int) -> Estimate:
    if count < 2:
        return Estimate(mean, None, None)
    margin = float(stdtrit(count - 1, 0.975)) * error
    return Estimate(mean, mean - margin, mean + margin)

"""Mishearing: what a recognition score is worth, when to ask again, and what that costs."""

from functools import cache

import numpy as np

from dialogym.arrays import Array
from dialogym.envs.coffee.rules import MAX_TURNS, PAPER_REWARDS, SCORE_CENTRE, Rewards

SURPRISE = 1e-6  # The least probability of anything that the rules allow.
_LEAST_GAIN = 0.01  # of the stake. With free turns, it would otherwise ask until they ran out.
_TRIALS = 4000
_MAX_VALUES = 32  # Longer slots are hardly easier to make sure of.


def misheard(scores: Array, sizes: Array | int, error_rate: float) -> Array:
    """The likelihood of any one other value, against that of the value that was heard."""
    scores = np.minimum(np.maximum(scores, SURPRISE), 1 - SURPRISE)
    odds = error_rate / np.maximum(sizes - 1, 1) / max(1 - error_rate, SURPRISE)
    likelihood: Array = odds * (1 / scores - 1) ** (2 * SCORE_CENTRE)
    return likelihood


def worth_asking_again(sure: Array, error_rate: float, rewards: Rewards = PAPER_REWARDS) -> Array:
    """A question costs more than its one turn, since its answer may be misheard too, and then
    replaces a value that was right."""
    stake = rewards.payment - rewards.wrong_order
    cost = max(-rewards.turn, _LEAST_GAIN * stake)
    worth: Array = stake * (1 - sure) * (1 - error_rate) ** 2 > cost
    return worth


def costs_of_doubt(
    sizes: tuple[int, ...], error_rate: float, rewards: Rewards = PAPER_REWARDS
) -> Array:
    """By slot, the mean loss to further questions and wrong orders after an answer, and after a
    correction, which rules one value out."""
    if not error_rate:
        return np.zeros((len(sizes), 2))
    return np.array(
        [_simulate_doubt(min(size, _MAX_VALUES), error_rate, rewards) for size in sizes]
    )


@cache
def _simulate_doubt(size: int, error_rate: float, rewards: Rewards) -> tuple[float, float]:
    """The mean loss of confirming value 0: among all values, and with the last ruled out."""
    if size == 1:
        return 0.0, 0.0
    rng, trials = np.random.default_rng(0), np.arange(2 * _TRIALS)
    evidence, loss = np.ones((len(trials), size)), np.zeros(len(trials))
    evidence[_TRIALS:, -1] = 0
    stake = rewards.payment - rewards.wrong_order
    for last in [False] * (MAX_TURNS // 2) + [True]:
        wrong = rng.random(len(trials)) < error_rate
        heard = wrong * rng.integers(1, size, len(trials))
        scores = 1 / (1 + np.exp(-rng.normal(np.where(wrong, -SCORE_CENTRE, SCORE_CENTRE))))
        evidence[trials, heard] /= misheard(scores, size, error_rate)
        sure = evidence[trials, heard] / evidence[trials].sum(axis=1)
        again = worth_asking_again(sure, error_rate, rewards) & (not last)
        loss[trials] += np.where(again, -rewards.turn, stake * (1 - sure))
        trials = trials[again]
    return float(loss[:_TRIALS].mean()), float(loss[_TRIALS:].mean())

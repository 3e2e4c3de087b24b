"""The paper's section 3: selecting a source by UCB1, and its samples by their novelty."""

import math

import numpy as np

from dialogym import checks
from dialogym.agents.negotiation.fitted_q import ACTIONS, TRACKER
from dialogym.arrays import Array
from dialogym.jit import numeric


class UCB1:
    """A bandit for each lane, on raw scores (Auer, Cesa-Bianchi and Fischer, 2002).

    `first_round` has a row for each lane: the order in which it tries every arm once.
    """

    def __init__(self, first_round: Array) -> None:
        self._first_round = first_round
        self._lanes = np.arange(len(first_round))
        self._totals = np.zeros(first_round.shape)
        self._pulls = np.zeros(first_round.shape)
        self._rounds = 0

    def choose(self) -> Array:
        if self._rounds < self._first_round.shape[1]:
            return self._first_round[:, self._rounds]
        bonus = np.sqrt(2 * math.log(self._rounds) / self._pulls)
        arms: Array = (self._totals / self._pulls + bonus).argmax(axis=1)
        return arms

    def update(self, arms: Array, scores: Array) -> None:
        self._totals[self._lanes, arms] += scores
        self._pulls[self._lanes, arms] += 1
        self._rounds += 1

    def best(self) -> Array:
        """The tried arm with the best mean. Before any has been tried, the first to be tried."""
        if self._rounds == 0:
            return self.choose()
        means = np.where(self._pulls > 0, self._totals / np.maximum(self._pulls, 1), -np.inf)
        arms: Array = means.argmax(axis=1)
        return arms


def select_instances(source: Array, target: Array, radius: float = 0.3) -> Array:
    """The source samples further than `radius` (η) from every target sample of the same action."""
    checks.number("radius", radius, 0)
    novel = _novel(np.ascontiguousarray(source), np.ascontiguousarray(target), radius**2)
    return source.take(novel)


@numeric
def _novel(source: Array, target: Array, squared_radius: float) -> Array:
    states, counts = np.empty((ACTIONS, TRACKER, len(target))), np.zeros(ACTIONS, np.int64)
    for sample in target:
        if 0 <= sample.action < ACTIONS:
            for entry in range(TRACKER):
                states[sample.action, entry, counts[sample.action]] = sample.state[entry]
            counts[sample.action] += 1
    novel, found = np.empty(len(source), np.int64), 0
    for index in range(len(source)):
        action, state = min(max(source[index].action, 0), ACTIONS - 1), source[index].state
        cost, srs, up = np.float64(state[0]), np.float64(state[1]), np.float64(state[2])
        near = 0
        for other in range(counts[action]):
            a, b = states[action, 0, other] - cost, states[action, 1, other] - srs
            c = states[action, 2, other] - up
            near += a * a + b * b + c * c <= squared_radius
        novel[found] = index
        found += near == 0
    return novel[:found]

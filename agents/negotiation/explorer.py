"""Fitted-Q policies that play ε-greedily in many lanes, and record their transitions."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from dialogym.agents.negotiation.fitted_q import (
    ACTIONS,
    FEATURES,
    SAMPLE,
    TRACKER,
    FittedQ,
    state_features,
    value,
)
from dialogym.agents.protocol import Step, Turn
from dialogym.arrays import Array
from dialogym.jit import kernel
from dialogym.streams import Dice


def exploration(batch: int) -> float:
    """ε(b) of section 5.2, for batches counted from 1: 0.25 in the first, 0.01 in the sixth."""
    return 1 / (19.2 * batch - 15.2)


class Explorer:
    """A batched agent. Lane i follows `systems[choice[i]]`, and acts at random with `epsilon`."""

    def __init__(self, seeds: Sequence[int] | Array) -> None:
        self._dice = Dice(seeds)
        self._samples = np.empty(4 * len(seeds), SAMPLE)
        self._lanes = np.empty(len(self._samples), np.int64)
        self._kept = 0
        self.follow([FittedQ(np.zeros((ACTIONS, FEATURES)))], np.zeros(len(seeds), np.int64), 1.0)

    def follow(self, systems: Sequence[FittedQ], choice: Array, epsilon: float) -> None:
        self._weights = np.array([system.weights for system in systems])
        self._choice = np.arange(len(systems))[choice]
        self._epsilon = float(epsilon)

    def act(self, turn: Turn) -> Array:
        lanes = np.flatnonzero(turn.active)
        exploring = self._epsilon > 0 and turn.learning[0]
        draws = self._dice.roll(lanes)[:, 0] / self._epsilon if exploring else np.ones(len(lanes))
        actions = np.zeros(len(self._choice), np.int64)
        _choose(self._weights, self._choice, turn.observation, lanes, draws, actions)
        return actions

    def observe(self, step: Step) -> None:
        if self._kept + len(step.active) > len(self._samples):
            self._samples = np.tile(self._samples.view(np.uint8), 2).view(SAMPLE)
            self._lanes = np.tile(self._lanes, 2)
        transitions = step.observation, step.action, step.reward, step.next_observation
        free = self._samples[self._kept :], self._lanes[self._kept :]
        self._kept += _record(*transitions, step.terminated, step.active, *free)

    def take(self, lanes_each: int = 1) -> list[Array]:
        """The samples since the last call, in time order, for each group of `lanes_each` lanes."""
        lanes, self._kept = self._lanes[: self._kept], 0
        ordered = np.empty(len(lanes), SAMPLE)
        counts = np.bincount(lanes, minlength=len(self._choice))
        stops = counts.cumsum()
        _sort_by_lane(self._samples, lanes, stops - counts, ordered)
        edges = [0, *stops[lanes_each - 1 :: lanes_each].tolist()]
        return [ordered[start:stop] for start, stop in pairwise(edges)]


@kernel
def _choose(
    weights: Array, choice: Array, observations: Array, lanes: Array, draws: Array, actions: Array
) -> None:
    """A draw below 1 means exploration, and also picks the uniformly random action."""
    for row, lane in enumerate(lanes):
        lane_weights, terms = weights[choice[lane]], state_features(observations[lane])
        best, highest = 0, value(lane_weights, 0, terms)
        for action in range(1, ACTIONS):
            if value(lane_weights, action, terms) > highest:
                best, highest = action, value(lane_weights, action, terms)
        actions[lane] = int(draws[row] * ACTIONS) if draws[row] < 1 else best


@kernel
def _record(
    observations: Array,
    actions: Array,
    rewards: Array,
    next_observations: Array,
    ended: Array,
    active: Array,
    samples: Array,
    lanes: Array,
) -> int:
    kept = 0
    for lane in range(len(active)):
        if active[lane]:
            sample, lanes[kept] = samples[kept], lane
            for entry in range(TRACKER):
                sample.state[entry] = observations[lane, entry]
                sample.next_state[entry] = next_observations[lane, entry]
            sample.action, sample.reward, sample.ended = actions[lane], rewards[lane], ended[lane]
            kept += 1
    return kept


@kernel
def _sort_by_lane(samples: Array, lanes: Array, free: Array, ordered: Array) -> None:
    for index, lane in enumerate(lanes):
        ordered[free[lane]] = samples[index]
        free[lane] += 1

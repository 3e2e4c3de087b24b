"""`random`: the lower baseline of every leaderboard."""

import copy
from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import spaces

from dialogym.agents.protocol import Task, Turn
from dialogym.arrays import Array
from dialogym.streams import Dice


class RandomAgent:
    """A batched agent for `Discrete` and `MultiDiscrete` spaces."""

    def __init__(self, space: spaces.Space[Any], seeds: Sequence[int]) -> None:
        self._shape = space.shape or ()
        self._sizes = np.ravel(getattr(space, "nvec" if self._shape else "n"))
        self._start = np.ravel(getattr(space, "start", 0))
        self._dice = Dice(seeds)

    def act(self, turn: Turn) -> Array:
        actions = np.zeros((len(turn.active), len(self._sizes)), np.int64)
        actions[turn.active] = self._dice.roll(turn.active, len(self._sizes)) * self._sizes
        return (actions + self._start).reshape(-1, *self._shape)


class _Sampling:
    """A batched agent for any other space. Each lane samples from a seeded copy of it."""

    def __init__(self, space: spaces.Space[Any], seeds: Sequence[int]) -> None:
        self._spaces = [copy.deepcopy(space) for _ in seeds]
        for lane_space, seed in zip(self._spaces, seeds, strict=True):
            lane_space.seed(seed)

    def act(self, turn: Turn) -> list[Any]:
        lanes = zip(self._spaces, turn.active, strict=True)
        return [space.sample() if active else None for space, active in lanes]


class Random:
    """Uniformly random actions."""

    def __init__(self, task: Task, seed: int) -> None:
        self._space = task.action_space

    def new_agents(self, seeds: Sequence[int]) -> RandomAgent | _Sampling:
        discrete = isinstance(self._space, spaces.Discrete | spaces.MultiDiscrete)
        return (RandomAgent if discrete else _Sampling)(self._space, seeds)

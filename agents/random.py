"""The floor of every leaderboard."""

import copy
from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import spaces

from dialogym.agents.protocol import Task, Turn
from dialogym.arrays import Array
from dialogym.streams import Dice


class RandomAgent:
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
    """For any other kind of space, which then has to draw its own."""

    def __init__(self, space: spaces.Space[Any], seeds: Sequence[int]) -> None:
        self._spaces = [copy.deepcopy(space) for _ in seeds]
        for own, seed in zip(self._spaces, seeds, strict=True):
            own.seed(seed)

    def act(self, turn: Turn) -> list[Any]:
        lanes = zip(self._spaces, turn.active, strict=True)
        return [space.sample() if active else None for space, active in lanes]


class Random:
    """Any action of the space, evenly."""

    def __init__(self, task: Task, seed: int) -> None:
        self._space = task.action_space

    def new_agents(self, seeds: Sequence[int]) -> RandomAgent | _Sampling:
        counted = isinstance(self._space, spaces.Discrete | spaces.MultiDiscrete)
        return (RandomAgent if counted else _Sampling)(self._space, seeds)

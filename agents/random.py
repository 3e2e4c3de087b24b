"""The floor of every leaderboard."""

from collections.abc import Sequence

import numpy as np
from gymnasium import spaces

from dialogym.agents.protocol import Task, Turn
from dialogym.arrays import Array
from dialogym.streams import Dice


class RandomAgent:
    def __init__(self, space: spaces.Space[Array], seeds: Sequence[int]) -> None:
        self._shape = space.shape or ()
        self._sizes = np.ravel(getattr(space, "nvec" if self._shape else "n"))
        self._dice = Dice(seeds)

    def act(self, turn: Turn) -> Array:
        actions = np.zeros((len(turn.active), len(self._sizes)), np.int64)
        actions[turn.active] = self._dice.roll(turn.active, len(self._sizes)) * self._sizes
        return actions.reshape(-1, *self._shape)


class Random:
    """Any action of the space, evenly."""

    def __init__(self, task: Task, seed: int) -> None:
        self._space = task.action_space

    def new_agents(self, seeds: Sequence[int]) -> RandomAgent:
        return RandomAgent(self._space, seeds)

"""Leads the lanes of one vector env through all the sources, a stretch of dialogues at a time."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorWrapper

from dialogym.arrays import Array
from dialogym.errors import BudgetSpent
from dialogym.transfer.sources import Sources

# Training ends when one lane finds no stretch left, so the others' last ones must be a small part.
STRETCHES_PER_LANE = 8


class TaskSampler(VectorWrapper):
    """A vector env over the sources, with autoreset disabled, and their turns in a drawn order.

    It raises `BudgetSpent` at the end of the sources' dialogues, or of `steps`.
    """

    def __init__(self, sources: Sources, lanes: int, stretch: int, steps: int, seed: int) -> None:
        remaining = sources.remaining
        self._stretches = int(np.ceil(remaining / stretch).sum())
        lanes = max(1, min(lanes, self._stretches // STRETCHES_PER_LANE))
        self._vector = sources.vector(np.zeros(lanes, np.int64), AutoresetMode.DISABLED)
        super().__init__(self._vector)
        self._turns = _turns(remaining, stretch, np.random.default_rng(seed))
        self._steps, self._stepped, self._met = steps, 0, 0

    @property
    def progress(self) -> float:
        """From 0 to 1, by whichever of the two budgets is nearer its end."""
        return max(self._stepped / self._steps, self._met / (self._stretches + 1))

    def meet(self, lanes: Array) -> Array:
        """Move these lanes on to the next sources, and return the lengths of their stretches."""
        turns = list(islice(self._turns, lanes.sum()))
        if len(turns) < lanes.sum():
            raise BudgetSpent("the sources have no more dialogues to give")
        users, lengths = np.transpose(turns)
        self._vector.move(lanes, users)
        self._met += len(turns)
        return np.asarray(lengths)

    def step(self, actions: Any) -> Any:
        if self._stepped + self.num_envs > self._steps:
            raise BudgetSpent(f"all {self._steps:,} steps have been taken")
        self._stepped += self.num_envs
        return self.env.step(actions)


def _turns(remaining: Array, stretch: int, rng: np.random.Generator) -> Iterator[tuple[int, int]]:
    """Each source and the length of its stretch, round by round."""
    for played in range(0, remaining.max(), stretch):
        for user in rng.permutation(np.flatnonzero(remaining > played)).tolist():
            yield user, min(stretch, int(remaining[user]) - played)

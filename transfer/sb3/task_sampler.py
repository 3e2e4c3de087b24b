"""Vector envs that take a learner through all the sources, a block of dialogues at a time.

A *block* is as many dialogues with one source as a target gives for learning.
"""

from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorWrapper
from gymnasium.vector.utils import batch_space

from dialogym.arrays import Array
from dialogym.envs.memory import Observer, Transitions
from dialogym.envs.meta import MultiDialogueEnv
from dialogym.errors import BudgetSpent
from dialogym.transfer.sources import Sources

# Training ends when one lane finds no block left, so the others' last ones must be a small part.
BLOCKS_PER_LANE = 8


class TaskSampler:
    """Hands out the sources' blocks in a drawn order, and counts the training steps.

    Attributes:
        env: A vector env over the sources, with autoreset disabled.
    """

    def __init__(self, sources: Sources, lanes: int, block: int, steps: int, seed: int) -> None:
        remaining = sources.remaining
        self._blocks = int(np.ceil(remaining / block).sum())
        self.num_envs = max(1, min(lanes, self._blocks // BLOCKS_PER_LANE))
        self.env = sources.vector(np.zeros(self.num_envs, np.int64), AutoresetMode.DISABLED)
        self._order = _blocks(remaining, block, np.random.default_rng(seed))
        self._steps, self._stepped, self._met = steps, 0, 0

    @property
    def progress(self) -> float:
        """From 0 to 1, by whichever of the two budgets is nearer its end."""
        return max(self._stepped / self._steps, self._met / (self._blocks + 1))

    def meet(self, lanes: Array) -> Array:
        """Move these lanes on to the next sources, and return the lengths of their blocks."""
        blocks = list(islice(self._order, lanes.sum()))
        if len(blocks) < lanes.sum():
            raise BudgetSpent("the sources have no more dialogues to give")
        users, lengths = np.transpose(blocks)
        self.env.move(lanes, users)
        self._met += len(blocks)
        return np.asarray(lengths)

    def count_step(self) -> None:
        if self._stepped + self.num_envs > self._steps:
            raise BudgetSpent(f"all {self._steps:,} steps have been taken")
        self._stepped += self.num_envs


class SourceEpisodes(MultiDialogueEnv):
    """An episode is a block."""

    def __init__(self, sampler: TaskSampler, observer: Observer) -> None:
        super().__init__(sampler.env, observer, 0)
        self._sampler = sampler

    def step(self, actions: Any) -> Any:
        self._sampler.count_step()
        return super().step(actions)

    def _meet(self, chosen: Array) -> Array:
        return self._sampler.meet(chosen)


class SourceDialogues(VectorWrapper):
    """An episode is a dialogue. The observer remembers the earlier ones of its block."""

    def __init__(self, sampler: TaskSampler, observer: Observer) -> None:
        super().__init__(sampler.env)
        self.single_observation_space = observer.space
        self.observation_space = batch_space(observer.space, self.num_envs)
        self._sampler, self._observer = sampler, observer
        self._left = np.zeros(self.num_envs, np.int64)  # each block's unfinished dialogues
        self._everyone = np.ones(self.num_envs, bool)

    def reset(self, *, seed: Any = None, options: Any = None) -> tuple[Array, dict[str, Any]]:
        chosen = (options or {}).get("reset_mask", self._everyone)
        if (fresh := chosen & (self._left == 0)).any():
            self._left[fresh] = self._sampler.meet(fresh)
            self._observer.forget(fresh)
        self._observations, info = self.env.reset(seed=seed, options=options)
        self._observer.begin(chosen, self._observations)
        return self._observer.rows.copy(), info

    def step(self, actions: Any) -> Any:
        self._sampler.count_step()
        actions = np.asarray(actions)
        after, rewards, terminated, truncated, info = self.env.step(actions)
        ended, moves = terminated | truncated, (self._observations, actions, rewards, after)
        self._left -= ended
        self._observer.note(Transitions(*moves, ended, info, self._everyone))
        self._observer.begin(ended, after)  # A truncated dialogue's value is read from this.
        self._observations = after
        return self._observer.rows.copy(), rewards, terminated, truncated, info


def _blocks(remaining: Array, block: int, rng: np.random.Generator) -> Iterator[tuple[int, int]]:
    """Each source and the length of its block, round by round."""
    for played in range(0, remaining.max(), block):
        for user in rng.permutation(np.flatnonzero(remaining > played)).tolist():
            yield user, min(block, int(remaining[user]) - played)

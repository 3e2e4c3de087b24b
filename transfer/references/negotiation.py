"""The two references between which the paper's tracks are normalised."""

from collections.abc import Sequence

import numpy as np

from dialogym.agents.negotiation.explorer import Explorer
from dialogym.agents.negotiation.fitted_q import FittedQ
from dialogym.agents.protocol import Task, Turn
from dialogym.arrays import Array
from dialogym.transfer.clustered.database import pool
from dialogym.transfer.clustered.specialists import source_database, train_specialists
from dialogym.transfer.sources import Sources
from dialogym.transfer.task_split import PrivilegedInfo

DIALOGUES_OF_EACH_SOURCE = 12
PRACTICE_DIALOGUES = 1200


class Greedy:
    """A batched agent whose lanes follow fixed policies, and learn nothing."""

    def __init__(self, systems: Sequence[FittedQ], choice: Array) -> None:
        self._explorer = Explorer(choice)
        self._explorer.follow(systems, choice, epsilon=0)

    def act(self, turn: Turn) -> Array:
        return self._explorer.act(turn)


class Frozen:
    """Generic reference: one policy, fitted on 12 dialogues of each source and never adapted."""

    def __init__(self, task: Task, seed: int) -> None:
        self._rng = np.random.default_rng(seed)

    def pretrain(self, sources: Sources) -> None:
        database = sources.shared(source_database)
        self._system = pool(database, DIALOGUES_OF_EACH_SOURCE * len(database), self._rng).system

    def new_agents(self, seeds: Sequence[int]) -> Greedy:
        return Greedy([self._system], np.zeros(len(seeds), np.int64))


class Specialist:
    """Informed reference: Fitted-Q on 1,200 extra dialogues with the target. Others can beat it."""

    def __init__(self, task: Task, seed: int) -> None:
        pass

    def new_informed_agents(self, seeds: Sequence[int], privileged: PrivilegedInfo) -> Greedy:
        specialists = train_specialists(privileged.practice(PRACTICE_DIALOGUES), seeds)
        return Greedy([source.system for source in specialists], np.arange(len(seeds)))

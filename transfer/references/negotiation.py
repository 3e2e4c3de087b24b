"""A simple rule, and the two references between which the paper's tracks are normalised."""

from collections.abc import Sequence

import numpy as np

from dialogym import checks
from dialogym.agents.negotiation.explorer import Explorer
from dialogym.agents.negotiation.fitted_q import FittedQ
from dialogym.agents.protocol import Task, Turn
from dialogym.arrays import Array
from dialogym.envs.negotiation.kernels import Action
from dialogym.envs.negotiation.observation import MAX_TURNS, Block, Feature
from dialogym.transfer.clustered.database import pool
from dialogym.transfer.clustered.specialists import source_database, train_specialists
from dialogym.transfer.sources import Sources
from dialogym.transfer.task_split import PrivilegedInfo

DIALOGUES_OF_EACH_SOURCE = 12
PRACTICE_DIALOGUES = 1200


class Threshold:
    """A rule with no memory, which ignores the sources.

    It proposes if there is no offer, asks to repeat a doubtful one, and else accepts, unless it is
    early and its own next slot is much cheaper.

    Args:
        score: An offer with a lower recognition score is doubtful.
        margin: How much cheaper its next slot must be.
        turns: The last of its turns that is early.
    """

    def __init__(
        self, task: Task, seed: int, score: float = 0.5, margin: float = 0.6, turns: int = 4
    ) -> None:
        self._heard = task.layout.block(Block.HEARD)
        self._score = checks.probability("score", score)
        self._margin = checks.probability("margin", margin)
        self._turns = checks.integer("turns", turns, 0, MAX_TURNS)

    def new_agents(self, seeds: Sequence[int]) -> "Threshold":
        return self

    def act(self, turn: Turn) -> Array:
        seen = turn.observation
        early = np.rint(1 / (1 - seen[:, Feature.UP])) <= self._turns
        no_offer = ~seen[:, self._heard].any(axis=1)
        doubtful = seen[:, Feature.SRS] < self._score
        dear = early & (seen[:, Feature.COST] < -self._margin)
        actions = [Action.NEXT_BEST, Action.REPEAT, Action.NEXT_BEST]
        return np.select([no_offer, doubtful, dear], actions, Action.ACCEPT)


class Greedy:
    """A batched agent whose lanes follow fixed systems, and keep nothing."""

    def __init__(self, systems: Sequence[FittedQ], choice: Array) -> None:
        self._explorer = Explorer(choice)
        self._explorer.follow(systems, choice, epsilon=0)

    def act(self, turn: Turn) -> Array:
        return self._explorer.act(turn)


class Frozen:
    """Generic: one system, fitted on 12 dialogues of each source and never adapted."""

    def __init__(self, task: Task, seed: int) -> None:
        self._rng = np.random.default_rng(seed)

    def pretrain(self, sources: Sources) -> None:
        database = sources.shared(source_database)
        self._system = pool(database, DIALOGUES_OF_EACH_SOURCE * len(database), self._rng).system

    def new_agents(self, seeds: Sequence[int]) -> Greedy:
        return Greedy([self._system], np.zeros(len(seeds), np.int64))


class Specialist:
    """Informed: Fitted-Q on 1,200 further dialogues with the very target. It is no ceiling."""

    def __init__(self, task: Task, seed: int) -> None:
        pass

    def new_informed_agents(self, seeds: Sequence[int], privileged: PrivilegedInfo) -> Greedy:
        specialists = train_specialists(privileged.practice(PRACTICE_DIALOGUES), seeds)
        return Greedy([source.system for source in specialists], np.arange(len(seeds)))

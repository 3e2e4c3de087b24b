"""`threshold`: a simple rule for the negotiation game."""

from collections.abc import Sequence

import numpy as np

from dialogym import checks
from dialogym.agents.protocol import Task, Turn
from dialogym.arrays import Array
from dialogym.envs.negotiation.kernels import Action
from dialogym.envs.negotiation.observation import MAX_TURNS, Block, Feature


class Threshold:
    """A rule with no memory, which ignores the sources.

    It proposes if there is no offer, and asks the user to repeat a doubtful offer. Otherwise it
    accepts, unless the dialogue is still early and its next slot is much cheaper.

    Args:
        score: An offer with a lower recognition score is doubtful.
        margin: How much cheaper its next slot must be.
        turns: How many of its turns count as early.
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
        observation = turn.observation
        early = np.rint(1 / (1 - observation[:, Feature.UP])) <= self._turns
        no_offer = ~observation[:, self._heard].any(axis=1)
        doubtful = observation[:, Feature.SRS] < self._score
        too_costly = early & (observation[:, Feature.COST] < -self._margin)
        actions = [Action.NEXT_BEST, Action.REPEAT, Action.NEXT_BEST]
        return np.select([no_offer, doubtful, too_costly], actions, Action.ACCEPT)

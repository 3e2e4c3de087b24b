"""The agent that plans on a belief about costs, and the prior that it learns from the sources."""

import numpy as np

from dialogym.agents.protocol import Step, Turn
from dialogym.arrays import Array
from dialogym.envs.negotiation.observation import Block, NegotiationLayout
from dialogym.transfer.bayes.negotiation.calendar.belief import (
    CalendarBelief,
    CalendarPrior,
)
from dialogym.transfer.bayes.negotiation.calendar.planner import move_values
from dialogym.transfer.bayes.negotiation.calendar.update import update
from dialogym.transfer.bayes.negotiation.exchanges import before_turn, endings, slot_numbers
from dialogym.transfer.bayes.negotiation.patience import common_patience
from dialogym.transfer.bayes.negotiation.pooling import pool_recognition
from dialogym.transfer.bayes.negotiation.prior import MAX_SOURCES, PASSES, probe
from dialogym.transfer.sources import Sources

HORIZON = 4


def learn_calendar_prior(sources: Sources, seed: int, layout: NegotiationLayout) -> CalendarPrior:
    """Expectation maximisation on random dialogues. A stranger weighs as much as one source."""
    count, stranger = min(len(sources), MAX_SOURCES), CalendarPrior.ignorant(layout.slots)
    if not sources.remaining[:count].any():
        return stranger
    exchanges = probe(sources, count, layout, np.random.default_rng(seed))
    prior = stranger._replace(recognition=pool_recognition(exchanges, count))
    for _ in range(PASSES):
        beliefs = prior.beliefs(count)
        update(beliefs, exchanges)
        prior = prior._replace(
            loyalty=np.vstack([beliefs.loyalty, stranger.loyalty]).mean(axis=0),
            acceptable=np.vstack([beliefs.acceptable, stranger.acceptable]).mean(axis=0),
            patience=common_patience(beliefs.patience),
        )
    return prior


class Schedulers:
    """A batched agent with free actions and a belief in each lane. It draws no random numbers.

    Args:
        learns: If not, every dialogue starts from these same beliefs.
    """

    def __init__(
        self,
        beliefs: CalendarBelief,
        layout: NegotiationLayout,
        horizon: int = HORIZON,
        learns: bool = True,
    ) -> None:
        self._layout, self._horizon, self._learns = layout, horizon, learns
        self._learned = self.beliefs = beliefs
        self._actions = np.zeros(len(beliefs.usual), np.int64)

    def act(self, turn: Turn) -> Array:
        if turn.first.any():
            # A test dialogue works on a copy, which is then dropped.
            kept, learning = self._learned, self._learns and turn.learning.all()
            self.beliefs = kept if learning else CalendarBelief(*map(np.copy, kept))
        update(self.beliefs, before_turn(turn, self._actions, self._layout))
        lanes = np.flatnonzero(turn.active)
        seen = turn.observation[lanes]
        costs = seen[:, self._layout.block(Block.COSTS)].astype(float, order="C")
        names = slot_numbers(seen, self._layout)
        values = move_values(self.beliefs, lanes, costs, names, self._horizon)
        self._actions[lanes] = values.argmax(axis=1)
        return self._actions.copy()

    def observe(self, step: Step) -> None:
        if self._learns:
            update(self.beliefs, endings(step, self._layout))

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
    """Expectation maximisation on random dialogues. The uninformed prior counts as one source."""
    count, base = min(len(sources), MAX_SOURCES), CalendarPrior.uninformed(layout.slots)
    if not sources.remaining[:count].any():
        return base
    exchanges = probe(sources, count, layout, np.random.default_rng(seed))
    prior = base._replace(recognition=pool_recognition(exchanges, count))
    for _ in range(PASSES):
        beliefs = prior.beliefs(count)
        update(beliefs, exchanges)
        prior = prior._replace(
            loyalty=np.vstack([beliefs.loyalty, base.loyalty]).mean(axis=0),
            acceptable=np.vstack([beliefs.acceptable, base.acceptable]).mean(axis=0),
            patience=common_patience(beliefs.patience),
        )
    return prior


class CalendarAgent:
    """A batched agent with free actions and a belief in each lane. It draws no random numbers.

    Args:
        learns: If False, every dialogue starts from `beliefs`.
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
            learned, learning = self._learned, self._learns and turn.learning.all()
            self.beliefs = learned if learning else CalendarBelief(*map(np.copy, learned))
        update(self.beliefs, before_turn(turn, self._actions, self._layout))
        lanes = np.flatnonzero(turn.active)
        observations = turn.observation[lanes]
        costs = observations[:, self._layout.block(Block.COSTS)].astype(float, order="C")
        names = slot_numbers(observations, self._layout)
        values = move_values(self.beliefs, lanes, costs, names, self._horizon)
        self._actions[lanes] = values.argmax(axis=1)
        return self._actions.copy()

    def observe(self, step: Step) -> None:
        if self._learns:
            update(self.beliefs, endings(step, self._layout))

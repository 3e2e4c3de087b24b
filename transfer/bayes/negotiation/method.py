"""`bayes` for negotiation: it learns a prior from the sources, and plans on the posterior."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from dialogym import checks
from dialogym.agents.protocol import Step, Task, Turn
from dialogym.arrays import Array
from dialogym.envs.negotiation.observation import MAX_TURNS, Block, NegotiationLayout
from dialogym.transfer.bayes.negotiation.belief import NO_SOURCES, Belief, UserPrior, first_beliefs
from dialogym.transfer.bayes.negotiation.calendar.agent import CalendarAgent, learn_calendar_prior
from dialogym.transfer.bayes.negotiation.calendar.belief import CalendarPrior
from dialogym.transfer.bayes.negotiation.exchanges import before_turn, endings
from dialogym.transfer.bayes.negotiation.planner import action_values
from dialogym.transfer.bayes.negotiation.prior import learn_prior
from dialogym.transfer.bayes.negotiation.update import update
from dialogym.transfer.sources import Sources


class NegotiationBayes:
    """Bayesian policy reuse (after Rosman, Hawasly and Ramamoorthy, 2016).

    It reuses models of users instead of policies, so it can also plan for a mixture of users, or
    for a user who is unlike every source.

    Args:
        horizon: How many proposals ahead it plans.
        trust: The prior's greatest strength, in replies, for each kind of user and system act.
        calendar: Keep a posterior over the user's usual costs, and propose any slot. The user is
            then assumed to be of the deterministic kind, and `trust` has no effect.
    """

    def __init__(
        self, task: Task, seed: int, horizon: int = 4, trust: float = 200, calendar: bool = False
    ) -> None:
        self._layout: NegotiationLayout = task.layout
        self._horizon = checks.integer("horizon", horizon, 1, MAX_TURNS)
        self._trust = checks.number("trust", trust, 1, 1e9)
        self._calendar = checks.flag("calendar", calendar)
        self.action_mode = "free" if calendar else "flat"
        self.prior: Any = CalendarPrior.uninformed(task.layout.slots) if calendar else NO_SOURCES

    def pretrain(self, sources: Sources) -> None:
        if self._calendar:
            self.prior = sources.shared(learn_calendar_prior, self._layout)
        else:
            self.prior = sources.shared(learn_prior, self._layout, self._trust)

    def new_agents(self, seeds: Sequence[int]) -> "BayesAgent | CalendarAgent":
        if self._calendar:
            return CalendarAgent(self.prior.beliefs(len(seeds)), self._layout, self._horizon)
        return BayesAgent(self.prior, len(seeds), self._layout, self._horizon)


class BayesAgent:
    """A batched agent with a belief in each lane. It draws no random numbers."""

    def __init__(
        self, prior: UserPrior, lanes: int, layout: NegotiationLayout, horizon: int
    ) -> None:
        self._prior, self._layout, self._horizon = prior, layout, horizon
        self._learned = self.beliefs = first_beliefs(prior, lanes, layout.slots)
        self._actions = np.zeros(lanes, np.int64)

    def act(self, turn: Turn) -> Array:
        if turn.first.any():
            # A test dialogue works on a copy, which is then dropped.
            learned = self._learned
            self.beliefs = learned if turn.learning.all() else Belief(*map(np.copy, learned))
        update(self.beliefs, self._prior, before_turn(turn, self._actions, self._layout))
        lanes = np.flatnonzero(turn.active)
        costs = turn.observation[lanes, self._layout.block(Block.COSTS)].astype(float, order="C")
        values = action_values(self.beliefs, self._prior, lanes, costs, self._horizon)
        self._actions[lanes] = values.argmax(axis=1)
        return self._actions.copy()

    def observe(self, step: Step) -> None:
        update(self.beliefs, self._prior, endings(step, self._layout))

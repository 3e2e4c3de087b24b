"""The coffee game's references: the two ends of the scale."""

import math
from collections.abc import Sequence
from typing import cast

import numpy as np

from dialogym.agents.coffee.baristas import AskingBarista, Planner, even_odds, frequencies
from dialogym.agents.coffee.doubt import SURPRISE
from dialogym.agents.coffee.plan import Beliefs
from dialogym.agents.coffee.simple_rules import AskAll
from dialogym.agents.coffee.tries import cost_of_refusal, suggest_drinks, with_usual_drinks
from dialogym.agents.protocol import Task, Turn
from dialogym.arrays import Array
from dialogym.envs.coffee.habits import TIMES
from dialogym.envs.coffee.lanes import CoffeeLanes
from dialogym.envs.coffee.rules import DRINK, NONE
from dialogym.transfer.order_histories import take_orders
from dialogym.transfer.references.other_orders import MAX_WHOLE, OtherOrders
from dialogym.transfer.sources import Sources
from dialogym.transfer.task_split import PrivilegedInfo

MAX_POOLED = 200_000  # Past this many orders, every source gives the same share of its orders.
# The oracle plans for each customer separately, in time proportional to the orders that it keeps
# whole. So on a menu with more orders than this, its prior keeps only the sources' commonest few.
MAX_WHOLE_PRIOR, FEW_WHOLE = 128, 12


class Impersonal(Planner):
    """Has one belief for each time of day, the same for every customer."""

    def __init__(self, task: Task, lanes: int, beliefs: Beliefs) -> None:
        super().__init__(task, lanes)
        self._by_time = beliefs

    def expect(self, turn: Turn) -> tuple[Beliefs, Array]:
        return self._by_time, self.layout.time(turn.observation)


class Informed(Planner):
    """Knows the odds of today's order, but never the order itself.

    Args:
        pooled: The sources' orders by time of day, if any of the customers is recorded.
    """

    def __init__(self, task: Task, privileged: PrivilegedInfo, pooled: Beliefs | None) -> None:
        customers = [privileged.split.targets[target] for target in privileged.targets]
        super().__init__(task, len(customers))
        self._lanes = cast(CoffeeLanes, privileged.lanes)
        self._habitual = np.flatnonzero([customer.orders is None for customer in customers])
        self._records = OtherOrders(self._lanes, pooled) if pooled else None
        no_orders = np.zeros((0, len(self.menu)), np.int64)
        self._blank = frequencies(self.menu, [no_orders] * (1 if pooled else len(customers)), 1)

    def expect(self, turn: Turn) -> tuple[Beliefs, Array]:
        beliefs, lanes = self._blank, self._habitual
        if self._records:
            beliefs = self._records.beliefs(self.layout.time(turn.observation))
            beliefs.weights[lanes], beliefs.odds[lanes] = 0, even_odds(self.menu)
        loyalty = self._lanes.loyalties()[lanes]
        beliefs.patterns[lanes, 0] = self._lanes.usuals()[lanes]
        beliefs.weights[lanes, 0] = loyalty
        beliefs.weights[lanes, -1] = np.maximum(1 - loyalty, SURPRISE)
        return beliefs, np.arange(self._lanes.count)


class InformedOfTips(Informed):
    """Also knows the tips and the openness, and suggests the best drink while that pays."""

    def __init__(self, task: Task, privileged: PrivilegedInfo) -> None:
        super().__init__(task, privileged, None)
        split, state = privileged.split, self._lanes.state
        self._visits = split.learning[list(privileged.targets)] + split.test
        self._tips = state.extra.tips[state.lanes["user"]]
        self._openness = state.extra.openness[state.lanes["user"]]

    def expect(self, turn: Turn) -> tuple[Beliefs, Array]:
        beliefs, held = super().expect(turn)
        return with_usual_drinks(self.menu, beliefs, self._lanes.usuals()[:, DRINK]), held

    def decide(self, turn: Turn) -> tuple[Array, Array]:
        actions, sure = super().decide(turn)
        if turn.first.any():
            tips, usuals = self._tips, self._lanes.usuals()[:, DRINK]
            left = self._visits - self._lanes.state.lanes["lived"] + 1
            gain = left * (tips.max(axis=1) - tips[np.arange(len(tips)), usuals])
            pays = self._openness * gain > (1 - self._openness) * cost_of_refusal(self)
            suggest_drinks(self.menu, actions, np.where(pays, tips.argmax(axis=1), NONE))
        return actions, sure


def pooled_beliefs(task: Task, sources: Sources, most: int) -> Beliefs:
    """The sources' order frequencies, for each time of day that the game shows."""
    share = min(1, MAX_POOLED / sources.remaining.sum())
    dialogues = np.ceil(share * sources.remaining).astype(np.int64)
    _, orders, times = take_orders(task, sources, dialogues)
    shown = range(len(TIMES) if task.layout.context else 1)
    by_time = [orders[times == time] if time in times else orders for time in shown]
    return frequencies(task.layout.menu, by_time, most)


class Popular(AskAll):
    """Plans as if today's order were drawn from the sources' pooled orders."""

    def pretrain(self, sources: Sources) -> None:
        self._beliefs = pooled_beliefs(self.task, sources, MAX_WHOLE)

    def new_agents(self, seeds: Sequence[int]) -> AskingBarista:
        return Impersonal(self.task, len(seeds), self._beliefs)


class Oracle(AskAll):
    """Informed: plans on the usual and the loyalty, or on a recorded customer's other orders."""

    _pooled: Beliefs | None = None

    def new_informed_agents(
        self, seeds: Sequence[int], privileged: PrivilegedInfo
    ) -> AskingBarista:
        if self.task.layout.tips:
            return InformedOfTips(self.task, privileged)
        split = privileged.split
        if self._pooled is None and any(target.orders is not None for target in split.targets):
            sources = split.open_sources(self.task.action_mode)
            small = math.prod(self.task.layout.menu.sizes) <= MAX_WHOLE_PRIOR
            self._pooled = pooled_beliefs(
                self.task, sources, MAX_WHOLE_PRIOR if small else FEW_WHOLE
            )
        return Informed(self.task, privileged, self._pooled)

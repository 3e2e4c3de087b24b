"""The coffee game's references: the two ends of the scale."""

from collections.abc import Sequence
from typing import cast

import numpy as np

from dialogym.agents.coffee.baristas import AskingBarista, Planner, frequencies
from dialogym.agents.coffee.doubt import SURPRISE
from dialogym.agents.coffee.plan import Beliefs
from dialogym.agents.coffee.simple_rules import AskAll
from dialogym.agents.coffee.tries import cost_of_refusal, suggest_drinks, with_usual_drinks
from dialogym.agents.protocol import Task, Turn
from dialogym.arrays import Array
from dialogym.envs.coffee.habits import EVENING, NOON, TIMES
from dialogym.envs.coffee.lanes import CoffeeLanes
from dialogym.envs.coffee.rules import DRINK, NONE
from dialogym.transfer.order_histories import take_orders
from dialogym.transfer.sources import Sources
from dialogym.transfer.task_split import PrivilegedInfo

MAX_POOLED = 200_000  # Past this many orders, every source gives the same share of its own.
MAX_WHOLE = 512  # Rarer orders than these are known only by their values' shares.


class Impersonal(Planner):
    """Has one belief for each time of day, whoever comes."""

    def __init__(self, task: Task, lanes: int, beliefs: Beliefs) -> None:
        super().__init__(task, lanes)
        self._by_time = beliefs

    def expect(self, turn: Turn) -> tuple[Beliefs, Array]:
        return self._by_time, self.layout.time(turn.observation)


class Informed(Planner):
    """Knows the odds of today's order, and never the order."""

    def __init__(self, task: Task, privileged: PrivilegedInfo) -> None:
        customers = [privileged.split.targets[target] for target in privileged.targets]
        super().__init__(task, len(customers))
        self._lanes = cast(CoffeeLanes, privileged.lanes)
        histories = []
        for customer in customers:
            if customer.orders is None:
                orders, times = np.zeros((0, len(self.menu)), np.int64), np.zeros(0)
            else:
                orders = customer.orders
                times = np.digitize(customer.visits["hour"], (NOON, EVENING))
            histories += _by_time(task, orders, times)
        self._habits = frequencies(self.menu, histories, MAX_WHOLE)
        self._firsts = np.arange(0, len(histories), len(histories) // len(customers))
        self._habitual = np.flatnonzero([customer.orders is None for customer in customers])

    def expect(self, turn: Turn) -> tuple[Beliefs, Array]:
        held = self._firsts + self.layout.time(turn.observation)
        habits, own = self._habits, held[self._habitual]
        if not len(own):
            return habits, held
        habits.patterns[own, 0] = self._lanes.usuals()[self._habitual]
        loyalty = habits.weights[own, 0] = self._lanes.loyalties()[self._habitual]
        habits.weights[own, -1] = np.maximum(1 - loyalty, SURPRISE)
        return habits, held


class InformedOfTips(Informed):
    """Also knows the tips and the openness, and suggests the best drink while that pays."""

    def __init__(self, task: Task, privileged: PrivilegedInfo) -> None:
        super().__init__(task, privileged)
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


def _by_time(task: Task, orders: Array, times: Array) -> list[Array]:
    """The orders of each time of day that the game shows; all of them for a time that has none."""
    if not task.layout.context:
        return [orders]
    return [orders[times == time] if time in times else orders for time in range(len(TIMES))]


class Popular(AskAll):
    """Plans as if today's order were drawn from the sources' pooled orders."""

    def pretrain(self, sources: Sources) -> None:
        share = min(1, MAX_POOLED / sources.remaining.sum())
        dialogues = np.ceil(share * sources.remaining).astype(np.int64)
        _, orders, times = take_orders(self.task, sources, dialogues)
        histories = _by_time(self.task, orders, times)
        self._beliefs = frequencies(self.task.layout.menu, histories, MAX_WHOLE)

    def new_agents(self, seeds: Sequence[int]) -> AskingBarista:
        return Impersonal(self.task, len(seeds), self._beliefs)


class Oracle(AskAll):
    """Informed: plans on the usual and the loyalty, or on a recorded customer's frequencies."""

    def new_informed_agents(
        self, seeds: Sequence[int], privileged: PrivilegedInfo
    ) -> AskingBarista:
        return (InformedOfTips if self.task.layout.tips else Informed)(self.task, privileged)

"""`counts`: plans on decayed counts of each customer's orders, and uses no sources."""

from collections.abc import Sequence

import numpy as np

from dialogym import checks
from dialogym.agents.coffee.baristas import Planner, even_odds
from dialogym.agents.coffee.plan import Beliefs
from dialogym.agents.coffee.tries import Trying, with_usual_drinks
from dialogym.agents.protocol import Step, Task, Turn
from dialogym.arrays import Array
from dialogym.envs.coffee.habits import TIMES
from dialogym.envs.coffee.rules import NONE

KEPT = 12  # different orders of a customer; a further one replaces the lightest


class Counts:
    """Expects each past order at this time of day in proportion to its count.

    It ignores the sources. Its settings were chosen on seeds from 1000.

    Args:
        decay: The factor by which an order's count shrinks at each later visit.
        novelty: The total count of all the orders that were never seen.
        trying: With tips, the share of the visits in which it tries drinks, in the menu's order.
        enough: With tips, it stops trying drinks once the usual's tip is this high.
    """

    action_mode = "factored"

    def __init__(
        self,
        task: Task,
        seed: int,
        decay: float = 0.7,
        novelty: float = 0.3,
        trying: float = 0.5,
        enough: float = 0.6,
    ) -> None:
        self.task = task
        self.decay = checks.probability("decay", decay)
        self.novelty = checks.number("novelty", novelty, 1e-6, 1e6)
        self.trying = checks.probability("trying", trying)
        self.enough = checks.number("enough", enough, 0)

    def new_agents(self, seeds: Sequence[int]) -> "Counting":
        return (CountingAndTrying if self.task.layout.tips else Counting)(self, len(seeds))


class Counting(Planner):
    def __init__(self, method: Counts, lanes: int) -> None:
        super().__init__(method.task, lanes)
        self._decay, self._lanes = method.decay, np.arange(lanes)
        # By lane, time of day and order. The last order stands for any at all.
        shape = (lanes, len(TIMES) if self.layout.context else 1, KEPT + 1)
        self._orders = np.full((*shape, len(self.menu)), NONE, np.int16)
        self._counts = np.zeros(shape)
        self._counts[:, :, -1] = method.novelty
        self._odds = np.tile(even_odds(self.menu), (lanes, 1))

    def expect(self, turn: Turn) -> tuple[Beliefs, Array]:
        now = self._lanes, self.layout.time(turn.observation)
        orders, counts = self._orders[now], self._counts[now]
        heaviest = self._lanes[:, None], np.argsort(-counts, axis=1, kind="stable")
        return Beliefs(orders[heaviest], counts[heaviest], self._odds), self._lanes

    def observe(self, step: Step) -> None:
        lanes, orders = self.paid(step)
        if len(lanes):
            self.count(lanes, orders, self.layout.time(step.observation[lanes]))

    def count(self, lanes: Array, orders: Array, times: Array) -> None:
        """Count one paid order in each of these lanes."""
        self._counts[lanes, times, :KEPT] *= self._decay
        same = (self._orders[lanes, times, :KEPT] == orders[:, None]).all(axis=2)
        known = same.any(axis=1)
        lightest = self._counts[lanes, times, :KEPT].argmin(axis=1)
        place = lanes, times, np.where(known, same.argmax(axis=1), lightest)
        self._orders[place], self._counts[place] = orders, self._counts[place] * known + 1


class CountingAndTrying(Trying, Counting):
    def __init__(self, method: Counts, lanes: int) -> None:
        super().__init__(method, lanes)
        self._trying, self._enough = method.trying, method.enough

    def expect(self, turn: Turn) -> tuple[Beliefs, Array]:
        beliefs, held = super().expect(turn)
        return with_usual_drinks(self.menu, beliefs, self.book.usuals), held

    def drinks_to_try(self, lanes: Array, untried: Array) -> Array:
        early = self.book.visits[lanes] < self._trying * (self.budgets.learning + self.budgets.test)
        unsatisfied = self.book.usual_tips[lanes] < self._enough
        return np.where(early & unsatisfied, untried.argmax(axis=1), NONE)

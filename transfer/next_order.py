"""`next-order`: a table of which order follows which, counted over the sources."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from dialogym import checks
from dialogym.agents.coffee.baristas import Planner, frequencies
from dialogym.agents.coffee.plan import Beliefs
from dialogym.agents.protocol import Step, Task, Turn
from dialogym.arrays import Array
from dialogym.envs.coffee.rules import NONE
from dialogym.transfer.order_histories import sample_dialogues, take_orders
from dialogym.transfer.sources import Sources

MAX_WHOLE = 32  # Rarer orders reach the planner only as the shares of their values.


class NextOrder:
    """Expects what the sources ordered next after the customer's last order.

    Args:
        task: What every method is told about the track.
        seed: Unused, since nothing here is random.
        smoothing: The count that is added to each row of the table. It is divided between the same
            order again and the sources' pooled orders, by how often the sources repeat an order.
    """

    action_mode = "factored"

    def __init__(self, task: Task, seed: int, smoothing: float = 10.0) -> None:
        self._task, self._menu = task, task.layout.menu
        self._smoothing = checks.number("smoothing", smoothing, 1e-6, 1e6)

    def pretrain(self, sources: Sources) -> None:
        histories = take_orders(self._task, sources, sample_dialogues(sources))
        self._orders = orders = histories.orders
        returning = np.diff(histories.customers, prepend=NONE) == 0
        previous = np.where(returning[:, None], np.roll(orders, 1, axis=0), NONE)
        self._followers = defaultdict(list)
        for row, order in enumerate(previous.tolist()):
            self._followers[tuple(order)].append(row)
        self._repeat_rate = (previous == orders).all(axis=1).sum() / max(returning.sum(), 1)
        self._pooled = frequencies(self._menu, [orders], MAX_WHOLE)

    def beliefs(self, last_orders: Array) -> Beliefs:
        """A belief for each last order. A new customer's last order is NONE in every slot."""
        rows = [self._followers.get(tuple(order), []) for order in last_orders.tolist()]
        counted = frequencies(self._menu, [self._orders[row] for row in rows], MAX_WHOLE)
        repeat = self._repeat_rate * (last_orders[:, :1] != NONE)
        pooled = (1 - repeat) * self._pooled.weights / self._pooled.weights.sum()
        weights = np.hstack([counted.weights, self._smoothing * np.hstack([repeat, pooled])])
        common = self._pooled.patterns.repeat(len(rows), axis=0)
        patterns = np.hstack([counted.patterns, last_orders[:, None], common])
        odds = counted.weights[:, -1:] * counted.odds + weights[:, -1:] * self._pooled.odds
        odds /= counted.weights[:, -1:] + weights[:, -1:]
        heaviest = np.arange(len(rows))[:, None], np.argsort(-weights, axis=1, kind="stable")
        return Beliefs(patterns[heaviest], weights[heaviest], odds)

    def new_agents(self, seeds: Sequence[int]) -> "NextOrderBarista":
        return NextOrderBarista(self._task, len(seeds), self)


class NextOrderBarista(Planner):
    def __init__(self, task: Task, lanes: int, table: NextOrder) -> None:
        super().__init__(task, lanes)
        self._table = table
        self._last_orders = np.full((lanes, len(self.menu)), NONE, np.int16)

    def expect(self, turn: Turn) -> tuple[Beliefs, Array]:
        distinct, held = np.unique(self._last_orders, axis=0, return_inverse=True)
        return self._table.beliefs(distinct), held

    def observe(self, step: Step) -> None:
        lanes, orders = self.paid(step)
        self._last_orders[lanes] = orders

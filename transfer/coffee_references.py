"""The coffee game's references: fixed habits of the barista, and the two ends of the scale."""

from collections.abc import Sequence

import numpy as np

from dialogym.agents.protocol import Step, Task, Turn
from dialogym.envs.coffee.rules import NONE
from dialogym.jit import Array
from dialogym.transfer.meeting import Insight
from dialogym.transfer.sources import Sources


class Barista:
    """Opens by offering each lane's `guess`, if it has one, asks for what is open, and charges."""

    def __init__(self, task: Task, lanes: int) -> None:
        self._layout, self._menu = task.layout, task.layout.menu
        self.guess = np.full((lanes, len(self._menu)), NONE)

    def act(self, turn: Turn) -> Array:
        is_open = self._layout.settled(turn.observation) == NONE
        head = np.where(is_open.any(axis=1), is_open.argmax(axis=1), self._menu.pay)
        head[turn.first & (self.guess[:, 0] != NONE)] = self._menu.offer
        return np.column_stack([head, np.maximum(self.guess, 0)])


class Remembering(Barista):
    """Guesses the last order, or the commonest; of equally common ones, the latest."""

    def __init__(self, task: Task, lanes: int, commonest: bool) -> None:
        super().__init__(task, lanes)
        self._commonest = commonest
        self.counts: list[dict[tuple[int, ...], int]] = [{} for _ in range(lanes)]

    def observe(self, step: Step) -> None:
        lanes = np.flatnonzero(step.terminated & step.info["is_success"])
        orders = self._layout.settled(step.next_observation[lanes]).tolist()
        for lane, order in zip(lanes.tolist(), map(tuple, orders), strict=True):
            counts = self.counts[lane]
            counts[order] = counts.get(order, 0) + 1
            if not self._commonest or counts[order] >= counts.get(tuple(self.guess[lane]), 0):
                self.guess[lane] = order


class AskAll:
    """Asks for every slot."""

    action_mode = "factored"

    def __init__(self, task: Task, seed: int) -> None:
        self.task = task

    def new_agents(self, seeds: Sequence[int]) -> Barista:
        return Barista(self.task, len(seeds))


class LastOrder(AskAll):
    """Asks once, then offers the previous order."""

    def new_agents(self, seeds: Sequence[int]) -> Barista:
        return Remembering(self.task, len(seeds), commonest=False)


class MostFrequent(AskAll):
    """Asks once, then offers the commonest order."""

    def new_agents(self, seeds: Sequence[int]) -> Barista:
        return Remembering(self.task, len(seeds), commonest=True)


class Popular(AskAll):
    """Offers everyone the sources' commonest order."""

    def pretrain(self, sources: Sources) -> None:
        listener = Remembering(self.task, len(sources), commonest=True)
        sources.play(listener, np.minimum(sources.remaining, 1000))
        pooled: dict[tuple[int, ...], int] = {}
        for counts in listener.counts:
            for order, count in counts.items():
                pooled[order] = pooled.get(order, 0) + count
        self._bestseller = max(pooled, key=pooled.__getitem__)

    def new_agents(self, seeds: Sequence[int]) -> Barista:
        barista = Barista(self.task, len(seeds))
        barista.guess[:] = self._bestseller
        return barista


class Oracle(AskAll):
    """Informed: offers a loyal customer the usual."""

    def new_informed_agents(self, seeds: Sequence[int], insight: Insight) -> Barista:
        barista = Barista(self.task, len(seeds))
        for lane, target in enumerate(insight.targets):
            customer = insight.meeting.targets[target]
            if customer.orders is not None:
                barista.guess[lane] = [np.bincount(slot).argmax() for slot in customer.orders.T]
            elif customer.loyalty > 1 / 3:
                barista.guess[lane] = customer.usual[0]
        return barista

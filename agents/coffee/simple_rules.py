"""`ask-all`, `last-order` and `most-frequent`: rules that need no source users."""

from collections.abc import Sequence

import numpy as np

from dialogym.agents.coffee.baristas import AskingBarista
from dialogym.agents.protocol import Step, Task, Turn
from dialogym.arrays import Array
from dialogym.envs.coffee.rules import NONE


class AskAll:
    """Asks for every slot."""

    action_mode = "factored"

    def __init__(self, task: Task, seed: int) -> None:
        self.task = task

    def new_agents(self, seeds: Sequence[int]) -> AskingBarista:
        return AskingBarista(self.task, len(seeds))


class LastOrder(AskAll):
    """Asks once, then offers the previous order."""

    def new_agents(self, seeds: Sequence[int]) -> AskingBarista:
        return Remembering(self.task, len(seeds), commonest=False)


class MostFrequent(AskAll):
    """Asks once, then offers the commonest order."""

    def new_agents(self, seeds: Sequence[int]) -> AskingBarista:
        return Remembering(self.task, len(seeds), commonest=True)


class Remembering(AskingBarista):
    """Offers the last paid order, or the commonest; of equally common ones, the latest."""

    def __init__(self, task: Task, lanes: int, commonest: bool) -> None:
        super().__init__(task, lanes)
        self._commonest = commonest
        self._guess = np.full((lanes, len(self.menu)), NONE)
        self._counts: list[dict[tuple[int, ...], int]] = [{} for _ in range(lanes)]
        self._most = [0] * lanes

    def decide(self, turn: Turn) -> tuple[Array, Array]:
        actions, sure = super().decide(turn)
        offering = turn.first & (self._guess[:, 0] != NONE)
        actions[offering, 0], actions[offering, 1:] = self.menu.offer, self._guess[offering]
        return actions, sure

    def observe(self, step: Step) -> None:
        lanes, orders = self.paid(step)
        if not self._commonest:
            self._guess[lanes] = orders
            return
        for lane, order in zip(lanes.tolist(), map(tuple, orders.tolist()), strict=True):
            count = self._counts[lane][order] = self._counts[lane].get(order, 0) + 1
            if count >= self._most[lane]:
                self._guess[lane], self._most[lane] = order, count

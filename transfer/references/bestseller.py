"""Baristas who open with the same offer to everyone: baselines for customers' effort."""

from collections.abc import Sequence

import numpy as np

from dialogym.agents.coffee.baristas import AskingBarista, frequencies
from dialogym.agents.protocol import Task, Turn
from dialogym.arrays import Array
from dialogym.envs.coffee.habits import TIMES
from dialogym.transfer.order_histories import take_orders
from dialogym.transfer.sources import Sources

MAX_ORDERS = 200_000


class Bestseller:
    """Opens with each slot's commonest value, which leaves the fewest to correct."""

    action_mode = "factored"

    def __init__(self, task: Task, seed: int) -> None:
        self.task = task

    def pretrain(self, sources: Sources) -> None:
        share = min(1, MAX_ORDERS / sources.remaining.sum())
        dialogues = np.ceil(share * sources.remaining).astype(np.int64)
        _, orders, times = take_orders(self.task, sources, dialogues)
        by_time = [orders[times == time] if time in times else orders for time in range(len(TIMES))]
        self.offers = np.array([self.offer(pooled) for pooled in by_time])

    def offer(self, orders: Array) -> Array:
        return np.array([np.bincount(slot, minlength=1).argmax() for slot in orders.T])

    def new_agents(self, seeds: Sequence[int]) -> AskingBarista:
        return _Offering(self.task, len(seeds), self.offers)


class TopOrder(Bestseller):
    """Opens with the commonest whole order, which most often leaves nothing to correct."""

    def offer(self, orders: Array) -> Array:
        beliefs = frequencies(self.task.menu, [orders], most=1)
        commonest: Array = beliefs.patterns[0, 0]
        return commonest.clip(min=0)


class _Offering(AskingBarista):
    def __init__(self, task: Task, lanes: int, offers: Array) -> None:
        super().__init__(task, lanes)
        self._offers = offers

    def decide(self, turn: Turn) -> tuple[Array, Array]:
        actions, sure = super().decide(turn)
        offers = self._offers[self.layout.time(turn.observation)]
        actions[turn.first, 0], actions[turn.first, 1:] = self.menu.offer, offers[turn.first]
        return actions, sure

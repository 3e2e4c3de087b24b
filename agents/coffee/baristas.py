"""Batched baristas in factored mode: one that asks and listens, and one that plans on a belief."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from dialogym.agents.coffee.doubt import SURPRISE, costs_of_doubt, worth_asking_again
from dialogym.agents.coffee.listening import ReplyLayout, ask_in_turn, listen
from dialogym.agents.coffee.plan import SPARE_ROWS, Beliefs, Known, plan
from dialogym.agents.coffee.search import SearchTree
from dialogym.agents.protocol import Step, Task, Turn
from dialogym.arrays import Array
from dialogym.envs.coffee.menu import Menu
from dialogym.envs.coffee.observation import CoffeeLayout
from dialogym.envs.coffee.rules import MAX_TURNS, NONE


class AskingBarista:
    """Asks for each open slot, asks again where it may have misheard, and then for payment."""

    def __init__(self, task: Task, lanes: int) -> None:
        self.layout: CoffeeLayout = task.layout
        self.menu = menu = self.layout.menu
        self.budgets = task.budgets
        self.error_rate = float(task.rules.get("error_rate", 0))
        self.terse = bool(task.rules.get("terse", False))
        self.known = Known(
            evidence=np.ones((lanes, sum(menu.sizes))),
            settled=np.full((lanes, len(menu)), NONE),
            turns=np.zeros(lanes, np.int64),
            declined=np.zeros((lanes, MAX_TURNS, len(menu)), np.int16),
            declines=np.zeros(lanes, np.int64),
        )
        self._reply_layout = ReplyLayout.of(self.layout, self.error_rate)
        self._last_actions = np.zeros((lanes, 1 + len(menu)), np.int64)

    def act(self, turn: Turn) -> Array:
        self._listen(turn)
        actions, sure = self.decide(turn)
        if self.error_rate:
            again = worth_asking_again(sure.min(axis=1), self.error_rate, self.layout.rewards)
            again &= (actions[:, 0] == self.menu.pay) & (self.known.turns < MAX_TURNS - 1)
            actions[again, 0] = self.menu.ask(sure[again].argmin(axis=1))
        self._last_actions = actions
        return actions

    def decide(self, turn: Turn) -> tuple[Array, Array]:
        """Each lane's action, and the chance that each settled value is right."""
        evidence, settled = self.known.evidence, self.known.settled
        actions = np.zeros(self._last_actions.shape, np.int64)
        ask_in_turn(settled, actions)
        if not self.error_rate:
            return actions, np.ones(settled.shape)
        heard = np.take_along_axis(evidence, settled.clip(0) + self.menu.offsets, axis=1)
        return actions, heard / np.add.reduceat(evidence, self.menu.offsets, axis=1)

    def paid(self, step: Step) -> tuple[Array, Array]:
        """The lanes whose customers have just paid for the right orders, and those orders."""
        (lanes,) = np.nonzero(step.terminated & step.info["is_success"])
        return lanes, self.known.settled[lanes]

    def _listen(self, turn: Turn) -> None:
        """Take in the replies. This is not left to `observe`, which test dialogues do not call."""
        known = self.known
        if turn.first.any():
            known.evidence[:], known.settled[:], known.turns[:], known.declines[:] = 1, NONE, 0, 0
        else:
            listen(self._reply_layout, known, self._last_actions, turn.observation, turn.active)


class Planner(AskingBarista):
    """Plays what is best for the beliefs that `expect` gives at the start of each dialogue."""

    def __init__(self, task: Task, lanes: int) -> None:
        super().__init__(task, lanes)
        doubt = costs_of_doubt(self.menu.sizes, self.error_rate, self.layout.rewards)
        self._tree = SearchTree.of(self.menu.sizes, 0, self.terse, doubt, self.layout.rewards)

    def expect(self, turn: Turn) -> tuple[Beliefs, Array]:
        """Some beliefs about today's order, and which of them each lane holds."""
        raise NotImplementedError

    def decide(self, turn: Turn) -> tuple[Array, Array]:
        if turn.first.any():
            self._beliefs, self._held = self.expect(turn)
            self._representatives = self._held
            rows, tree = self._beliefs.weights.shape[1] + SPARE_ROWS, self._tree
            if rows > len(tree.patterns):
                self._tree = tree.of(self.menu.sizes, rows, self.terse, tree.doubt, tree.rewards)
        actions, sure = (
            np.zeros(self._last_actions.shape, np.int64),
            np.ones(self.known.settled.shape),
        )
        search = partial(plan, self._tree, self._beliefs, self._held, self.known)
        if len(self._beliefs.weights) >= len(self._held):
            search(turn.active.nonzero()[0], actions, sure)
            return actions, sure
        lanes = self._representatives = self._first_lane_in_same_state(turn)
        search(np.unique(lanes[turn.active]), actions, sure)
        return actions[lanes], sure[lanes]

    def _first_lane_in_same_state(self, turn: Turn) -> Array:
        """Lanes that began with one belief and have had the same replies need only one search."""
        reply = turn.observation[:, self.layout["reply"].start :]
        rows = np.column_stack([self._representatives, turn.active, self.known.settled, reply])
        keys = np.ascontiguousarray(rows).view(f"V{rows[0].nbytes}").ravel()
        _, first, state = np.unique(keys, return_index=True, return_inverse=True)
        return first[state]


class OfferingPlanner(Planner):
    """With more slots than turns, it begins with an offer: nothing else can lead to payment."""

    def decide(self, turn: Turn) -> tuple[Array, Array]:
        actions, sure = super().decide(turn)
        if len(self.menu) >= MAX_TURNS:
            actions[turn.first, 0] = self.menu.offer
        return actions, sure


def even_odds(menu: Menu) -> Array:
    return np.repeat(1 / np.array(menu.sizes), menu.sizes)


def tally(menu: Menu, orders: Array, weights: Array) -> Array:
    """The weight of each value of the menu among these orders."""
    values = (orders + np.array(menu.offsets)).ravel()
    return np.bincount(values, np.repeat(weights, len(menu)), sum(menu.sizes))


def frequencies(menu: Menu, histories: Sequence[Array], most: int) -> Beliefs:
    """For each list of orders, the belief that today's is drawn from it.

    The `most` commonest orders are kept whole. Of the others, only each value's share is kept.
    """
    counted = [_distinct(orders) for orders in histories]
    rows = min(most, max(1, *(len(counts) for _, counts in counted))) + 1
    patterns = np.full((len(counted), rows, len(menu)), NONE, np.int16)
    weights, odds = np.zeros((len(counted), rows)), np.zeros((len(counted), sum(menu.sizes)))
    anything = SURPRISE * even_odds(menu)
    for belief, (orders, counts) in enumerate(counted):
        kept, rest = np.split(np.argsort(-counts, kind="stable"), [most])
        patterns[belief, : len(kept)], weights[belief, : len(kept)] = orders[kept], counts[kept]
        weights[belief, -1] = counts[rest].sum() + SURPRISE
        odds[belief] = (tally(menu, orders[rest], counts[rest]) + anything) / weights[belief, -1]
    return Beliefs(patterns, weights, odds)


def _distinct(orders: Array) -> tuple[Array, Array]:
    """As `np.unique(orders, axis=0, return_counts=True)`, several times faster."""
    orders = orders[np.lexsort(orders.T[::-1])]
    starts = np.flatnonzero(np.diff(orders, axis=0, prepend=NONE).any(axis=1))
    return orders[starts], np.diff(starts, append=len(orders))

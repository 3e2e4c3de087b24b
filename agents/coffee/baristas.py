"""Batched baristas in factored mode: one that asks and listens, and one that plans on a belief."""

from collections.abc import Sequence

import numpy as np

from dialogym.agents.coffee.doubt import SURPRISE, costs_of_doubt, misheard, worth_asking_again
from dialogym.agents.coffee.plan import SPARE_ROWS, Beliefs, Known, plan
from dialogym.agents.coffee.search import SearchTree
from dialogym.agents.protocol import Step, Task, Turn
from dialogym.arrays import Array
from dialogym.envs.coffee.menu import Menu
from dialogym.envs.coffee.observation import CoffeeLayout
from dialogym.envs.coffee.rules import MAX_TURNS, NONE, Reply


class AskingBarista:
    """Asks for each open slot, asks again for any that it may well have misheard, and charges."""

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
        self._said = np.zeros((lanes, 1 + len(menu)), np.int64)

    def act(self, turn: Turn) -> Array:
        self._listen(turn)
        actions, sure = self.decide(turn)
        if self.error_rate:
            again = worth_asking_again(sure.min(axis=1), self.error_rate, self.layout.rewards)
            again &= (actions[:, 0] == self.menu.pay) & (self.known.turns < MAX_TURNS - 1)
            actions[again, 0] = self.menu.ask(sure[again].argmin(axis=1))
        self._said = actions
        return actions

    def decide(self, turn: Turn) -> tuple[Array, Array]:
        """Each lane's action, and the chance that each settled value is right."""
        evidence, settled = self.known.evidence, self.known.settled
        actions, is_open = np.zeros_like(self._said), settled == NONE
        actions[:, 0] = np.where(is_open.any(axis=1), is_open.argmax(axis=1), self.menu.pay)
        if not self.error_rate:
            return actions, np.ones(settled.shape)
        heard = np.take_along_axis(evidence, settled.clip(0) + self.menu.offsets, axis=1)
        return actions, heard / np.add.reduceat(evidence, self.menu.offsets, axis=1)

    def paid(self, step: Step) -> tuple[Array, Array]:
        """The lanes whose customers have just paid for the right orders, and those orders."""
        lanes = np.flatnonzero(step.terminated & step.info["is_success"])
        return lanes, self.known.settled[lanes]

    def _listen(self, turn: Turn) -> None:
        """Take in the replies. This is not left to `observe`, which test dialogues do not call."""
        known, menu, layout, seen = self.known, self.menu, self.layout, turn.observation
        if turn.first.any():
            known.evidence[:], known.settled[:], known.turns[:], known.declines[:] = 1, NONE, 0, 0
            return
        was_open = known.settled == NONE
        known.settled[:] = layout.settled(seen)
        known.turns[turn.active] += 1
        head, named, slots = self._said[:, :1], self._said[:, 1:], np.arange(len(menu))
        reply = np.where(turn.active, seen[:, layout["reply"]].argmax(axis=1), NONE)[:, None]

        lanes = np.flatnonzero((reply == Reply.DECLINED) & (head == menu.offer))
        known.declined[lanes, known.declines[lanes]] = named[lanes]
        known.declines[lanes] += 1
        refused = (reply == Reply.DECLINED) & (head == menu.suggest(slots))
        lanes, about = np.nonzero(refused | (seen[:, layout["corrected"]] > 0))
        known.evidence[lanes, (named + menu.offsets)[lanes, about]] = 0

        told = was_open & (known.settled != NONE)
        told |= (reply == Reply.STATED) & (head == menu.ask(slots))
        others = np.zeros(told.shape)
        if self.error_rate:
            others = misheard(seen[:, layout["scores"]], np.array(menu.sizes), self.error_rate)
            others *= seen[:, layout["confirmed"]] == 0
        for slot in np.flatnonzero((told | refused).any(axis=0)):
            evidence = known.evidence[:, menu.offsets[slot] :][:, : menu.sizes[slot]]
            _hear(evidence, told[:, slot], known.settled[:, slot], others[:, slot])


def _hear(evidence: Array, told: Array, heard: Array, others: Array) -> None:
    """Weigh one slot's other values against the one that was heard, in the lanes that were told."""
    lanes = np.flatnonzero(told)
    kept = evidence[lanes, heard[lanes]]
    evidence *= np.where(told, others, 1)[:, None]
    evidence[lanes, heard[lanes]] = kept
    most = evidence.max(axis=1, keepdims=True)
    evidence += most == 0  # Only a person, with a change of mind, rules out every value.
    evidence /= np.where(most == 0, 1, most)


class Planner(AskingBarista):
    """Plays what is best for the beliefs that `expect` gives at the start of each dialogue."""

    def __init__(self, task: Task, lanes: int) -> None:
        super().__init__(task, lanes)
        self._doubt = costs_of_doubt(self.menu.sizes, self.error_rate, self.layout.rewards)

    def expect(self, turn: Turn) -> tuple[Beliefs, Array]:
        """Some beliefs about today's order, and which of them each lane holds."""
        raise NotImplementedError

    def decide(self, turn: Turn) -> tuple[Array, Array]:
        if turn.first.any():
            self._beliefs, self._held = self.expect(turn)
            self._stories = self._held
            rows = self._beliefs.weights.shape[1] + SPARE_ROWS
            self._tree = SearchTree.of(
                self.menu.sizes, rows, self.terse, self._doubt, self.layout.rewards
            )
        lanes = np.arange(len(self._held))
        if len(self._beliefs.weights) < len(lanes):
            lanes = self._stories = self._first_with_same_story(turn)
        actions, sure = np.zeros_like(self._said), np.ones(self.known.settled.shape)
        chosen = np.unique(lanes[turn.active])
        plan(self._tree, self._beliefs, self._held, self.known, chosen, actions, sure)
        return actions[lanes], sure[lanes]

    def _first_with_same_story(self, turn: Turn) -> Array:
        """Lanes that began with one belief and have had the same replies need only one search."""
        reply = turn.observation[:, self.layout["reply"].start :]
        rows = np.column_stack([self._stories, turn.active, self.known.settled, reply])
        keys = np.ascontiguousarray(rows).view(f"V{rows[0].nbytes}").ravel()
        _, first, story = np.unique(keys, return_index=True, return_inverse=True)
        return first[story]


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
    for own, (orders, counts) in enumerate(counted):
        kept, rest = np.split(np.argsort(-counts, kind="stable"), [most])
        patterns[own, : len(kept)], weights[own, : len(kept)] = orders[kept], counts[kept]
        weights[own, -1] = counts[rest].sum() + SURPRISE
        odds[own] = (tally(menu, orders[rest], counts[rest]) + anything) / weights[own, -1]
    return Beliefs(patterns, weights, odds)


def _distinct(orders: Array) -> tuple[Array, Array]:
    """As `np.unique(orders, axis=0, return_counts=True)`, several times faster."""
    orders = orders[np.lexsort(orders.T[::-1])]
    starts = np.flatnonzero(np.diff(orders, axis=0, prepend=NONE).any(axis=1))
    return orders[starts], np.diff(starts, append=len(orders))

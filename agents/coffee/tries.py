"""Shared parts of the baristas that suggest new drinks to a customer who tips."""

from typing import Any

import numpy as np

from dialogym.agents.coffee.baristas import AskingBarista
from dialogym.agents.coffee.doubt import SURPRISE
from dialogym.agents.coffee.plan import Beliefs
from dialogym.agents.protocol import Step, Turn
from dialogym.arrays import Array
from dialogym.envs.coffee.menu import Menu
from dialogym.envs.coffee.rules import DRINK, NONE


class TipBook:
    """What each lane's dialogues have shown. `tips` is by lane and drink, and NaN if unseen."""

    def __init__(self, lanes: int, menu: Menu) -> None:
        self.tips = np.full((lanes, menu.sizes[DRINK]), np.nan)
        self.usuals = np.full(lanes, NONE)
        self.usual_tips = np.full(lanes, -np.inf)
        self.visits, self.tries, self.accepted = np.zeros((3, lanes), np.int64)

    def note(self, lanes: Array, tried: Array, drinks: Array, tips: Array) -> None:
        """These lanes were paid for `drinks`, after they had suggested those `tried`, or NONE."""
        self.tips[lanes, drinks] = tips
        self.tries[lanes] += tried != NONE
        self.accepted[lanes] += tried == drinks
        usual = (tips > self.usual_tips[lanes]) | (drinks != tried)
        self.usuals[lanes[usual]], self.usual_tips[lanes[usual]] = drinks[usual], tips[usual]


class Trying(AskingBarista):
    """A mixin that makes a barista suggest new drinks.

    The barista learns the other slots as usual, since `paid` hides which drink was ordered.
    """

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.book = TipBook(len(self.known.turns), self.menu)

    def drinks_to_try(self, lanes: Array, untried: Array) -> Array:
        """For each of these lanes, one of the drinks that its row of `untried` marks, or NONE."""
        raise NotImplementedError

    def decide(self, turn: Turn) -> tuple[Array, Array]:
        actions, sure = super().decide(turn)
        if turn.first.any():
            untried = np.isnan(self.book.tips)
            able = turn.first & turn.learning & (self.book.usuals != NONE) & untried.any(axis=1)
            self._tried = np.full(len(actions), NONE)
            if able.any():
                self._tried[able] = self.drinks_to_try(np.flatnonzero(able), untried[able])
            suggest_drinks(self.menu, actions, self._tried)
        return actions, sure

    def paid(self, step: Step) -> tuple[Array, Array]:
        lanes, orders = super().paid(step)
        orders[:, DRINK] = 0
        return lanes, orders

    def observe(self, step: Step) -> None:
        super().observe(step)  # type: ignore[misc]
        lanes, orders = super().paid(step)
        tips = step.next_observation[lanes, self.layout["tip"].start]
        self.book.note(lanes, self._tried[lanes], orders[:, DRINK], tips)
        self.book.visits += step.terminated | step.truncated

    def later_visits(self, lanes: Array) -> Array:
        """How many more there will be after today's, as far as the budgets say."""
        visits = self.budgets.learning + self.budgets.test
        return np.maximum(visits - self.book.visits[lanes] - 1, 0)


def cost_of_refusal(barista: AskingBarista) -> float:
    """What a refused drink loses against suggesting the usual."""
    rewards = barista.layout.rewards
    return -rewards.wrong + (-rewards.turn if barista.terse else rewards.right)


def suggest_drinks(menu: Menu, actions: Array, drinks: Array) -> None:
    """Make first actions suggest these drinks. An offer of a whole order stays one."""
    trying = drinks != NONE
    actions[trying & (actions[:, 0] != menu.offer), 0] = menu.suggest(DRINK)
    actions[trying, 1 + DRINK] = drinks[trying]


def with_usual_drinks(menu: Menu, beliefs: Beliefs, usuals: Array) -> Beliefs:
    """Each lane's belief with the drink set apart, so that a new one tells nothing of the rest."""
    patterns, odds, drinks = beliefs.patterns.copy(), beliefs.odds.copy(), menu.sizes[DRINK]
    patterns[:, :, DRINK] = NONE
    chances = (np.arange(drinks) == usuals[:, None]) + SURPRISE
    odds[:, :drinks] = chances / chances.sum(axis=1, keepdims=True)
    return Beliefs(patterns, beliefs.weights, odds)

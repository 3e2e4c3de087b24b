"""What every barista needs that tries new drinks on a customer who tips."""

import numpy as np

from dialogym.agents.coffee.baristas import AskingBarista
from dialogym.agents.coffee.doubt import SURPRISE
from dialogym.agents.coffee.plan import Beliefs
from dialogym.agents.protocol import Step
from dialogym.arrays import Array
from dialogym.envs.coffee.menu import Menu
from dialogym.envs.coffee.rules import DRINK, NONE


class TipBook:
    """What each lane's paid dialogues have shown. `tips` is by lane and drink, and NaN if unseen.

    The first paid drink must be the customer's own choice, or its usual would stay unknown.
    """

    def __init__(self, lanes: int, menu: Menu) -> None:
        self.tips = np.full((lanes, menu.sizes[DRINK]), np.nan)
        self.usuals = np.full(lanes, NONE)
        self.usual_tips = np.full(lanes, -np.inf)
        self.visits, self.tries, self.accepted = np.zeros((3, lanes), np.int64)

    def note(self, barista: AskingBarista, step: Step, tried: Array) -> None:
        """Take in a step of dialogues that began by suggesting the drinks `tried`, or NONE."""
        self.visits += step.terminated | step.truncated
        lanes, orders = barista.paid(step)
        drinks, tips = orders[:, DRINK], step.next_observation[lanes, barista.layout["tip"].start]
        self.tips[lanes, drinks] = tips
        self.tries[lanes] += tried[lanes] != NONE
        self.accepted[lanes] += tried[lanes] == drinks
        usual = (tips > self.usual_tips[lanes]) | (drinks != tried[lanes])
        self.usuals[lanes[usual]], self.usual_tips[lanes[usual]] = drinks[usual], tips[usual]

    def untried(self) -> Array:
        """By lane, the drinks that can be tried: none until the usual is known."""
        untried: Array = np.isnan(self.tips) & (self.usuals != NONE)[:, None]
        return untried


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

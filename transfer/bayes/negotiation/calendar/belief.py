"""The belief about a user's costs: the usual costs, and those of the current dialogue.

Slots are indexed by the numbers that both players know. Each has a distribution over bins of cost.
"""

from typing import NamedTuple

import numpy as np

from dialogym.arrays import Array, Record
from dialogym.jit import rule, view
from dialogym.transfer.bayes.negotiation.patience import PATIENCE
from dialogym.transfer.bayes.negotiation.recognition import UNINFORMED

BINS = 32
# Narrow where costs are low, since those decide what a user offers.
EDGES = np.linspace(0, 1, BINS + 1) ** 2
WIDTHS, MIDDLES = np.diff(EDGES), (EDGES[:-1] + EDGES[1:]) / 2
LOYALTIES = np.linspace(0, 1, 11)
MAX_LOYALTY = 0.98  # No cost is impossible.

PROGRESS = np.dtype(
    [
        ("heard", "i8"),  # the slot that was heard last
        ("logit", "f8"),  # its recognition score, as a logit
        ("turns", "i8"),
        ("offers", "i8"),  # how far the user has gone down its list
        ("begun", "?"),
    ],
    align=True,
)

# A slot's standing in this dialogue: not offered by the user yet, offered earlier, or on offer now.
STANDINGS = 3
WAITING, EARLIER, CURRENT = range(STANDINGS)


class CalendarPrior(NamedTuple):
    """The prior that is learned from the sources."""

    loyalty: Array  # the probability of each of LOYALTIES
    acceptable: Array  # the probability that a user accepts its 0, 1, 2, ... cheapest slots
    recognition: Array
    patience: float

    @classmethod
    def uninformed(cls, slots: int) -> "CalendarPrior":
        loyalty, acceptable = (np.full(size, 1 / size) for size in (len(LOYALTIES), slots + 1))
        return cls(loyalty, acceptable, UNINFORMED, 0.5)

    def beliefs(self, users: int) -> "CalendarBelief":
        """The beliefs before the first dialogue, when the usual costs are uniform."""
        slots = len(self.acceptable) - 1
        return CalendarBelief(
            usual=np.tile(WIDTHS, (users, slots, 1)),
            loyalty=np.tile(self.loyalty, (users, 1)),
            acceptable=np.tile(self.acceptable, (users, 1)),
            recognition=np.tile(self.recognition, (users, 1)),
            patience=np.tile(np.array((self.patience, 0, 1, 0), PATIENCE), users),
            progress=np.zeros(users, PROGRESS),
            today=np.zeros((users, slots, STANDINGS, BINS)),
            refused=np.zeros((users, slots), bool),
        )


class CalendarBelief(NamedTuple):
    """The posterior for one user, or for many users along a first axis."""

    usual: Array  # by slot and bin
    loyalty: Array
    acceptable: Array
    recognition: Array
    patience: Record
    progress: Record
    today: Array  # by slot, standing and bin
    refused: Array  # by slot


def set_true_costs(beliefs: CalendarBelief, user: int, usual_costs: Array, loyalty: float) -> None:
    """Replace the belief about a user with their true usual costs and loyalty."""
    beliefs.usual[user] = np.eye(BINS)[np.digitize(usual_costs, EDGES[1:-1])]
    beliefs.loyalty[user] = (1 - abs(LOYALTIES - loyalty) / LOYALTIES[1]).clip(0)


@view
def belief_of(beliefs: CalendarBelief, user: int) -> CalendarBelief:
    return CalendarBelief(
        beliefs.usual[user],
        beliefs.loyalty[user],
        beliefs.acceptable[user],
        beliefs.recognition[user],
        beliefs.patience[user],
        beliefs.progress[user],
        beliefs.today[user],
        beliefs.refused[user],
    )


@rule
def total(values: Array) -> float:
    summed = 0.0
    for value in values.flat:
        summed += value
    return summed


@rule
def dot(values: Array, weights: Array) -> float:
    summed = 0.0
    for index in range(len(values)):
        summed += values[index] * weights[index]
    return summed


@rule
def normalize(values: Array) -> None:
    flat, scale = values.flat, 1 / total(values)
    for index in range(values.size):
        flat[index] *= scale

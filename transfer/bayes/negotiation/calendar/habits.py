"""The model of a user who offers their slots cheapest first, and accepts their few cheapest.

Both depend on a slot's rank, and therefore on the beliefs about all the other slots.
"""

from typing import NamedTuple

import numpy as np

from dialogym.arrays import Array
from dialogym.jit import rule
from dialogym.transfer.bayes.negotiation.calendar.belief import (
    BINS,
    STANDINGS,
    WAITING,
    CalendarBelief,
    normalize,
)

LAPSE = 0.005  # the probability of any other reply, so that nothing is impossible
_TINY = 1e-12


class Ranking(NamedTuple):
    """Working space, by bin of cost."""

    below: Array  # by slot: the probability that it is waiting and cheaper; a tie counts half
    cheapest: Array  # by slot: that it has this cost, and is the cheapest of those waiting
    ranks: Array  # by number: that so many waiting slots are cheaper
    accepts: Array  # by standing: that a slot with this cost is accepted

    @classmethod
    def of(cls, slots: int) -> "Ranking":
        return cls(*(np.zeros((rows, BINS)) for rows in (slots, slots, slots, STANDINGS)))


@rule
def compare(belief: CalendarBelief, ranking: Ranking) -> None:
    """Fill `below`, which the other functions in this module read."""
    for slot in range(len(belief.today)):
        waiting, cheaper = belief.today[slot, WAITING], 0.0
        for cost in range(BINS):
            ranking.below[slot, cost] = min(cheaper + waiting[cost] / 2, 1 - _TINY)
            cheaper += waiting[cost]


@rule
def find_cheapest(belief: CalendarBelief, ranking: Ranking) -> None:
    """Fill `cheapest`: the user's next offer."""
    for cost in range(BINS):
        none_below = 1.0
        for slot in range(len(belief.today)):
            none_below *= 1 - ranking.below[slot, cost]
        for slot in range(len(belief.today)):
            no_other = none_below / (1 - ranking.below[slot, cost])
            ranking.cheapest[slot, cost] = belief.today[slot, WAITING, cost] * no_other + _TINY**2
    normalize(ranking.cheapest)


@rule
def count_cheaper(slot: int, ranking: Ranking) -> None:
    """Fill `ranks` for a slot. The others are independent, so the count is Poisson binomial."""
    ranks, counted = ranking.ranks, 0
    for cost in range(BINS):
        ranks[0, cost] = 1
    for other in range(len(ranks)):
        if other != slot:
            below, counted = ranking.below[other], counted + 1
            for cost in range(BINS):
                ranks[counted, cost] = 0
            for count in range(counted, 0, -1):
                more, fewer = ranks[count], ranks[count - 1]
                for cost in range(BINS):
                    moved = fewer[cost] * below[cost]
                    more[cost] += moved
                    fewer[cost] -= moved


@rule
def chance_to_accept(belief: CalendarBelief, rank: int) -> float:
    """The probability that the user accepts its slot of this rank."""
    chance = 0.0
    for acceptable in range(rank + 1, len(belief.acceptable)):
        chance += belief.acceptable[acceptable]
    return LAPSE + (1 - 2 * LAPSE) * chance


@rule
def predict_answer(belief: CalendarBelief, slot: int, ranking: Ranking) -> None:
    """Fill `ranks` and `accepts` for a proposal. An offered slot ranks no worse than the last."""
    count_cheaper(slot, ranking)
    offers, accepts = belief.progress.offers, ranking.accepts
    if_offered = chance_to_accept(belief, max(offers - 1, 0))
    for standing in range(STANDINGS):
        for cost in range(BINS):
            accepts[standing, cost] = 0 if standing == WAITING else if_offered
    for count in range(len(ranking.ranks)):
        chance = chance_to_accept(belief, offers + count)
        for cost in range(BINS):
            accepts[WAITING, cost] += ranking.ranks[count, cost] * chance

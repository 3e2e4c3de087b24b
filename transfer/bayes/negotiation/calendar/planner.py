"""Choosing a move, by looking ahead to the next few proposals and the user's next offer."""

from typing import NamedTuple

import numpy as np

from dialogym.arrays import Array
from dialogym.envs.negotiation.observation import MAX_TURNS
from dialogym.envs.negotiation.rules import NONE, Move
from dialogym.jit import kernel, rule
from dialogym.transfer.bayes.negotiation.calendar.belief import (
    BINS,
    CURRENT,
    MIDDLES,
    STANDINGS,
    CalendarBelief,
    belief_of,
    dot,
    total,
)
from dialogym.transfer.bayes.negotiation.calendar.habits import (
    Ranking,
    chance_to_accept,
    compare,
    find_cheapest,
    predict_answer,
)
from dialogym.transfer.bayes.negotiation.patience import likely_patience
from dialogym.transfer.bayes.negotiation.recognition import Hearing, predict_hearing
from dialogym.transfer.bayes.negotiation.values import BOTH_UTILITIES

MAX_CANDIDATES = 12  # The system proposes only this many of its cheapest slots.
_MAX_DISCOUNT = 0.99

CANDIDATE = np.dtype(
    [
        ("chance", "f8"),  # that the user accepts it
        ("gain", "f8"),  # that chance times what the agreement returns
        ("index", "f8"),  # the Gittins index, which orders the later proposals
    ]
)


class Offer(NamedTuple):
    """An offer that is about to be heard, by the system's rank of the slot."""

    chances: Array
    costs: Array  # the user's expected cost, times the chance


class CalendarContext(NamedTuple):
    """The values that stay constant during planning."""

    costs: Array  # the system's, by rank
    clear: Hearing
    doubtful: Hearing
    discount: float


class PlanSpace(NamedTuple):
    ranking: Ranking
    candidates: Array
    order: Array  # of the candidates, by their index
    current: Offer
    coming: Offer


def move_values(
    beliefs: CalendarBelief, lanes: Array, costs: Array, names: Array, horizon: int
) -> Array:
    """For each of `lanes`, each move's expected return, without the discount of past turns.

    `costs` and `names` are the system's costs and the slots that have them, cheapest first.
    """
    slots = costs.shape[1]
    candidates = np.zeros(min(slots, MAX_CANDIDATES), CANDIDATE)
    offers = (Offer(np.zeros(slots), np.zeros(slots)) for _ in range(2))
    space = PlanSpace(Ranking.of(slots), candidates, np.zeros(len(candidates), np.int64), *offers)
    values = np.full((len(lanes), Move.PROPOSE + slots), -np.inf)
    values[:, Move.END] = 0
    _plan(beliefs, lanes, costs, names, horizon, space, values)
    return values


@kernel
def _plan(
    beliefs: CalendarBelief,
    lanes: Array,
    costs: Array,
    names: Array,
    horizon: int,
    space: PlanSpace,
    values: Array,
) -> None:
    for row in range(len(lanes)):
        belief, our_costs, slots = belief_of(beliefs, lanes[row]), costs[row], names[row]
        progress = belief.progress
        clear, doubtful = predict_hearing(belief.recognition, len(our_costs))
        discount = min(likely_patience(belief.patience), _MAX_DISCOUNT) * (
            progress.turns + 1 < MAX_TURNS
        )
        context = CalendarContext(our_costs, clear, doubtful, discount)
        _predict_offers(belief, slots, space)
        _weigh_candidates(belief, slots, context, space)
        best = 0.0
        for rank in range(len(space.candidates)):
            if not belief.refused[slots[rank]]:
                value = _propose(belief, context, space, rank, horizon)
                values[row, Move.PROPOSE + rank], best = value, max(best, value)
        standing = progress.heard != NONE
        offer = space.current if standing else space.coming
        confirmed = chance_to_accept(belief, max(progress.offers - 1, 0))
        values[row, Move.REPEAT.value] = discount * _hearing_value(context, offer, confirmed, best)
        for rank in range(len(our_costs)):
            if slots[rank] == progress.heard:
                price = our_costs[rank] + total(offer.costs)
                values[row, Move.ACCEPT.value] = BOTH_UTILITIES * offer.chances[rank] - price


@rule
def _predict_offers(belief: CalendarBelief, slots: Array, space: PlanSpace) -> None:
    compare(belief, space.ranking)
    find_cheapest(belief, space.ranking)
    for rank, slot in enumerate(slots):
        current, coming = belief.today[slot, CURRENT], space.ranking.cheapest[slot]
        space.current.chances[rank] = total(current)
        space.current.costs[rank] = dot(current, MIDDLES)
        space.coming.chances[rank] = total(coming)
        space.coming.costs[rank] = dot(coming, MIDDLES)


@rule
def _weigh_candidates(
    belief: CalendarBelief, slots: Array, context: CalendarContext, space: PlanSpace
) -> None:
    candidates, order = space.candidates, space.order
    for rank in range(len(candidates)):
        candidate, slot = candidates[rank], slots[rank]
        candidate.chance = candidate.gain = 0
        if not belief.refused[slot]:
            predict_answer(belief, slot, space.ranking)
            today, accepts = belief.today[slot], space.ranking.accepts
            for standing in range(STANDINGS):
                for cost in range(BINS):
                    both = today[standing, cost] * accepts[standing, cost]
                    candidate.chance += both
                    candidate.gain += both * (BOTH_UTILITIES - context.costs[rank] - MIDDLES[cost])
        candidate.index = candidate.gain / (1 - context.discount * (1 - candidate.chance))
        place = rank
        while place and candidates[order[place - 1]].index < candidate.index:
            order[place], place = order[place - 1], place - 1
        order[place] = rank


@rule
def _propose(
    belief: CalendarBelief, context: CalendarContext, space: PlanSpace, rank: int, horizon: int
) -> float:
    """The value of a proposal, computed backwards from the last proposal that may follow it."""
    value, confirmed = 0.0, chance_to_accept(belief, belief.progress.offers)
    for place in range(min(horizon, len(space.order)) - 1, -2, -1):
        proposed = space.order[place] if place >= 0 else rank
        if place < 0 or proposed != rank:
            candidate = space.candidates[proposed]
            later = _hearing_value(context, space.coming, confirmed, value)
            value = candidate.gain + (1 - candidate.chance) * context.discount * later
    return value


@rule
def _hearing_value(
    context: CalendarContext, offer: Offer, confirmed: float, otherwise: float
) -> float:
    """The value of hearing an offer, and of accepting it, proposing it back or doing `otherwise`.

    Proposing it back risks no misunderstanding, but the user agrees only with chance `confirmed`.
    """
    value, paid, later = 0.0, total(offer.costs), context.discount * otherwise
    for right, wrong in (context.clear, context.doubtful):
        for rank, our_cost in enumerate(context.costs):
            true, false = right * offer.chances[rank], wrong * (1 - offer.chances[rank])
            gain = true * (BOTH_UTILITIES - our_cost) - right * offer.costs[rank]
            accepting = gain - false * our_cost - wrong * (paid - offer.costs[rank])
            confirming = confirmed * gain + (true * (1 - confirmed) + false) * later
            value += max(accepting, confirming, (true + false) * otherwise)
    return value

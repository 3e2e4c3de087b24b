"""Choosing a move: after a refusal come the best few other slots, or the user's next offer."""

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
    about,
    dot,
    total,
)
from dialogym.transfer.bayes.negotiation.calendar.habits import (
    Ranking,
    chance_to_accept,
    compare,
    find_cheapest,
    foresee_answer,
)
from dialogym.transfer.bayes.negotiation.patience import likely
from dialogym.transfer.bayes.negotiation.recognition import Hearing, foresee
from dialogym.transfer.bayes.negotiation.values import BOTH_UTILITIES

MAX_CANDIDATES = 12  # The system's dearer slots are not proposed.
_MAX_DISCOUNT = 0.99

CANDIDATE = np.dtype(
    [
        ("chance", "f8"),  # that the user accepts it
        ("gain", "f8"),  # that chance times what the agreement returns
        ("index", "f8"),  # Gittins's, which orders the proposals that follow
    ]
)


class Offer(NamedTuple):
    """An offer that is about to be heard, by the system's rank of the slot."""

    chances: Array
    costs: Array  # the user's expected cost, times the chance


class Prospect(NamedTuple):
    """What holds throughout a plan."""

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
        belief, own, slots = about(beliefs, lanes[row]), costs[row], names[row]
        progress = belief.progress
        clear, doubtful = foresee(belief.recognition, len(own))
        discount = min(likely(belief.patience), _MAX_DISCOUNT) * (progress.turns + 1 < MAX_TURNS)
        prospect = Prospect(own, clear, doubtful, discount)
        _foresee_offers(belief, slots, space)
        _weigh_candidates(belief, slots, prospect, space)
        best = 0.0
        for rank in range(len(space.candidates)):
            if not belief.refused[slots[rank]]:
                value = _propose(belief, prospect, space, rank, horizon)
                values[row, Move.PROPOSE + rank], best = value, max(best, value)
        standing = progress.heard != NONE
        offer = space.current if standing else space.coming
        confirmed = chance_to_accept(belief, max(progress.offers - 1, 0))
        values[row, Move.REPEAT.value] = discount * _listen(prospect, offer, confirmed, best)
        for rank in range(len(own)):
            if slots[rank] == progress.heard:
                price = own[rank] + total(offer.costs)
                values[row, Move.ACCEPT.value] = BOTH_UTILITIES * offer.chances[rank] - price


@rule
def _foresee_offers(belief: CalendarBelief, slots: Array, space: PlanSpace) -> None:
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
    belief: CalendarBelief, slots: Array, prospect: Prospect, space: PlanSpace
) -> None:
    candidates, order = space.candidates, space.order
    for rank in range(len(candidates)):
        this, slot = candidates[rank], slots[rank]
        this.chance = this.gain = 0
        if not belief.refused[slot]:
            foresee_answer(belief, slot, space.ranking)
            for standing in range(STANDINGS):
                for cost in range(BINS):
                    both = (
                        belief.today[slot, standing, cost] * space.ranking.accepts[standing, cost]
                    )
                    this.chance += both
                    this.gain += both * (BOTH_UTILITIES - prospect.costs[rank] - MIDDLES[cost])
        this.index = this.gain / (1 - prospect.discount * (1 - this.chance))
        place = rank
        while place and candidates[order[place - 1]].index < this.index:
            order[place], place = order[place - 1], place - 1
        order[place] = rank


@rule
def _propose(
    belief: CalendarBelief, prospect: Prospect, space: PlanSpace, rank: int, horizon: int
) -> float:
    """The value of a proposal, worked out backwards from the last of those that may follow it."""
    value, confirmed = 0.0, chance_to_accept(belief, belief.progress.offers)
    for place in range(min(horizon, len(space.order)) - 1, -2, -1):
        proposed = space.order[place] if place >= 0 else rank
        if place < 0 or proposed != rank:
            this, later = (
                space.candidates[proposed],
                _listen(prospect, space.coming, confirmed, value),
            )
            value = this.gain + (1 - this.chance) * prospect.discount * later
    return value


@rule
def _listen(prospect: Prospect, offer: Offer, confirmed: float, otherwise: float) -> float:
    """The value of hearing an offer, and of accepting it, proposing it back or doing `otherwise`.

    Proposing it back risks no misunderstanding, but the user agrees only with chance `confirmed`.
    """
    value, paid, later = 0.0, total(offer.costs), prospect.discount * otherwise
    for right, wrong in (prospect.clear, prospect.doubtful):
        for rank, own in enumerate(prospect.costs):
            true, false = right * offer.chances[rank], wrong * (1 - offer.chances[rank])
            gain = true * (BOTH_UTILITIES - own) - right * offer.costs[rank]
            accepting = gain - false * own - wrong * (paid - offer.costs[rank])
            confirming = confirmed * gain + (true * (1 - confirmed) + false) * later
            value += max(accepting, confirming, (true + false) * otherwise)
    return value

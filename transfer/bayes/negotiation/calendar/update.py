"""Bayes' rule at every exchange, after which the slots are assumed to be independent again.

This is assumed-density filtering. Between dialogues, today's costs update the usual costs.
"""

import math
from typing import NamedTuple

import numpy as np

from dialogym.arrays import Array, Record
from dialogym.envs.negotiation.rules import NONE, UTILITY, Move
from dialogym.jit import kernel, rule
from dialogym.transfer.bayes.negotiation.calendar.belief import (
    BINS,
    CURRENT,
    EARLIER,
    EDGES,
    LOYALTIES,
    MAX_LOYALTY,
    STANDINGS,
    WAITING,
    WIDTHS,
    CalendarBelief,
    belief_of,
    dot,
    normalize,
    total,
)
from dialogym.transfer.bayes.negotiation.calendar.habits import (
    LAPSE,
    Ranking,
    compare,
    find_cheapest,
    predict_answer,
)
from dialogym.transfer.bayes.negotiation.exchanges import Event
from dialogym.transfer.bayes.negotiation.patience import users_cost
from dialogym.transfer.bayes.negotiation.recognition import (
    LEAST_WEIGHT,
    calibrate,
    score_likelihood,
)

_COST_SPREAD = 0.003  # of a cost that is inferred from a reward, since patience is only estimated
_UNLIKELY = 1e-6


class Evidence(NamedTuple):
    """The likelihood of an event, as the product of two factors."""

    slots: Array  # by the slot that the user has offered
    costs: Array  # by bin of the cost in question


def update(beliefs: CalendarBelief, exchanges: Array) -> None:
    """Update the beliefs in place. Each user's exchanges must be in time order."""
    slots = beliefs.usual.shape[1]
    _update(beliefs, exchanges, Evidence(np.zeros(slots), np.zeros(BINS)), Ranking.of(slots))


@kernel
def _update(
    beliefs: CalendarBelief, exchanges: Array, evidence: Evidence, ranking: Ranking
) -> None:
    for exchange in exchanges:
        belief, event = belief_of(beliefs, exchange.user), exchange.event
        progress = belief.progress
        if exchange.begins:
            _begin(belief, evidence.costs)
        else:
            progress.turns += 1
        if event == Event.NOTHING or event == Event.ASKED:
            continue
        _fill_evidence(belief, exchange, evidence)
        standing, proposed = progress.heard != NONE, exchange.action >= Move.PROPOSE
        if proposed:
            _learn_from_answer(belief, exchange.offered_slot, event, evidence, ranking)
        elif standing:
            _revise_offer(belief, evidence)
        # A score is used one exchange later, once the reply shows whether the hearing was right.
        if standing:
            right = min(total(belief.today[progress.heard, CURRENT]), 1.0)
            calibrate(belief.recognition, progress.logit, right)
        if event == Event.OFFER:
            if proposed or not standing:
                _take_offer(belief, evidence, ranking)
            progress.heard, progress.logit = exchange.heard_slot, exchange.logit


@rule
def _begin(belief: CalendarBelief, scratch: Array) -> None:
    progress = belief.progress
    if progress.begun:
        _update_usual(belief, scratch)
    progress.heard, progress.turns, progress.offers, progress.begun = NONE, 0, 0, True
    loyalty = _mean_loyalty(belief)
    for slot in range(len(belief.usual)):
        today, belief.refused[slot] = belief.today[slot], False
        for cost in range(BINS):
            today[WAITING, cost] = _expected(belief, loyalty, slot, cost)
            today[EARLIER, cost] = today[CURRENT, cost] = 0


@rule
def _mean_loyalty(belief: CalendarBelief) -> float:
    return min(dot(belief.loyalty, LOYALTIES), MAX_LOYALTY)


@rule
def _expected(belief: CalendarBelief, loyalty: float, slot: int, cost: int) -> float:
    """The probability of a cost at the start of a dialogue."""
    return float(loyalty * belief.usual[slot, cost] + (1 - loyalty) * WIDTHS[cost])


@rule
def _any_standing(today: Array, cost: int) -> float:
    return float(today[WAITING, cost] + today[EARLIER, cost] + today[CURRENT, cost])


@rule
def _update_usual(belief: CalendarBelief, likelihood: Array) -> None:
    """Update the usual costs and the loyalty with the last dialogue's evidence about each cost."""
    loyalty = _mean_loyalty(belief)
    for slot in range(len(belief.usual)):
        usual, today = belief.usual[slot], belief.today[slot]
        for cost in range(BINS):
            likelihood[cost] = _any_standing(today, cost) / _expected(belief, loyalty, slot, cost)
        if_usual, if_fresh = dot(usual, likelihood), dot(WIDTHS, likelihood)
        for cost in range(BINS):
            usual[cost] *= loyalty * likelihood[cost] + (1 - loyalty) * if_fresh
        normalize(usual)
        for level, share in enumerate(LOYALTIES):
            weight = belief.loyalty[level] * (share * if_usual + (1 - share) * if_fresh)
            belief.loyalty[level] = max(weight, LEAST_WEIGHT)
        normalize(belief.loyalty)


@rule
def _fill_evidence(belief: CalendarBelief, exchange: Record, evidence: Evidence) -> None:
    """Fill `evidence`. A hearing or a deal points to a slot, and a deal's reward reveals a cost."""
    progress, slots, event = belief.progress, len(evidence.slots), exchange.event
    heard, right, wrong = progress.heard, 1.0, 1.0
    for cost in range(BINS):
        evidence.costs[cost] = 1
    if event == Event.OFFER:
        heard = exchange.heard_slot
        right, wrong = score_likelihood(belief.recognition, exchange.logit, slots)
    elif event == Event.AGREED or event == Event.MISUNDERSTOOD:
        right, wrong = (1.0, _UNLIKELY) if event == Event.AGREED else (_UNLIKELY, 1.0)
        best = 2 * UTILITY * (event == Event.AGREED) - exchange.own_cost
        paid = users_cost(belief.patience, exchange.reward, best, progress.turns - 1)
        for cost in range(BINS):
            within = _share_below(EDGES[cost + 1], paid) - _share_below(EDGES[cost], paid)
            evidence.costs[cost] = within / WIDTHS[cost] + _UNLIKELY
    for slot in range(slots):
        evidence.slots[slot] = right if slot == heard else wrong


@rule
def _share_below(edge: float, paid: float) -> float:
    return math.erfc((paid - edge) / (_COST_SPREAD * math.sqrt(2))) / 2


@rule
def _learn_from_answer(
    belief: CalendarBelief, slot: int, event: int, evidence: Evidence, ranking: Ranking
) -> None:
    """Update the proposed slot's cost, and the number of slots that the user accepts."""
    if belief.refused[slot]:
        return
    accepted, today = event == Event.AGREED or event == Event.MISUNDERSTOOD, belief.today[slot]
    belief.refused[slot] = not accepted
    compare(belief, ranking)
    predict_answer(belief, slot, ranking)
    for standing in range(STANDINGS):
        for cost in range(BINS):
            today[standing, cost] *= evidence.costs[cost]
    normalize(today)
    _count_acceptable(belief, today, accepted, ranking)
    was_current = total(today[CURRENT])
    for standing in range(STANDINGS):
        for cost in range(BINS):
            chance = ranking.accepts[standing, cost]
            today[standing, cost] *= chance if accepted else 1 - chance
    normalize(today)
    if was_current > 0:
        _share_out_offer(belief, slot)


@rule
def _count_acceptable(
    belief: CalendarBelief, today: Array, accepted: bool, ranking: Ranking
) -> None:
    offers, within = belief.progress.offers, 0.0
    for acceptable in range(len(belief.acceptable)):
        if acceptable == max(offers, 1):
            within += total(today[EARLIER]) + total(today[CURRENT])
        if acceptable > offers:
            within += dot(today[WAITING], ranking.ranks[acceptable - offers - 1])
        chance = LAPSE + (1 - 2 * LAPSE) * within
        weight = belief.acceptable[acceptable] * (chance if accepted else 1 - chance)
        belief.acceptable[acceptable] = max(weight, LEAST_WEIGHT)
    normalize(belief.acceptable)


@rule
def _share_out_offer(belief: CalendarBelief, settled: int) -> None:
    """Only one slot is on offer, so rescale the other slots to the remaining probability."""
    left, had = 1 - total(belief.today[settled, CURRENT]), LEAST_WEIGHT
    for slot in range(len(belief.today)):
        had += total(belief.today[slot, CURRENT]) * (slot != settled)
    for slot in range(len(belief.today)):
        if slot != settled:
            today = belief.today[slot]
            current, others = total(today[CURRENT]), total(today[WAITING]) + total(today[EARLIER])
            rest = max(1 - current * left / had, LEAST_WEIGHT) / max(others, LEAST_WEIGHT)
            for cost in range(BINS):
                today[WAITING, cost] *= rest
                today[EARLIER, cost] *= rest
                today[CURRENT, cost] *= max(left, LEAST_WEIGHT) / had
            normalize(today)


@rule
def _revise_offer(belief: CalendarBelief, evidence: Evidence) -> None:
    """The current offer was heard again, or accepted."""
    fit = 0.0
    for slot in range(len(belief.today)):
        fit += evidence.slots[slot] * dot(belief.today[slot, CURRENT], evidence.costs)
    for slot in range(len(belief.today)):
        today = belief.today[slot]
        slot_fit = evidence.slots[slot] * dot(today[CURRENT], evidence.costs)
        others = total(today[WAITING]) + total(today[EARLIER])
        if_another = max(fit - slot_fit, LEAST_WEIGHT * fit) / max(others, LEAST_WEIGHT)
        for cost in range(BINS):
            today[WAITING, cost] *= if_another
            today[EARLIER, cost] *= if_another
            today[CURRENT, cost] *= evidence.slots[slot] * evidence.costs[cost]
        normalize(today)


@rule
def _take_offer(belief: CalendarBelief, evidence: Evidence, ranking: Ranking) -> None:
    """The offered slot was the cheapest of the waiting slots, so all the others cost more."""
    slots, heard_at = len(belief.today), evidence.costs
    if belief.progress.offers == slots:
        _start_the_list_again(belief)
    belief.progress.offers += 1
    compare(belief, ranking)
    find_cheapest(belief, ranking)
    for cost in range(BINS):
        heard_at[cost] = dot(ranking.cheapest[:, cost], evidence.slots)
    heard = total(evidence.slots)
    for slot in range(slots):
        today, slot_fit = belief.today[slot], evidence.slots[slot]
        another = LAPSE / slots * max(heard - slot_fit, LEAST_WEIGHT * heard)
        for cost in range(BINS):
            cheapest = ranking.cheapest[slot, cost]
            in_bin = max(heard_at[cost] - slot_fit * cheapest, 0) / (1 - ranking.below[slot, cost])
            offered = slot_fit * (cheapest + LAPSE / slots * _any_standing(today, cost))
            today[WAITING, cost] *= another + in_bin / 2
            today[EARLIER, cost] += today[CURRENT, cost]
            today[CURRENT, cost] = offered
            another += in_bin
        for cost in range(BINS):
            today[EARLIER, cost] *= another
        normalize(today)


@rule
def _start_the_list_again(belief: CalendarBelief) -> None:
    belief.progress.offers = 0
    for today in belief.today:
        for cost in range(BINS):
            today[WAITING, cost] = _any_standing(today, cost)
            today[EARLIER, cost] = today[CURRENT, cost] = 0

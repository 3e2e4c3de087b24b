"""The steps of planning. Each computes a plan's value from the values of what can follow it.

A value holds the expected return for each slot that the user may really have offered, as an
α-vector of a POMDP does.
"""

from typing import NamedTuple

from dialogym.arrays import Array
from dialogym.envs.negotiation.kernels import Action
from dialogym.envs.negotiation.rules import NONE, UTILITY
from dialogym.jit import rule
from dialogym.transfer.bayes.negotiation.belief import proposal
from dialogym.transfer.bayes.negotiation.offers import next_offers, relation_share, sum_up
from dialogym.transfer.bayes.negotiation.recognition import Hearing
from dialogym.transfer.bayes.negotiation.reply_model import KNOTS, RELATIONS, SystemAct, UserReply

ACTIONS = len(Action)
BOTH_UTILITIES = 2 * UTILITY


class PlanContext(NamedTuple):
    """The values that stay constant during planning."""

    costs: Array  # the system's
    earlier: Array
    clear: Hearing  # the chances of a hearing whose score looks right,
    doubtful: Hearing  # and of one that looks wrong
    discount: float


class Answer(NamedTuple):
    """The probabilities of a user's replies to an act, and the expected return from agreement."""

    same: float
    mine: float
    other: float
    ask: float
    gain: float


@rule
def offer_cost(chances: Array) -> float:
    """The user's expected cost of their offer. `chances` are those of one stage."""
    cost = 0.0
    for knot in range(KNOTS):
        cost += chances[SystemAct.ACCEPT.value, UserReply.AGREE + knot] * knot / (KNOTS - 1)
    return cost


@rule
def answer_to(chances: Array, context: PlanContext, act: int, offer: int, slot: int) -> Answer:
    same = mine = other = ask = gain = 0.0
    for relation in range(RELATIONS):
        share = relation_share(relation, context.earlier, offer, slot)
        if share > 0:
            row = chances[act + relation]
            same += share * row[UserReply.SAME.value]
            mine += share * row[UserReply.MINE.value]
            other += share * row[UserReply.OTHER.value]
            ask += share * row[UserReply.ASK.value]
            for knot in range(KNOTS if slot != NONE else 0):
                left = BOTH_UTILITIES - context.costs[slot] - knot / (KNOTS - 1)
                gain += share * row[UserReply.AGREE + knot] * left
    return Answer(same, mine, other, ask, gain)


@rule
def act_value(
    chances: Array,
    context: PlanContext,
    act: int,
    advances: int,
    standing: bool,
    hearing: Array,
    asked: Array,
    values: Array,
) -> None:
    """An act's value, from those of `hearing` the next offer and of being `asked` to repeat."""
    slot, tried = proposal(act, advances, len(values))
    sums, answer = sum_up(hearing, tried), Answer(0.0, 0.0, 0.0, 0.0, 0.0)
    for index in range(len(values)):
        offer = index if standing else NONE
        if index == 0 or slot <= index <= slot + 1:  # It differs only at the proposed slot.
            answer = answer_to(chances, context, act, offer, slot)
        same, mine, other = next_offers(hearing, sums, offer)
        later = answer.same * same + answer.mine * mine + answer.other * other
        values[index] = answer.gain + context.discount * (later + answer.ask * asked[index])


@rule
def repeat_until_clear(chances: Array, context: PlanContext, cost: float, values: Array) -> None:
    """Ask again until a score looks right, and then accept: a geometric series."""
    right, wrong = context.clear
    carry = context.discount * chances[SystemAct.REPEAT.value, UserReply.OFFER.value]
    clear, total = right + wrong * (len(values) - 1), 0.0
    for slot in range(len(values)):
        total += context.costs[slot]
    for offer in range(len(values)):
        our_cost = context.costs[offer]
        gain = right * (BOTH_UTILITIES - our_cost) - wrong * (total - our_cost) - clear * cost
        values[offer] = carry * gain / (1 - carry * (1 - clear))


@rule
def hearing_value(
    context: PlanContext, coming: Array, acting: Array, cost: float, scratch: Array, values: Array
) -> None:
    """The value of hearing an offer, expected as `coming`, and of then doing what seems best.

    `acting` holds the values of all actions except ACCEPT. Every slot explains a hearing with the
    likelihood `wrong`, and the slot heard with `extra` more, which keeps the work linear.
    """
    averages, taken_in_error = scratch[0], scratch[1]
    slots, mass, paid_in_error = len(values), 0.0, 0.0
    for offer in range(slots):
        values[offer] = 0
        mass += coming[offer]
    for action in range(Action.REPEAT.value, ACTIONS):
        averages[action] = taken_in_error[action] = 0
        for offer in range(slots):
            averages[action] += coming[offer] * acting[action, offer]
    for right, wrong in (context.clear, context.doubtful):
        extra = right - wrong
        for heard in range(slots):
            price = context.costs[heard] + cost
            accepted = BOTH_UTILITIES * right - extra * price
            best, highest = Action.ACCEPT.value, coming[heard] * accepted - wrong * mass * price
            for action in range(Action.REPEAT.value, ACTIONS):
                value = wrong * averages[action] + extra * coming[heard] * acting[action, heard]
                if value > highest:
                    best, highest = action, value
            if best == Action.ACCEPT:
                values[heard] += accepted
                paid_in_error += wrong * price
            else:
                values[heard] += extra * acting[best, heard]
                taken_in_error[best] += wrong
    for offer in range(slots):
        values[offer] -= paid_in_error
        for action in range(Action.REPEAT.value, ACTIONS):
            values[offer] += taken_in_error[action] * acting[action, offer]

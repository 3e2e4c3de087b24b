"""Bayes' rule at every exchange, over the user's kind, recognition model and true offer."""

from typing import NamedTuple

import numpy as np

from dialogym.arrays import Array, Record
from dialogym.envs.negotiation.kernels import Action
from dialogym.envs.negotiation.rules import NONE, UTILITY
from dialogym.jit import kernel, rule
from dialogym.transfer.bayes.negotiation.belief import (
    Belief,
    UserPrior,
    begin,
    belief_of,
    offer_if_any,
    proposal,
    stage_now,
    system_act,
    track_state,
)
from dialogym.transfer.bayes.negotiation.exchanges import Event
from dialogym.transfer.bayes.negotiation.offers import (
    expect_offer,
    next_offers,
    relation_share,
    sum_up,
)
from dialogym.transfer.bayes.negotiation.patience import users_cost
from dialogym.transfer.bayes.negotiation.recognition import (
    LEAST_WEIGHT,
    Hearing,
    calibrate,
    score_likelihood,
)
from dialogym.transfer.bayes.negotiation.reply_model import (
    KNOTS,
    RELATIONS,
    REPLIES,
    TABLE,
    Relation,
    UserReply,
    count,
    predict,
    share_of_knot,
)


class Workspace(NamedTuple):
    """The working space of an update."""

    slot_fit: Array  # for each slot, the likelihood of the hearing if that slot was said
    reply_fit: Array  # by current offer and reply, the likelihood of the event
    fit: Array  # the same by relation and reply, times the relation's probability
    by_kind: Array  # a TABLE of one kind's chances
    chances: Array  # by relation and reply: over all kinds, and divided by the evidence
    offers: Array  # the same by current offer, for SAME, MINE and OTHER
    coming: Array  # the same by the slot offered next


def update(beliefs: Belief, prior: UserPrior, exchanges: Array) -> None:
    """Update the beliefs in place. Each user's exchanges must be in time order."""
    slots = beliefs.current.shape[1]
    work = Workspace(
        slot_fit=np.zeros(slots),
        reply_fit=np.zeros((slots, REPLIES)),
        fit=np.zeros((RELATIONS, REPLIES)),
        by_kind=np.zeros(TABLE),
        chances=np.zeros((RELATIONS, REPLIES)),
        offers=np.zeros((slots, UserReply.OFFER)),
        coming=np.zeros(slots),
    )
    _update(beliefs, prior.kinds, exchanges, work)


@kernel
def _update(beliefs: Belief, kinds: Array, exchanges: Array, work: Workspace) -> None:
    for exchange in exchanges:
        belief = belief_of(beliefs, exchange.user)
        state = belief.state
        if exchange.begins:
            begin(belief)
        else:
            state.turns += 1
        if exchange.event == Event.NOTHING:
            continue
        act = system_act(state, exchange.action)
        slot, tried = proposal(act, state.advances, len(belief.current))
        _fit_event(belief, exchange, tried, work)
        _fit_replies(belief, slot, work)
        _weigh_kinds(belief, kinds, act, slot, work)
        _count_reply(belief, act, slot, tried, work)
        _revise_offer(belief, slot, work)
        # A score is used one exchange later, once the reply shows whether the hearing was right.
        if state.heard != NONE and exchange.event != Event.ASKED:
            calibrate(belief.recognition, state.logit, min(belief.current[state.heard], 1.0))
        if exchange.event == Event.OFFER:
            _take_offer(belief, tried, work)
        track_state(state, exchange, act)


@rule
def _fit_event(belief: Belief, exchange: Record, tried: int, work: Workspace) -> None:
    state, slots, event = belief.state, len(belief.current), exchange.event
    hearing, cost = Hearing(0.0, 0.0), -1.0  # which fit no offer and no agreement
    if event == Event.OFFER:
        hearing = score_likelihood(belief.recognition, exchange.logit, slots)
    elif event == Event.AGREED or event == Event.MISUNDERSTOOD:
        best = 2 * UTILITY * (event == Event.AGREED) - exchange.own_cost
        cost = users_cost(belief.patience, exchange.reward, best, state.turns - 1)
    for slot in range(slots):
        work.slot_fit[slot] = hearing.right if slot == exchange.heard else hearing.wrong
    sums = sum_up(work.slot_fit, tried)
    for offer in range(slots):
        reply_fit = work.reply_fit[offer]
        for reply, likelihood in enumerate(
            next_offers(work.slot_fit, sums, offer_if_any(state, offer))
        ):
            reply_fit[reply] = likelihood
        reply_fit[UserReply.ASK.value] = event == Event.ASKED
        reply_fit[UserReply.HANG_UP.value] = event == Event.HUNG_UP
        fits = exchange.action != Action.ACCEPT or (offer == state.heard) == (event == Event.AGREED)
        for knot in range(KNOTS):
            reply_fit[UserReply.AGREE + knot] = fits * share_of_knot(cost, knot)


@rule
def _fit_replies(belief: Belief, slot: int, work: Workspace) -> None:
    for relation in range(RELATIONS):
        for reply in range(REPLIES):
            work.fit[relation, reply] = work.chances[relation, reply] = 0
        for offer in range(len(belief.current)):
            share = relation_share(
                relation, belief.earlier, offer_if_any(belief.state, offer), slot
            )
            for reply in range(REPLIES):
                work.fit[relation, reply] += (
                    belief.current[offer] * share * work.reply_fit[offer, reply]
                )


@rule
def _weigh_kinds(belief: Belief, kinds: Array, act: int, slot: int, work: Workspace) -> None:
    stage, weights, evidence = stage_now(belief.state), belief.weights, 0.0
    for kind in range(len(weights)):
        weight, weights[kind] = weights[kind], 0
        for relation in range(RELATIONS if slot != NONE else 1):
            row = work.by_kind[stage, act + relation]
            for reply in range(REPLIES):
                row[reply] = 0
            predict(kinds[kind], belief.counts, act + relation, stage, stage, weight, work.by_kind)
            for reply in range(REPLIES):
                weights[kind] += row[reply] * work.fit[relation, reply]
                work.chances[relation, reply] += row[reply]
        evidence += weights[kind]
    for kind in range(len(weights)):
        weights[kind] = max(weights[kind] / evidence, LEAST_WEIGHT)
    for relation in range(RELATIONS):
        for reply in range(REPLIES):
            work.chances[relation, reply] /= evidence


@rule
def _count_reply(belief: Belief, act: int, slot: int, tried: int, work: Workspace) -> None:
    """Count each reply by its posterior probability, as EM does.

    For the three offers, only the difference is counted, since the rest would repeat the prior.
    """
    stage = stage_now(belief.state)
    for relation in range(RELATIONS if slot != NONE else 1):
        chances, fit, offered = work.chances[relation], work.fit[relation], 0.0
        common = min(
            fit[UserReply.SAME.value], fit[UserReply.MINE.value], fit[UserReply.OTHER.value]
        )
        no_same, no_mine = belief.state.heard == NONE, tried == (relation == Relation.CURRENT)
        for reply in range(REPLIES):
            share = offered if reply == UserReply.OFFER else chances[reply] * fit[reply]
            if reply < UserReply.OFFER:
                offered += share
                share -= chances[reply] * common
            void = (reply == UserReply.SAME and no_same) or (reply == UserReply.MINE and no_mine)
            counted = UserReply.OTHER.value if void else reply
            count(belief.counts, stage, act + relation, counted, share)


@rule
def _revise_offer(belief: Belief, slot: int, work: Workspace) -> None:
    """Update the belief about the offer that stood before the event."""
    for offer in range(len(belief.current)):
        prior, belief.current[offer] = belief.current[offer], 0
        for reply in range(REPLIES):
            chance = 0.0
            for relation in range(RELATIONS):
                share = relation_share(
                    relation, belief.earlier, offer_if_any(belief.state, offer), slot
                )
                chance += prior * share * work.chances[relation, reply]
            belief.current[offer] += chance * work.reply_fit[offer, reply]
            if reply < UserReply.OFFER:
                work.offers[offer, reply] = chance


@rule
def _take_offer(belief: Belief, tried: int, work: Workspace) -> None:
    """Replace the current offer with the new one."""
    standing = belief.state.heard != NONE
    expect_offer(work.offers, standing, tried, work.coming)
    for offer in range(len(belief.current)):
        repeated = work.offers[offer, UserReply.SAME.value] * work.slot_fit[offer]
        dropped = belief.current[offer] - repeated
        belief.earlier[offer] += (1 - belief.earlier[offer]) * max(dropped, 0.0) * standing
        belief.current[offer] = work.coming[offer] * work.slot_fit[offer]

"""Bayes' rule at every exchange: over the user's kind, how it is heard, and its true offer."""

from typing import NamedTuple

import numpy as np

from dialogym.arrays import Array, Record
from dialogym.envs.negotiation.kernels import Action
from dialogym.envs.negotiation.rules import NONE, UTILITY
from dialogym.jit import kernel, rule
from dialogym.transfer.bayes.negotiation.belief import (
    Belief,
    UserPrior,
    about,
    begin,
    cue_of,
    held,
    note,
    proposal,
    stage_now,
)
from dialogym.transfer.bayes.negotiation.exchanges import News
from dialogym.transfer.bayes.negotiation.offers import (
    expect_offer,
    next_offers,
    relation_share,
    sum_up,
)
from dialogym.transfer.bayes.negotiation.patience import users_cost
from dialogym.transfer.bayes.negotiation.recognition import LEAST_WEIGHT, Hearing, calibrate, weigh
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

    sounds: Array  # for each slot, the likelihood of the hearing if that slot was said
    signs: Array  # by current offer and reply, the likelihood of the news
    fit: Array  # the same by relation and reply, times the relation's probability
    by_kind: Array  # a TABLE of one kind's chances
    chances: Array  # by relation and reply: over all kinds, and divided by the evidence
    offers: Array  # the same by current offer, for SAME, MINE and OTHER
    coming: Array  # the same by the slot offered next


def update(beliefs: Belief, prior: UserPrior, exchanges: Array) -> None:
    """Take in these exchanges, which are in order for each user."""
    slots = beliefs.current.shape[1]
    room = Workspace(
        sounds=np.zeros(slots),
        signs=np.zeros((slots, REPLIES)),
        fit=np.zeros((RELATIONS, REPLIES)),
        by_kind=np.zeros(TABLE),
        chances=np.zeros((RELATIONS, REPLIES)),
        offers=np.zeros((slots, UserReply.OFFER)),
        coming=np.zeros(slots),
    )
    _update(beliefs, prior.kinds, exchanges, room)


@kernel
def _update(beliefs: Belief, kinds: Array, exchanges: Array, room: Workspace) -> None:
    for exchange in exchanges:
        belief = about(beliefs, exchange.user)
        talk = belief.talk
        if exchange.begins:
            begin(belief)
        else:
            talk.turns += 1
        if exchange.news == News.NOTHING:
            continue
        cue = cue_of(talk, exchange.action)
        slot, tried = proposal(cue, talk.advances, len(belief.current))
        _read_signs(belief, exchange, tried, room)
        _fit_replies(belief, slot, room)
        _weigh_kinds(belief, kinds, cue, slot, room)
        _count_reply(belief, cue, slot, tried, room)
        _revise_offer(belief, slot, room)
        # A score is learned from one exchange late, when the reply has shown if it was right.
        if talk.heard != NONE and exchange.news != News.ASKED:
            calibrate(belief.recognition, talk.logit, min(belief.current[talk.heard], 1.0))
        if exchange.news == News.OFFER:
            _take_offer(belief, tried, room)
        note(talk, exchange, cue)


@rule
def _read_signs(belief: Belief, exchange: Record, tried: int, room: Workspace) -> None:
    talk, slots, news = belief.talk, len(belief.current), exchange.news
    hearing, cost = Hearing(0.0, 0.0), -1.0  # which fit no offer and no agreement
    if news == News.OFFER:
        hearing = weigh(belief.recognition, exchange.logit, slots)
    elif news == News.AGREED or news == News.MISUNDERSTOOD:
        best = 2 * UTILITY * (news == News.AGREED) - exchange.own_cost
        cost = users_cost(belief.patience, exchange.reward, best, talk.turns - 1)
    for said in range(slots):
        room.sounds[said] = hearing.right if said == exchange.heard else hearing.wrong
    sums = sum_up(room.sounds, tried)
    for offer in range(slots):
        signs = room.signs[offer]
        for reply, sound in enumerate(next_offers(room.sounds, sums, held(talk, offer))):
            signs[reply] = sound
        signs[UserReply.ASK.value] = news == News.ASKED
        signs[UserReply.HANG_UP.value] = news == News.HUNG_UP
        fits = exchange.action != Action.ACCEPT or (offer == talk.heard) == (news == News.AGREED)
        for knot in range(KNOTS):
            signs[UserReply.AGREE + knot] = fits * share_of_knot(cost, knot)


@rule
def _fit_replies(belief: Belief, slot: int, room: Workspace) -> None:
    for relation in range(RELATIONS):
        for reply in range(REPLIES):
            room.fit[relation, reply] = room.chances[relation, reply] = 0
        for offer in range(len(belief.current)):
            share = relation_share(relation, belief.earlier, held(belief.talk, offer), slot)
            for reply in range(REPLIES):
                room.fit[relation, reply] += (
                    belief.current[offer] * share * room.signs[offer, reply]
                )


@rule
def _weigh_kinds(belief: Belief, kinds: Array, cue: int, slot: int, room: Workspace) -> None:
    stage, weights, evidence = stage_now(belief.talk), belief.weights, 0.0
    for kind in range(len(weights)):
        weight, weights[kind] = weights[kind], 0
        for relation in range(RELATIONS if slot != NONE else 1):
            row = room.by_kind[stage, cue + relation]
            for reply in range(REPLIES):
                row[reply] = 0
            predict(kinds[kind], belief.counts, cue + relation, stage, stage, weight, room.by_kind)
            for reply in range(REPLIES):
                weights[kind] += row[reply] * room.fit[relation, reply]
                room.chances[relation, reply] += row[reply]
        evidence += weights[kind]
    for kind in range(len(weights)):
        weights[kind] = max(weights[kind] / evidence, LEAST_WEIGHT)
    for relation in range(RELATIONS):
        for reply in range(REPLIES):
            room.chances[relation, reply] /= evidence


@rule
def _count_reply(belief: Belief, cue: int, slot: int, tried: int, room: Workspace) -> None:
    """Count each reply by its posterior probability, as EM does.

    Of the three offers, only what sets them apart is counted. The rest would echo the prior.
    """
    stage = stage_now(belief.talk)
    for relation in range(RELATIONS if slot != NONE else 1):
        chances, fit, offered = room.chances[relation], room.fit[relation], 0.0
        common = min(
            fit[UserReply.SAME.value], fit[UserReply.MINE.value], fit[UserReply.OTHER.value]
        )
        no_same, no_mine = belief.talk.heard == NONE, tried == (relation == Relation.CURRENT)
        for reply in range(REPLIES):
            share = offered if reply == UserReply.OFFER else chances[reply] * fit[reply]
            if reply < UserReply.OFFER:
                offered += share
                share -= chances[reply] * common
            void = (reply == UserReply.SAME and no_same) or (reply == UserReply.MINE and no_mine)
            count(
                belief.counts,
                stage,
                cue + relation,
                UserReply.OTHER.value if void else reply,
                share,
            )


@rule
def _revise_offer(belief: Belief, slot: int, room: Workspace) -> None:
    """What the news says about the offer that stood before it."""
    for offer in range(len(belief.current)):
        prior, belief.current[offer] = belief.current[offer], 0
        for reply in range(REPLIES):
            chance = 0.0
            for relation in range(RELATIONS):
                share = relation_share(relation, belief.earlier, held(belief.talk, offer), slot)
                chance += prior * share * room.chances[relation, reply]
            belief.current[offer] += chance * room.signs[offer, reply]
            if reply < UserReply.OFFER:
                room.offers[offer, reply] = chance


@rule
def _take_offer(belief: Belief, tried: int, room: Workspace) -> None:
    """The new offer takes the place of the current one."""
    standing = belief.talk.heard != NONE
    expect_offer(room.offers, standing, tried, room.coming)
    for offer in range(len(belief.current)):
        dropped = (
            belief.current[offer] - room.offers[offer, UserReply.SAME.value] * room.sounds[offer]
        )
        belief.earlier[offer] += (1 - belief.earlier[offer]) * max(dropped, 0.0) * standing
        belief.current[offer] = room.coming[offer] * room.sounds[offer]

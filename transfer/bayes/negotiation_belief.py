"""The posterior over a user and over what it has offered, and its update at every exchange."""

from typing import NamedTuple

import numpy as np

from dialogym.envs.negotiation.kernels import Action
from dialogym.envs.negotiation.rules import NONE, UTILITY
from dialogym.jit import Array, Record, kernel, rule, view
from dialogym.transfer.bayes.negotiation_conduct import (
    KNOTS,
    RELATIONS,
    REPLIES,
    TABLE,
    Cue,
    Relation,
    Reply,
    count,
    predict,
    share_of_knot,
    stage_of,
)
from dialogym.transfer.bayes.negotiation_exchanges import News
from dialogym.transfer.bayes.negotiation_voice import LEAST_WEIGHT, Hearing, calibrate, weigh

TALK = np.dtype(
    [
        ("patience", "f8"),
        ("least_patience", "f8"),  # what this user's rewards have proved
        ("most_patience", "f8"),
        ("logit", "f8"),  # of the latest hearing
        ("heard", "i8"),
        ("proposed", "i8"),  # the system's last proposal
        ("proposals", "i8"),
        ("tried", "i8"),  # how many different slots those were
        ("turns", "i8"),
        ("user_led", "?"),  # It made an offer before the system's first proposal.
        ("repeated", "?"),  # The system has asked for an offer again.
        ("asked", "?"),  # It has just asked the system to repeat.
    ],
    align=True,
)
_LEAST_PATIENCE = 1e-3


class Prior(NamedTuple):
    """What the sources taught. The last kind and the last voice are those of a stranger."""

    kinds: Array  # a TABLE of pseudo-counts for each
    weights: Array
    voices: Array
    patience: float


class Belief(NamedTuple):
    """About one user; or about many, with a first axis for them."""

    talk: Record
    weights: Array  # the probability of each kind
    counts: Array  # a TABLE of its own replies
    voices: Array
    current: Array  # for each slot, the probability that it is the user's current offer,
    earlier: Array  # and, if it is not, that it was an earlier one


class Room(NamedTuple):
    """Working space of an update."""

    by_kind: Array  # a TABLE for one kind
    chances: Array  # by relation and reply, over all kinds
    fit: Array  # by relation and reply: how likely each makes what came back
    signs: Array  # the same by current offer and reply
    sounds: Array  # for each slot, the likelihood of the hearing if it was said
    coming: Array
    offers: Array  # by current offer, the chances of SAME, MINE and OTHER


def first_beliefs(prior: Prior, users: int, slots: int) -> Belief:
    talks = np.zeros(users, TALK)
    talks["patience"], talks["most_patience"] = prior.patience, 1
    weights, voices = np.tile(prior.weights, (users, 1)), np.tile(prior.voices, (users, 1))
    return Belief(talks, weights, np.zeros((users, *TABLE)), voices, *np.zeros((2, users, slots)))


def update(beliefs: Belief, prior: Prior, exchanges: Array) -> None:
    """Take in these exchanges, which are in order for each user."""
    slots = beliefs.current.shape[1]
    by_relation, by_slot = np.zeros((2, RELATIONS, REPLIES)), np.zeros((2, slots))
    signs = np.zeros((slots, REPLIES))
    room = Room(np.zeros(TABLE), *by_relation, signs, *by_slot, np.zeros((slots, 3)))
    _update(beliefs, prior.kinds, exchanges, room)


@view
def about(beliefs: Belief, user: int) -> Belief:
    return Belief(
        beliefs.talk[user],
        beliefs.weights[user],
        beliefs.counts[user],
        beliefs.voices[user],
        beliefs.current[user],
        beliefs.earlier[user],
    )


@rule
def stage_now(talk: Record) -> int:
    return stage_of(talk.user_led, talk.repeated, talk.proposals)


@rule
def held(talk: Record, offer: int) -> int:
    """The offer, unless the user has made none yet."""
    return offer if talk.heard != NONE else NONE


@rule
def proposal(talk: Record, action: int, slots: int) -> tuple[int, int]:
    """The cue that an action is now, and the slot that it proposes, or NONE."""
    if action == Action.ACCEPT:
        return Cue.ACCEPT.value, NONE
    if action == Action.REPEAT:
        return (Cue.ASK_BACK.value if talk.asked else Cue.REPEAT.value), NONE
    if action == Action.NEXT_BEST or talk.proposed == NONE:
        return Cue.PROPOSE.value, (talk.proposed + 1) % slots
    return (Cue.CLARIFY.value if talk.asked else Cue.INSIST.value), talk.proposed


@rule
def relation_share(relation: int, earlier: Array, offer: int, slot: int) -> float:
    """The probability that the proposed slot stands in this relation, given the current offer."""
    if slot == NONE:
        return 1.0 * (relation == Relation.NEVER)
    if slot == offer:
        return 1.0 * (relation == Relation.CURRENT)
    if relation == Relation.CURRENT:
        return 0.0
    return float(earlier[slot] if relation == Relation.EARLIER else 1 - earlier[slot])


@rule
def sums(values: Array, tried: int) -> tuple[float, float]:
    """Over the slots that the system has proposed, which are its cheapest, and over the rest."""
    mine = others = 0.0
    for slot, value in enumerate(values):
        mine, others = mine + value * (slot < tried), others + value * (slot >= tried)
    return mine, others


@rule
def _sizes(slots: int, offer: int, tried: int) -> tuple[int, int]:
    """How many slots MINE and OTHER can name."""
    return tried - (0 <= offer < tried), slots - tried - (offer >= tried)


@rule
def next_offers(
    values: Array, totals: tuple[float, float], offer: int, tried: int
) -> tuple[float, float, float]:
    """The mean of `values` over the slots that SAME, MINE and OTHER name, given their `sums`.

    A reply that can name no slot stands for OTHER, or else for MINE.
    """
    mines, others = _sizes(len(values), offer, tried)
    same = values[offer] if offer != NONE else 0.0
    mine = (totals[0] - same * (offer < tried)) / max(mines, 1)
    other = (totals[1] - same * (offer >= tried)) / others if others else mine
    return (same if offer != NONE else other), (mine if mines else other), other


@rule
def expect_offer(offers: Array, standing: bool, tried: int, coming: Array) -> None:
    """The chance of each slot, from those of SAME, MINE and OTHER with each current offer."""
    each_mine = each_other = 0.0
    for offer in range(len(coming)):
        mines, others = _sizes(len(coming), offer if standing else NONE, tried)
        same, mine, other = offers[offer, 0], offers[offer, 1], offers[offer, 2]
        other += same * (not standing) + mine * (mines == 0)
        mine = (mine + other * (others == 0)) / mines if mines else 0.0
        other = other / others if others else 0.0
        coming[offer] = standing * (same - (mine if offer < tried else other))
        each_mine, each_other = each_mine + mine, each_other + other
    for slot in range(len(coming)):
        coming[slot] = max(coming[slot] + (each_mine if slot < tried else each_other), 0.0)


@kernel
def _update(beliefs: Belief, kinds: Array, exchanges: Array, room: Room) -> None:
    for exchange in exchanges:
        belief = about(beliefs, exchange.user)
        talk = belief.talk
        if exchange.begins:
            _begin(belief)
        else:
            talk.turns += 1
        if exchange.news != News.NOTHING:
            cue, slot = proposal(talk, exchange.action, len(belief.current))
            _read_signs(belief, exchange, slot, room)
            _fit_replies(belief, slot, room)
            _weigh_kinds(belief, kinds, cue, slot, room)
            _count_reply(belief, cue, slot, room)
            _follow_offers(belief, exchange, slot, room)
            _note(talk, exchange, slot)
        elif not exchange.begins and talk.heard != NONE:
            calibrate(belief.voices, talk.logit, belief.current[talk.heard])


@rule
def _begin(belief: Belief) -> None:
    talk = belief.talk
    talk.heard = talk.proposed = NONE
    talk.proposals = talk.tried = talk.turns = 0
    talk.user_led = talk.repeated = talk.asked = False
    for slot in range(len(belief.current)):
        belief.current[slot], belief.earlier[slot] = 1 / len(belief.current), 0


@rule
def _note(talk: Record, exchange: Record, slot: int) -> None:
    talk.asked = exchange.news == News.ASKED
    talk.repeated |= exchange.action == Action.REPEAT and talk.heard != NONE
    if slot != NONE:
        talk.proposed, talk.proposals = slot, talk.proposals + 1
        talk.tried = max(talk.tried, slot + 1)
    if exchange.news == News.OFFER:
        talk.heard, talk.logit = exchange.heard, exchange.logit
        talk.user_led |= talk.proposals == 0


@rule
def _read_signs(belief: Belief, exchange: Record, slot: int, room: Room) -> None:
    """For each offer that the user may have had standing, how well each reply fits the news."""
    talk, slots, news = belief.talk, len(belief.current), exchange.news
    hearing, cost = Hearing(0.0, 0.0), -1.0
    if news == News.OFFER:
        hearing = weigh(belief.voices, exchange.logit, slots)
    elif news >= News.AGREED:
        cost = _users_cost(talk, exchange)
    for said in range(slots):
        room.sounds[said] = hearing.right if said == exchange.heard else hearing.wrong
    tried = max(talk.tried, slot + 1)
    totals = sums(room.sounds, tried)
    for offer in range(slots):
        signs, standing = room.signs[offer], held(talk, offer)
        signs[Reply.HANG_UP.value] = news == News.HUNG_UP
        signs[Reply.ASK.value] = news == News.ASKED
        same, mine, other = next_offers(room.sounds, totals, standing, tried)
        signs[Reply.SAME.value], signs[Reply.MINE.value] = same, max(mine, 0.0)
        signs[Reply.OTHER.value] = max(other, 0.0)
        fits = exchange.action != Action.ACCEPT or (offer == talk.heard) == (news == News.AGREED)
        for knot in range(KNOTS):
            signs[Reply.AGREE + knot] = fits * share_of_knot(cost, knot)


@rule
def _users_cost(talk: Record, exchange: Record) -> float:
    """What the agreed slot cost the user. Since that is in [0, 1], a reward also bounds patience."""
    most = 2 * UTILITY * (exchange.news == News.AGREED) - exchange.own_cost
    delay = talk.turns - 1
    if delay:
        larger, smaller = (most, most - 1) if most > 0 else (most - 1, min(most, -1e-9))
        least = (exchange.reward / larger) ** (1 / delay)
        talk.least_patience = max(talk.least_patience, least)
        if smaller != 0:
            talk.most_patience = min(talk.most_patience, (exchange.reward / smaller) ** (1 / delay))
        talk.patience = min(max(talk.patience, talk.least_patience), talk.most_patience)
    discount = max(talk.patience, _LEAST_PATIENCE) ** delay
    return float(min(max(most - exchange.reward / discount, 0.0), 1.0))


@rule
def _fit_replies(belief: Belief, slot: int, room: Room) -> None:
    """Average the signs over what the user may have offered."""
    for relation in range(RELATIONS):
        for reply in range(REPLIES):
            room.fit[relation, reply] = room.chances[relation, reply] = 0
        for offer, prior in enumerate(belief.current):
            share = prior * relation_share(relation, belief.earlier, held(belief.talk, offer), slot)
            for reply in range(REPLIES):
                room.fit[relation, reply] += share * room.signs[offer, reply]


@rule
def _weigh_kinds(belief: Belief, kinds: Array, cue: int, slot: int, room: Room) -> None:
    """Bayes' rule over kinds. `room.chances` gets each reply's prior chance over the evidence."""
    stage, evidence = stage_now(belief.talk), 0.0
    for kind, weight in enumerate(belief.weights):
        likelihood = 0.0
        for relation in range(RELATIONS if slot != NONE else 1):
            row = room.by_kind[stage, cue + relation]
            for reply in range(REPLIES):
                row[reply] = 0
            predict(kinds[kind], belief.counts, cue + relation, stage, stage, weight, room.by_kind)
            for reply in range(REPLIES):
                likelihood += row[reply] * room.fit[relation, reply]
                room.chances[relation, reply] += row[reply]
        belief.weights[kind] = likelihood
        evidence += likelihood
    for kind, weight in enumerate(belief.weights):
        belief.weights[kind] = max(weight / evidence, LEAST_WEIGHT)
    for relation in range(RELATIONS):
        for reply in range(REPLIES):
            room.chances[relation, reply] /= evidence


@rule
def _count_reply(belief: Belief, cue: int, slot: int, room: Room) -> None:
    """Count each reply by its posterior probability, as EM does.

    Of the three offers, only what sets them apart is counted. The rest would echo the prior.
    """
    stage, tried = stage_now(belief.talk), max(belief.talk.tried, slot + 1)
    for relation in range(RELATIONS if slot != NONE else 1):
        chances, fit, offered = room.chances[relation], room.fit[relation], 0.0
        common = min(fit[Reply.SAME.value], fit[Reply.MINE.value], fit[Reply.OTHER.value])
        for reply in range(REPLIES):
            named, share = reply, chances[reply] * fit[reply]
            if reply < Reply.OFFER:
                offered += share
                share -= chances[reply] * common
                if reply == Reply.MINE and tried == (relation == Relation.CURRENT):
                    named = Reply.OTHER.value
                if reply == Reply.SAME and belief.talk.heard == NONE:
                    named = Reply.OTHER.value
            elif reply == Reply.OFFER:
                share = offered
            count(belief.counts, stage, cue + relation, named, share)


@rule
def _follow_offers(belief: Belief, exchange: Record, slot: int, room: Room) -> None:
    """Bayes' rule over what the user had offered, and over what it has said now."""
    talk = belief.talk
    for offer, prior in enumerate(belief.current):
        posterior, offers = 0.0, room.offers[offer]
        offers[0] = offers[1] = offers[2] = 0
        for relation in range(RELATIONS):
            share = prior * relation_share(relation, belief.earlier, held(talk, offer), slot)
            for reply in range(REPLIES):
                posterior += share * room.chances[relation, reply] * room.signs[offer, reply]
            for reply in range(len(offers)):
                offers[reply] += share * room.chances[relation, reply]
        belief.current[offer] = posterior
    if talk.heard != NONE and exchange.news != News.ASKED:
        calibrate(belief.voices, talk.logit, min(belief.current[talk.heard], 1.0))
    if exchange.news == News.OFFER:
        expect_offer(room.offers, talk.heard != NONE, max(talk.tried, slot + 1), room.coming)
        for offer, sound in enumerate(room.sounds):
            dropped = belief.current[offer] - room.offers[offer, Reply.SAME.value] * sound
            belief.earlier[offer] += (1 - belief.earlier[offer]) * dropped * (talk.heard != NONE)
            belief.current[offer] = room.coming[offer] * sound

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
        ("turns", "i8"),
        ("user_led", "?"),  # It made an offer before the system's first proposal.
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

    stage: Array
    by_kind: Array  # a TABLE for one kind
    chances: Array  # by relation and reply, over all kinds
    fit: Array  # by relation and reply: how likely each makes what came back
    signs: Array  # the same by current offer and reply
    sounds: Array  # for each slot, the likelihood of the hearing if it was said
    coming: Array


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
    room = Room(np.zeros(1, np.int64), np.zeros(TABLE), *by_relation, signs, *by_slot)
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
def proposal(talk: Record, action: int, slots: int) -> tuple[int, int]:
    """The cue that an action is now, and the slot that it proposes, or NONE."""
    if action < Action.NEXT_BEST:
        return (Cue.ACCEPT.value if action == Action.ACCEPT else Cue.REPEAT.value), NONE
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
def next_offers(values: Array, total: float, offer: int, slot: int) -> tuple[float, float, float]:
    """The mean of `values` over the slots that SAME, MINE and OTHER name. `total` is their sum.

    A reply that can name no slot stands for the nearest one that can.
    """
    mine = slot != NONE and slot != offer
    others = len(values) - (offer != NONE) - mine
    rest = total - (values[offer] if offer != NONE else 0.0) - (values[slot] if mine else 0.0)
    other = rest / others if others else values[slot]
    return (values[offer] if offer != NONE else other), (values[slot] if mine else other), other


@rule
def spread(coming: Array, offer: int, slot: int, same: float, mine: float, other: float) -> float:
    """The transpose of `next_offers`. The caller must add the result to every entry of `coming`."""
    if offer == NONE:
        same, other = 0.0, other + same
    if slot == NONE or slot == offer:
        slot, mine, other = NONE, 0.0, other + mine
    others = len(coming) - (offer != NONE) - (slot != NONE)
    each = other / max(others, 1)
    if offer != NONE:
        coming[offer] += same - each
    if slot != NONE:
        coming[slot] += mine - each + (0.0 if others else other)
    return each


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
            room.stage[0] = stage_of(talk.user_led, talk.proposals)
            _read_signs(belief, exchange, slot, room)
            _weigh_kinds(belief, kinds, cue, slot, room)
            _follow_offers(belief, exchange, cue, slot, room)
            _note(talk, exchange, slot)
        elif not exchange.begins and talk.heard != NONE:
            calibrate(belief.voices, talk.logit, belief.current[talk.heard])


@rule
def _begin(belief: Belief) -> None:
    talk = belief.talk
    talk.heard = talk.proposed = NONE
    talk.proposals = talk.turns = 0
    talk.user_led = talk.asked = False
    for slot in range(len(belief.current)):
        belief.current[slot], belief.earlier[slot] = 1 / len(belief.current), 0


@rule
def _note(talk: Record, exchange: Record, slot: int) -> None:
    talk.asked = exchange.news == News.ASKED
    if slot != NONE:
        talk.proposed, talk.proposals = slot, talk.proposals + 1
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
    total = hearing.right + (slots - 1) * hearing.wrong
    for said in range(slots):
        room.sounds[said] = hearing.right if said == exchange.heard else hearing.wrong
    for offer in range(slots):
        signs, standing = room.signs[offer], offer if talk.heard != NONE else NONE
        signs[Reply.HANG_UP.value] = news == News.HUNG_UP
        signs[Reply.ASK.value] = news == News.ASKED
        same, mine, other = next_offers(room.sounds, total, standing, slot)
        signs[Reply.SAME.value], signs[Reply.MINE.value] = same, mine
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


@kernel
def _weigh_kinds(belief: Belief, kinds: Array, cue: int, slot: int, room: Room) -> None:
    """Bayes' rule over kinds. It leaves the replies' chances before the news in `room.chances`."""
    for relation in range(RELATIONS):
        for reply in range(REPLIES):
            room.fit[relation, reply] = room.chances[relation, reply] = 0
        for offer in range(len(belief.current)):
            standing = offer if belief.talk.heard != NONE else NONE
            share = belief.current[offer] * relation_share(relation, belief.earlier, standing, slot)
            for reply in range(REPLIES):
                room.fit[relation, reply] += share * room.signs[offer, reply]
    total = 0.0
    for kind in range(len(kinds)):
        likelihood = 0.0
        for relation in range(RELATIONS if slot != NONE else 1):
            row = room.by_kind[room.stage[0], cue + relation]
            for reply in range(REPLIES):
                row[reply] = 0
            predict(kinds[kind], belief.counts, room.stage, cue + relation, 1.0, room.by_kind)
            for reply in range(REPLIES):
                likelihood += row[reply] * room.fit[relation, reply]
                room.chances[relation, reply] += belief.weights[kind] * row[reply]
        belief.weights[kind] *= likelihood
        total += belief.weights[kind]
    for kind in range(len(kinds)):
        belief.weights[kind] = max(belief.weights[kind] / total, LEAST_WEIGHT)
    for relation in range(RELATIONS):
        for reply in range(REPLIES):
            room.chances[relation, reply] /= total


@kernel
def _follow_offers(belief: Belief, exchange: Record, cue: int, slot: int, room: Room) -> None:
    """Bayes' rule over what the user had offered and has now said; count both as far as known."""
    talk, slots, everywhere = belief.talk, len(belief.current), 0.0
    for offer in range(slots):
        room.coming[offer] = 0
    confidence = 0.0
    for offer in range(slots):
        standing, prior = offer if talk.heard != NONE else NONE, belief.current[offer]
        posterior = same = mine = other = 0.0
        for relation in range(RELATIONS):
            share = prior * relation_share(relation, belief.earlier, standing, slot)
            if share > 0:
                chances = room.chances[relation]
                same += share * chances[Reply.SAME.value]
                mine += share * chances[Reply.MINE.value]
                other += share * chances[Reply.OTHER.value]
                for reply in range(REPLIES):
                    part = share * chances[reply] * room.signs[offer, reply]
                    named = _named(reply, standing, slot)
                    count(belief.counts, room.stage[0], cue + relation, named, part)
                    posterior += part
        everywhere += spread(room.coming, standing, slot, same, mine, other)
        confidence += posterior * (offer == talk.heard)
        belief.current[offer] = posterior
        # What is left of it once SAME is taken out was an earlier offer.
        room.signs[offer, 0] = posterior - same * room.signs[offer, Reply.SAME.value]
    if talk.heard != NONE and exchange.news != News.ASKED:
        calibrate(belief.voices, talk.logit, min(confidence, 1.0))
    if exchange.news == News.OFFER:
        for offer in range(slots):
            belief.current[offer] = max(room.coming[offer] + everywhere, 0.0) * room.sounds[offer]
            if talk.heard != NONE:
                belief.earlier[offer] += (1 - belief.earlier[offer]) * room.signs[offer, 0]


@rule
def _named(reply: int, offer: int, slot: int) -> int:
    """The reply that this one stands for in `next_offers`."""
    no_same = reply == Reply.SAME and offer == NONE
    no_mine = reply == Reply.MINE and (slot == NONE or slot == offer)
    return Reply.OTHER.value if no_same or no_mine else reply

"""What is believed about a user, and what is known of the dialogue under way."""

from typing import NamedTuple

import numpy as np

from dialogym.arrays import Array, Record
from dialogym.envs.negotiation.kernels import Action
from dialogym.envs.negotiation.rules import NONE
from dialogym.jit import rule, view
from dialogym.transfer.bayes.negotiation.exchanges import News
from dialogym.transfer.bayes.negotiation.patience import PATIENCE
from dialogym.transfer.bayes.negotiation.recognition import UNHEARD_OF
from dialogym.transfer.bayes.negotiation.reply_model import TABLE, Cue, stage_of

TALK = np.dtype(
    [
        ("heard", "i8"),  # the latest hearing,
        ("logit", "f8"),  # and its score
        ("turns", "i8"),
        ("proposals", "i8"),
        ("advances", "i8"),  # the proposals that went on to the next slot
        ("user_led", "?"),  # It made an offer before the system's first proposal.
        ("repeated", "?"),  # The system has asked for an offer again.
        ("asked", "?"),  # The user has just asked the system to repeat.
    ],
    align=True,
)


class UserPrior(NamedTuple):
    """What the sources taught. The last kind and the last recognition model are a stranger's."""

    kinds: Array  # a TABLE of pseudo-counts for each
    weights: Array
    recognition: Array
    patience: float


NO_SOURCES = UserPrior(np.zeros((1, *TABLE)), np.ones(1), UNHEARD_OF, 0.5)


class Belief(NamedTuple):
    """About one user; or about many, with a first axis for them."""

    weights: Array  # the probability of each kind
    counts: Array  # a TABLE of its own replies
    recognition: Array
    patience: Record
    talk: Record
    current: Array  # for each slot, the probability that it is the user's current offer,
    earlier: Array  # and, if it is not, that it was an earlier one


def first_beliefs(prior: UserPrior, users: int, slots: int) -> Belief:
    return Belief(
        weights=np.tile(prior.weights, (users, 1)),
        counts=np.zeros((users, *TABLE)),
        recognition=np.tile(prior.recognition, (users, 1)),
        patience=np.tile(np.array((prior.patience, 0, 1, 0), PATIENCE), users),
        talk=np.zeros(users, TALK),
        current=np.zeros((users, slots)),
        earlier=np.zeros((users, slots)),
    )


@view
def about(beliefs: Belief, user: int) -> Belief:
    return Belief(
        beliefs.weights[user],
        beliefs.counts[user],
        beliefs.recognition[user],
        beliefs.patience[user],
        beliefs.talk[user],
        beliefs.current[user],
        beliefs.earlier[user],
    )


@rule
def begin(belief: Belief) -> None:
    talk = belief.talk
    talk.heard = NONE
    talk.turns = talk.proposals = talk.advances = 0
    talk.user_led = talk.repeated = talk.asked = False
    for slot in range(len(belief.current)):
        belief.current[slot], belief.earlier[slot] = 1 / len(belief.current), 0


@rule
def note(talk: Record, exchange: Record, cue: int) -> None:
    talk.asked = exchange.news == News.ASKED
    talk.repeated |= exchange.action == Action.REPEAT and talk.heard != NONE
    talk.proposals += cue >= Cue.PROPOSE
    talk.advances += cue == Cue.PROPOSE
    if exchange.news == News.OFFER:
        talk.heard, talk.logit = exchange.heard, exchange.logit
        talk.user_led |= talk.proposals == 0


@rule
def stage_now(talk: Record) -> int:
    return stage_of(talk.user_led, talk.repeated, talk.proposals)


@rule
def held(talk: Record, offer: int) -> int:
    """The offer, unless the user has made none yet."""
    return offer if talk.heard != NONE else NONE


@rule
def cue_of(talk: Record, action: int) -> int:
    if action == Action.ACCEPT:
        return Cue.ACCEPT.value
    if action == Action.REPEAT:
        return Cue.ASK_BACK.value if talk.asked else Cue.REPEAT.value
    if action == Action.NEXT_BEST or talk.proposals == 0:
        return Cue.PROPOSE.value
    return Cue.CLARIFY.value if talk.asked else Cue.INSIST.value


@rule
def proposal(cue: int, advances: int, slots: int) -> tuple[int, int]:
    """The slot that a cue proposes, or NONE, and how many the system has then tried."""
    advances += cue == Cue.PROPOSE
    return ((advances - 1) % slots if cue >= Cue.PROPOSE else NONE), min(advances, slots)

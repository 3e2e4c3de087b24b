"""The belief about a user, and the state of the current dialogue."""

from typing import NamedTuple

import numpy as np

from dialogym.arrays import Array, Record
from dialogym.envs.negotiation.kernels import Action
from dialogym.envs.negotiation.rules import NONE
from dialogym.jit import rule, view
from dialogym.transfer.bayes.negotiation.exchanges import Event
from dialogym.transfer.bayes.negotiation.patience import PATIENCE
from dialogym.transfer.bayes.negotiation.recognition import UNINFORMED
from dialogym.transfer.bayes.negotiation.reply_model import TABLE, SystemAct, stage_of

DIALOGUE_STATE = np.dtype(
    [
        ("heard", "i8"),  # the slot that was heard last
        ("logit", "f8"),  # its recognition score, as a logit
        ("turns", "i8"),
        ("proposals", "i8"),
        ("advances", "i8"),  # how many proposals moved to the next slot
        ("user_led", "?"),  # The user made an offer before the system's first proposal.
        ("repeated", "?"),  # The system has asked for an offer again.
        ("asked", "?"),  # The user has just asked the system to repeat.
    ],
    align=True,
)


class UserPrior(NamedTuple):
    """The prior from the sources. Its last kind and recognition model stand for unseen users."""

    kinds: Array  # a TABLE of pseudo-counts for each kind of user
    weights: Array
    recognition: Array
    patience: float


NO_SOURCES = UserPrior(np.zeros((1, *TABLE)), np.ones(1), UNINFORMED, 0.5)


class Belief(NamedTuple):
    """The posterior for one user, or for many users along a first axis."""

    weights: Array  # the probability of each kind
    counts: Array  # a TABLE of this user's replies
    recognition: Array
    patience: Record
    state: Record
    current: Array  # for each slot, the probability that it is the user's current offer,
    earlier: Array  # and, if it is not, that it was an earlier one


def first_beliefs(prior: UserPrior, users: int, slots: int) -> Belief:
    return Belief(
        weights=np.tile(prior.weights, (users, 1)),
        counts=np.zeros((users, *TABLE)),
        recognition=np.tile(prior.recognition, (users, 1)),
        patience=np.tile(np.array((prior.patience, 0, 1, 0), PATIENCE), users),
        state=np.zeros(users, DIALOGUE_STATE),
        current=np.zeros((users, slots)),
        earlier=np.zeros((users, slots)),
    )


@view
def belief_of(beliefs: Belief, user: int) -> Belief:
    return Belief(
        beliefs.weights[user],
        beliefs.counts[user],
        beliefs.recognition[user],
        beliefs.patience[user],
        beliefs.state[user],
        beliefs.current[user],
        beliefs.earlier[user],
    )


@rule
def begin(belief: Belief) -> None:
    state = belief.state
    state.heard = NONE
    state.turns = state.proposals = state.advances = 0
    state.user_led = state.repeated = state.asked = False
    for slot in range(len(belief.current)):
        belief.current[slot], belief.earlier[slot] = 1 / len(belief.current), 0


@rule
def track_state(state: Record, exchange: Record, act: int) -> None:
    state.asked = exchange.event == Event.ASKED
    state.repeated |= exchange.action == Action.REPEAT and state.heard != NONE
    state.proposals += act >= SystemAct.PROPOSE
    state.advances += act == SystemAct.PROPOSE
    if exchange.event == Event.OFFER:
        state.heard, state.logit = exchange.heard, exchange.logit
        state.user_led |= state.proposals == 0


@rule
def stage_now(state: Record) -> int:
    return stage_of(state.user_led, state.repeated, state.proposals)


@rule
def offer_if_any(state: Record, offer: int) -> int:
    """`offer`, or NONE if the user has made no offer yet."""
    return offer if state.heard != NONE else NONE


@rule
def system_act(state: Record, action: int) -> int:
    if action == Action.ACCEPT:
        return SystemAct.ACCEPT.value
    if action == Action.REPEAT:
        return SystemAct.ASK_BACK.value if state.asked else SystemAct.REPEAT.value
    if action == Action.NEXT_BEST or state.proposals == 0:
        return SystemAct.PROPOSE.value
    return SystemAct.CLARIFY.value if state.asked else SystemAct.INSIST.value


@rule
def proposal(act: int, advances: int, slots: int) -> tuple[int, int]:
    """The slot that an act proposes, or NONE, and how many slots the system has then tried."""
    advances += act == SystemAct.PROPOSE
    return ((advances - 1) % slots if act >= SystemAct.PROPOSE else NONE), min(advances, slots)

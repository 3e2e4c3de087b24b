"""Choosing an action: dynamic programming over the next few proposals, on the posterior.

The next hearing is judged on the full belief, and each later one on its own.
"""

from typing import NamedTuple

import numpy as np

from dialogym.arrays import Array
from dialogym.envs.negotiation.kernels import Action
from dialogym.envs.negotiation.observation import MAX_TURNS
from dialogym.envs.negotiation.rules import NONE
from dialogym.jit import kernel, rule
from dialogym.transfer.bayes.negotiation.belief import (
    Belief,
    UserPrior,
    about,
    cue_of,
    held,
    proposal,
    stage_now,
)
from dialogym.transfer.bayes.negotiation.offers import expect_offer
from dialogym.transfer.bayes.negotiation.patience import likely
from dialogym.transfer.bayes.negotiation.recognition import NEGLIGIBLE, foresee
from dialogym.transfer.bayes.negotiation.reply_model import (
    CUES,
    REPLIES,
    TABLE,
    Cue,
    UserReply,
    later,
    predict,
    stage_of,
)
from dialogym.transfer.bayes.negotiation.values import (
    ACTIONS,
    BOTH_UTILITIES,
    Outlook,
    answer_to,
    listen,
    offer_cost,
    repeat_until_clear,
    speak,
)

_MAX_DISCOUNT = 0.99  # Even a user of endless patience has only so many turns.


class PlanTree(NamedTuple):
    """A plan's values, by further proposals and by how many of those go on to the next slot."""

    acting: Array  # of each action
    hearing: Array  # of an offer that is about to be heard
    clarifying: Array  # of having been asked to repeat
    chances: Array  # a TABLE: the posterior mean over kinds
    even: Array  # how offers are expected after the next
    offers: Array  # The rest is working space.
    coming: Array
    judged: Array
    values: Array
    spare: Array


def action_values(
    beliefs: Belief, prior: UserPrior, lanes: Array, costs: Array, horizon: int
) -> Array:
    """For each of `lanes`, each action's expected return, without the discount of past turns."""
    slots, nodes = costs.shape[1], (horizon + 2, horizon + 2)
    tree = PlanTree(
        acting=np.zeros((*nodes, ACTIONS, slots)),
        hearing=np.zeros((*nodes, slots)),
        clarifying=np.zeros((*nodes, slots)),
        chances=np.zeros(TABLE),
        even=np.full(slots, 1 / slots),
        offers=np.zeros((slots, UserReply.OFFER)),
        coming=np.zeros(slots),
        judged=np.zeros(slots),
        values=np.zeros(slots),
        spare=np.zeros((2, ACTIONS)),
    )
    values = np.zeros((len(lanes), ACTIONS))
    _plan(beliefs, prior.kinds, lanes, costs, tree, values)
    return values


@kernel
def _plan(
    beliefs: Belief, kinds: Array, lanes: Array, costs: Array, tree: PlanTree, values: Array
) -> None:
    for row in range(len(lanes)):
        belief = about(beliefs, lanes[row])
        talk, own, solved = belief.talk, costs[row], NONE
        clear, doubtful = foresee(belief.recognition, len(own))
        discount = min(likely(belief.patience), _MAX_DISCOUNT) * (talk.turns + 1 < MAX_TURNS)
        outlook = Outlook(own, belief.earlier, clear, doubtful, discount)
        for action in (Action.NEXT_BEST.value, Action.INSIST.value, Action.REPEAT.value):
            stage = stage_now(talk)
            if action == Action.REPEAT:
                leads = talk.user_led or talk.proposals == 0
                stage = stage_of(leads, talk.heard != NONE, talk.proposals)
            if stage != solved:
                _forecast(belief, kinds, stage, tree)
                _solve(tree, outlook, stage, talk.advances)
                solved = stage
            values[row, action] = _value(belief, tree, outlook, cue_of(talk, action), stage)
        values[row, Action.ACCEPT.value] = -np.inf
        if talk.heard != NONE:
            price = own[talk.heard] + offer_cost(tree.chances[stage_now(talk)])
            values[row, Action.ACCEPT.value] = BOTH_UTILITIES * belief.current[talk.heard] - price


@rule
def _forecast(belief: Belief, kinds: Array, first: int, tree: PlanTree) -> None:
    """The posterior mean of the reply model, in the stages within the horizon."""
    last = later(first, len(tree.hearing) - 2)
    for stage in range(first, last + 1):
        for cue in range(CUES):
            for reply in range(REPLIES):
                tree.chances[stage, cue, reply] = 0
    for kind in range(len(kinds)):
        weight = belief.weights[kind]
        for cue in range(CUES if weight > NEGLIGIBLE else 0):
            predict(kinds[kind], belief.counts, cue, first, last, weight, tree.chances)


@rule
def _solve(tree: PlanTree, outlook: Outlook, stage: int, advances: int) -> None:
    """Fill the tree from its far end, beyond which every value is 0."""
    for depth in range(len(tree.hearing) - 2, -1, -1):
        chances = tree.chances[later(stage, depth)]
        cost = offer_cost(chances)
        for moved in range(0 if advances else min(depth, 1), depth + 1):
            acting = tree.acting[depth, moved]
            for wanted, values in (
                (Cue.PROPOSE.value, acting[Action.NEXT_BEST.value]),
                (Cue.INSIST.value, acting[Action.INSIST.value]),
                (Cue.CLARIFY.value, tree.clarifying[depth, moved]),
            ):
                cue = wanted if advances + moved else Cue.PROPOSE.value
                node = depth + 1, moved + (cue == Cue.PROPOSE)
                hearing, asked = tree.hearing[node], tree.clarifying[node]
                speak(chances, outlook, cue, advances + moved, True, hearing, asked, values)
            repeat_until_clear(chances, outlook, cost, acting[Action.REPEAT.value])
            listen(outlook, tree.even, acting, cost, tree.spare, tree.hearing[depth, moved])


@rule
def _value(belief: Belief, tree: PlanTree, outlook: Outlook, cue: int, solved: int) -> float:
    """A cue's expected return now. The tree was `solved` for the stage that it leads to."""
    talk, slots = belief.talk, len(belief.current)
    slot, tried = proposal(cue, talk.advances, slots)
    chances, standing = tree.chances[stage_now(talk)], talk.heard != NONE
    for offer in range(slots):
        same, mine, other, _, _ = answer_to(chances, outlook, cue, held(talk, offer), slot)
        for reply, chance in enumerate((same, mine, other)):
            tree.offers[offer, reply] = belief.current[offer] * chance
    expect_offer(tree.offers, standing, tried, tree.coming)
    node = int(cue >= Cue.PROPOSE), int(cue == Cue.PROPOSE)
    cost, asked = offer_cost(tree.chances[later(solved, node[0])]), tree.clarifying[node]
    listen(outlook, tree.coming, tree.acting[node], cost, tree.spare, tree.judged)
    speak(chances, outlook, cue, talk.advances, standing, tree.judged, asked, tree.values)
    value = 0.0
    for offer in range(slots):
        value += belief.current[offer] * tree.values[offer]
    return value

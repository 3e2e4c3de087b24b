"""Choosing an action: dynamic programming over the next few proposals, on the posterior.

The next hearing is evaluated under the full belief, and each later one under a uniform belief.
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
    belief_of,
    offer_if_any,
    proposal,
    stage_now,
    system_act,
)
from dialogym.transfer.bayes.negotiation.offers import expect_offer
from dialogym.transfer.bayes.negotiation.patience import likely_patience
from dialogym.transfer.bayes.negotiation.recognition import NEGLIGIBLE, predict_hearing
from dialogym.transfer.bayes.negotiation.reply_model import (
    REPLIES,
    SYSTEM_ACTS,
    TABLE,
    SystemAct,
    UserReply,
    later,
    predict,
    stage_of,
)
from dialogym.transfer.bayes.negotiation.values import (
    ACTIONS,
    BOTH_UTILITIES,
    PlanContext,
    act_value,
    answer_to,
    hearing_value,
    offer_cost,
    repeat_until_clear,
)

_MAX_DISCOUNT = 0.99  # Even with a fully patient user, the number of turns is limited.


class PlanTree(NamedTuple):
    """A plan's values, by further proposals and by how many of those move to the next slot."""

    acting: Array  # of each action
    hearing: Array  # of an offer that is about to be heard
    clarifying: Array  # of having been asked to repeat
    chances: Array  # a TABLE: the posterior mean over kinds
    uniform: Array  # the distribution of offers after the next one
    offers: Array  # The rest is working space.
    coming: Array
    next_hearing: Array
    values: Array
    scratch: Array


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
        uniform=np.full(slots, 1 / slots),
        offers=np.zeros((slots, UserReply.OFFER)),
        coming=np.zeros(slots),
        next_hearing=np.zeros(slots),
        values=np.zeros(slots),
        scratch=np.zeros((2, ACTIONS)),
    )
    values = np.zeros((len(lanes), ACTIONS))
    _plan(beliefs, prior.kinds, lanes, costs, tree, values)
    return values


@kernel
def _plan(
    beliefs: Belief, kinds: Array, lanes: Array, costs: Array, tree: PlanTree, values: Array
) -> None:
    for row in range(len(lanes)):
        belief = belief_of(beliefs, lanes[row])
        state, our_costs, solved = belief.state, costs[row], NONE
        clear, doubtful = predict_hearing(belief.recognition, len(our_costs))
        discount = min(likely_patience(belief.patience), _MAX_DISCOUNT) * (
            state.turns + 1 < MAX_TURNS
        )
        context = PlanContext(our_costs, belief.earlier, clear, doubtful, discount)
        for action in (Action.NEXT_BEST.value, Action.INSIST.value, Action.REPEAT.value):
            stage = stage_now(state)
            if action == Action.REPEAT:
                leads = state.user_led or state.proposals == 0
                stage = stage_of(leads, state.heard != NONE, state.proposals)
            if stage != solved:
                _forecast(belief, kinds, stage, tree)
                _solve(tree, context, stage, state.advances)
                solved = stage
            values[row, action] = _value(belief, tree, context, system_act(state, action), stage)
        values[row, Action.ACCEPT.value] = -np.inf
        if state.heard != NONE:
            price = our_costs[state.heard] + offer_cost(tree.chances[stage_now(state)])
            values[row, Action.ACCEPT.value] = BOTH_UTILITIES * belief.current[state.heard] - price


@rule
def _forecast(belief: Belief, kinds: Array, first: int, tree: PlanTree) -> None:
    """The posterior mean of the reply model, in the stages within the horizon."""
    last = later(first, len(tree.hearing) - 2)
    for stage in range(first, last + 1):
        for act in range(SYSTEM_ACTS):
            for reply in range(REPLIES):
                tree.chances[stage, act, reply] = 0
    for kind in range(len(kinds)):
        weight = belief.weights[kind]
        for act in range(SYSTEM_ACTS if weight > NEGLIGIBLE else 0):
            predict(kinds[kind], belief.counts, act, first, last, weight, tree.chances)


@rule
def _solve(tree: PlanTree, context: PlanContext, stage: int, advances: int) -> None:
    """Fill the tree backwards from the horizon, beyond which every value is 0."""
    for depth in range(len(tree.hearing) - 2, -1, -1):
        chances = tree.chances[later(stage, depth)]
        cost = offer_cost(chances)
        for moved in range(0 if advances else min(depth, 1), depth + 1):
            acting = tree.acting[depth, moved]
            for wanted, values in (
                (SystemAct.PROPOSE.value, acting[Action.NEXT_BEST.value]),
                (SystemAct.INSIST.value, acting[Action.INSIST.value]),
                (SystemAct.CLARIFY.value, tree.clarifying[depth, moved]),
            ):
                act = wanted if advances + moved else SystemAct.PROPOSE.value
                node = depth + 1, moved + (act == SystemAct.PROPOSE)
                hearing, asked = tree.hearing[node], tree.clarifying[node]
                act_value(chances, context, act, advances + moved, True, hearing, asked, values)
            repeat_until_clear(chances, context, cost, acting[Action.REPEAT.value])
            hearing_value(
                context, tree.uniform, acting, cost, tree.scratch, tree.hearing[depth, moved]
            )


@rule
def _value(belief: Belief, tree: PlanTree, context: PlanContext, act: int, solved: int) -> float:
    """An act's expected return now. The tree was `solved` for the stage that it leads to."""
    state, slots = belief.state, len(belief.current)
    slot, tried = proposal(act, state.advances, slots)
    chances, standing = tree.chances[stage_now(state)], state.heard != NONE
    for offer in range(slots):
        same, mine, other, _, _ = answer_to(chances, context, act, offer_if_any(state, offer), slot)
        for reply, chance in enumerate((same, mine, other)):
            tree.offers[offer, reply] = belief.current[offer] * chance
    expect_offer(tree.offers, standing, tried, tree.coming)
    node = int(act >= SystemAct.PROPOSE), int(act == SystemAct.PROPOSE)
    cost, asked = offer_cost(tree.chances[later(solved, node[0])]), tree.clarifying[node]
    hearing_value(context, tree.coming, tree.acting[node], cost, tree.scratch, tree.next_hearing)
    act_value(
        chances, context, act, state.advances, standing, tree.next_hearing, asked, tree.values
    )
    value = 0.0
    for offer in range(slots):
        value += belief.current[offer] * tree.values[offer]
    return value

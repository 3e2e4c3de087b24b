"""Choosing an action: dynamic programming over the next few proposals, on the posterior.

A plan's *worth* has an entry for each slot that the user may really have offered, as an α-vector
of a POMDP has. The next hearing is judged on the full belief, and later ones each on its own.
"""

from typing import NamedTuple

import numpy as np

from dialogym.envs.negotiation.kernels import Action
from dialogym.envs.negotiation.observation import MOST_TURNS
from dialogym.envs.negotiation.rules import NONE, UTILITY
from dialogym.jit import Array, kernel, rule
from dialogym.transfer.bayes.negotiation_belief import (
    Belief,
    Prior,
    about,
    expect_offer,
    held,
    next_offers,
    proposal,
    relation_share,
    stage_now,
    sums,
)
from dialogym.transfer.bayes.negotiation_conduct import (
    CUES,
    KNOTS,
    MOST_PROPOSALS,
    RELATIONS,
    REPLIES,
    TABLE,
    Cue,
    Reply,
    predict,
    stage_of,
)
from dialogym.transfer.bayes.negotiation_voice import NEGLIGIBLE, Hearing, foresee

ACTIONS = len(Action)
BOTH_UTILITIES = 2 * UTILITY
_MOST_DISCOUNT = 0.99  # Even a user of endless patience has only so many turns.


class Tree(NamedTuple):
    """Worths by further proposals, by how many of those were of a new slot, and by true offer."""

    acting: Array  # of each action (a further axis)
    hearing: Array  # of an offer that is about to be heard
    clarifying: Array  # of having been asked to repeat
    chances: Array  # a TABLE: the posterior mean over kinds
    even: Array
    coming: Array
    judged: Array
    worth: Array
    totals: Array
    blanket: Array
    offers: Array


class Outlook(NamedTuple):
    costs: Array
    earlier: Array
    good: Hearing
    bad: Hearing
    discount: float
    tried: int


class Answer(NamedTuple):
    """The chances of a user's replies to a cue, and the expected return from its agreeing."""

    gain: float
    ask: float
    same: float
    mine: float
    other: float


def action_values(beliefs: Belief, prior: Prior, lanes: Array, costs: Array, horizon: int) -> Array:
    """For each of `lanes`, each action's expected return, without the discount of past turns."""
    slots, nodes = costs.shape[1], (horizon + 2, horizon + 2)
    worths = np.zeros((*nodes, ACTIONS, slots)), *np.zeros((2, *nodes, slots))
    spare = (
        np.full(slots, 1 / slots),
        *np.zeros((3, slots)),
        *np.zeros((2, ACTIONS)),
        np.zeros((slots, 3)),
    )
    values = np.zeros((len(lanes), ACTIONS))
    _plan(beliefs, prior.kinds, lanes, costs, Tree(*worths, np.zeros(TABLE), *spare), values)
    return values


@kernel
def _plan(
    beliefs: Belief, kinds: Array, lanes: Array, costs: Array, tree: Tree, values: Array
) -> None:
    for row, lane in enumerate(lanes):
        belief = about(beliefs, lane)
        talk, own = belief.talk, costs[row]
        good, bad = foresee(belief.voices, len(own))
        discount = min(talk.patience, _MOST_DISCOUNT) if talk.turns + 1 < MOST_TURNS else 0.0
        outlook, solved = Outlook(own, belief.earlier, good, bad, discount, talk.tried), NONE
        for action in (Action.NEXT_BEST.value, Action.INSIST.value, Action.REPEAT.value):
            repeats = action == Action.REPEAT
            leads = talk.user_led or (repeats and talk.proposals == 0)
            first = stage_of(leads, talk.repeated or (repeats and talk.heard != NONE), 0)
            if first != solved:
                _forecast(belief, kinds, first, tree)
                _solve(tree, outlook, first, talk.proposals, talk.proposed)
                solved = first
            values[row, action] = _value(belief, tree, outlook, action, first)
        values[row, Action.ACCEPT.value] = -np.inf
        if talk.heard != NONE:
            cost = own[talk.heard] + _offer_cost(tree, stage_now(talk))
            values[row, Action.ACCEPT.value] = BOTH_UTILITIES * belief.current[talk.heard] - cost


@rule
def _later(first: int, proposals: int) -> int:
    """The stage that so many proposals lead to, from one with none."""
    return first + min(proposals, MOST_PROPOSALS)


@rule
def _forecast(belief: Belief, kinds: Array, first: int, tree: Tree) -> None:
    """The posterior mean of the user's conduct, in the stages within the horizon."""
    proposals, horizon = belief.talk.proposals, len(tree.hearing) - 2
    near, far = _later(first, proposals), _later(first, proposals + horizon)
    for stage in range(near, far + 1):
        for cue in range(CUES):
            for reply in range(REPLIES):
                tree.chances[stage, cue, reply] = 0
    for kind, weight in enumerate(belief.weights):
        if weight > NEGLIGIBLE:
            for cue in range(CUES):
                predict(kinds[kind], belief.counts, cue, near, far, weight, tree.chances)


@rule
def _offer_cost(tree: Tree, stage: int) -> float:
    """What the user's own offer is expected to cost it."""
    cost = 0.0
    for knot in range(KNOTS):
        cost += tree.chances[stage, Cue.ACCEPT.value, Reply.AGREE + knot] * knot / (KNOTS - 1)
    return cost


@rule
def _answer(chances: Array, outlook: Outlook, cue: int, offer: int, slot: int) -> Answer:
    gain = ask = same = mine = other = 0.0
    for relation in range(RELATIONS):
        share = relation_share(relation, outlook.earlier, offer, slot)
        if share > 0:
            row = chances[cue + relation]
            for knot in range(KNOTS if slot != NONE else 0):
                left = BOTH_UTILITIES - outlook.costs[slot] - knot / (KNOTS - 1)
                gain += share * row[Reply.AGREE + knot] * left
            ask += share * row[Reply.ASK.value]
            same += share * row[Reply.SAME.value]
            mine += share * row[Reply.MINE.value]
            other += share * row[Reply.OTHER.value]
    return Answer(gain, ask, same, mine, other)


@rule
def _solve(tree: Tree, outlook: Outlook, first: int, proposals: int, proposed: int) -> None:
    """Fill the tree from its far end, beyond which nothing is worth anything."""
    for depth in range(len(tree.hearing) - 2, -1, -1):
        stage = _later(first, proposals + depth)
        chances, cost = tree.chances[stage], _offer_cost(tree, stage)
        for moved in range(min(depth, 1) if proposed == NONE else 0, depth + 1):
            acting, last = tree.acting[depth, moved], proposed + moved
            for cue, step, worth in (
                (Cue.PROPOSE.value, 1, acting[Action.NEXT_BEST.value]),
                (Cue.INSIST.value, 0, acting[Action.INSIST.value]),
                (Cue.CLARIFY.value, 0, tree.clarifying[depth, moved]),
            ):
                if last == NONE:
                    cue, step = Cue.PROPOSE.value, 1
                then = tree.hearing[depth + 1, moved + step]
                asked = tree.clarifying[depth + 1, moved + step]
                _back_up(chances, outlook, cue, last + step, True, then, asked, worth)
            _repeat_until_clear(chances, outlook, cost, acting[Action.REPEAT.value])
            _listen(tree, outlook, tree.even, acting, cost, tree.hearing[depth, moved])


@rule
def _back_up(
    chances: Array,
    outlook: Outlook,
    cue: int,
    reach: int,
    standing: bool,
    hearing: Array,
    asked: Array,
    worth: Array,
) -> None:
    """A cue's worth, from those of the user's next offer and of its asking to repeat."""
    tried = min(max(outlook.tried, reach + 1), len(worth))
    totals, slot = sums(hearing, tried), reach if reach == NONE else reach % len(worth)
    apart = _answer(chances, outlook, cue, NONE, slot)
    for offer in range(len(worth)):
        alike = standing and offer == slot
        answer = _answer(chances, outlook, cue, offer, slot) if alike else apart
        same, mine, other = next_offers(hearing, totals, offer if standing else NONE, tried)
        later = answer.same * same + answer.mine * mine + answer.other * other
        worth[offer] = answer.gain + outlook.discount * (later + answer.ask * asked[offer])


@rule
def _repeat_until_clear(chances: Array, outlook: Outlook, cost: float, worth: Array) -> None:
    """Ask again until a score looks right, and then accept: a geometric series."""
    answer, good = _answer(chances, outlook, Cue.REPEAT.value, NONE, NONE), outlook.good
    goes_on = outlook.discount * (answer.same + answer.mine + answer.other)
    clear, total = good.right + good.wrong * (len(worth) - 1), 0.0
    for own in outlook.costs:
        total += own
    for offer, own in enumerate(outlook.costs):
        gain = good.right * (BOTH_UTILITIES - own) - good.wrong * (total - own) - clear * cost
        worth[offer] = goes_on * gain / (1 - goes_on * (1 - clear))


@rule
def _listen(
    tree: Tree, outlook: Outlook, coming: Array, acting: Array, cost: float, worth: Array
) -> None:
    """The worth of hearing an offer that is expected as `coming`, and then doing what is best."""
    slots, mass, wrongly_accepted = len(worth), 0.0, 0.0
    for offer in range(slots):
        worth[offer] = 0
        mass += coming[offer]
    for action in range(ACTIONS):
        tree.totals[action] = tree.blanket[action] = 0
        for offer in range(slots):
            tree.totals[action] += coming[offer] * acting[action, offer]
    for hearing in (outlook.good, outlook.bad):
        # Every slot explains the hearing by `hearing.wrong`, and the one heard by `extra` more.
        extra = hearing.right - hearing.wrong
        for heard in range(slots):
            price, likelihood = outlook.costs[heard] + cost, hearing.wrong * mass
            best = Action.ACCEPT.value
            highest = coming[heard] * (BOTH_UTILITIES * hearing.right - extra * price)
            highest -= likelihood * price
            for action in range(Action.REPEAT.value, ACTIONS):
                value = hearing.wrong * tree.totals[action]
                value += extra * coming[heard] * acting[action, heard]
                if value > highest:
                    best, highest = action, value
            if best == Action.ACCEPT:
                worth[heard] += BOTH_UTILITIES * hearing.right - extra * price
                wrongly_accepted += hearing.wrong * price
            else:
                worth[heard] += extra * acting[best, heard]
                tree.blanket[best] += hearing.wrong
    for offer in range(slots):
        worth[offer] -= wrongly_accepted
        for action in range(Action.REPEAT.value, ACTIONS):
            worth[offer] += tree.blanket[action] * acting[action, offer]


@rule
def _value(belief: Belief, tree: Tree, outlook: Outlook, action: int, first: int) -> float:
    """An action's expected return now, with the user's reply judged on the full belief."""
    talk, slots = belief.talk, len(belief.current)
    cue, slot = proposal(talk, action, slots)
    chances, standing = tree.chances[stage_now(talk)], talk.heard != NONE
    for offer, share in enumerate(belief.current):
        answer, offers = _answer(chances, outlook, cue, held(talk, offer), slot), tree.offers[offer]
        offers[0], offers[1], offers[2] = (
            share * answer.same,
            share * answer.mine,
            share * answer.other,
        )
    expect_offer(tree.offers, standing, max(talk.tried, slot + 1), tree.coming)
    depth, moved = int(slot != NONE), int(cue == Cue.PROPOSE)
    cost = _offer_cost(tree, _later(first, talk.proposals + depth))
    _listen(tree, outlook, tree.coming, tree.acting[depth, moved], cost, tree.judged)
    asked = tree.clarifying[depth, moved]
    _back_up(chances, outlook, cue, slot, standing, tree.judged, asked, tree.worth)
    value = 0.0
    for offer, share in enumerate(belief.current):
        value += share * tree.worth[offer]
    return value

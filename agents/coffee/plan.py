"""The best action for a belief about today's order: a single slot, a whole order, or payment."""

from typing import NamedTuple

import numpy as np

from dialogym.agents.coffee.search import TIE, SearchTree, add_up, one_by_one, settling
from dialogym.arrays import Array
from dialogym.envs.coffee.rules import MAX_TURNS, NONE
from dialogym.jit import kernel, rule

OFFERS_AHEAD = 3  # How many offers in a row to a terse customer are weighed.
CANDIDATES = 8  # Those offers come from a belief's first few patterns.
LEAST_CHANCE = 0.05
SPARE_ROWS = MAX_TURNS + OFFERS_AHEAD  # for declined orders


class Beliefs(NamedTuple):
    """Several beliefs, each with its heaviest patterns first. Unused rows have weight 0."""

    patterns: Array  # int16, by belief, row and slot
    weights: Array  # by belief and row
    odds: Array  # by belief and value of the menu


class Known(NamedTuple):
    """What each lane's dialogue has shown so far."""

    evidence: Array  # by lane and value: the likelihood of all that was said about its slot
    settled: Array  # by lane and slot
    turns: Array
    declined: Array  # whole orders, by lane, number and slot
    declines: Array


@rule
def condition(tree: SearchTree, beliefs: Beliefs, held: int, evidence: Array) -> int:
    """Put the belief, given the evidence, at level 0. Returns how many patterns survive."""
    for slot in range(len(tree.open)):
        total = 0.0
        for value in range(tree.edges[slot], tree.edges[slot + 1]):
            tree.free[value] = beliefs.odds[held, value] * evidence[value]
            total += tree.free[value]
        for value in range(tree.edges[slot], tree.edges[slot + 1]):
            tree.free[value] /= total
            tree.chances[value] = evidence[value] / total
    count = 0
    for row in range(beliefs.weights.shape[1]):
        weight, slot = beliefs.weights[held, row], 0
        while weight > 0 and slot < len(tree.open):
            value = int(beliefs.patterns[held, row, slot])
            if value != NONE:
                value += tree.edges[slot]
                weight *= tree.chances[value]
            tree.patterns[count, slot] = value
            slot += 1
        tree.weights[0, count] = weight
        count += weight > 0
    return count


@rule
def weigh_order(tree: SearchTree, count: int) -> float:
    """The weight of the whole order that stands after the `count` patterns."""
    total = 0.0
    for row in range(count):
        weight = tree.weights[0, row]
        for slot in range(len(tree.open)):
            value, fixed = tree.patterns[count, slot], tree.patterns[row, slot]
            weight *= tree.free[value] if fixed == NONE else 1.0 * (fixed == value)
        total += weight
    return total


@rule
def likeliest(tree: SearchTree, chances: Array, slot: int) -> int:
    best: int = tree.edges[slot]
    for value in range(best, tree.edges[slot + 1]):
        if chances[value] > chances[best]:
            best = value
    return best


@rule
def likeliest_order(tree: SearchTree, count: int) -> float:
    """Put the likeliest candidate after the `count` patterns, and return its weight."""
    best, chosen, candidates = 0.0, 0, min(count, CANDIDATES)
    for attempt in range(candidates + 1):
        row = attempt if attempt < candidates else chosen  # The best is written once more, to stay.
        for slot in range(len(tree.open)):
            value = tree.patterns[row, slot]
            tree.patterns[count, slot] = (
                likeliest(tree, tree.free, slot) if value == NONE else value
            )
        weight = weigh_order(tree, count)
        if weight > best:
            best, chosen = weight, row
    return best


@rule
def offers_first(
    tree: SearchTree, count: int, total: float, opened: int, most: int, spare: int
) -> tuple[float, int]:
    """The best reward for up to `most` offers that may get a bare no, and single slots after them.

    Also returns the slot to begin with, or NONE for the order that stands after the patterns.
    """
    best, chosen, so_far, rest, rewards = -np.inf, NONE, 0.0, total, tree.rewards
    for offers in range(most + 1):
        singly, slot = one_by_one(tree, count + offers, opened)
        reward = so_far + singly - rewards.payment * rest * (spare < offers)
        if reward > best + total * TIE:
            best, chosen = reward, NONE if offers else slot
        weight = likeliest_order(tree, count + offers) if offers < most else 0.0
        if weight <= max(LEAST_CHANCE * rest, TIE * total):
            break
        replies = weight * rewards.right * opened + (rest - weight) * rewards.wrong
        so_far += replies + rest * rewards.turn
        tree.weights[0, count + offers], rest = -weight, rest - weight
    return best, chosen


@rule
def choose(
    tree: SearchTree, count: int, known: Known, lane: int, action: Array, sure: Array
) -> None:
    slots, opened, total, offer, rewards = len(tree.open), 0, 0.0, 0.0, tree.rewards
    for slot in range(slots):
        settled, start = known.settled[lane, slot], tree.edges[slot]
        tree.open[slot] = settled == NONE
        opened += settled == NONE
        total = add_up(tree, 0, count, slot)
        value = likeliest(tree, tree.chances, slot)
        action[1 + slot], right = value - start, tree.chances[value]
        offer += right * rewards.right + (total - right) * (rewards.wrong - tree.doubt[slot, 1])
        sure[slot] = tree.chances[start + max(settled, 0)] / total
        tree.suggests[slot] = settling(tree, slot, total)[1]
    if opened == 0:
        action[0] = slots
        return
    spare = MAX_TURNS - known.turns[lane] - opened - 1
    # A person may decline in any game, and would only be offered the same again.
    may_offer = opened == slots and slots > 1 and (tree.terse or known.declines[lane] == 0)
    offers = OFFERS_AHEAD if may_offer and tree.terse else 0
    best, slot = offers_first(tree, count, total, opened, offers, spare)
    if slot == NONE:
        action[0] = 2 * slots + 1
        for slot in range(slots):
            action[1 + slot] = tree.patterns[count, slot] - tree.edges[slot]
    elif may_offer and not tree.terse and offer + total * (rewards.turn - TIE) > best:
        action[0] = 2 * slots + 1
    elif tree.suggests[slot] and not (tree.terse and spare == 0):
        action[0] = slots + 1 + slot
    else:
        action[0] = slot


@kernel
def plan(
    tree: SearchTree,
    beliefs: Beliefs,
    held: Array,
    known: Known,
    lanes: Array,
    actions: Array,
    sure: Array,
) -> None:
    """These lanes' best factored actions, and how `sure` each settled value is."""
    for lane in lanes:
        count = condition(tree, beliefs, held[lane], known.evidence[lane])
        for number in range(known.declines[lane]):
            for slot in range(len(tree.open)):
                tree.patterns[count, slot] = tree.edges[slot] + known.declined[lane, number, slot]
            tree.weights[0, count] = -weigh_order(tree, count)
            count += tree.weights[0, count] < 0
        choose(tree, count, known, lane, actions[lane], sure[lane])

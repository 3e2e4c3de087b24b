"""Expectimax over the order in which to settle slots, by asking or by suggesting.

A belief is a weighted list of patterns. A pattern is an order in which any slot may be free (NONE),
and a free slot is drawn by the belief's odds. So "the usual, or else anything" is two patterns, and
a declined order is one more, of negative weight.

The search tries every sequence of up to four open slots, and each answer that the patterns tell
apart. With more slots it stops earlier, and takes those that remain as independent. Rewards are not
divided by the weight of their branch, so branches simply add up.
"""

from typing import NamedTuple

import numpy as np

from dialogym.arrays import Array, Record
from dialogym.envs.coffee.rules import NONE, PAPER_REWARDS, Rewards
from dialogym.jit import rule

MAX_SEQUENCES = 64
DEPTH = 3
TIE = 1e-9

NODE = np.dtype(
    [
        ("count", "i8"),  # of the patterns that are still possible
        ("slot", "i8"),  # the one being tried
        ("answer", "i8"),  # the next to follow; one past the slot's values stands for the unnamed
        ("unnamed", "f8"),  # the odds of the answers that have not been followed
        ("reward", "f8"),  # of beginning with `slot`
        ("best", "f8"),
        ("chosen", "i8"),
    ]
)


class SearchTree(NamedTuple):
    """The rules, and room for one path of the search. A level is a number of slots looked ahead."""

    edges: Array  # Slot s has the values from edges[s] to edges[s + 1].
    terse: bool
    rewards: Rewards
    doubt: Array  # by slot: the mean cost of making sure of an answer, and of a correction
    patterns: Array  # in values of the menu
    free: Array  # the odds, given the evidence
    open: Array
    suggests: Array  # by slot: just now it is better suggested than asked for
    path: Array  # NODE, by level
    rows: Array  # by level: the patterns that are still possible
    weights: Array  # by level: theirs
    chances: Array  # by value, of the slot that was last added up
    named: Array  # by level and value: some pattern has it

    @classmethod
    def of(
        cls,
        sizes: tuple[int, ...],
        rows: int,
        terse: bool,
        doubt: Array,
        rewards: Rewards = PAPER_REWARDS,
    ) -> "SearchTree":
        return cls(
            edges=np.cumsum([0, *sizes]),
            terse=terse,
            rewards=rewards,
            doubt=doubt,
            patterns=np.zeros((rows, len(sizes)), np.int64),
            free=np.zeros(sum(sizes)),
            open=np.zeros(len(sizes), bool),
            suggests=np.zeros(len(sizes), bool),
            path=np.zeros(DEPTH + 1, NODE),
            rows=np.tile(np.arange(rows), (DEPTH + 1, 1)),
            weights=np.zeros((DEPTH + 1, rows)),
            chances=np.zeros(sum(sizes)),
            named=np.zeros((DEPTH + 1, sum(sizes)), bool),
        )


@rule
def add_up(tree: SearchTree, level: int, count: int, slot: int) -> float:
    """Fill in a slot's chances, and return their sum."""
    start, stop = tree.edges[slot], tree.edges[slot + 1]
    for value in range(start, stop):
        tree.chances[value], tree.named[level, value] = 0.0, False
    free = total = 0.0
    for at in range(count):
        value, weight = tree.patterns[tree.rows[level, at], slot], tree.weights[level, at]
        total += weight
        if value == NONE:
            free += weight
        else:
            tree.chances[value] += weight
            tree.named[level, value] = True
    for value in range(start, stop):
        tree.chances[value] += free * tree.free[value]
    return total


@rule
def settling(tree: SearchTree, slot: int, total: float) -> tuple[float, bool]:
    """The best reward for settling one slot, and whether that begins with a suggestion."""
    first = second = third = 0.0
    for value in range(tree.edges[slot], tree.edges[slot + 1]):
        chance = tree.chances[value]
        third = max(third, min(second, chance))
        second = max(second, min(first, chance))
        first = max(first, chance)
    rewards = tree.rewards
    ask = rewards.stated + rewards.turn - tree.doubt[slot, 0]
    right, wrong = rewards.right + rewards.turn, rewards.wrong + rewards.turn
    rest = total - first
    after_no = -rest * tree.doubt[slot, 1]
    if tree.terse:  # The slot stays open, for another suggestion or two, or for a question.
        last = rest - second
        after_two = max(last * ask, third * right + (last - third) * (wrong + ask))
        after_no = max(rest * ask, second * right + last * wrong + after_two)
    suggest = first * right + rest * wrong + after_no
    return max(suggest, total * ask), suggest > total * (ask + TIE)


@rule
def follow_answer(tree: SearchTree, level: int, node: Record) -> int:
    """Fill the next level with the patterns that allow the next answer, and return their number.

    Answers that no pattern names all lead to one belief, which comes last.
    """
    answer, stop = node.answer, tree.edges[node.slot + 1]
    while answer < stop and not tree.named[level, answer]:
        answer += 1
    odds = node.unnamed if answer == stop else tree.free[answer]
    node.unnamed -= odds
    node.answer = NONE if answer == stop else answer + 1
    kept = 0
    for at in range(node.count):
        row = tree.rows[level, at]
        fixed = tree.patterns[row, node.slot]
        weight = tree.weights[level, at] * (odds if fixed == NONE else 1.0 * (fixed == answer))
        tree.rows[level + 1, kept], tree.weights[level + 1, kept] = row, weight
        kept += weight != 0
    return kept


@rule
def try_next_slot(tree: SearchTree, level: int, node: Record, independent: bool) -> bool:
    """Score the slot that has been tried, and move to the next, if there is one."""
    if node.slot != NONE:
        tree.open[node.slot] = True
        better = not independent and node.reward > node.best + TIE * abs(node.best)
        if better or node.chosen == NONE:
            node.best, node.chosen = node.reward, node.slot
        elif independent:
            node.best += node.reward
    slot = node.slot + 1
    while slot < len(tree.open) and not tree.open[slot]:
        slot += 1
    if slot == len(tree.open):
        return False
    node.slot, tree.open[slot] = slot, False
    node.reward = settling(tree, slot, add_up(tree, level, node.count, slot))[0]
    node.answer, node.unnamed = NONE if independent else tree.edges[slot], 1.0
    return True


@rule
def one_by_one(tree: SearchTree, count: int, opened: int) -> tuple[float, int]:
    """The best reward for settling the open slots singly, and the slot to begin with.

    It keeps its fixed stack, since recursion compiles slowly and is not safe in numba's cache.
    """
    depth, sequences = 0, opened
    while depth < min(DEPTH, opened - 1) and sequences <= MAX_SEQUENCES:
        depth += 1
        sequences *= opened - depth
    level = -1
    while True:
        if count > 0:
            level += 1
            node = tree.path[level]
            node.count, node.slot, node.answer, node.chosen = count, NONE, NONE, NONE
        node, count = tree.path[level], 0
        if node.answer != NONE:
            count = follow_answer(tree, level, node)
        elif not try_next_slot(tree, level, node, level == depth or node.count == 1):
            if level == 0:
                return node.best, node.chosen
            level -= 1
            tree.path[level].reward += node.best

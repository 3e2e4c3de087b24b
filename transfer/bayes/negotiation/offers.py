"""Which slots SAME, MINE and OTHER name, in time that grows only linearly with the slots.

Slots are indexed by rank among the system's costs, so those that it has proposed are the first
`tried`. A reply that can name no slot stands for OTHER, or else for MINE.
"""

from typing import NamedTuple

from dialogym.arrays import Array
from dialogym.envs.negotiation.rules import NONE
from dialogym.jit import rule
from dialogym.transfer.bayes.negotiation.reply_model import Relation, UserReply


class Sums(NamedTuple):
    """Sums of values, over the slots that the system has proposed and over the others."""

    mine: float
    others: float
    tried: int


@rule
def sum_up(values: Array, tried: int) -> Sums:
    mine = others = 0.0
    for slot in range(len(values)):
        mine, others = mine + values[slot] * (slot < tried), others + values[slot] * (slot >= tried)
    return Sums(mine, others, tried)


@rule
def _sizes(slots: int, offer: int, tried: int) -> tuple[int, int]:
    return tried - (0 <= offer < tried), slots - tried - (offer >= tried)


@rule
def next_offers(values: Array, sums: Sums, offer: int) -> tuple[float, float, float]:
    """The means of `values` over the slots of SAME, MINE and OTHER, after this current offer."""
    mines, others = _sizes(len(values), offer, sums.tried)
    same = values[offer] if offer != NONE else 0.0
    mine = (sums.mine - same * (offer < sums.tried)) / max(mines, 1)
    other = (sums.others - same * (offer >= sums.tried)) / others if others else mine
    return (same if offer != NONE else other), (mine if mines else other), other


@rule
def expect_offer(chances: Array, standing: bool, tried: int, coming: Array) -> None:
    """The transpose of `next_offers`: each slot's chance to be offered next, into `coming`.

    `chances` are those of each current offer together with SAME, MINE and OTHER. Unless an offer
    is `standing`, the user has made none yet.
    """
    each_mine = each_other = 0.0
    for offer in range(len(coming)):
        mines, others = _sizes(len(coming), offer if standing else NONE, tried)
        same, mine = chances[offer, UserReply.SAME.value], chances[offer, UserReply.MINE.value]
        other = chances[offer, UserReply.OTHER.value] + same * (not standing) + mine * (mines == 0)
        mine = (mine + other * (others == 0)) / mines if mines else 0.0
        other = other / others if others else 0.0
        coming[offer] = standing * (same - (mine if offer < tried else other))
        each_mine, each_other = each_mine + mine, each_other + other
    for slot in range(len(coming)):
        coming[slot] = max(coming[slot] + (each_mine if slot < tried else each_other), 0.0)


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

"""The reply model: how often a user gives each reply to each system act, at each dialogue stage.

The table only lists what can happen. The probabilities are learned from counts.
"""

from enum import IntEnum

import numpy as np

from dialogym.arrays import Array
from dialogym.jit import rule


class UserReply(IntEnum):
    """AGREE + i is an agreement that costs the user i / (KNOTS − 1)."""

    SAME = 0  # An offer is of the user's current slot again,
    MINE = 1  # or of one that the system has proposed,
    OTHER = 2  # or of any other.
    OFFER = 3
    ASK = 4
    HANG_UP = 5
    AGREE = 6


class SystemAct(IntEnum):
    """What the system did. To the three proposals, add the slot's `Relation`."""

    ACCEPT = 0
    REPEAT = 1
    ASK_BACK = 2  # asked to repeat, when the user had just asked the same
    PROPOSE = 3
    INSIST = 6
    CLARIFY = 9  # the same proposal again, because the user asked for it


class Relation(IntEnum):
    """Whether the user has offered a slot."""

    NEVER = 0
    EARLIER = 1
    CURRENT = 2


KNOTS = 5
REPLIES, RELATIONS = UserReply.AGREE + KNOTS, len(Relation)
SYSTEM_ACTS = SystemAct.CLARIFY + RELATIONS
# A row of counts holds two distributions, since a misheard offer informs only the second.
WHICH_OFFER, WHICH_REPLY = slice(UserReply.OFFER), slice(UserReply.OFFER, REPLIES)
MAX_PROPOSALS = 6  # Later stages count as this one.
ANY_STAGE = 4 * (MAX_PROPOSALS + 1)
TABLE = (ANY_STAGE + 1, SYSTEM_ACTS, REPLIES)
BORROWED = 8.0  # the strength, in replies, of each stage's prior from all the stages


def _base_rates() -> Array:
    """Each reply's probability without data: an act mostly has its obvious effect."""
    costs = np.ones(KNOTS)
    costs[[0, -1]] = 0.5  # Costs are uniform on [0, 1], and the end knots have half a span.
    costs /= costs.sum()
    chances = np.zeros((SYSTEM_ACTS, REPLIES))
    chances[:] = 0.1, 0.1, 0.1, 0.3, 0.1, 0.1, *costs * 0.5
    chances[SystemAct.ACCEPT] = *chances[SystemAct.PROPOSE, : UserReply.AGREE] * 1e-9, *costs
    chances[[SystemAct.REPEAT, SystemAct.ASK_BACK]] = 0.5, 0.1, 0.1, 0.7, 0.1, 0.1, *costs * 0.1
    return chances


BASE_RATES = _base_rates()


@rule
def stage_of(user_led: bool, repeated: bool, proposals: int) -> int:
    """The stage: who offered first, whether an offer was repeated, and the proposals so far."""
    return (2 * user_led + repeated) * (MAX_PROPOSALS + 1) + min(proposals, MAX_PROPOSALS)


@rule
def later(stage: int, proposals: int) -> int:
    """The stage after this many more proposals."""
    return stage + min(proposals, MAX_PROPOSALS - stage % (MAX_PROPOSALS + 1))


@rule
def share_of_knot(cost: float, knot: int) -> float:
    """A cost is split between the two nearest knots, which keeps its mean exact."""
    return max(0.0, 1 - abs(cost * (KNOTS - 1) - knot))


@rule
def count(counts: Array, stage: int, act: int, reply: int, share: float) -> None:
    counts[stage, act, reply] += share
    counts[ANY_STAGE, act, reply] += share


@rule
def predict(
    kind: Array, counts: Array, act: int, first: int, last: int, weight: float, chances: Array
) -> None:
    """Add `weight` × the posterior mean to `chances[stage, act]`, from stage `first` to `last`.

    `kind` holds a kind's pseudo-counts, and `counts` this user's. The replies to the act at
    any stage are the Dirichlet prior of those at each.
    """
    broad = chances[ANY_STAGE, act]
    for reply in range(REPLIES):
        broad[reply] = 0
    _add_mean(kind[ANY_STAGE, act], counts[ANY_STAGE, act], BASE_RATES[act], 1.0, 1.0, broad)
    for stage in range(first, last + 1):
        mean = chances[stage, act]
        _add_mean(kind[stage, act], counts[stage, act], broad, BORROWED, weight, mean)


@rule
def _add_mean(
    kind: Array, counts: Array, fallback: Array, borrowed: float, weight: float, mean: Array
) -> None:
    """In `fallback` and `mean`, the chances of the three offers add up to that of OFFER."""
    offer = UserReply.OFFER.value
    offers = replies = borrowed
    for reply in range(offer):
        offers += kind[reply] + counts[reply]
    for reply in range(offer, REPLIES):
        replies += kind[reply] + counts[reply]
    scale = weight / replies
    for reply in range(offer, REPLIES):
        mean[reply] += scale * (kind[reply] + counts[reply] + borrowed * fallback[reply])
    scale *= (kind[offer] + counts[offer] + borrowed * fallback[offer]) / offers
    borrowed /= fallback[offer]
    for reply in range(offer):
        mean[reply] += scale * (kind[reply] + counts[reply] + borrowed * fallback[reply])

"""The reply model: how often a user gives each reply to each cue, at each stage of a dialogue.

The table says only what can happen. What users really do is counted, never written down here.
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


class Cue(IntEnum):
    """What the system did. To the three proposals, add the slot's `Relation`."""

    ACCEPT = 0
    REPEAT = 1
    ASK_BACK = 2  # asked to repeat, when the user had just asked the same
    PROPOSE = 3
    INSIST = 6
    CLARIFY = 9  # the same proposal again, because the user asked for it


class Relation(IntEnum):
    """Whether the user has offered a slot itself."""

    NEVER = 0
    EARLIER = 1
    CURRENT = 2


KNOTS = 5
REPLIES, RELATIONS = UserReply.AGREE + KNOTS, len(Relation)
CUES = Cue.CLARIFY + RELATIONS
# A row of counts holds two distributions, since a misheard offer tells of the second alone.
WHICH_OFFER, WHICH_REPLY = slice(UserReply.OFFER), slice(UserReply.OFFER, REPLIES)
MAX_PROPOSALS = 6  # Later stages count as this one.
ANY_STAGE = 4 * (MAX_PROPOSALS + 1)
TABLE = (ANY_STAGE + 1, CUES, REPLIES)
BORROWED = 8.0  # how many replies each stage borrows from all of them


def _ignorance() -> Array:
    """Each reply's chance with nothing to go by: mostly, a cue has its plain effect."""
    costs = np.ones(KNOTS)
    costs[[0, -1]] = 0.5  # Costs are even on [0, 1], and the end knots have half a span.
    costs /= costs.sum()
    chances = np.zeros((CUES, REPLIES))
    chances[:] = 0.1, 0.1, 0.1, 0.3, 0.1, 0.1, *costs * 0.5
    chances[Cue.ACCEPT] = *chances[Cue.PROPOSE, : UserReply.AGREE] * 1e-9, *costs
    chances[[Cue.REPEAT, Cue.ASK_BACK]] = 0.5, 0.1, 0.1, 0.7, 0.1, 0.1, *costs * 0.1
    return chances


IGNORANCE = _ignorance()


@rule
def stage_of(user_led: bool, repeated: bool, proposals: int) -> int:
    """By who made the first offer, whether the system had one repeated, and its proposals."""
    return (2 * user_led + repeated) * (MAX_PROPOSALS + 1) + min(proposals, MAX_PROPOSALS)


@rule
def later(stage: int, proposals: int) -> int:
    """The stage that so many more proposals lead to."""
    return stage + min(proposals, MAX_PROPOSALS - stage % (MAX_PROPOSALS + 1))


@rule
def share_of_knot(cost: float, knot: int) -> float:
    """A cost is split between the two nearest knots, which keeps its mean exact."""
    return max(0.0, 1 - abs(cost * (KNOTS - 1) - knot))


@rule
def count(own: Array, stage: int, cue: int, reply: int, share: float) -> None:
    own[stage, cue, reply] += share
    own[ANY_STAGE, cue, reply] += share


@rule
def predict(
    kind: Array, own: Array, cue: int, first: int, last: int, weight: float, chances: Array
) -> None:
    """Add `weight` × the posterior mean to `chances[stage, cue]`, from stage `first` to `last`.

    `kind` holds a kind's pseudo-counts, and `own` this user's counts. The replies to the cue at
    any stage are the Dirichlet prior of those at each.
    """
    broad = chances[ANY_STAGE, cue]
    for reply in range(REPLIES):
        broad[reply] = 0
    _add_mean(kind[ANY_STAGE, cue], own[ANY_STAGE, cue], IGNORANCE[cue], 1.0, 1.0, broad)
    for stage in range(first, last + 1):
        _add_mean(kind[stage, cue], own[stage, cue], broad, BORROWED, weight, chances[stage, cue])


@rule
def _add_mean(
    kind: Array, own: Array, fallback: Array, borrowed: float, weight: float, mean: Array
) -> None:
    """In `fallback` and `mean`, the chances of the three offers add up to that of OFFER."""
    offer = UserReply.OFFER.value
    offers = replies = borrowed
    for reply in range(offer):
        offers += kind[reply] + own[reply]
    for reply in range(offer, REPLIES):
        replies += kind[reply] + own[reply]
    scale = weight / replies
    for reply in range(offer, REPLIES):
        mean[reply] += scale * (kind[reply] + own[reply] + borrowed * fallback[reply])
    scale *= (kind[offer] + own[offer] + borrowed * fallback[offer]) / offers
    borrowed /= fallback[offer]
    for reply in range(offer):
        mean[reply] += scale * (kind[reply] + own[reply] + borrowed * fallback[reply])

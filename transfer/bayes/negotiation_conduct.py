"""A user's conduct: how often it gives each reply to each cue, at each stage of a dialogue.

The table says only what can happen. What users really do is counted, never written down here.
"""

from enum import IntEnum

import numpy as np

from dialogym.jit import Array, kernel, rule


class Reply(IntEnum):
    """AGREE + i is an agreement that costs the user i / (KNOTS − 1)."""

    HANG_UP = 0
    ASK = 1
    SAME = 2  # It offers its current slot again,
    MINE = 3  # or the one that it has just turned down,
    OTHER = 4  # or any other.
    AGREE = 5


class Cue(IntEnum):
    """What the system did. To the three proposals, add the slot's `Relation`."""

    ACCEPT = 0
    REPEAT = 1
    PROPOSE = 2
    INSIST = 5
    CLARIFY = 8  # the same proposal again, because the user asked for it


class Relation(IntEnum):
    """Whether the user has offered a slot itself."""

    NEVER = 0
    EARLIER = 1
    CURRENT = 2


KNOTS = 5
REPLIES, RELATIONS = Reply.AGREE + KNOTS, len(Relation)
CUES = Cue.CLARIFY + RELATIONS
MOST_PROPOSALS = 4  # Later stages count as this one.
ANY_STAGE = 2 * (MOST_PROPOSALS + 1)
TABLE = (ANY_STAGE + 1, CUES, REPLIES)
BORROWED = 2.0  # how many replies a stage borrows from the same cue at all stages


def _ignorance() -> Array:
    """A reply's chance with nothing to go by: a cue has its plain effect half of the time."""
    costs = np.ones(KNOTS)
    costs[[0, -1]] = 0.5  # Costs are even on [0, 1], and the end knots have half a span.
    costs /= costs.sum()
    chances = np.zeros((CUES, REPLIES))
    chances[:] = *np.full(Reply.AGREE, 0.5 / Reply.AGREE), *costs / 2
    chances[Cue.ACCEPT] = *np.zeros(Reply.AGREE), *costs
    chances[Cue.REPEAT] = 0.2, 0.05, 0.5, 0, 0.2, *costs / 20
    return chances


IGNORANCE = _ignorance()


@rule
def stage_of(user_led: bool, proposals: int) -> int:
    """Stages differ in whether the user offered first, and in the system's proposals so far."""
    return user_led * (MOST_PROPOSALS + 1) + min(proposals, MOST_PROPOSALS)


@rule
def share_of_knot(cost: float, knot: int) -> float:
    """A cost is split between the two nearest knots, which keeps its mean exact."""
    return max(0.0, 1 - abs(cost * (KNOTS - 1) - knot))


@kernel
def predict(
    kind: Array, own: Array, stages: Array, cue: int, weight: float, chances: Array
) -> None:
    """Add `weight` × the Dirichlet posterior mean to `chances[stage, cue]`, for each of `stages`.

    `kind` holds a kind's pseudo-counts, and `own` this user's counts.
    """
    broad, total = chances[ANY_STAGE, cue], 1.0
    for reply in range(REPLIES):
        seen = kind[ANY_STAGE, cue, reply] + own[ANY_STAGE, cue, reply]
        broad[reply] = seen + IGNORANCE[cue, reply]
        total += seen
    borrowed = BORROWED / total
    for stage in stages:
        total = BORROWED
        for reply in range(REPLIES):
            total += kind[stage, cue, reply] + own[stage, cue, reply]
        scale = weight / total
        for reply in range(REPLIES):
            seen = kind[stage, cue, reply] + own[stage, cue, reply]
            chances[stage, cue, reply] += scale * (seen + borrowed * broad[reply])


@rule
def count(own: Array, stage: int, cue: int, reply: int, share: float) -> None:
    own[stage, cue, reply] += share
    own[ANY_STAGE, cue, reply] += share

"""How the compiled users choose their moves."""

from dialogym.arrays import Record
from dialogym.envs.engine.commands import ThreadBuffers
from dialogym.envs.negotiation.knn import RecordedMoves, vote
from dialogym.envs.negotiation.rules import (
    NONE,
    Kind,
    Move,
    NegotiationDraw,
    Player,
    next_rank,
    offered_rank,
)
from dialogym.jit import rule
from dialogym.streams import pick, uniform


@rule
def decide(
    lane: Record, user: Player, other: Player, memory: RecordedMoves, scratch: ThreadBuffers
) -> int:
    kind, has_offered = user.traits.kind, user.seat.offered != NONE
    if kind == Kind.ONE_TURN:
        return Move.END.value if has_offered else propose_any(lane, user)
    if other.seat.move == Move.REPEAT and has_offered:
        return Move.PROPOSE + offered_rank(user)
    if kind == Kind.KNN:
        return vote(user, memory, scratch)
    answering = other.seat.move >= Move.PROPOSE
    if kind == Kind.DETERMINISTIC:
        return go_down_the_list(user, other, answering)
    if kind == Kind.RANDOM:
        willing = (
            uniform(lane.key, NegotiationDraw.ACCEPTANCE, lane.utterances) < user.traits.acceptance
        )
        return Move.ACCEPT.value if answering and willing else propose_any(lane, user)
    if kind == Kind.ALWAYS_ACCEPT:
        return Move.ACCEPT.value if answering else Move.PROPOSE.value
    if kind == Kind.ALWAYS_BEST:
        return Move.PROPOSE.value
    raise NotImplementedError("this kind of user has no compiled habits")


@rule
def propose_any(lane: Record, user: Player) -> int:
    return Move.PROPOSE + pick(lane.key, NegotiationDraw.ANY_SLOT, lane.utterances, len(user.slots))


@rule
def go_down_the_list(user: Player, other: Player, answering: bool) -> int:
    if answering:
        if user.slots[user.seat.heard].rank < user.traits.acceptable:
            return Move.ACCEPT.value
        if other.seat.insisted or (user.traits.hangs_up_early and user.seat.offered != NONE):
            return Move.END.value
    if user.traits.dearest_first:
        last = offered_rank(user)
        return Move.PROPOSE + (last if last > 0 else len(user.slots)) - 1
    return Move.PROPOSE + next_rank(user)

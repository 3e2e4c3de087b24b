"""How the compiled users choose their moves."""

from typing import NamedTuple

import numpy as np

from dialogym.arrays import Array, Record
from dialogym.envs.engine.commands import SearchBuffer
from dialogym.envs.engine.nearest import NEIGHBOURS, next_nearest, pack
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


class RecordedMoves(NamedTuple):
    """The recorded states (a column each) and moves of all human models in a pool."""

    states: Array
    moves: Array


@rule
def decide(
    lane: Record, user: Player, other: Player, memory: RecordedMoves, scratch: SearchBuffer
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


@rule
def latest_hearing(user: Player) -> tuple[np.float32, np.float32]:
    """The first and last attributes of section 5.1's state: its score, and its cost (else 1)."""
    if user.seat.heard == NONE:
        return np.float32(0), np.float32(1)
    return user.seat.score, user.slots[user.seat.heard].cost


@rule
def slot_attributes(user: Player, slot: int) -> tuple[np.float32, np.float32, np.float32]:
    """A slot's cost, and how often the user has proposed it and heard it.

    Counts, not shares, so that the state tells a first proposal from a tenth.
    """
    this = user.slots[slot]
    return this.cost, np.float32(this.times_offered), np.float32(this.times_heard)


@rule
def write_state(user: Player, state: Array) -> None:
    count = len(user.slots)
    state[0], state[-1] = latest_hearing(user)
    for slot in range(count):
        at = 1 + user.slots[slot].rank
        state[at], state[at + count], state[at + 2 * count] = slot_attributes(user, slot)


@rule
def measure_distances(user: Player, states: Array, distances: Array) -> None:
    """Squared distances from the state that `write_state` gives to the user's recorded ones."""
    count, first = len(user.slots), user.traits.first_record
    score, heard_cost = latest_hearing(user)
    scores, heard_costs = states[0][first:], states[1 + 3 * count][first:]
    for record in range(user.traits.records):
        a, b = scores[record] - score, heard_costs[record] - heard_cost
        distances[record] = a * a + b * b
    for slot in range(count):
        cost, offered, heard = slot_attributes(user, slot)
        at = 1 + user.slots[slot].rank
        costs, offers = states[at][first:], states[at + count][first:]
        hearings = states[at + 2 * count][first:]
        for record in range(user.traits.records):
            a, b, c = costs[record] - cost, offers[record] - offered, hearings[record] - heard
            distances[record] += a * a + b * b + c * c


@rule
def vote(user: Player, memory: RecordedMoves, scratch: SearchBuffer) -> int:
    """The commonest move of the nearest recorded states; of equals, the lowest."""
    records = user.traits.records
    measure_distances(user, memory.states, scratch.distances)
    pack(scratch, records)
    ballots = scratch.distances  # Their room is free again.
    for neighbour in range(NEIGHBOURS):
        ballots[neighbour] = memory.moves[user.traits.first_record + next_nearest(scratch, records)]
    winner, most = 0, 0
    for neighbour in range(NEIGHBOURS):
        move, votes = int(ballots[neighbour]), 0
        for other in range(NEIGHBOURS):
            votes += ballots[other] == ballots[neighbour]
        if votes > most or (votes == most and move < winner):
            winner, most = move, votes
    return winner

"""How a kNN user chooses its move: by a vote of the five nearest recorded states.

The search is exact but skips most records. A state's *total* is the number of proposals that the
user has made and heard. These counts are whole numbers, so two states whose totals differ by n are
at a squared distance of at least n. Records are sorted by total, and only a window is searched.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dialogym.arrays import Array
from dialogym.envs.engine.commands import ThreadBuffers
from dialogym.envs.engine.nearest import NEIGHBOURS, next_nearest, search_key, unpack
from dialogym.envs.negotiation.model import HumanModel
from dialogym.envs.negotiation.rules import MAX_UTTERANCES, NONE, Player
from dialogym.jit import rule

_SIMD_WIDTH = 16


class RecordedMoves(NamedTuple):
    """The records of all kNN models in a pool of users."""

    states: Array  # a column for each record; each model's are sorted by total
    indices: Array  # each column's index in its model, which breaks ties
    moves: Array  # in the models' original order
    windows: Array  # by model and total: where the columns with that total start and stop

    @classmethod
    def of(cls, models: Sequence[HumanModel], slots: int) -> "RecordedMoves":
        size, first = sum(len(model.moves) for model in models), 0
        states = np.empty((2 + 3 * slots, size), np.float32)
        indices, moves = np.empty(size, np.uint32), np.empty(size, np.int8)
        windows = np.empty((len(models), MAX_UTTERANCES + 1, 2), np.int64)
        for model, window in zip(models, windows, strict=True):
            stop, counts = first + len(model.moves), model.states[:, 1 + slots : -1]
            totals = np.minimum(counts.sum(axis=1), MAX_UTTERANCES)
            order = np.argsort(totals)
            states[:, first:stop] = model.states[order].T
            indices[first:stop], moves[first:stop] = order, model.moves
            edges = first + np.searchsorted(totals[order], np.arange(MAX_UTTERANCES + 2))
            whole = not (counts % 1).any()  # If not, the bound fails and all records are searched.
            window[:] = np.column_stack([edges[:-1], edges[1:]]) if whole else (first, stop)
            first = stop
        return cls(states, indices, moves, windows)

    @property
    def largest_model(self) -> int:
        """The most records that one model has."""
        return int(np.ptp(self.windows, axis=(1, 2)).max(initial=0))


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
def measure_distances(user: Player, states: Array, first: int, distances: Array) -> None:
    """Squared distances from the user's state to the recorded ones from column `first` on."""
    count = len(user.slots)
    score, heard_cost = latest_hearing(user)
    scores, heard_costs = states[0][first:], states[1 + 3 * count][first:]
    for record in range(len(distances)):
        a, b = scores[record] - score, heard_costs[record] - heard_cost
        distances[record] = a * a + b * b
    for slot in range(count):
        cost, offered, heard = slot_attributes(user, slot)
        at = 1 + user.slots[slot].rank
        costs, offers = states[at][first:], states[at + count][first:]
        hearings = states[at + 2 * count][first:]
        for record in range(len(distances)):
            a, b, c = costs[record] - cost, offers[record] - offered, hearings[record] - heard
            distances[record] += a * a + b * b + c * c


@rule
def search(
    user: Player, memory: RecordedMoves, total: int, reach: int, scratch: ThreadBuffers
) -> int:
    """Write the keys of the records whose total is within `reach` of `total`. Returns how many."""
    windows = memory.windows[user.traits.model_index]
    first, stop = windows[max(total - reach, 0), 0], windows[min(total + reach, MAX_UTTERANCES), 1]
    # A multiple of the SIMD width leaves no records to the compiler's slow remainder loops.
    size = max(stop - first + _SIMD_WIDTH - 1, _SIMD_WIDTH) // _SIMD_WIDTH * _SIMD_WIDTH
    size = min(size, windows[-1, 1] - windows[0, 0])
    first = min(first, windows[-1, 1] - size)
    distances, indices, keys = scratch.distances[:size], memory.indices[first:], scratch.keys[:size]
    measure_distances(user, memory.states, first, distances)
    for record in range(size):
        keys[record] = search_key(distances[record], indices[record])
    return int(size)


@rule
def poll(keys: Array, moves: Array, ballots: Array) -> tuple[int, int]:
    """The winning move, and the whole part of the distance of the last neighbour that counted."""
    key, winner, most = np.uint64(0), 0, 0
    for neighbour in range(NEIGHBOURS):
        key = next_nearest(keys, key)
        move, votes = int(moves[unpack(key)[1]]), 0
        ballots[neighbour] = move
        for earlier in range(neighbour + 1):
            votes += ballots[earlier] == move
        if votes > most or (votes == most and move < winner):
            winner, most = move, votes
        if most > NEIGHBOURS // 2:
            break
    return winner, unpack(key)[0]


@rule
def vote(user: Player, memory: RecordedMoves, scratch: ThreadBuffers) -> int:
    """The most common move of the nearest records. Of moves with equal votes, the lowest."""
    total = 0
    for slot in range(len(user.slots)):
        total += user.slots[slot].times_offered + user.slots[slot].times_heard
    windows = memory.windows[user.traits.model_index]
    moves = memory.moves[windows[0, 0] : windows[-1, 1]]
    reach = total // 2  # only a first guess: later states have more distant neighbours
    while True:
        keys = scratch.keys[: search(user, memory, total, reach, scratch)]
        winner, distance = poll(keys, moves, scratch.distances)
        if distance <= reach or len(keys) == len(moves):
            return winner
        reach = distance

"""What both games' kernels have in common: the commands they take and the fields they keep."""

from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np

from dialogym.arrays import Array
from dialogym.jit import kernel, view

BATCH = 128  # lanes whose state stays in the processor's first cache through a kernel's stages


class Command(IntEnum):
    """What a lane does in one call. ACT and BEGIN are 0 and 1, so a mask of ended lanes serves."""

    ACT = 0
    BEGIN = 1
    WAIT = 2
    REPLY = 3  # A user written in Python has made up its mind.


LANE_FIELDS = [
    ("reward", "f8"),
    ("outcome", "i1"),
    ("turns", "i1"),
    ("effort", "i2"),
    ("waiting", "?"),  # for a user written in Python
    ("first_guess", "?"),  # The agent's first suggestion was right.
    ("user", "u4"),
    ("seed", "u8"),
    ("key", "u8"),
    ("dialogue", "i8"),  # the number of the next one
    ("met", "i8"),  # the number of the first one with this user
    ("lived", "i8"),  # how many of them the user's changing habits have been followed through
]


class ThreadBuffers(NamedTuple):
    """One thread's working memory: for nearest-neighbour searches, and for lists of lanes."""

    distances: Array
    keys: Array
    queues: Array

    @classmethod
    def of(cls, size: int) -> "ThreadBuffers":
        queues = np.empty((3, BATCH), np.uint32)
        return cls(np.empty(size, np.float32), np.empty(size, np.uint64), queues)


@view
def select(lanes: Any, values: Array, low: int, high: int, queue: Array) -> Array:
    """Those of the lanes whose value is from `low` to `high`, as a slice of `queue`."""
    count = np.uint64(0)
    for lane in lanes:
        queue[count] = lane  # Writing it either way needs no branch.
        count += np.uint64(np.uint64(values[lane] - low) <= np.uint64(high - low))
    return queue[:count]


@kernel
def first_outside(commands: Array, actions: Array, sizes: Array) -> int:
    """The first acting lane whose action is not in the space, or −1."""
    first = lanes = len(commands)
    for part in range(len(sizes)):
        size = np.uint64(sizes[part])
        for lane in range(lanes):  # No early exit, so that the compiler can vectorise it.
            outside = (np.uint64(actions[lane, part]) >= size) & (commands[lane] != Command.WAIT)
            first = min(first, lane if outside else lanes)
    return first if first < lanes else -1


@kernel
def read_out(lanes: Array, rewards: Array, outcomes: Array, turns: Array, efforts: Array) -> None:
    """Copy these fields in one pass over the records, where NumPy would take four."""
    for index in range(len(lanes)):
        lane = lanes[index]
        rewards[index], outcomes[index] = lane.reward, lane.outcome
        turns[index], efforts[index] = lane.turns, lane.effort


@kernel
def flag_outcomes(outcomes: Array, success: int, truncation: int, flags: Array) -> None:
    """Rows of flags: terminated, truncated and successful."""
    for index in range(len(outcomes)):
        outcome = outcomes[index]
        flags[0, index] = (outcome != 0) & (outcome != truncation)
        flags[1, index], flags[2, index] = outcome == truncation, outcome == success

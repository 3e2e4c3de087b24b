"""Nearest-neighbour search without branches, for both games' human models.

A distance and its index are packed into one integer. Each neighbour is then the minimum of an
array, which the processor finds many entries at a time, and ties go to the earlier record.
"""

import numpy as np

from dialogym.envs.engine.commands import SearchBuffer
from dialogym.jit import rule

NEIGHBOURS = 5
_INDEX_BITS = 23
MAX_RECORDS = 1 << _INDEX_BITS


@rule
def pack(scratch: SearchBuffer, count: int) -> None:
    """Make keys of the first `count` distances, which must be below 2¹⁷."""
    for index in range(count):
        fixed_point = np.int64(scratch.distances[index] * np.float32(2.0**23))
        scratch.keys[index] = (fixed_point << _INDEX_BITS) | index


@rule
def next_nearest(scratch: SearchBuffer, count: int) -> int:
    """The index of the nearest record that was not yet returned since `pack`."""
    taken = least = np.uint64(0xFFFFFFFFFFFFFFFF)
    for index in range(count):
        least = min(least, scratch.keys[index])
    nearest = int(np.int64(least) & (MAX_RECORDS - 1))
    scratch.keys[nearest] = taken
    return nearest

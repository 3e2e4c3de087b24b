"""Nearest-neighbour search without branches, for both games' human models.

A distance and its index are packed into one integer. Each neighbour is then the minimum of an
array, which the processor finds many entries at a time, and ties go to the earlier record.
"""

import numpy as np

from dialogym.arrays import Array
from dialogym.jit import rule

NEIGHBOURS = 5
_INDEX_BITS = 23
MAX_RECORDS = 1 << _INDEX_BITS


@rule
def search_key(distance: float, index: int) -> np.uint64:
    """A positive key that sorts records by distance, which must be below 2¹⁷, and then by index."""
    fixed_point = np.int64(np.float32(distance) * np.float32(2.0**_INDEX_BITS))
    return np.uint64(((fixed_point + 1) << _INDEX_BITS) | index)


@rule
def next_nearest(keys: Array, previous: np.uint64) -> np.uint64:
    """The smallest key above `previous`. Pass 0 for the nearest record."""
    lowest, gap = previous + np.uint64(1), np.uint64(0xFFFFFFFFFFFFFFFF)
    for index in range(len(keys)):
        gap = min(gap, keys[index] - lowest)  # Keys below `lowest` wrap around to huge gaps.
    return lowest + gap


@rule
def unpack(key: np.uint64) -> tuple[int, int]:
    """The key's distance, rounded down to a whole number, and its index."""
    fixed_point = int(np.int64(key >> np.uint64(_INDEX_BITS))) - 1
    return fixed_point >> _INDEX_BITS, int(np.int64(key) & (MAX_RECORDS - 1))

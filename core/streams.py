"""Counter-based randomness: every draw is a pure function of (key, purpose, index).

No draw uses up another, so what an agent does in one dialogue cannot change the next. The mixing
function is that of SplitMix64 (Steele, Lea and Flood, 2014).
"""

import math
from collections.abc import Sequence

import numpy as np

from dialogym.arrays import Array
from dialogym.jit import kernel, rule

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)


@rule
def _mix(bits: np.uint64) -> np.uint64:
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@rule
def dialogue_key(seed: np.uint64, dialogue: int) -> np.uint64:
    """The key of all draws in one dialogue."""
    return _mix(_mix(seed + _GOLDEN) + np.uint64(dialogue) * _GOLDEN)


@rule
def uniform(key: np.uint64, purpose: int, index: int) -> float:
    """A draw from [0, 1)."""
    counter = np.uint64((index << 8) + purpose + 1)
    return float(np.int64(_mix(key + counter * _GOLDEN) >> np.uint64(11))) * 2.0**-53


@rule
def pick(key: np.uint64, purpose: int, index: int, count: int) -> int:
    """A uniform draw from 0 to `count` − 1."""
    return int(uniform(key, purpose, index) * count)


@rule
def normal(key: np.uint64, purpose: int, index: int) -> float:
    """A standard normal draw, by Marsaglia's polar method."""
    attempt = index << 16
    while True:
        x = 2 * uniform(key, purpose, attempt) - 1
        y = 2 * uniform(key, purpose, attempt + 1) - 1
        radius = x * x + y * y
        if 0 < radius < 1:
            return x * math.sqrt(-2 * math.log(radius) / radius)
        attempt += 2


@kernel
def _roll(seeds: Array, rolled: Array, lanes: Array, draws: Array) -> None:
    for row, lane in enumerate(lanes):
        key = dialogue_key(seeds[lane], rolled[lane])
        rolled[lane] += 1
        for column in range(draws.shape[1]):
            draws[row, column] = uniform(key, 0, column)


class Dice:
    """A random stream for each lane of a batched agent, untouched by what other lanes draw."""

    def __init__(self, seeds: Sequence[int] | Array) -> None:
        self._seeds = np.array(seeds, np.uint64)
        self._rolled = np.zeros(len(self._seeds), np.int64)
        self._lanes = np.arange(len(self._seeds))

    def roll(self, lanes: Array, count: int = 1) -> Array:
        """A row of `count` draws from [0, 1) for each of `lanes`, given as a mask or as indices."""
        chosen = self._lanes[lanes]
        draws = np.empty((len(chosen), count))
        _roll(self._seeds, self._rolled, chosen, draws)
        return draws

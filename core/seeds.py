"""The origin of every random stream: a SeedSequence of (seed, replicate, role, user)."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from dialogym.arrays import Array


class Role(IntEnum):
    SOURCE_DIALOGUES = 0
    TARGET_DIALOGUES = 1
    PRACTICE_DIALOGUES = 2  # an informed reference's extra dialogues with a target
    SOURCE_TRAITS = 3
    TARGET_TRAITS = 4
    POPULATION = 5
    METHOD = 6
    SHARED_WORK = 7
    AGENT = 8


@dataclass(frozen=True)
class Seeds:
    seed: int
    replicate: int

    def rng(self, role: Role, user: int = 0) -> np.random.Generator:
        return np.random.default_rng(self._sequence(role, user))

    def streams(self, role: Role, users: Iterable[int]) -> Array:
        """A 64-bit env seed for each user."""
        states = [self._sequence(role, user).generate_state(1, np.uint64)[0] for user in users]
        return np.array(states, np.uint64)

    def small(self, role: Role, *path: int) -> int:
        """A seed for a method or an agent, small enough for any library."""
        return int(self._sequence(role, *path).generate_state(1)[0] >> 1)

    def _sequence(self, role: Role, *path: int) -> np.random.SeedSequence:
        return np.random.SeedSequence(self.seed, spawn_key=(self.replicate, role, *path))

"""What an agent carries from one dialogue with a user to the next, shown after the observation."""

from typing import Any, NamedTuple, Protocol

import numpy as np
from gymnasium import spaces

from dialogym.arrays import Array


class Transitions(NamedTuple):
    """One step of many lanes, of which only the `active` ones moved."""

    observation: Array
    action: Array
    reward: Array
    next_observation: Array
    ended: Array
    info: dict[str, Array]
    active: Array


class Memory(Protocol):
    """A row of `width` numbers from −1 to 1 for each lane, made of what the agent has seen."""

    width: int

    def forget(self, lanes: Array) -> None:
        """These lanes meet someone new."""

    def note(self, step: Transitions) -> None:
        """Take in a step. It must change what `recall` gives only when its dialogue ends."""

    def recall(self, observation: Array, first: Array, last_action: Array) -> Array:
        """Each lane's row. `last_action` means nothing at the `first` turn of a dialogue."""


def widened(space: spaces.Box, memory: Memory | None) -> spaces.Box:
    """The space of an observation with the memory's row after it."""
    ones = np.ones(memory.width if memory else 0, np.float32)
    return spaces.Box(np.append(space.low, -ones), np.append(space.high, ones))


def with_memory(observation: Array, memory: Memory | None, first: Array, action: Array) -> Array:
    if memory is None:
        return observation
    return np.hstack([observation, memory.recall(observation, first, action)], dtype=np.float32)


class LastStep:
    """The input of RL² (Duan et al., 2016), which leaves the remembering to a recurrent policy.

    A row holds the last action, one-hot; whether a dialogue begins; if so, tanh(return / 2) and the
    success of the one before; and the share of the `dialogues` that are over.
    """

    def __init__(self, action_space: spaces.Space[Any], lanes: int, dialogues: int) -> None:
        sizes = np.ravel(getattr(action_space, "nvec" if action_space.shape else "n"))
        self._offsets = sizes.cumsum() - sizes
        self.width = int(sizes.sum()) + 4
        self._dialogues = dialogues
        self._over, self._running, self._score, self._success = np.zeros((4, lanes))

    def forget(self, lanes: Array) -> None:
        for column in (self._over, self._running, self._score, self._success):
            column[lanes] = 0

    def note(self, step: Transitions) -> None:
        self._running += step.reward * step.active
        ended = step.ended
        self._score[ended], self._running[ended] = np.tanh(self._running[ended] / 2), 0
        self._success[ended] = step.info["is_success"][ended]
        self._over += ended

    def recall(self, observation: Array, first: Array, last_action: Array) -> Array:
        rows = np.zeros((len(first), self.width), np.float32)
        later = np.flatnonzero(~first)
        rows[later[:, None], last_action.reshape(len(first), -1)[later] + self._offsets] = 1
        rows[:, -4], rows[:, -3], rows[:, -2] = first, self._score * first, self._success * first
        rows[:, -1] = np.minimum(self._over / self._dialogues, 1)
        return rows

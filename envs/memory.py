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
    """The space of an observation, flattened, with the memory's row after it."""
    ones = np.ones(memory.width if memory else 0)
    bounds = np.append(space.low, -ones), np.append(space.high, ones)
    return spaces.Box(*np.array(bounds, np.float32))


def with_memory(observation: Array, memory: Memory | None, first: Array, action: Array) -> Array:
    flat = observation.reshape(len(observation), -1)
    if memory is None:
        return flat.astype(np.float32, copy=False)
    row = memory.recall(observation, first, action)
    return np.concatenate((flat, row), axis=1, dtype=np.float32)


class ActionCode:
    """Actions as numbers from −1 to 1: discrete ones one-hot, and any others through tanh."""

    def __init__(self, space: Any) -> None:
        self.width = spaces.flatdim(space)
        self._offsets = None
        if isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
            sizes = np.ravel(space.n if isinstance(space, spaces.Discrete) else space.nvec)
            self._offsets = sizes.cumsum() - sizes - np.ravel(space.start)

    def __call__(self, actions: Array, known: Array) -> Array:
        """A row for each lane, of zeros where the action is not `known`."""
        rows, lanes = np.zeros((len(known), self.width), np.float32), known.nonzero()[0]
        parts = actions.reshape(len(known), -1)[lanes]
        if self._offsets is None:
            rows[lanes] = np.tanh(parts)
        else:
            rows[lanes[:, None], parts + self._offsets] = 1
        return rows


class LastStep:
    """The input of RL² (Duan et al., 2016), which leaves the remembering to a recurrent policy.

    A row holds the last action, one-hot; whether a dialogue begins; if so, tanh(return / 2) and the
    success of the one before; and the share of the `dialogues` that are over.
    """

    def __init__(self, action_space: spaces.Space[Any], lanes: int, dialogues: int) -> None:
        self._code = ActionCode(action_space)
        self.width = self._code.width + 4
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
        over = np.minimum(self._over / self._dialogues, 1)
        ending = np.array([first, self._score * first, self._success * first, over]).T
        return np.concatenate((self._code(last_action, ~first), ending), axis=1, dtype=np.float32)

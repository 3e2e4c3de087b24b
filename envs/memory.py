"""Observations for policies: the game's own, with what is remembered of earlier dialogues.

Training and evaluation build them with the same `Observer`, so a policy sees the same in both.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple, Protocol

import numpy as np
from gymnasium import spaces

from dialogym.arrays import Array
from dialogym.errors import InputError
from dialogym.jit import kernel

HALFWAY_DIALOGUES = 10  # the number of finished dialogues at which `progress` is 0.5


class Transitions(NamedTuple):
    """One step of many lanes. Only the `active` lanes moved, and the `ended` ones finished."""

    observation: Array
    action: Array
    reward: Array
    next_observation: Array
    ended: Array
    info: dict[str, Array]
    active: Array


class Summary(Protocol):
    """For each lane, `width` numbers from −1 to 1 about the finished dialogues with its user."""

    width: int

    def forget(self, lanes: Array) -> None:
        """These lanes meet a new user."""

    def note(self, step: Transitions) -> None:
        """Take in a step. It may change what `recall` returns only when its dialogue ends."""

    def recall(self, lanes: Array, observations: Array) -> Array:
        """A row for each of these lanes (indices), given the first observations of a dialogue."""


class FlatCode:
    """Turns a batch of values into rows as `gymnasium.spaces.flatten` does, but without a loop."""

    def __init__(self, space: Any) -> None:
        if not space.is_np_flattenable:
            raise InputError(f"a policy's observation has a fixed size, which {space} has not")
        self.space, self.width = space, spaces.flatdim(space)
        self._offsets = None
        if isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
            sizes = np.ravel(space.n if isinstance(space, spaces.Discrete) else space.nvec)
            self._offsets = sizes.cumsum() - sizes - np.ravel(space.start)

    def __call__(self, values: Array) -> Array:
        if values.dtype.kind in "OU":
            rows = [spaces.flatten(self.space, value) for value in values]
            return np.array(rows, np.float32).reshape(len(values), self.width)
        if self._offsets is None:
            return values.reshape(len(values), self.width)
        one_hot = np.zeros((len(values), self.width), np.float32)
        _set_ones(
            one_hot, values.reshape(-1, len(self._offsets)).astype(np.int64, "C"), self._offsets
        )
        return one_hot


@kernel
def _set_ones(rows: Array, values: Array, offsets: Array) -> None:
    for row in range(len(rows)):
        for part in range(len(offsets)):
            column = values[row, part] + offsets[part]
            if 0 <= column < rows.shape[1]:  # An idle lane's action may be any number.
                rows[row, column] = 1


class ActionCode(FlatCode):
    """Actions as numbers from −1 to 1: discrete ones one-hot, and any others through tanh."""

    def __call__(self, values: Array) -> Array:
        rows = super().__call__(values)
        return np.tanh(rows) if self._offsets is None else rows


class Observer:
    """Builds a flat observation for each lane: the game's, any further `parts`, then a summary.

    Args:
        parts: By name, the space of each, or its width if its entries are from −1 to 1.

    Attributes:
        layout: The slice of each part, by name.
        rows: The current observations. They are overwritten, so hand out a copy.
    """

    def __init__(
        self,
        observation_space: Any,
        lanes: int,
        summary: Summary | None = None,
        parts: Mapping[str, Any] | None = None,
    ) -> None:
        self._flat, self._summary = FlatCode(observation_space), summary
        parts = {"game": observation_space, **(parts or {})}
        parts["summary"] = summary.width if summary else 0
        bounds = [_bounds(part) for part in parts.values()]
        edges = np.cumsum([0, *(part.shape[1] for part in bounds)]).tolist()
        self.layout = dict(zip(parts, map(slice, edges, edges[1:]), strict=False))
        self.space = spaces.Box(*np.hstack(bounds))
        self.rows = np.zeros((lanes, edges[-1]), np.float32)
        self._openings = np.zeros_like(self.rows)  # what each lane's next dialogue begins with

    def forget(self, lanes: Array) -> None:
        """These lanes meet a new user."""
        self._openings[lanes] = 0
        if self._summary:
            self._summary.forget(lanes)

    def note(self, step: Transitions) -> None:
        """Show a step's result, and remember the step for later dialogues."""
        self.advance(step.next_observation, step.action, step.reward)
        if self._summary:
            self._summary.note(step)

    def advance(self, observations: Array, actions: Array, rewards: Array) -> None:
        """Show the next turn of every lane's dialogue, and remember nothing."""
        self.rows[:, self.layout["game"]] = self._flat(observations)

    def begin(self, chosen: Array, observations: Array) -> None:
        """Show the first turn of a dialogue in the chosen lanes (a mask)."""
        if not (lanes := chosen.nonzero()[0]).size:
            return
        rows, observations = self._openings[lanes], observations[lanes]
        rows[:, self.layout["game"]] = self._flat(observations)
        if "first" in self.layout:
            rows[:, self.layout["first"]] = 1
        if self._summary:
            rows[:, self.layout["summary"]] = self._summary.recall(lanes, observations)
        self.rows[lanes] = rows


class TrackObserver(Observer):
    """The observations of `Track-v0`, which `TrackEnv` describes."""

    def __init__(
        self, observation_space: Any, action_space: Any, lanes: int, summary: Summary | None
    ) -> None:
        self._code = ActionCode(action_space)
        parts: dict[str, Any] = {"action": self._code.width, "reward": 1, "first": 1}
        parts |= {"previous": _or_zeros(observation_space), "progress": 1}
        super().__init__(observation_space, lanes, summary, parts)
        self._finished = np.zeros(lanes)

    def forget(self, lanes: Array) -> None:
        super().forget(lanes)
        self._finished[lanes] = 0

    def note(self, step: Transitions) -> None:
        super().note(step)
        if not (lanes := step.ended.nonzero()[0]).size:
            return
        self._finished[lanes] = finished = self._finished[lanes] + 1
        rows, layout = self.rows[lanes], self.layout
        rows[:, layout["previous"]] = rows[:, layout["game"]]
        rows[:, layout["progress"].start] = finished / (finished + HALFWAY_DIALOGUES)
        self._openings[lanes] = rows

    def advance(self, observations: Array, actions: Array, rewards: Array) -> None:
        super().advance(observations, actions, rewards)
        self.rows[:, self.layout["action"]] = self._code(actions)
        self.rows[:, self.layout["reward"].start] = np.tanh(rewards / 2)
        self.rows[:, self.layout["first"].start] = 0


class MetaObserver(Observer):
    """The input of RL² (Duan et al., 2016), which `MetaEpisode` describes.

    Args:
        previous: Also show the last observation of the previous dialogue.
    """

    def __init__(
        self,
        observation_space: Any,
        action_space: Any,
        lanes: int,
        dialogues: int,
        previous: bool = True,
    ) -> None:
        self._code, self._dialogues = ActionCode(action_space), dialogues
        parts: dict[str, Any] = {"action": self._code.width}
        if previous:
            parts["previous"] = _or_zeros(observation_space)
        parts |= {"first": 1, "return": 1, "success": 1, "progress": 1}
        super().__init__(observation_space, lanes, None, parts)
        self._finished, self._returns = np.zeros((2, lanes))

    def forget(self, lanes: Array) -> None:
        super().forget(lanes)
        self._finished[lanes] = self._returns[lanes] = 0

    def note(self, step: Transitions) -> None:
        super().note(step)
        self._returns += step.reward * step.active
        self._finished += step.ended
        lanes, openings, layout = step.ended, self._openings, self.layout
        if "previous" in layout:
            openings[lanes, layout["previous"]] = self._flat(step.next_observation[lanes])
        openings[lanes, layout["return"].start] = np.tanh(self._returns[lanes] / 2)
        openings[lanes, layout["success"].start] = step.info["is_success"][lanes]
        openings[:, layout["progress"].start] = np.minimum(self._finished / self._dialogues, 1)
        self._returns[lanes] = 0

    def advance(self, observations: Array, actions: Array, rewards: Array) -> None:
        super().advance(observations, actions, rewards)
        self.rows[:, self.layout["action"]] = self._code(actions)
        self.rows[:, self.layout["first"].start : self.layout["success"].stop] = 0


def _bounds(part: Any) -> Array:
    """The lower and upper bounds of a part, given its space or its width."""
    if isinstance(part, int):
        return np.array([[-1] * part, [1] * part], np.float32)
    flat: Any = spaces.flatten_space(part)
    return np.array([flat.low, flat.high], np.float32)


def _or_zeros(space: Any) -> spaces.Box:
    """The flat space, widened to hold the zeros that stand for no observation yet."""
    low, high = _bounds(space)
    return spaces.Box(np.minimum(low, 0), np.maximum(high, 0))

"""A trained policy as a batched agent."""

import inspect
from collections.abc import Callable
from copy import deepcopy
from typing import Any

import numpy as np

from dialogym import checks
from dialogym.agents.protocol import Step, Turn
from dialogym.arrays import Array
from dialogym.envs.memory import Observer, Transitions

# torch rounds differently for batches of different sizes. Filling each batch up to this many rows
# makes a lane's actions the same whichever other users are being met.
ROWS = 128


class Predictor:
    """Takes a policy's likeliest action in each active lane, and keeps its recurrent state.

    Args:
        predict: As in SB3: `predict(observations, state, episode_start, deterministic)` returns
            actions and the next state. It gets `action_masks` too if it has such a parameter.
        spans_dialogues: The state runs on from one learning dialogue to the next, and every test
            dialogue begins from the state that learning left. Otherwise each dialogue starts anew.
    """

    def __init__(
        self,
        predict: Callable[..., Any],
        action_space: Any,
        lanes: int,
        spans_dialogues: bool = True,
    ) -> None:
        self._predict, self._space, self._spans_dialogues = predict, action_space, spans_dialogues
        self._masked = "action_masks" in inspect.signature(predict).parameters
        self._starting = np.ones(lanes, bool)
        self._state: list[Array] = []
        self._before_tests: tuple[Array, list[Array]] | None = None

    def act(self, turn: Turn, observations: Array | None = None) -> Array:
        """`observations` are shown in place of the turn's."""
        observations = turn.observation if observations is None else observations
        if not self._spans_dialogues:
            self._starting |= turn.first
        elif np.any(turn.first & ~turn.learning):
            self._before_tests = self._before_tests or (self._starting, self._state)
            self._starting, self._state = deepcopy(self._before_tests)
        actions = np.zeros((len(observations), *self._space.shape), self._space.dtype)
        active = np.flatnonzero(turn.active)
        for start in range(0, len(active), ROWS):
            lanes = np.resize(active[start : start + ROWS], ROWS)
            actions[lanes] = self._decide(lanes, observations, turn)
        return actions

    def _decide(self, lanes: Array, observations: Array, turn: Turn) -> Array:
        starting = self._starting[lanes]
        state = None if starting.all() else tuple(part[..., lanes, :] for part in self._state)
        masks = {"action_masks": turn.mask[lanes]} if self._masked else {}
        actions, state = self._predict(
            observations[lanes],
            state=state or None,
            episode_start=starting,
            deterministic=True,
            **masks,
        )
        self._starting[lanes] = False
        if state is not None:
            self._keep(state, lanes)
        actions, shape = np.asarray(actions), (ROWS, *self._space.shape)
        if actions.shape != shape or not np.can_cast(actions.dtype, self._space.dtype, "same_kind"):
            allowed = f"an array of shape {shape}, with an action in {self._space} for each row"
            raise checks.validation_error("the policy's actions", allowed, actions)
        return np.asarray(actions)

    def _keep(self, state: Any, lanes: Array) -> None:
        if not isinstance(state, tuple) or any(np.shape(part)[-2:-1] != (ROWS,) for part in state):
            allowed = "None, or a tuple of arrays whose last two axes are the batch and features"
            raise checks.validation_error("the policy's state", allowed, state)
        parts = [np.asarray(part) for part in state]
        if not self._state:
            self._state = [part[..., :1, :].repeat(len(self._starting), -2) for part in parts]
        for kept, part in zip(self._state, parts, strict=True):
            kept[..., lanes, :] = part


class PolicyAgent:
    """Shows a policy the observations that `observer` builds, as it saw them in training."""

    def __init__(self, predict: Callable[..., Any], action_space: Any, observer: Observer) -> None:
        lanes = len(observer.rows)
        self._policy, self._observer = Predictor(predict, action_space, lanes), observer
        self._actions = np.zeros((lanes, *action_space.shape), action_space.dtype)
        self._rewards = np.zeros(lanes)

    def act(self, turn: Turn) -> Array:
        self._observer.advance(turn.observation, self._actions, self._rewards)
        self._observer.begin(turn.first, turn.observation)
        self._actions = self._policy.act(turn, self._observer.rows)
        return self._actions

    def observe(self, step: Step) -> None:
        self._rewards = step.reward
        moves = step.observation, step.action, step.reward, step.next_observation
        ended = step.terminated | step.truncated
        self._observer.note(Transitions(*moves, ended, step.info, step.active))

    def observe_test(self, step: Step) -> None:
        self._rewards = step.reward

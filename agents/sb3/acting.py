"""A trained SB3 policy as a batched agent."""

from typing import Any

import numpy as np

from dialogym.agents.protocol import Step, Turn
from dialogym.agents.sb3.isolation import one_thread
from dialogym.arrays import Array
from dialogym.envs.memory import Memory, Transitions, with_memory

# torch rounds differently for batches of different sizes. Filling each batch up to this many rows
# makes a lane's actions the same whoever else is being met.
ROWS = 128


class PolicyAgent:
    """Takes a policy's likeliest action in each lane.

    A recurrent policy's state runs on from one learning dialogue to the next. Every test dialogue
    begins from the state that learning left.

    Args:
        memory: Shown after the observation, as it was in training.
        masked: The policy takes `action_masks`.
    """

    def __init__(
        self, policy: Any, lanes: int, memory: Memory | None = None, masked: bool = False
    ) -> None:
        self._policy, self._memory, self._masked = policy, memory, masked
        self._actions = np.zeros((lanes, *policy.action_space.shape), policy.action_space.dtype)
        layers, _, size = getattr(policy, "lstm_hidden_state_shape", (0, 1, 0))
        self._state = np.zeros((2, layers, lanes, size), np.float32)
        self._learnt = self._state.copy()

    def act(self, turn: Turn) -> Array:
        shown = with_memory(turn.observation, self._memory, turn.first, self._actions)
        self._state[:, :, turn.first] = self._learnt[:, :, turn.first]
        self._actions = np.zeros_like(self._actions)
        active = np.flatnonzero(turn.active)
        with one_thread():
            for start in range(0, len(active), ROWS):
                self._decide(np.resize(active[start : start + ROWS], ROWS), shown, turn)
        learning = turn.active & turn.learning
        self._learnt[:, :, learning] = self._state[:, :, learning]
        return self._actions

    def observe(self, step: Step) -> None:
        if self._memory:
            moves = step.observation, step.action, step.reward, step.next_observation
            ended = step.terminated | step.truncated
            self._memory.note(Transitions(*moves, ended, step.info, step.active))

    def _decide(self, lanes: Array, shown: Array, turn: Turn) -> None:
        masks = {"action_masks": turn.mask[lanes]} if self._masked else {}
        state = tuple(self._state[:, :, lanes]) if self._state.size else None
        actions, state = self._policy.predict(shown[lanes], state, deterministic=True, **masks)
        self._actions[lanes] = actions
        if state is not None:
            self._state[:, :, lanes] = state

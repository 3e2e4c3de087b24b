"""A trained DQN that goes on learning with one user."""

from typing import Any

import numpy as np
from torch import nn

from dialogym.agents.protocol import Step, Turn
from dialogym.arrays import Array
from dialogym.errors import InputError

REPLAYED = 32
_ONE = np.ones(1, np.float32)


class QNetwork:
    """A DQN's network in NumPy, which for one observation is ten times as fast as torch."""

    def __init__(self, policy: Any) -> None:
        modules = list(policy.q_net.q_net)
        if not all(isinstance(module, nn.ReLU) for module in modules[1::2]):
            raise InputError("dqn can only go on learning with ReLU as its activation_fn")
        *self._hidden, (weights, biases) = [
            (layer.weight.detach().numpy(), layer.bias.detach().numpy()) for layer in modules[::2]
        ]
        self.head = np.column_stack([weights, biases])

    def features(self, observation: Array) -> Array:
        """The last hidden layer and a 1, so that Q is `head @ features`."""
        observation = observation.ravel().astype(np.float32, copy=False)
        for weights, biases in self._hidden:
            observation = np.maximum(weights @ observation + biases, 0)
        return np.concatenate((observation, _ONE))


class FineTuner:
    """Q-learning on its own copy of the last layer, from its own replay, after each dialogue.

    Args:
        rate: The share of a transition's error that replaying it removes.
        epsilon: The probability of a random action, while learning.
    """

    def __init__(
        self, network: QNetwork, seed: int, discount: float, rate: float, epsilon: float
    ) -> None:
        self._network, self._head = network, network.head.copy()
        self._discount, self._rate, self._epsilon = discount, rate, epsilon
        self._rng = np.random.default_rng(seed)
        self._replay: list[tuple[Array, int, float, Array]] = []
        self._seen: Array | None = None

    def act(self, turn: Turn) -> int:
        if turn.observation is not self._seen:
            self._look(turn.observation)
        if turn.learning and self._rng.random() < self._epsilon:
            return int(self._rng.integers(len(self._head)))
        return int((self._head @ self._features).argmax())

    def observe(self, step: Step) -> None:
        before = self._features
        # Nothing follows a terminal state, and zeros are worth 0 under any head.
        following = np.zeros_like(before) if step.terminated else self._look(step.next_observation)
        self._replay.append((before, step.action, step.reward, following))
        if step.terminated or step.truncated:
            self._learn()

    def _look(self, observation: Array) -> Array:
        self._seen, self._features = observation, self._network.features(observation)
        return self._features

    def _learn(self) -> None:
        chosen = self._rng.permutation(len(self._replay))[:REPLAYED].tolist()
        batch = zip(*[self._replay[index] for index in chosen], strict=True)
        features, actions, rewards, following = map(np.array, batch)
        rows = self._head[actions]
        targets = rewards + self._discount * (self._head @ following.T).max(axis=0)
        errors = targets - np.vecdot(rows, features)
        # Transitions with one action overlap, so their steps are shrunk if they could overshoot.
        alike = actions[:, None] == actions
        rates = np.minimum(self._rate, 1 / alike.sum(axis=0))
        steps = (rates * errors / np.vecdot(features, features)).astype(np.float32)
        self._head[actions] = rows + (alike * steps) @ features

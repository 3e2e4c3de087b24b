"""Summaries of an agent's own past dialogues with a user, as memories for a feed-forward policy."""

import numpy as np

from dialogym.arrays import Array
from dialogym.envs.coffee import observation as coffee
from dialogym.envs.coffee.habits import TIMES
from dialogym.envs.memory import Transitions
from dialogym.envs.negotiation.kernels import Action
from dialogym.envs.negotiation.observation import Feature
from dialogym.envs.negotiation.rules import NegotiationOutcome

FADING = 0.6  # what each order leaves of the weight of those before, among the recent ones


class PastOrders:
    """The orders that a customer has paid for, in `views`: all, recent, and at this time of day.

    A row holds how much history there is; the largest share in each view and slot; and last each
    value's share in each view. Shares are shrunk as if by one empty order, so they show doubt too.
    """

    def __init__(self, layout: coffee.CoffeeLayout, lanes: int) -> None:
        self._layout = layout
        self.views, self.values = 2 + layout.context, sum(layout.menu.sizes)
        self.width = 1 + self.views * (len(layout.menu) + self.values)
        # The last column counts the orders themselves.
        self._by_time = np.zeros((lanes, len(TIMES), self.values + 1), np.float32)
        self._recent = np.zeros((lanes, self.values + 1), np.float32)

    def forget(self, lanes: Array) -> None:
        self._by_time[lanes] = self._recent[lanes] = 0

    def note(self, step: Transitions) -> None:
        lanes = np.flatnonzero(step.ended & step.info["is_success"])
        final = step.next_observation[lanes]
        orders = np.column_stack([final[:, self._layout["settled"]], np.ones(len(lanes))])
        self._by_time[lanes, self._layout.time(final)] += orders
        self._recent[lanes] = FADING * self._recent[lanes] + orders

    def recall(self, observation: Array, first: Array, last_action: Array) -> Array:
        lanes = len(observation)
        views = [self._by_time.sum(axis=1), self._recent]
        if self._layout.context:
            views.append(self._by_time[np.arange(lanes), self._layout.time(observation)])
        counts = np.stack(views, axis=1)
        shares = counts / (counts[..., -1:] + 1)
        values = shares[..., :-1]
        largest = np.maximum.reduceat(values, self._layout.menu.offsets, axis=-1)
        return np.hstack([shares[:, 0, -1:], largest.reshape(lanes, -1), values.reshape(lanes, -1)])


class PastReplies:
    """How a negotiating user has answered.

    For accepting, asking to repeat and proposing, a row holds how often it was tried and the share
    of the tries after which the dialogue went on, ended in agreement, in a misunderstanding or
    otherwise. The same follows for the user's offers, by their band of recognition score.
    """

    _KINDS = np.array([0, 1, 3, 2, 2])  # by `Action`; ending tells nothing, and has a spare row
    _RESULTS = np.minimum(list(NegotiationOutcome), 3)
    _BANDS = np.array([0.1, 0.5, 0.9])

    def __init__(self, lanes: int) -> None:
        self._counts = np.zeros((lanes, 4, 4), np.float32)
        self._pending = np.zeros_like(self._counts)
        self.width = 4 * 5

    def forget(self, lanes: Array) -> None:
        self._counts[lanes] = self._pending[lanes] = 0

    def note(self, step: Transitions) -> None:
        lanes = np.flatnonzero(step.active & (step.action != Action.END))
        results = self._RESULTS[step.info["outcome"][lanes].astype(np.int64)]
        self._pending[lanes, self._KINDS[step.action[lanes]], results] += 1
        scores = step.observation[:, Feature.SRS]
        heard = np.flatnonzero(step.active & (scores > 0))
        self._pending[heard, 3, np.searchsorted(self._BANDS, scores[heard])] += 1
        self._counts[step.ended] += self._pending[step.ended]
        self._pending[step.ended] = 0

    def recall(self, observation: Array, first: Array, last_action: Array) -> Array:
        tries = self._counts.sum(axis=-1, keepdims=True)
        shares: Array = np.concatenate([tries, self._counts], axis=-1) / (tries + 1)
        return shares.reshape(len(observation), -1)

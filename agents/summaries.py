"""Summaries of an agent's earlier dialogues with a user, with which a feed-forward policy adapts.

Some summaries end in `views` rows of `values` numbers each. These line up with the last `values`
logits of a policy in the summary's `action_mode`, so that `CopyingPolicy` can add them there.
"""

from typing import Any

import numpy as np

from dialogym.arrays import Array
from dialogym.envs.coffee import observation as coffee
from dialogym.envs.coffee.habits import TIMES
from dialogym.envs.game import Game
from dialogym.envs.memory import ActionCode, FlatCode, Summary, Transitions
from dialogym.envs.negotiation.kernels import Action
from dialogym.envs.negotiation.observation import Block, Feature, NegotiationLayout
from dialogym.envs.negotiation.rules import Move, NegotiationOutcome
from dialogym.jit import kernel

FADING = 0.6  # the factor by which a "recent" view shrinks older dialogues when one is added


def new_summary(game: Game, spaces: Any, lanes: int) -> Summary:
    """The game's own summary, or the general one. `spaces` is a `Task` or the game's `Lanes`."""
    if not game.summary:
        return PastDialogues(spaces.observation_space, spaces.action_space, lanes)
    summary: Summary = game.load("summary")(spaces.layout, lanes)
    return summary


class PastDialogues:
    """For any game: how dialogues with the user have ended, overall and recently.

    Each of the two views holds how many there were, and their mean success, tanh(return / 2), last
    action if it succeeded, and tanh of the final observation. Means are shrunk as if by one zero.
    """

    def __init__(self, observation_space: Any, action_space: Any, lanes: int) -> None:
        self._flat, self._code = FlatCode(observation_space), ActionCode(action_space)
        entries = 3 + self._code.width + self._flat.width
        self.width = 2 * entries
        self._sums = np.zeros((lanes, 2, entries), np.float32)
        self._running = np.zeros(lanes)

    def forget(self, lanes: Array) -> None:
        self._sums[lanes] = self._running[lanes] = 0

    def note(self, step: Transitions) -> None:
        self._running += step.reward * step.active
        ended = step.ended
        success, returns = step.info["is_success"][ended], np.tanh(self._running[ended] / 2)
        actions = self._code(step.action[ended]) * success[:, None]
        final = np.tanh(self._flat(step.next_observation[ended]))
        self._sums[ended, 1] *= FADING
        self._sums[ended] += np.column_stack([ended[ended], success, returns, actions, final])[
            :, None
        ]
        self._running[ended] = 0

    def recall(self, lanes: Array, observations: Array) -> Array:
        sums = self._sums[lanes]
        means: Array = sums / (sums[..., :1] + 1)
        return means.reshape(len(lanes), -1)


class PastOrders:
    """The orders that a customer has paid for, in `views`: all, recent, and at this time of day.

    A row holds how much history there is; the largest share in each view and slot; and last each
    value's share in each view. Shares are shrunk as if by one empty order, so they show doubt too.

    With tips there are two more views: the drinks that the customer has had, and tanh of the
    highest tip, in the place of its drink.
    """

    action_mode = "factored"

    def __init__(self, layout: coffee.CoffeeLayout, lanes: int) -> None:
        self._layout = layout
        self.views, self.values = 2 + layout.context + 2 * layout.tips, sum(layout.menu.sizes)
        self.width = 1 + self.views * (len(layout.menu) + self.values)
        # The last column counts the orders themselves.
        self._by_time = np.zeros((lanes, len(TIMES), self.values + 1), np.float32)
        self._recent = np.zeros((lanes, self.values + 1), np.float32)
        self._tips = np.zeros_like(self._recent)
        self._bounds = np.cumsum([0, *layout.menu.sizes])

    def forget(self, lanes: Array) -> None:
        self._by_time[lanes] = self._recent[lanes] = self._tips[lanes] = 0

    def note(self, step: Transitions) -> None:
        lanes = (step.ended & step.info["is_success"]).nonzero()[0]
        final = step.next_observation[lanes]
        _count_orders(lanes, final, self._layout.time(final), self._by_time, self._recent)
        if self._layout.tips:
            drinks = self._layout.settled(final)[:, 0]
            self._tips[lanes, drinks] = np.tanh(final[:, self._layout["tip"]].ravel())

    def recall(self, lanes: Array, observations: Array) -> Array:
        views = np.empty((len(lanes), 2 + self._layout.context, self.values + 1), np.float32)
        _share_orders(lanes, self._layout.time(observations), self._by_time, self._recent, views)
        if self._layout.tips:
            tips = self._tips[lanes, None]
            best = tips * (tips == tips.max(axis=2, keepdims=True))
            views = np.hstack([views, views[:, :1] > 0, best])
        rows = np.empty((len(lanes), self.width), np.float32)
        _lay_out(views, self._bounds, rows)
        return rows


@kernel
def _count_orders(lanes: Array, final: Array, times: Array, by_time: Array, recent: Array) -> None:
    """A final observation begins with the order, one-hot."""
    values = recent.shape[1] - 1
    for row, lane in enumerate(lanes):
        for value in range(values + 1):
            ordered = np.float64(final[row, value]) if value < values else 1.0
            by_time[lane, times[row], value] += ordered
            recent[lane, value] = np.float32(FADING) * recent[lane, value] + ordered


@kernel
def _share_orders(lanes: Array, times: Array, by_time: Array, recent: Array, views: Array) -> None:
    """The shares of all orders, of the recent ones and, if it has room, of this time of day's."""
    for row, lane in enumerate(lanes):
        for value in range(recent.shape[1]):
            views[row, 0, value], views[row, 1, value] = 0, recent[lane, value]
            for time in range(by_time.shape[1]):
                views[row, 0, value] += by_time[lane, time, value]
            if views.shape[1] > 2:
                views[row, 2, value] = by_time[lane, times[row], value]
        for view in views[row]:
            orders = view[-1] + np.float32(1)
            for value in range(len(view)):
                view[value] /= orders


@kernel
def _lay_out(views: Array, bounds: Array, rows: Array) -> None:
    """Write the rows of `PastOrders`. Each slot's values lie between two of the `bounds`."""
    slots, values = len(bounds) - 1, bounds[-1]
    for row in range(len(rows)):
        rows[row, 0] = views[row, 0, values]
        for view in range(views.shape[1]):
            start = 1 + views.shape[1] * slots + view * values
            for slot in range(slots):
                largest = np.float32(0)
                for value in range(bounds[slot], bounds[slot + 1]):
                    rows[row, start + value] = views[row, view, value]
                    largest = max(largest, views[row, view, value])
                rows[row, 1 + view * slots + slot] = largest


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
        kinds = self._KINDS.take(step.action[lanes], mode="clip")  # Later ones propose too.
        self._pending[lanes, kinds, results] += 1
        scores = step.observation[:, Feature.SRS]
        heard = np.flatnonzero(step.active & (scores > 0))
        self._pending[heard, 3, np.searchsorted(self._BANDS, scores[heard])] += 1
        self._counts[step.ended] += self._pending[step.ended]
        self._pending[step.ended] = 0

    def recall(self, lanes: Array, observations: Array) -> Array:
        counts = self._counts[lanes]
        tries = counts.sum(axis=-1, keepdims=True)
        shares: Array = np.concatenate([tries, counts], axis=-1) / (tries + 1)
        return shares.reshape(len(lanes), -1)


class PastOffers:
    """`PastReplies`; and for a system that can name any slot, what the user made of each.

    The `views` are how often the user offered a slot, beside the one it offered most, and the
    shares of the system's proposals of it that were taken and refused. They follow the
    observation's order of slots, as the actions do.
    """

    action_mode = "free"

    def __init__(self, layout: NegotiationLayout, lanes: int) -> None:
        self._layout, self._replies = layout, PastReplies(lanes)
        self.views, self.values = 3 * (layout.action_mode == self.action_mode), layout.slots
        self.width = self._replies.width + self.views * self.values
        self._counts = np.zeros((lanes, 3, layout.slots), np.float32)
        self._pending = np.zeros_like(self._counts)

    def forget(self, lanes: Array) -> None:
        self._replies.forget(lanes)
        self._counts[lanes] = self._pending[lanes] = 0

    def note(self, step: Transitions) -> None:
        self._replies.note(step)
        if not self.views:
            return
        slots = self._slots(step.observation)
        lanes, ranks = step.observation[:, self._layout.block(Block.HEARD)].nonzero()
        self._pending[lanes, 0, slots[lanes, ranks]] = step.active[lanes]
        lanes = np.flatnonzero(step.active & (step.action >= Move.PROPOSE))
        proposed = slots[lanes, step.action[lanes] - Move.PROPOSE]
        self._pending[lanes, 2 - step.info["is_success"][lanes], proposed] = 1
        self._counts[step.ended] += self._pending[step.ended]
        self._pending[step.ended] = 0

    def recall(self, lanes: Array, observations: Array) -> Array:
        replies = self._replies.recall(lanes, observations)
        if not self.views:
            return replies
        counts = np.take_along_axis(self._counts[lanes], self._slots(observations)[:, None], axis=2)
        offered, answered = counts[:, :1], counts[:, 1:]
        offered /= offered.max(axis=2, keepdims=True) + 1
        answered /= answered.sum(axis=1, keepdims=True) + 1
        return np.hstack([replies, counts.reshape(len(counts), -1)])

    def _slots(self, observation: Array) -> Array:
        """The slot of each rank."""
        names = observation[:, self._layout.block(Block.NAMES)] * (self._layout.slots - 1)
        return np.asarray(np.rint(names), np.int64)

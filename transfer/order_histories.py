"""What the source customers ordered, found out by serving them."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from dialogym.agents.coffee.baristas import AskingBarista
from dialogym.agents.protocol import Step, Task, Turn
from dialogym.arrays import Array
from dialogym.transfer.sources import Sources, share_out

MAX_VISITS, MAX_ORDERS = 2000, 200_000  # by default, of one source and of all
_LANES = 1000
_ROUNDS = 50  # A source with more dialogues than this is served in several lanes.


class OrderHistories(NamedTuple):
    """Paid orders with their times of day, by customer and then in time order."""

    customers: Array
    orders: Array
    times: Array


class OrderTaker(AskingBarista):
    """Records orders. Rewards do not count here, so it offers anything, to hear all at once."""

    def __init__(self, task: Task, users: Array) -> None:
        super().__init__(task, len(users))
        self._users, self._dialogues = users, 0
        self.notes: list[Array] = []

    def decide(self, turn: Turn) -> tuple[Array, Array]:
        actions, sure = super().decide(turn)
        self._dialogues += turn.first.any()
        actions[turn.first & (not self.terse), 0] = self.menu.offer
        return actions, sure

    def observe(self, step: Step) -> None:
        lanes, orders = self.paid(step)
        when = self._dialogues * len(self._users) + lanes
        times = self.layout.time(step.observation[lanes])
        self.notes.append(np.column_stack([self._users[lanes], when, times, orders]))


def take_orders(
    task: Task,
    sources: Sources,
    dialogues: Array,
    new_taker: Callable[[Task, Array], OrderTaker] = OrderTaker,
) -> OrderHistories:
    """Serve each source for its number of `dialogues`."""
    served = np.flatnonzero(dialogues)
    served = served[np.argsort(dialogues[served], kind="stable")]
    widths = np.minimum(-(-dialogues[served] // _ROUNDS), _LANES)
    batches = np.flatnonzero(np.diff((widths.cumsum() - 1) // _LANES)) + 1
    notes = []
    for batch, width in zip(np.split(served, batches), np.split(widths, batches), strict=True):
        users, shares = share_out(batch, dialogues[batch], width)
        taker = new_taker(task, users)
        sources.play(taker, shares, users)
        notes += taker.notes
    return histories_of(notes)


def sample_dialogues(
    sources: Sources, most_each: int = MAX_VISITS, most_in_all: int = MAX_ORDERS
) -> Array:
    """How often to serve each source. Past `most_in_all`, sources are left out at even steps."""
    dialogues: Array = np.minimum(sources.remaining, most_each)
    stride = -(-dialogues.sum() // most_in_all)
    dialogues[np.arange(len(sources)) % stride > 0] = 0
    return dialogues


def histories_of(notes: list[Array]) -> OrderHistories:
    """From the notes of order takers."""
    table = np.concatenate(notes)
    table = table[np.lexsort((table[:, 1], table[:, 0]))]
    return OrderHistories(table[:, 0], table[:, 3:], table[:, 2])

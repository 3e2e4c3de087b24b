"""The budget of dialogues with source users."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NoReturn

import numpy as np

from dialogym.arrays import Array
from dialogym.envs.game import Game
from dialogym.errors import BudgetSpent


class Uncopyable:
    def __reduce_ex__(self, protocol: Any) -> NoReturn:
        raise TypeError(
            "a source cannot be copied or pickled, since a copy would have its own budget"
        )


@dataclass
class Budget(Uncopyable):
    """The source users, with how many dialogues each has been dealt and has played."""

    game: Game
    rules: Mapping[str, Any]
    action_mode: str
    users: Sequence[Any] = field(repr=False)
    streams: Array = field(repr=False)
    limit: Array

    def __post_init__(self) -> None:
        self.dealt = np.zeros(len(self.users), np.int64)
        self.spent = np.zeros(len(self.users), np.int64)

    def overdrawn(self, user: int) -> BudgetSpent:
        return BudgetSpent(f"source {user} has only {self.limit[user]} dialogues to give")


class MeteredLanes(Uncopyable):
    """Lanes over sources. Lanes of one source take its dialogues in turn, and never the same."""

    def __init__(self, budget: Budget, users: Array, movable: bool = False) -> None:
        self._budget = budget
        self._pool = np.arange(len(budget.users)) if movable else np.unique(users)
        self.lanes = budget.game.lanes(len(users), budget.rules, budget.action_mode)
        self.lanes.set_pool(
            [self.lanes.unshared(budget.users[user]) for user in self._pool.tolist()]
        )
        self.users = users.copy()
        self._seated = np.full(len(users), -1)
        self._numbers = np.zeros(len(users), np.int64)
        self._unplayed = np.zeros(len(users), bool)

    def deal(self, chosen: Array) -> None:
        """Ready the chosen lanes' next dialogues. One that was begun but not played comes again."""
        moved = chosen & (self.users != self._seated)
        if moved.any():
            users = self._seated[moved] = self.users[moved]
            self.lanes.assign(moved, np.searchsorted(self._pool, users))
            self.lanes.seed(moved, self._budget.streams[users])
            self._unplayed[moved] = False
        new = np.flatnonzero(chosen & ~self._unplayed)
        users = self.users[new]
        self._numbers[new] = self._budget.dealt[users] + _earlier_equals(users)
        np.add.at(self._budget.dealt, users, 1)
        self._unplayed[new] = True
        self.lanes.skip_to(chosen, self._numbers[chosen])

    def charge(self, stepping: Array) -> None:
        """Count the dialogues that take their first step; all of them, or none."""
        budget, starting = self._budget, stepping & self._unplayed
        users = self._seated[starting]
        np.add.at(budget.spent, users, 1)
        if (over := budget.spent[users] > budget.limit[users]).any():
            np.subtract.at(budget.spent, users, 1)
            raise budget.overdrawn(users[over.argmax()])
        self._unplayed[starting] = False


def _earlier_equals(values: Array) -> Array:
    """For each entry, how many before it are the same."""
    order = np.argsort(values, kind="stable")
    ordered = values[order]
    counts = np.empty_like(order)
    counts[order] = np.arange(len(values)) - np.searchsorted(ordered, ordered)
    return counts

"""Coffee customers who make remarks, and order for two companions too."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Literal

import numpy as np

from dialogym.envs.coffee.customers import COMPANIONS, Companion, Customer
from dialogym.envs.coffee.menu import Menu
from dialogym.envs.coffee.populations.habits import Habits
from dialogym.envs.engine.lanes import Lanes
from dialogym.envs.populations.base import Users, streams
from dialogym.envs.populations.tables import BudgetTable
from dialogym.errors import InputError
from dialogym.seeds import Seeds

# fmt: off
NAMES = (
    "Alex", "Amari", "Ariel", "Casey", "Chidi", "Dana", "Eden", "Emeka", "Hikaru", "Jamie",
    "Jordan", "Kai", "Kiran", "Lee", "Minh", "Morgan", "Noor", "Quinn", "Remy", "Robin", "Sam",
    "Sasha", "Tal", "Yuki",
)
RELATIONS = (
    "sister", "brother", "mother", "father", "daughter", "son", "partner", "cousin", "flatmate",
    "colleague", "boss", "neighbour",
)
# fmt: on


class Talkers(Habits):
    """Customers with two companions each, whose names, relations and usuals are uniform draws.

    Attributes:
        target_wordings: The half of the wordings that targets use. Sources use their own.
    """

    type: Literal["talkers"] = "talkers"  # type: ignore[assignment]
    target_wordings: Literal["sources", "targets"] = "targets"

    def prepare(self, lanes: Lanes, budgets: BudgetTable | None, folder: Path) -> None:
        if not lanes.layout.remarks:
            raise InputError("a population of talkers needs remarks: set rules.remarks to true")
        super().prepare(lanes, budgets, folder)

    def draw(self, seeds: Seeds, sources: int, targets: int, menu: Menu) -> Users:
        source_users, target_users = super().draw(seeds, sources, targets, menu)
        source_rngs, target_rngs = streams(seeds, sources, targets)
        return (
            list(map(partial(_talker, "sources"), source_users, source_rngs)),
            list(map(partial(_talker, self.target_wordings), target_users, target_rngs)),
        )


def _talker(half: str, customer: Customer, rng: np.random.Generator) -> Customer:
    rng = rng.spawn(1)[0]  # The usual has taken the first draws of the parent stream.
    names, relations = (
        rng.choice(words, COMPANIONS, replace=False).tolist() for words in (NAMES, RELATIONS)
    )
    usuals = map(
        tuple, rng.integers(customer.sizes, size=(COMPANIONS, len(customer.sizes))).tolist()
    )
    companions = tuple(map(Companion, names, relations, usuals))
    return replace(customer, companions=companions, wordings=half)
